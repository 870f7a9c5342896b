"""The distance between allele profiles: the loci that differ, among those called in both."""

from dataclasses import dataclass

import numpy as np

from phylomds.checks import require_type
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.packed_rows import pack_bits
from phylomds.data.profiles import ALLELE_BITS, Profiles
from phylomds.distances.builder import DistanceModel
from phylomds.distances.packed import Packed, Planes
from phylomds.distances.sequences import SequenceDistances
from phylomds.runtime.messages import counted


@dataclass(frozen=True, eq=False)
class ProfileDistances(SequenceDistances):
    """Loci are counted as the sites of an alignment with very many states."""

    @classmethod
    def of(cls, profiles: Profiles) -> ProfileDistances:
        alleles = profiles.alleles
        known, *bits = (
            np.ascontiguousarray(pack_bits(alleles & mask != 0).T)
            for mask in (0xFFFF, *(1 << bit for bit in range(ALLELE_BITS)))
        )
        packed = Packed(Planes(known, tuple(bits)), 1 << ALLELE_BITS, alleles.shape[1])
        called = np.count_nonzero(alleles, axis=1).astype(float)
        return cls(profiles.names, packed, DistanceModel("snp", np.ones(1), None), called)

    def describe(self) -> str:
        missing = 1 - self.known_sites.mean() / self.site_count
        loci = counted(self.site_count, "locus", "loci")
        return f"{loci}, {missing:.1%} missing; distances by the alleles that differ"


def profile_distances(profiles: Profiles, *, count_sites: bool = False) -> DistanceMatrix:
    """For each pair, the number of loci that differ among those called in both.

    Args:
        profiles: As from `read_profiles`.
        count_sites: Whether to record how many loci each pair was compared at.
    """
    require_type("profiles", profiles, Profiles)
    return ProfileDistances.of(profiles).matrix(count_sites=count_sites)
