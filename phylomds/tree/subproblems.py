"""Cut a large tree into subproblems that can be searched apart, and put them together again.

Beyond each cut, the rest of the tree stands in as one tip. What that tip holds is up to the search.
"""

from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.runtime.jit import kernel
from phylomds.tree.binary import BinaryTree, depth_first, is_leaf


@dataclass
class Subproblem:
    """A tree of its own. Its tips are taxa, and after them one pseudo-leaf for each of its cuts.

    Cut c has two sides, 2c and 2c + 1; `sides` are the ones that lie outside this subproblem.
    Subproblem c lies under cut c and after the subproblems under it, so the last subproblem has no
    cut above.
    """

    taxa: Ints
    sides: Ints
    inner: Ints  # the inner nodes' numbers in the whole tree
    tree: BinaryTree
    # Each tip's node in the whole tree, and its slot toward the subproblem.
    origins: tuple[Ints, Ints]

    @property
    def tip_count(self) -> int:
        return len(self.taxa) + len(self.sides)


def cut(tree: BinaryTree, size: int, rng: np.random.Generator) -> list[Subproblem]:
    """Subproblems of about `size` tips, cut at other edges on every call."""
    (adjacency, lengths), taxa = tree, tree.leaf_count
    order, parents = depth_first(adjacency, int(rng.integers(taxa, len(adjacency))))
    limits = (
        rng.integers(size // 2, size, len(adjacency))
        if taxa > 2 * size
        else np.full(len(adjacency), taxa)
    )
    tops, tips_below = np.empty_like(order), np.zeros_like(order)
    _choose_tops(adjacency, order, parents, limits, tips_below, tops)

    # Cuts are numbered from the leaves inward; the even side of each is the one under it.
    heads = order[tops[order] == order][::-1]
    cut_above = np.empty_like(order)
    cut_above[heads] = np.arange(len(heads))
    by_subproblem = np.argsort(cut_above[tops[taxa:]], kind="stable") + taxa
    subproblems, local = [], np.empty_like(order)
    for inner in np.split(by_subproblem, np.flatnonzero(np.diff(tops[by_subproblem])) + 1):
        head, neighbours = tops[inner[0]], adjacency[inner]
        outside = tops[neighbours] != head
        tips, anchors = neighbours[outside], np.repeat(inner, 3)[outside.ravel()]
        by_number = np.argsort(tips)
        tips, anchors = tips[by_number], anchors[by_number]
        slots = np.argmax(adjacency[tips] == anchors[:, None], axis=1)
        nodes = np.concatenate([tips, inner])
        local[nodes] = np.arange(len(nodes))
        own_adjacency, own_lengths = np.full((len(nodes), 3), -1), lengths[nodes]
        own_adjacency[len(tips) :] = local[neighbours]
        own_adjacency[: len(tips), 0] = local[anchors]
        own_lengths[: len(tips), 0] = lengths[tips, slots]
        pseudo_leaves = tips[tips >= taxa]
        sides = np.where(
            pseudo_leaves == parents[head], 2 * cut_above[head] + 1, 2 * cut_above[pseudo_leaves]
        )
        subproblems.append(
            Subproblem(
                tips[tips < taxa],
                sides,
                inner,
                BinaryTree(own_adjacency, own_lengths),
                (tips, slots),
            )
        )
    return subproblems


def rejoin(subproblems: list[Subproblem]) -> BinaryTree:
    """The whole tree. A cut edge gets the mean of its two lengths."""
    anchors = np.empty(2 * len(subproblems) - 2, np.int64)
    cut_lengths = np.empty(2 * len(subproblems) - 2)
    all_edges, all_lengths = [], []
    for subproblem in subproblems:
        numbers = np.concatenate([subproblem.taxa, subproblem.sides, subproblem.inner])
        edges, lengths = subproblem.tree.edges()
        pseudo_leaves = slice(len(subproblem.taxa), subproblem.tip_count)
        anchors[subproblem.sides] = numbers[edges[pseudo_leaves, 1]]
        cut_lengths[subproblem.sides] = lengths[pseudo_leaves]
        all_edges += [numbers[edges[: pseudo_leaves.start]], numbers[edges[pseudo_leaves.stop :]]]
        all_lengths += [lengths[: pseudo_leaves.start], lengths[pseudo_leaves.stop :]]
    all_edges.append(anchors.reshape(-1, 2))
    all_lengths.append(cut_lengths.reshape(-1, 2).mean(axis=1))
    return BinaryTree.from_edges(np.concatenate(all_edges), np.concatenate(all_lengths))


@kernel
def _choose_tops(
    adjacency: Ints, order: Ints, parents: Ints, limits: Ints, tips_below: Ints, tops: Ints
) -> None:
    """Give each inner node the topmost node of its subproblem, and each leaf -1."""
    for place in range(len(order) - 1, 0, -1):
        node = order[place]
        is_top = tips_below[node] >= limits[node]
        tops[node] = node if is_top else -1
        tips_below[parents[node]] += 1 if is_top or is_leaf(adjacency, node) else tips_below[node]
    tops[order[0]] = order[0]
    for node in order:
        if tops[node] < 0 and not is_leaf(adjacency, node):
            tops[node] = tops[parents[node]]
