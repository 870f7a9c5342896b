"""The linear assignment problem, by shortest augmenting paths (Jonker & Volgenant 1987).

SciPy's solver cannot be called from a kernel. Here a path's length, the row that it came from and
its column share one integer, so a step of Dijkstra's search is a vector minimum and nothing else.
"""

from phylomds.data.arrays import Ints
from phylomds.runtime.jit import inlined, subroutine
from phylomds.runtime.simd import least, load, minimum, splat, store

LANES = 8
#: Costs are fixed-point numbers between -1 and 1, with this many bits after the point.
COST_BITS = 29
_INDEX_BITS = 14
MOST_ROWS = (1 << _INDEX_BITS) - LANES

_INDEX = (1 << _INDEX_BITS) - 1
# Among equally near columns, a free one comes first and ends the search.
_TAKEN = 1 << 2 * _INDEX_BITS
_COST = -2 * _TAKEN
_FAR = 3 << 61


@inlined
def packed_cost(cost: int, column: int) -> int:
    return cost * -_COST + column


@subroutine
def assign(costs: Ints, size: int, work: Ints) -> None:
    """Solve a flat square of packed costs, whose rows are padded to whole vectors.

    `work` has seven rows of that width. The first gets the row that is assigned to each column.
    """
    width = (size + LANES - 1) & -LANES
    row_of, column_of, tolls, paths, reached, saved_tolls, saved_paths = (
        work[0], work[1], work[2], work[3], work[4], work[5], work[6],
    )  # fmt: skip
    # A column's toll is minus its dual value: at first, what makes its cheapest row free.
    for start in range(0, width, LANES):
        cheapest = splat(load(costs, 0, LANES), _FAR)
        for row in range(size):
            cheapest = minimum(cheapest, load(costs, row * width + start, LANES))
        store(tolls, start, cheapest)
    for column in range(width):
        row_of[column], tolls[column] = -1, -(tolls[column] & _COST) if column < size else _FAR

    for free_row in range(size):
        far = splat(load(costs, 0, LANES), _FAR)
        for start in range(0, width, LANES):
            store(paths, start, far)
        row, so_far, count = free_row, 0, 0
        while True:
            nearest, base = far, splat(far, so_far + (row << _INDEX_BITS))
            for start in range(0, width, LANES):
                through = load(costs, row * width + start, LANES) + load(tolls, start, LANES) + base
                shortest = minimum(load(paths, start, LANES), through)
                store(paths, start, shortest)
                nearest = minimum(nearest, shortest)
            path = least(nearest)
            column = path & _INDEX
            saved_paths[column], row = path, row_of[column]
            if row < 0:
                break
            reached[count], saved_tolls[column], count = column, tolls[column], count + 1
            so_far = (path & _COST) - ((costs[row * width + column] + tolls[column]) & _COST)
            tolls[column] = paths[column] = _FAR
        for passed in reached[:count]:
            tolls[passed] = saved_tolls[passed] + (path & _COST) - (saved_paths[passed] & _COST)
        tolls[column] += _TAKEN
        while row != free_row:
            row = row_of[column] = saved_paths[column] >> _INDEX_BITS & _INDEX
            column_of[row], column = column, column_of[row]
