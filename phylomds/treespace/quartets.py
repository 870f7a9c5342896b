"""The quartet distance: the share of four-leaf sets whose shape differs. Quadratic time.

A resolved quartet ab|cd is claimed by two nodes: where a and b part while c and d stay together,
and the other way round. For a node of each tree, the table M of the leaves shared by their branches
counts the quartets that both claim alike, and those that they claim in conflicting ways.
"""

import math

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.errors import DataError
from phylomds.runtime.jit import allocating_kernel, inlined, subroutine
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_map
from phylomds.tree.splits import SplitTable
from phylomds.tree.tree import Tree
from phylomds.treespace.vectors import Row

MOST_LEAVES = 50_000


def quartet(table: SplitTable) -> Row:
    taxa = len(table.names)
    if taxa > MOST_LEAVES:
        raise DataError(f"the quartet distance is limited to {MOST_LEAVES:,} leaves")
    shapes = [_Shape(tree) for tree in table.trees] if taxa > 3 else []

    def row(one: int, others: slice) -> Floats:
        if not shapes:
            return np.zeros(len(table.trees[others]))
        return np.array([_differing(shapes[one], s) / math.comb(taxa, 4) for s in shapes[others]])

    return row


class _Shape:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        #: Inner node k has children[bounds[k] : bounds[k + 1]].
        self.children = np.argsort(tree.parents[:-1], kind="stable")
        self.bounds = np.append(0, tree.child_counts[len(tree) :].cumsum())
        self.degree = int(tree.child_counts.max()) + 1
        self.resolved = math.comb(len(tree), 4)
        self.is_binary = len(tree.parents) == 2 * len(tree) - 2
        if not self.is_binary:
            self.resolved = _claims(self, self, conflicts=False)[0]


def _differing(one: _Shape, other: _Shape) -> int:
    if one.is_binary or other.is_binary:
        # Every quartet is resolved in the binary one, so all that do not agree differ.
        return math.comb(len(one.tree), 4) - _claims(one, other, conflicts=False)[0]
    alike, conflicting = _claims(one, other, conflicts=True)
    return one.resolved + other.resolved - 2 * alike - conflicting


def _claims(one: _Shape, other: _Shape, *, conflicts: bool) -> tuple[int, int]:
    """The quartets that both resolve alike and, if asked for, differently."""
    one, other = sorted((one, other), key=lambda shape: shape.degree)
    require_memory(
        48.0 * one.degree * len(other.tree.parents), "the quartet distance of polytomies"
    )
    taxa, starts, counts = len(one.tree), one.tree.leaf_starts, one.tree.leaf_counts
    first = (one.children, one.bounds, starts, counts, np.argsort(starts[:taxa]))
    second = (other.children, other.bounds, other.tree.parents)

    def count(nodes: slice) -> tuple[int, int]:
        return _count_claims(*first, *second, nodes.start, nodes.stop, conflicts)

    found = list(parallel_map(count, blocks(len(one.bounds) - 1, (1 << 21) // taxa)))
    return sum(alike for alike, _ in found) // 2, sum(different for _, different in found) // 4


@allocating_kernel
def _count_claims(
    children: Ints,
    bounds: Ints,
    starts: Ints,
    counts: Ints,
    leaf_order: Ints,
    other_children: Ints,
    other_bounds: Ints,
    other_parents: Ints,
    start: int,
    stop: int,
    conflicts: bool,
) -> tuple[int, int]:
    taxa, alike, different, widest = len(leaf_order), 0, 0, 0
    for node in range(len(other_bounds) - 1):
        widest = max(widest, other_bounds[node + 1] - other_bounds[node] + 1)
    for node in range(start, stop):
        # below[v, i]: the leaves under the other tree's v that are in this node's branch i.
        branches = bounds[node + 1] - bounds[node] + 1
        below = np.zeros((len(other_parents), branches), np.int64)
        for leaf in range(taxa):
            below[leaf, branches - 1] = 1
        for branch in range(branches - 1):
            child = children[bounds[node] + branch]
            for place in range(starts[child], starts[child] + counts[child]):
                below[leaf_order[place], branch], below[leaf_order[place], branches - 1] = 1, 0
        for child in range(len(other_parents) - 1):
            for branch in range(branches):
                below[other_parents[child], branch] += below[child, branch]
        shared, sums = np.empty((widest, branches), np.int64), np.empty((3, branches), np.int64)
        for other in range(len(other_bounds) - 1):
            rows = other_bounds[other + 1] - other_bounds[other] + 1
            for branch in range(branches):
                for row in range(rows - 1):
                    shared[row, branch] = below[other_children[other_bounds[other] + row], branch]
                shared[rows - 1, branch] = below[-1, branch] - below[taxa + other, branch]
            same, crossed = _claims_of_pair(shared, rows, below[-1], taxa, sums, conflicts)
            alike, different = alike + same, different + crossed
    return alike, different


@inlined
def _pairs(count: int) -> int:
    return (count * (count - 1)) >> 1


@subroutine
def _claims_of_pair(
    m: Ints, rows: int, columns: Ints, taxa: int, sums: Ints, conflicts: bool
) -> tuple[int, int]:
    """From the first `rows` of M and its column totals, by inclusion and exclusion."""
    width, in_cells, in_rows, in_columns = len(columns), 0, 0, 0
    for j in range(width):
        sums[0, j] = sums[1, j] = 0
        in_columns += _pairs(columns[j])
    for i in range(rows):
        total = 0
        for j in range(width):
            total += m[i, j]
        in_rows += _pairs(total)
        for j in range(width):
            in_cells += _pairs(m[i, j])
            sums[0, j] += m[i, j] * m[i, j]
            sums[1, j] += m[i, j] * total
    alike = different = 0
    for i in range(rows):
        total = squares = weighted = 0
        for j in range(width):
            total, squares = total + m[i, j], squares + m[i, j] * m[i, j]
            weighted += m[i, j] * columns[j]
        for j in range(width):
            cell = m[i, j]
            if not cell:
                continue
            # Of the rest of this row and column: the leaves, their cells' squares, and their
            # cells times the totals across them.
            row, column = total - cell, columns[j] - cell
            row_squares, column_squares = squares - cell * cell, sums[0, j] - cell * cell
            row_across, column_across = weighted - cell * columns[j], sums[1, j] - cell * total
            outside = taxa - total - column
            # Pairs outside this row and column that share neither a row nor a column.
            same_row = in_rows - _pairs(total) - column_across + (column_squares + column) // 2
            same_column = in_columns - _pairs(columns[j]) - row_across + (row_squares + row) // 2
            same_cell = in_cells - _pairs(cell) - (row_squares - row + column_squares - column) // 2
            alike += _pairs(cell) * (_pairs(outside) - same_row - same_column + same_cell)
            if conflicts:
                # One leaf here, one in this row, one in this column, and one apart from all three.
                apart = row * column * outside - row * (column_across - column_squares)
                different += cell * (apart - column * (row_across - row_squares))
    return alike, different + (_rectangles(m, rows, sums[2]) if conflicts else 0)


@subroutine
def _rectangles(m: Ints, rows: int, products: Ints) -> int:
    """The sum of M_ij M_il M_kj M_kl over i != k and j != l, which the above took away twice."""
    total = 0
    for j in range(len(products)):
        for other in range(len(products)):
            products[other] = 0
        for i in range(rows):
            for other in range(len(products) if m[i, j] else 0):
                product = m[i, j] * m[i, other] * (other != j)
                total += 2 * product * products[other]
                products[other] += product
    return total
