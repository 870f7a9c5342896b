"""An alignment with its distance model, which measures any of its pairs on demand."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import Names
from phylomds.distances.builder import DistanceModel, MatrixBuilder
from phylomds.distances.counts import Counts, PackedCounts
from phylomds.distances.packed import Packed
from phylomds.distances.source import DistanceSource
from phylomds.runtime.messages import counted
from phylomds.runtime.threads import blocks, parallel_each


class CountedDistances(DistanceSource):
    """A model of the counts of shared and differing sites."""

    packed: Packed
    model: DistanceModel
    known_sites: Floats

    def counts(self, rows: slice, columns: slice) -> Counts:
        return PackedCounts(self.packed, rows, columns)

    def describe(self) -> str:
        missing = 1 - self.known_sites.mean() / self.site_count
        share = "under 1%" if 0 < missing < 0.005 else f"{missing:.0%}"
        return f"{counted(self.site_count, 'site')}, {share} missing; distances by {self.model}"

    def fingerprints(self) -> Words:
        return self.packed.fingerprints()

    def matrix(self, *, lenient: bool = False, count_sites: bool = False) -> DistanceMatrix:
        builder = MatrixBuilder(self.names, self.model, self.known_sites, count_sites)
        builder.strips(self.packed, self.counts)
        return builder.finish(lenient=lenient)

    def between(self, taxa: Ints, others: Ints) -> Floats:
        both = self.of_taxa(np.concatenate([taxa, others]))
        least, columns = self.model.least_shared(both.known_sites), slice(len(taxa), len(both))

        values = np.empty((len(taxa), len(others)))

        def measure(rows: slice) -> None:
            counts, cells = both.counts(rows, columns), values[rows]
            cells[:] = self.model.distances(counts)
            cells[np.isinf(cells)] = np.nan
            if counts.shared.min() < least[rows].max():
                cells[counts.shared < np.minimum.outer(least[rows], least[columns])] = np.nan

        parallel_each(measure, blocks(len(taxa), (1 << 16) // len(others)))
        return values


@dataclass(frozen=True, eq=False)
class SequenceDistances(CountedDistances):
    names: Names
    packed: Packed
    model: DistanceModel
    known_sites: Floats

    @property
    def site_count(self) -> int:
        return self.packed.sites

    def of_taxa(self, taxa: Ints) -> Self:
        names = tuple(map(self.names.__getitem__, taxa.tolist()))
        packed = self.packed.of_taxa(taxa)
        return replace(self, names=names, packed=packed, known_sites=self.known_sites[taxa])

    def of_sites(self, sites: Ints) -> SequenceDistances:
        return replace(self, packed=self.packed.of_sites(sites))

    def without_site_rates(self) -> SequenceDistances:
        """A quicker stand-in for the default distances."""
        if self.model.gradients is None:
            return self
        name = "jc69" if self.packed.states == len(DNA.states) else "poisson"
        return replace(self, model=replace(self.model, name=name, gradients=None))

    def nearest(self, taxa: Ints, candidates: Ints) -> tuple[Ints, Floats]:
        return DistanceSource.nearest(self.without_site_rates(), taxa, candidates)
