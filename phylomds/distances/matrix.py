"""The distance stage: from an alignment, or from aligned pairs, to a matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import DistanceMatrix, empty_square, largest_value, mirror_lower
from phylomds.data.pairs import AlignedPairs, Alignments
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for, round_in_place
from phylomds.data.sequences import Sequences
from phylomds.distances.counts import Counts, PackedCounts, TableCounts
from phylomds.distances.models import Model, distance_model, model_name
from phylomds.distances.packed import Packed
from phylomds.distances.repair import LEAST_OVERLAP, repair
from phylomds.errors import DataError, OptionError
from phylomds.runtime.messages import progress, some
from phylomds.runtime.threads import blocks, parallel_each, parallel_map

Gamma = float | Literal["auto"] | None
Gaps = Literal["pairwise", "complete"]

# Pairs in one strip: its arrays stay in the CPU's cache.
_STRIP = 1 << 16


def distance_matrix(
    data: Sequences | AlignedPairs,
    model: str | None = None,
    *,
    gamma: Gamma = None,
    gaps: Gaps = "pairwise",
    count_sites: bool = False,
) -> DistanceMatrix:
    """The distances between aligned sequences, to ten digits of the largest.

    With `count_sites`, the result also says how many sites each pair was compared at.
    """
    sequences = data if isinstance(data, Sequences) else data.sequences
    model = model_name(model, sequences.alphabet, gamma is not None)
    if gaps != "pairwise" and (gaps != "complete" or sequences is not data):
        raise OptionError("gaps must be pairwise, or complete for one alignment of all sequences")
    square = empty_square(len(sequences))
    sites = empty_square(len(sequences)) if count_sites else None
    if isinstance(data, Sequences):
        packed = Packed(data, complete=gaps == "complete")
        composition = packed.composition()
    else:
        composition = sequences.composition()
    known_sites = composition.sum(axis=1)
    if blank := [sequences.names[taxon] for taxon in np.flatnonzero(known_sites == 0)]:
        raise DataError(f"nothing but gaps and unknown sites in {some(blank)}; remove such records")
    frequencies = composition.sum(axis=0) / known_sites.sum()
    formula = distance_model(model, frequencies, _shape(gamma, data))
    # A count is right however few sites it is over.
    least_shared = np.full_like(known_sites, 0.5) if model == "snp" else LEAST_OVERLAP * known_sites
    measure = _Measure(formula, least_shared, square, sites)
    found = measure.strips(packed) if isinstance(data, Sequences) else measure.pairs(data)
    doubtful = np.hstack([np.empty((3, 0), dtype=np.int64), *found])

    for filled, diagonal in ((square, 0), (sites, known_sites)):
        if filled is not None:
            np.fill_diagonal(filled, diagonal)
            mirror_lower(filled)
    if doubtful.size:
        unit = 1 if model == "snp" else 1 / known_sites.max()
        repair(sequences.names, square, doubtful[:2], doubtful[2] == 1, known_sites, unit)
    decimals = 0 if model == "snp" else decimals_for(largest_value(square), DISTANCE_DIGITS)
    parallel_each(lambda rows: round_in_place(square[rows], decimals), _strips(len(square)))
    return DistanceMatrix(sequences.names, square, sites)


def _shape(gamma: Gamma, data: Sequences | AlignedPairs) -> float | None:
    if gamma == "auto":
        from phylomds.distances.gamma import estimate_shape

        return estimate_shape(data, distance_matrix)
    if gamma is not None and (isinstance(gamma, str) or not 0 < gamma < np.inf):
        raise OptionError("gamma must be a positive number, or auto")
    return gamma


def _strips(size: int) -> list[slice]:
    return blocks(size, max(8, _STRIP // size))


@dataclass
class _Measure:
    """Fills the lower triangles, and yields (row, column, is saturated) of what needs repair."""

    model: Model
    least_shared: Floats
    square: Floats
    sites: Floats | None

    def strips(self, packed: Packed) -> Iterator[Ints]:
        def measure(rows: slice) -> Ints:
            columns = slice(0, rows.stop)
            return self._block(PackedCounts(packed, rows, columns), rows, columns)

        strips = _strips(len(self.square))
        with progress("distances", len(self.square) ** 2) as advance:
            for rows, found in zip(strips, parallel_map(measure, strips)):
                yield found
                advance(rows.stop**2 - rows.start**2)

    def pairs(self, pairs: AlignedPairs) -> Iterator[Ints]:
        def measure(batch: Alignments) -> Ints:
            rows = slice(batch.others[0], batch.others[-1] + 1)
            counts = TableCounts(batch, pairs.sequences.alphabet)
            return self._block(counts, rows, slice(batch.first, batch.first + 1))

        return map(measure, pairs.batches)

    def _block(self, counts: Counts, rows: slice, columns: slice) -> Ints:
        cells = self.square[rows, columns]
        with np.errstate(all="ignore"):
            # Adding 0 turns -0.0 into 0.0.
            np.add(self.model(counts).reshape(cells.shape), 0.0, out=cells)
        shared = counts.shared.reshape(cells.shape)
        if self.sites is not None:
            self.sites[rows, columns] = shared
        if shared.min() >= self.least_shared[rows].max() and np.isfinite(cells.max()):
            return np.empty((3, 0), dtype=np.int64)
        cells[(shared == 0) | np.isinf(cells)] = np.nan
        scant = shared < np.minimum.outer(self.least_shared[rows], self.least_shared[columns])
        row, column = np.nonzero(np.tril(scant | np.isnan(cells), rows.start - columns.start - 1))
        return np.array([row + rows.start, column + columns.start, ~scant[row, column]])
