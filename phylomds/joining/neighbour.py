"""Exact neighbour joining (Saitou & Nei 1987) and BIONJ (Gascuel 1997).

With r nodes left and u_i = (row sum of i) / (r - 2), the pair with the least d_ij - u_i - u_j is
joined. Looking at every pair each time costs n^3. Instead each row keeps a lower bound on its
min_j (d_ij - u_j). A join lowers all bounds by the largest rise of any u_j, and only rows whose
bound might beat the best pair so far are read again: a few per join, on all but contrived input.

BIONJ needs no matrix of variances. Its updates keep v_ij = d_ij + o_i + o_j, for one offset o
per node.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import DistanceMatrix, largest_value
from phylomds.data.names import name_order
from phylomds.joining.triangle import cell, packed_triangle, row_start
from phylomds.runtime.jit import kernel, minimum_of, subroutine
from phylomds.runtime.messages import progress
from phylomds.runtime.threads import blocks
from phylomds.tree.tree import Tree, trivial_tree

# Criteria closer than this share of the largest distance are a tie, which the earlier row wins.
_TIE = 1e-11


class _Forest(NamedTuple):
    """The nodes still to be joined, one per row; the last row fills each gap."""

    triangle: Floats
    sums: Floats
    means: Floats  # u
    bounds: Floats
    offsets: Floats  # o
    nodes: Ints
    # The tree so far:
    parents: Ints
    lengths: Floats


def neighbour_joining(
    matrix: DistanceMatrix, *, bionj: bool = False, negative_lengths: bool = False
) -> Tree:
    """The unrooted neighbour-joining tree.

    Args:
        matrix: The distances.
        bionj: Whether to weight the joins by their variances.
        negative_lengths: Whether to keep those, and not write 0.

    Example:
        >>> len(neighbour_joining(phylomds.read_matrix("examples/mammals.phy")))
        11
    """
    require_type("matrix", matrix, DistanceMatrix)
    if len(matrix) < 3:
        return trivial_tree(matrix.names, matrix.values[0, -1])
    order = name_order(matrix.names)
    triangle = packed_triangle(matrix.values, order)
    parents, lengths = join_neighbours(triangle, len(order), largest_value(matrix.values), bionj)
    tree = Tree(tuple(sorted(matrix.names)), parents, lengths).with_leaf_order(np.argsort(order))
    return tree if negative_lengths else replace(tree, lengths=np.maximum(tree.lengths, 0))


def join_neighbours(
    triangle: Floats, size: int, largest: float, bionj: bool
) -> tuple[Ints, Floats]:
    """The parents and lengths of the tree on three or more taxa. Overwrites the triangle."""
    sums, means, offsets = np.zeros((3, size))
    parents, lengths = np.full(2 * size - 2, -1), np.full(2 * size - 2, np.nan)
    bounds, nodes = np.full(size, -np.inf), np.arange(size)
    forest = _Forest(triangle, sums, means, bounds, offsets, nodes, parents, lengths)
    with progress("joining", size - 3) as advance:
        for joins in blocks(size - 3, 256):
            _join_many(forest, joins.start, joins.stop, _TIE * largest, bionj)
            advance(joins.stop - joins.start)
    parents[nodes[:3]] = 2 * size - 3
    lengths[nodes[:3]] = triangle[:3].sum() / 2 - triangle[2::-1]
    return parents, lengths


@kernel
def _join_many(forest: _Forest, first: int, stop: int, tie: float, bionj: bool) -> None:
    size = len(forest.nodes)
    if first == 0:
        _sum_rows(forest)
    for done in range(first, stop):
        high, low = _best_pair(forest, size - done, tie)
        if size - done == 4:
            high, low = _settle_last_tie(forest, high, low)
        _join(forest, size - done, high, low, size + done, bionj)


@subroutine
def _sum_rows(forest: _Forest) -> None:
    size, sums = len(forest.nodes), forest.sums
    for row in range(size):
        distances, total = forest.triangle[row_start(row) :], 0.0
        for column in range(row):
            total += distances[column]
            sums[column] += distances[column]
        sums[row] = total
    for row in range(size):
        forest.means[row] = sums[row] / (size - 2)


@subroutine
def _read_row(forest: _Forest, row: int) -> float:
    """Make a row's bound exact, and return the row's least criterion."""
    distances, means = forest.triangle[row_start(row) :], forest.means
    least = np.inf
    for column in range(row):
        least = minimum_of(least, distances[column] - means[column])
    forest.bounds[row] = least
    return least - means[row]


@subroutine
def _best_pair(forest: _Forest, count: int, tie: float) -> tuple[int, int]:
    bounds, means = forest.bounds, forest.means
    best_row, lowest_bound = 1, np.inf
    for row in range(1, count):
        if bounds[row] - means[row] < lowest_bound:
            best_row, lowest_bound = row, bounds[row] - means[row]
    to_beat = _read_row(forest, best_row) + tie
    for row in range(1, count):
        if bounds[row] - means[row] < to_beat:
            least = _read_row(forest, row)
            if least < to_beat:
                best_row, to_beat = row, least - tie
    distances, column = forest.triangle[row_start(best_row) :], 0
    while distances[column] - means[column] > bounds[best_row] + tie:
        column += 1
    return best_row, column


@subroutine
def _settle_last_tie(forest: _Forest, high: int, low: int) -> tuple[int, int]:
    """Of four rows, a pair always ties with the other two. As in ape, the last taxon waits."""
    last = len(forest.nodes) - 1
    while forest.parents[last] >= 0:
        last = forest.parents[last]
    if last != forest.nodes[high] and last != forest.nodes[low]:
        return high, low
    other_low = 0 if low else 2 if high == 1 else 1
    return 6 - high - low - other_low, other_low


@subroutine
def _join(forest: _Forest, count: int, high: int, low: int, parent: int, bionj: bool) -> None:
    """Put the parent of two rows in `low`, and move the last row to `high`."""
    triangle, sums, means, bounds, offsets, nodes, parents, lengths = forest
    between = triangle[cell(high, low)]
    low_length = (between + means[low] - means[high]) / 2
    high_length = between - low_length
    parents[nodes[low]] = parents[nodes[high]] = parent
    lengths[nodes[low]], lengths[nodes[high]] = low_length, high_length

    weight, variance = 0.5, between + offsets[low] + offsets[high]
    if bionj and variance > 0:
        lean = means[high] - means[low] + offsets[high] - offsets[low]
        weight = min(1.0, max(0.0, 0.5 + lean / (2 * variance)))
    depth = weight * low_length + (1 - weight) * high_length
    offsets[low] = depth + weight * offsets[low] + (1 - weight) * offsets[high]
    offsets[low] -= weight * (1 - weight) * variance

    total, largest_rise, per_row = 0.0, -np.inf, 1 / (count - 3)
    for row in range(count):
        if row != low and row != high:
            to_low, to_high = triangle[cell(row, low)], triangle[cell(row, high)]
            to_parent = triangle[cell(row, low)] = weight * to_low + (1 - weight) * to_high - depth
            total += to_parent
            sums[row] += to_parent - to_low - to_high
            largest_rise = max(largest_rise, sums[row] * per_row - means[row])
            means[row] = sums[row] * per_row
    sums[low], means[low], nodes[low] = total, total * per_row, parent

    last = count - 1
    sums[high], means[high] = sums[last], means[last]
    offsets[high], nodes[high] = offsets[last], nodes[last]
    for row in range(last):
        bound = bounds[row] - largest_rise
        if row != high and high != last:
            triangle[cell(row, high)] = triangle[cell(last, row)]
        if row > high:
            bound = min(bound, triangle[cell(row, high)] - means[high])
        if row > low:
            bound = min(bound, triangle[cell(row, low)] - means[low])
        bounds[row] = bound
    _read_row(forest, low)
    if high != last:
        _read_row(forest, high)
