"""Metrics that see a tree as a vector: of splits, of their lengths, or of its paths.

Like every metric, each makes from a table the function from one tree to its distances from others.
"""

from collections.abc import Callable

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.runtime.resources import require_memory
from phylomds.tree.splits import SplitTable

Row = Callable[[int, slice], Floats]


def rf(table: SplitTable) -> Row:
    def row(one: int, others: slice) -> Floats:
        is_own = np.zeros(table.count + 1, dtype=np.uint8)
        is_own[table.ids[one, : table.sizes[one]]] = 1
        shared = is_own.take(table.ids[others]).sum(axis=1, dtype=np.int32)
        return table.sizes[one] + table.sizes[others] - 2.0 * shared

    return row


def nrf(table: SplitTable) -> Row:
    count, most = rf(table), max(1, 2 * len(table.names) - 6)
    return lambda one, others: count(one, others) / most


def length_difference(table: SplitTable, power: int) -> Row:
    """The norm of the differences between split lengths, an absent split having length 0."""
    table.require_lengths("weighted RF" if power == 1 else "the branch score")
    width = table.ids.shape[1]

    def row(one: int, others: slice) -> Floats:
        # The first tree's splits get the first columns, and every other split one of its own.
        own_column = np.full(table.count + 1, -1)
        own_column[table.ids[one, : table.sizes[one]]] = np.arange(table.sizes[one])
        columns = own_column[table.ids[others]]
        columns = np.where(columns < 0, np.arange(width, 2 * width), columns)
        inner = np.zeros((len(columns), 2 * width))
        np.put_along_axis(inner, columns, table.lengths[others], axis=1)
        inner[:, :width] -= table.lengths[one]
        outer = table.leaf_lengths[others] - table.leaf_lengths[one]
        total = (abs(inner) ** power).sum(axis=1) + (abs(outer) ** power).sum(axis=1)
        return total ** (1 / power)

    return row


def path_difference(table: SplitTable, *, weighted: bool) -> Row:
    """The Euclidean distance between the trees' paths, in edges or in length."""
    if weighted:
        table.require_lengths("the weighted path difference")
    taxa = len(table.names)
    require_memory((4.0 * len(table.trees) + 32) * taxa**2, "the path difference")
    pairs = np.tri(taxa, k=-1, dtype=bool)
    paths = np.empty((len(table.trees), taxa * (taxa - 1) // 2))
    for tree, own in zip(table.trees, paths):
        own[:] = tree.path_lengths(None if weighted else np.ones(len(tree.parents)))[pairs]

    def row(one: int, others: slice) -> Floats:
        return np.sqrt([np.square(other - paths[one]).sum() for other in paths[others]])

    return row
