"""Allele profiles, as of MLST and cgMLST. Alleles are categories, not measurements."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phylomds.data.names import Names, checked_names
from phylomds.errors import DataError
from phylomds.runtime.messages import log, some

ALLELE_BITS = 16


@dataclass(frozen=True, eq=False)
class Profiles:
    """Each sample's allele at each locus. Build with `Profiles.from_array(names, alleles)`.

    Attributes:
        names: Of the samples.
        alleles: (samples, loci), numbered anew from 1 at each locus, with 0 for no call.
    """

    names: Names
    alleles: NDArray[np.uint16]

    @classmethod
    def from_array(cls, names: Iterable[str], alleles: ArrayLike) -> Profiles:
        """Whole numbers, of which 0 and those below it are missing."""
        names, given = checked_names(names, "samples"), np.asarray(alleles)
        if given.ndim != 2 or len(given) != len(names) or given.dtype.kind not in "iu":
            raise DataError(f"{len(names)} names need as many rows of whole numbers")
        ranks = np.empty(given.shape, np.uint16)
        for locus, column in enumerate(given.T):
            distinct, places = np.unique(
                np.append(column.clip(0), column.dtype.type(0)), return_inverse=True
            )
            if len(distinct) > 1 << ALLELE_BITS:
                raise DataError(f"locus {locus + 1} has over 65,535 alleles; leave it out")
            ranks[:, locus] = places[:-1]
        if not (is_called := ranks.any(axis=1)).any():
            raise DataError("no allele is called in any sample")
        if empty := [names[row] for row in np.flatnonzero(~is_called)]:
            log.warning(f"left out, as none of their alleles is called: {some(empty)}")
        return cls(names, ranks).of_taxa(np.flatnonzero(is_called).tolist())

    def __len__(self) -> int:
        return len(self.names)

    def of_taxa(self, rows: Iterable[int]) -> Profiles:
        """These samples, in this order."""
        chosen = list(rows)
        return Profiles(tuple(self.names[row] for row in chosen), self.alleles[chosen])
