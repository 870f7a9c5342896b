"""Allele frequencies or continuous traits of named populations."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phylomds.data.arrays import Floats, Ints
from phylomds.data.coordinates import Coordinates
from phylomds.data.names import Names
from phylomds.errors import DataError

#: Frequencies that were rounded may miss a sum of 1 by this much.
SLACK = 0.02


@dataclass(frozen=True, eq=False)
class Traits:
    """A row per population. Build with `Traits.continuous` or `Traits.frequencies`.

    Attributes:
        names: Of the populations.
        values: (populations, columns).
        alleles: For frequencies, how many of the columns belong to each locus in turn.
    """

    names: Names
    values: Floats
    alleles: Ints | None = None

    @classmethod
    def continuous(cls, names: Iterable[str], values: ArrayLike) -> Traits:
        checked = Coordinates.from_array(names, values, what="value")
        return cls(checked.names, checked.points)

    @classmethod
    def frequencies(
        cls, names: Iterable[str], values: ArrayLike, alleles: ArrayLike | None = None
    ) -> Traits:
        """The columns are all of each locus's alleles (two by default), or all but the last."""
        table = cls.continuous(names, values)
        given, width = table.values, table.values.shape[1]
        counts = np.full(width, 2) if alleles is None else np.asarray(alleles, dtype=np.int64)
        if counts.min() < 1 or width not in (counts.sum(), (counts - 1).sum()):
            raise DataError(f"{width} columns do not fit the numbers of alleles")
        starts, is_whole = np.cumsum(counts) - counts, width == counts.sum()
        whole = given if is_whole else np.insert(given, np.cumsum(counts - 1), 0, axis=1)
        sums = np.add.reduceat(whole, starts, axis=1)
        is_bad = (np.minimum.reduceat(whole, starts, axis=1) < 0) | (sums > 1 + SLACK)
        if (is_bad := is_bad | (is_whole & (sums < 1 - SLACK))).any():
            row, locus = np.argwhere(is_bad)[0]
            raise DataError(
                f'"{table.names[row]}" has frequencies at locus {locus + 1} that are not shares'
                ' of 1; correct them, or if these are measurements use `kind="traits"`'
            )
        if not is_whole:
            whole[:, starts + counts - 1], sums = np.maximum(0, 1 - sums), np.maximum(1, sums)
        return cls(table.names, whole / np.repeat(sums, counts, axis=1), counts)

    def __len__(self) -> int:
        return len(self.names)
