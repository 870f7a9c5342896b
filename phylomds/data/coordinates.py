"""Named points, and the geometry that they are in."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phylomds.data.arrays import Floats
from phylomds.data.matrix import empty_square, require_sane_scale
from phylomds.data.names import Names, checked_names
from phylomds.errors import DataError
from phylomds.options.stages import Transform
from phylomds.runtime.messages import log
from phylomds.runtime.threads import blocks, bounded_blas


@dataclass(frozen=True, eq=False)
class Coordinates:
    """One point per name. Build with `Coordinates.from_array(names, points)`.

    Attributes:
        names: Of the taxa.
        points: (taxa, axes).
        transform: Under "sqrt", the squared distances between the points stand for the original
            ones.
        negative_axes: The squares along so many last axes are subtracted.
    """

    names: Names
    points: Floats
    transform: Transform = "none"
    negative_axes: int = 0

    @classmethod
    def from_array(
        cls,
        names: Iterable[str],
        points: ArrayLike,
        transform: Transform = "none",
        negative_axes: int = 0,
        what: str = "coordinate",
    ) -> Coordinates:
        """Check a (taxa, axes) array. Messages call its cells `what`."""
        names = checked_names(names, "rows")
        array = np.ascontiguousarray(points, dtype=np.float64)
        if array.ndim != 2 or len(array) != len(names) or not array.shape[1]:
            raise DataError(f"{len(names)} names need as many rows of {what}s")
        if not (finite := np.isfinite(array).all(axis=1)).all():
            raise DataError(
                f'"{names[np.argmin(finite)]}" has a {what} that is missing or infinite;'
                " fill it in, or remove the row"
            )
        require_sane_scale(max(array.max(), -array.min()), f"{what}s")
        return cls(names, array, transform, negative_axes)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def positive_axes(self) -> int:
        return self.points.shape[1] - self.negative_axes

    def without_negative_axes(self) -> Coordinates:
        if self.negative_axes:
            log.warning("lengths are measured without the negative axes")
        return Coordinates(self.names, self.points[:, : self.positive_axes], self.transform)

    def squared_distances(self) -> Floats:
        """q(a, b) = |a|^2 + |b|^2 - 2 a.b for all pairs, with the negative axes subtracted."""
        centred = self.points - self.points.mean(axis=0)
        square = empty_square(len(self))
        positive, negative = np.hsplit(centred, [self.positive_axes])
        with bounded_blas():
            np.matmul(positive, positive.T, out=square)
            if self.negative_axes:
                square -= negative @ negative.T
        norms = square.diagonal().copy()
        for rows in blocks(len(self), 64):
            square[rows] = (norms[rows, None] + norms) - 2 * square[rows]
        return square
