"""The working copy of a matrix: its lower triangle, row after row, in half the memory."""

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.runtime.jit import inlined, kernel
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_each


def packed_triangle(square: Floats, order: Ints, scale: float = 0.0) -> Floats:
    """The triangle of the rows `order`. With a scale, cells are multiplied by it and rounded."""
    size = len(order)
    require_memory(4.0 * size * size, f"joining {size:,} taxa")
    triangle = np.empty(size * (size - 1) // 2)
    columns = order.astype(np.uint64)
    parallel_each(
        lambda rows: _pack_rows(square, columns, scale, rows.start, rows.stop, triangle),
        blocks(size, 512),
    )
    return triangle


@inlined
def row_start(row: int) -> int:
    return (row * (row - 1)) >> 1


@inlined
def cell(one: int, other: int) -> np.uint64:
    """Where the distance of two different rows is. Unsigned, so numba skips its wraparound."""
    return np.uint64(row_start(max(one, other)) + min(one, other))


@kernel
def _pack_rows(
    square: Floats, order: Words, scale: float, start: int, stop: int, triangle: Floats
) -> None:
    for row in range(start, stop):
        source, target = square[order[row]], triangle[row_start(row) :]
        for column in range(row):
            value = source[order[column]]
            target[column] = np.rint(value * scale) if scale else value
