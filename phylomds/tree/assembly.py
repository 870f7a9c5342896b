"""The tree of a list of splits, built one split at a time in memory that is linear in the taxa."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Ints
from phylomds.runtime.jit import kernel
from phylomds.tree.splits import SplitTable


class _Growing(NamedTuple):
    """A tree that hangs from the first leaf. Node `taxa` holds all the other leaves."""

    parents: Ints
    sizes: Ints  # the leaves under each node
    inside: Ints  # of those, the ones in whole subtrees of the split being tried
    queue: Ints
    splits: Ints  # each inner node's split, as a place among the candidates


def greedy_tree(table: SplitTable, candidates: Ints) -> tuple[Ints, Ints]:
    """Take each split in turn, unless it conflicts with those so far.

    Returns the `parents` of a Tree, and the split above each of its inner nodes but the root.
    """
    taxa, (trees, nodes) = len(table.names), table.homes[candidates].T
    homes, rows = np.unique(trees, return_inverse=True)
    orders, spans = np.empty((len(homes), taxa), np.int32), np.empty((len(trees), 3), np.int64)
    by_home = np.split(np.argsort(rows, kind="stable"), np.cumsum(np.bincount(rows))[:-1])
    for row, (home, own) in enumerate(zip(homes.tolist(), by_home)):
        tree = table.trees[home]
        # With the leaves in a circle from the first, a split's other side is one stretch.
        first, counts = tree.leaf_starts[0], tree.leaf_counts[nodes[own]]
        orders[row, (tree.leaf_starts[:taxa] - first) % taxa] = np.arange(taxa)
        starts = tree.leaf_starts[nodes[own]] - first
        holds_first = (starts <= 0) & (starts + counts > 0)
        spans[own, 1] = np.where(holds_first, starts + counts, starts % taxa)
        spans[own, 0], spans[own, 2] = row, np.where(holds_first, taxa - counts, counts)
    growing = _Growing(*np.zeros((5, 2 * taxa), np.int64))
    growing.parents[:taxa], growing.sizes[:taxa], growing.sizes[taxa] = taxa, 1, taxa
    count = _insert_compatible(growing, orders, spans)
    old = np.append(np.arange(taxa), taxa + np.argsort(growing.sizes[taxa:count], kind="stable"))
    parents = np.argsort(old)[growing.parents[old]]
    parents[-1] = -1
    return parents, candidates[growing.splits[old[taxa:-1]]]


@kernel
def _insert_compatible(tree: _Growing, orders: NDArray[np.int32], spans: Ints) -> int:
    """A split fits if its largest whole subtrees are sisters. Returns the number of nodes."""
    parents, sizes, inside, queue, splits = tree
    taxa = orders.shape[1]
    count = taxa + 1
    for split in range(len(spans)):
        if count == 2 * taxa - 2:
            break
        row, start, size = spans[split, 0], spans[split, 1], spans[split, 2]
        for place in range(size):
            queue[place] = orders[row, start + place]
        done, waiting = 0, size
        while done < waiting:
            node, done = queue[done], done + 1
            inside[parents[node]] += sizes[node]
            if inside[parents[node]] == sizes[parents[node]]:
                queue[waiting], waiting = parents[node], waiting + 1
        holder = parents[queue[waiting - 1]]
        fits = inside[holder] == size
        for node in queue[:waiting]:
            inside[parents[node]] = 0
            if fits and parents[node] == holder:
                parents[node] = count
        if fits:
            parents[count], sizes[count], splits[count], count = holder, size, split, count + 1
    return count
