"""Filling a matrix, block by block, from the counts of its pairs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.matrix import DistanceMatrix, empty_square, largest_value, mirror_lower
from phylomds.data.names import Names
from phylomds.data.pairs import AlignedPairs
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for, round_in_place
from phylomds.data.sequences import Sequences
from phylomds.distances.counts import Counts, TableCounts, WithConstantSites
from phylomds.distances.formulas import Formula, formula_for, model_name
from phylomds.distances.ml import Gradients
from phylomds.distances.packed import Packed
from phylomds.distances.repair import LEAST_OVERLAP, LITTLE_OVERLAP, SATURATED, repair
from phylomds.errors import DataError
from phylomds.runtime.messages import progress, some
from phylomds.runtime.threads import blocks, parallel_each, parallel_map

# Pairs in one strip: its arrays stay in the CPU's cache.
_STRIP = 1 << 16


@dataclass(frozen=True, eq=False)
class DistanceModel:
    """A distance model, with what it needs to know of the data.

    With `gradients`, it is the default for alignments: a table for each class of their sites.
    """

    name: str
    frequencies: Floats
    gamma: float | None
    gradients: Gradients | None = None
    constant_sites: Floats | None = None

    @classmethod
    def of(
        cls, sequences: Sequences, composition: Floats, model: str | None, gamma: float | None
    ) -> DistanceModel:
        name = model_name(model, sequences.alphabet, gamma is not None)
        if blank := [sequences.names[taxon] for taxon in np.flatnonzero(~composition.any(axis=1))]:
            raise DataError(
                f"nothing but gaps and unknown sites in {some(blank)}; remove such records"
            )
        return cls(name, composition.sum(axis=0) / composition.sum(), gamma)

    def with_constant_sites(self, counts: Floats, sites: float) -> DistanceModel:
        """For an alignment of so many sites, which leaves out these constant ones."""
        frequencies = (self.frequencies * sites + counts) / (sites + counts.sum())
        return replace(self, frequencies=frequencies, constant_sites=counts)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Travel to a cluster's workers without the cached formula, which cannot be pickled."""
        return DistanceModel, (
            self.name,
            self.frequencies,
            self.gamma,
            self.gradients,
            self.constant_sites,
        )

    @cached_property
    def _formula(self) -> Formula:
        if (gradients := self.gradients) is not None:
            return lambda counts: counts.ml_distances(gradients)
        return formula_for(self.name, self.frequencies, self.gamma)

    def __str__(self) -> str:
        if self.gradients is not None:
            return f"{self.name} with site rates"
        return self.name + (f" with gamma {self.gamma:g}" if self.gamma else "")

    def distances(self, counts: Counts) -> Floats:
        if (constant := self.constant_sites) is not None:
            counts = WithConstantSites(
                counts, lambda x: constant.sum() if x is None else constant[x]
            )
        with np.errstate(all="ignore"):
            return self._formula(counts)

    def least_shared(self, known_sites: Floats) -> Floats:
        """The overlap below which a pair is estimated. A count is right on any few sites."""
        return np.full_like(known_sites, 0.5) if self.name == "snp" else LEAST_OVERLAP * known_sites


class MatrixBuilder:
    """`strips` or `pairs` fills the lower triangle and notes what needs repair, for `finish`."""

    def __init__(
        self, names: Names, model: DistanceModel, known_sites: Floats, count_sites: bool
    ) -> None:
        self._names, self._model, self._known_sites = names, model, known_sites
        self._least_shared = model.least_shared(known_sites)
        self._square = empty_square(len(names))
        self._sites = empty_square(len(names)) if count_sites else None
        # Its pages take no memory until a fault is written.
        self._faults, self._has_faults = np.zeros((len(names), len(names)), np.uint8), False

    def strips(self, packed: Packed, counts: Callable[[slice, slice], Counts]) -> None:
        def measure(rows: slice) -> None:
            columns = slice(0, rows.stop)
            self._block(counts(rows, columns), rows, columns)

        # Each strip reads the whole alignment, so long sequences need more rows in one; but
        # however few the taxa, they are worth several strips.
        height = max(8, _STRIP // len(packed), packed.sites // 1000)
        strips = blocks(len(packed), min(height, 24 + (1 << 21) // packed.sites))
        with progress("distances", len(packed) ** 2) as advance:
            for rows, _ in zip(strips, parallel_map(measure, strips)):
                advance(rows.stop**2 - rows.start**2)

    def pairs(self, pairs: AlignedPairs) -> None:
        for batch in pairs.batches():
            rows = slice(batch.others[0], batch.others[-1] + 1)
            counts = TableCounts(batch, pairs.sequences.alphabet)
            self._block(counts, rows, slice(batch.first, batch.first + 1))

    def _block(self, counts: Counts, rows: slice, columns: slice) -> None:
        cells, least = self._square[rows, columns], self._least_shared
        # Adding 0 turns -0.0 into 0.0.
        np.add(self._model.distances(counts).reshape(cells.shape), 0.0, out=cells)
        shared = counts.shared.reshape(cells.shape)
        if self._sites is not None:
            self._sites[rows, columns] = shared
        if shared.min() >= least[rows].max() and np.isfinite(cells.max()):
            return
        cells[(shared == 0) | np.isinf(cells)] = np.nan
        faults = np.isnan(cells) * np.uint8(SATURATED)
        faults[shared < np.minimum.outer(least[rows], least[columns])] = LITTLE_OVERLAP
        if (faults := np.tril(faults, rows.start - columns.start - 1)).any():
            self._faults[rows, columns], self._has_faults = faults, True

    def finish(self, *, lenient: bool = False) -> DistanceMatrix:
        square, known, is_count = self._square, self._known_sites, self._model.name == "snp"
        for filled, diagonal in ((square, 0), (self._sites, known)):
            if filled is not None:
                np.fill_diagonal(filled, diagonal)
                mirror_lower(filled)
        if self._has_faults:
            unit = 1 if is_count else 1 / known.max()
            repair(self._names, square, self._faults, known, unit, lenient=lenient)
        decimals = 0 if is_count else decimals_for(largest_value(square), DISTANCE_DIGITS)
        strips = blocks(len(square), _STRIP // len(square) + 8)
        parallel_each(lambda rows: round_in_place(square[rows], decimals), strips)
        return DistanceMatrix(self._names, square, self._sites)
