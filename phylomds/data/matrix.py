"""A matrix of distances between named taxa."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phylomds.data.arrays import Floats, Ints
from phylomds.data.names import Names, checked_names
from phylomds.data.precision import LARGEST_VALUE
from phylomds.errors import DataError
from phylomds.runtime.jit import kernel
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_each, parallel_map

# The halves of a matrix may differ by this share of its largest value, as rounding makes them.
_ROUNDING = 1e-5
_TILE = 256


@dataclass(frozen=True, eq=False)
class DistanceMatrix:
    """Distances between taxa. Build with `DistanceMatrix.from_array(names, values)`.

    Attributes:
        names: Of the taxa.
        values: Symmetric, finite and not negative, with a diagonal of 0.
        sites: If they were counted, the sites at which each pair was compared.
    """

    names: Names
    values: Floats
    sites: Floats | None = None

    @classmethod
    def from_array(
        cls, names: Iterable[str], values: ArrayLike, *, copy: bool = True
    ) -> DistanceMatrix:
        """Check a square array, and even out differences of rounding between its halves."""
        names = checked_names(names, "rows")
        square = np.array(values, dtype=np.float64, order="C", copy=copy or None)
        if square.shape != (len(names), len(names)):
            raise DataError(f"{len(names)} names need a square matrix of that size")
        _check_and_symmetrise(names, square)
        return cls(names, square)

    def among(self, taxa: Ints) -> Floats:
        return self.values[taxa[:, None], taxa]

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, eq=False)
class PartialMatrix:
    """Distances with gaps. Build with `PartialMatrix.from_array(names, values)`.

    Attributes:
        names: Of the taxa.
        values: With NaN for the distances that are not known.
    """

    names: Names
    values: Floats

    @classmethod
    def from_array(cls, names: Iterable[str], values: ArrayLike) -> PartialMatrix:
        """NaN and -1 mean unknown. What is given one way round only holds both ways."""
        square = np.array(values, dtype=np.float64)
        square[square == -1] = np.nan
        if square.shape == square.T.shape:
            square = np.where(np.isnan(square), square.T, square)
        unknown = np.isnan(square)
        matrix = DistanceMatrix.from_array(names, np.where(unknown, 0, square), copy=False)
        np.fill_diagonal(unknown, False)
        matrix.values[unknown] = np.nan
        return cls(matrix.names, matrix.values)

    def __len__(self) -> int:
        return len(self.names)


def empty_square(size: int) -> Floats:
    """Room for a matrix, if the job has the memory for it."""
    require_memory(8.0 * size * size, f"a matrix of {size:,} taxa")
    return np.empty((size, size))


def largest_value(square: Floats) -> float:
    """The maximum of a symmetric matrix."""
    strips = blocks(len(square), 512)
    return float(max(parallel_map(lambda rows: square[rows, : rows.stop].max(), strips)))


def mirror_lower(square: Floats) -> None:
    """Copy the lower triangle into the upper."""
    strips = blocks(len(square), 512)
    parallel_each(lambda rows: _mirror_rows(square, rows.start, rows.stop), strips)


def require_sane_scale(largest: float, what: str) -> None:
    """Refuse numbers whose squares cannot be represented."""
    if largest and not 1 / LARGEST_VALUE <= largest <= LARGEST_VALUE:
        raise DataError(
            f"the largest of the {what} is {largest:g}, outside"
            f" {1 / LARGEST_VALUE:g} to {LARGEST_VALUE:g}; rescale them"
        )


def _check_and_symmetrise(names: Names, square: Floats) -> None:
    diagonal = np.nan_to_num(square.diagonal())
    np.fill_diagonal(square, 0)
    strips = blocks(len(square), 64)
    ranges = np.array(
        [*parallel_map(lambda rows: (square[rows].min(), square[rows].max()), strips)]
    )
    smallest, largest = ranges.min(), ranges.max()
    tolerance = _ROUNDING * largest
    if not (np.isfinite(largest) and smallest >= -tolerance):
        bad = ~np.isfinite(square) if not np.isfinite(largest) else square < -tolerance
        row, column = np.unravel_index(np.argmax(bad), bad.shape)
        shown = f"{square[row, column]:g}".replace("nan", "missing or not a number")
        raise DataError(
            f'the distance from "{names[row]}" to "{names[column]}" is {shown};'
            " supply a distance of 0 or more, or leave one of the two out"
            " (only Bayesian scaling can do without it)"
        )
    require_sane_scale(largest, "distances")
    if abs(diagonal[row := np.argmax(abs(diagonal))]) > tolerance:
        raise DataError(
            f'the diagonal is {diagonal[row]:g} at "{names[row]}", not 0;'
            " if these are similarities, turn them into distances"
        )
    for cell in parallel_map(
        lambda rows: _average_halves(square, rows.start, rows.stop, tolerance),
        blocks(len(square), 512),
    ):
        if cell >= 0:
            row, column = np.unravel_index(cell, square.shape)
            raise DataError(
                f'"{names[row]}" to "{names[column]}" is {square[row, column]:g}, but the other way'
                f" is {square[column, row]:g}; the matrix must be symmetric"
            )


@kernel
def _mirror_rows(square: Floats, start: int, stop: int) -> None:
    for top in range(start, stop, _TILE):
        bottom = min(top + _TILE, stop)
        for column in range(bottom):
            for row in range(max(top, column + 1), bottom):
                square[column, row] = square[row, column]


@kernel
def _average_halves(square: Floats, start: int, stop: int, tolerance: float) -> int:
    """Returns the flat index of a cell too far from its mirror image, or -1."""
    for top in range(start, stop, _TILE):
        bottom = min(top + _TILE, stop)
        for column in range(bottom):
            for row in range(max(top, column + 1), bottom):
                below, above = square[row, column], square[column, row]
                if below != above or below < 0:
                    if abs(below - above) > tolerance:
                        return column * len(square) + row
                    square[row, column] = square[column, row] = max(0.0, (below + above) / 2)
    return -1
