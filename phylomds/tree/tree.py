"""A tree as arrays.

          6            node     0    1    2    3    4    5    6
         / \\           name     a    b    c    d
        4   5          parent   4    4    5    5    6    6   -1
       / \\ / \\
       a b c d

Leaves come first, every node stands before its parent, and the root is last. So a loop over the
nodes climbs from the leaves, the same loop backwards descends, and nothing needs recursion.
A root with three children stands for an unrooted tree. This module does without numba, so that
commands which only handle trees start fast.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.data.names import Names, name_order


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree as arrays. Leaves come first, each node before its parent, and the root last.

    A root with three children stands for an unrooted tree. `path_lengths()`, `pruned(leaves)` and
    `unrooted()` are among its methods.

    Attributes:
        names: Of the leaves.
        parents: Of each node; -1 for the root.
        lengths: Of the edge above each node; NaN if unknown.
        labels: Of those edges, such as supports.
        weight: The tree's share of a sample, as a file may give it.
        title: Its name, as a file may give it.
    """

    names: Names
    parents: Ints
    lengths: Floats
    labels: tuple[str, ...] | None = None
    weight: float = 1.0
    title: str = ""

    @classmethod
    def from_edges(
        cls,
        names: Names,
        edges: ArrayLike,
        lengths: ArrayLike,
        root: int,
        labels: Sequence[str] | None = None,
    ) -> Tree:
        """Hang an (edges, 2) list of node pairs from `root`. Nodes below len(names) are leaves."""
        pairs = np.asarray(edges, dtype=np.int64).reshape(-1, 2)
        order, parent, edge_above = descend(pairs, root)
        inner = order[order >= len(names)]
        old = np.concatenate([np.arange(len(names)), inner[::-1]])
        new = np.full(len(parent) + 1, -1)
        new[old] = np.arange(len(old))
        above = edge_above[old]
        return cls(
            names,
            new[parent[old]],
            np.append(np.asarray(lengths, dtype=np.float64), np.nan)[above],
            None if labels is None else tuple(labels[e] if e >= 0 else "" for e in above.tolist()),
        )

    def __len__(self) -> int:
        return len(self.names)

    @property
    def root(self) -> int:
        return len(self.parents) - 1

    @property
    def is_rooted(self) -> bool:
        """Whether the root has two children, and not three or more."""
        return len(self) > 2 and self.child_counts[-1] == 2

    @property
    def has_lengths(self) -> bool:
        """Whether every edge has a length."""
        return not np.isnan(self.lengths[:-1]).any()

    @cached_property
    def child_counts(self) -> Ints:
        return np.bincount(self.parents[:-1], minlength=len(self.parents))

    @cached_property
    def leaf_counts(self) -> Ints:
        """The number of leaves under each node."""
        return np.array(self.sums_below([1] * len(self)), dtype=np.int64)

    def edges(self) -> Ints:
        """(child, parent) for every node but the root."""
        return np.column_stack([np.arange(self.root), self.parents[:-1]])

    def sums_below(self, leaf_values: list[int]) -> list[int]:
        """For each node, the total over the leaves under it."""
        totals = leaf_values + [0] * (len(self.parents) - len(self))
        for node, parent in enumerate(self.parents[:-1].tolist()):
            totals[parent] += totals[node]
        return totals

    def depths(self, lengths: Floats | None = None) -> Floats:
        """Each node's distance from the root, by the tree's own lengths unless others are given."""
        depths = (self.lengths if lengths is None else lengths).tolist()
        depths[-1] = 0.0
        parents = self.parents.tolist()
        for node in range(self.root - 1, -1, -1):
            depths[node] += depths[parents[node]]
        return np.array(depths)

    @cached_property
    def leaf_starts(self) -> Ints:
        """Where each node's leaves begin, when sisters stand in the order of their first names."""
        parents = self.parents.tolist()
        first = np.argsort(name_order(self.names)).tolist()
        first += [len(self)] * (len(parents) - len(self))
        for node, parent in enumerate(parents[:-1]):
            if first[node] < first[parent]:
                first[parent] = first[node]
        return self.starts_by(np.array(first))

    def starts_by(self, keys: Floats | Ints) -> Ints:
        """Where each node's leaves begin, when sisters stand in the order of their keys."""
        order = np.lexsort((keys[:-1], self.parents[:-1]))
        counts, parents = self.leaf_counts[order], self.parents[order]
        before, offsets = np.cumsum(counts) - counts, np.zeros(len(self.parents))
        offsets[order] = before - before[np.searchsorted(parents, parents)]
        return self.depths(offsets).astype(np.int64)

    def postorder(self) -> Ints:
        """The nodes in the order in which Newick text ends them."""
        return np.argsort(self.leaf_starts + self.leaf_counts, kind="stable")

    def path_lengths(self, lengths: Floats | None = None) -> Floats:
        """The (taxa, taxa) matrix of distances along the tree."""
        depths, starts, counts = self.depths(lengths), self.leaf_starts, self.leaf_counts
        meeting_depth = np.diag(depths[np.argsort(starts[: len(self)])])
        for node, parent in enumerate(self.parents[:-1].tolist()):
            own = slice(starts[node], starts[node] + counts[node])
            before = slice(starts[parent], starts[node])
            meeting_depth[own, before] = meeting_depth[before, own] = depths[parent]
        places, tips = starts[: len(self)], depths[: len(self)]
        return (tips[:, None] + tips) - 2 * meeting_depth[np.ix_(places, places)]

    def with_leaf_order(self, order: Ints) -> Tree:
        """The same tree, whose leaf i is the present leaf order[i]."""
        nodes = np.concatenate([order, np.arange(len(self), len(self.parents))])
        names = tuple([self.names[leaf] for leaf in order.tolist()])
        return self._renumbered(names, nodes, self.parents, self.lengths)

    def pruned(self, keep: Ints) -> Tree:
        """The tree on the leaves `keep`, in that order. Nodes left with one child go."""
        is_kept = np.zeros(len(self), dtype=np.int64)
        is_kept[keep] = 1
        alive = np.array(self.sums_below(is_kept.tolist())) > 0
        forks = np.bincount(self.parents[:-1][alive[:-1]], minlength=len(alive)) > 1
        nodes = np.concatenate([keep, np.flatnonzero(forks)])
        return self._only(nodes, tuple(self.names[leaf] for leaf in keep.tolist()))

    def collapsed(self, edges: Flags, *, keep_depths: bool = False) -> Tree:
        """Without the inner edges above the flagged nodes.

        Their lengths are lost, or go to the children.
        """
        stays = ~edges
        stays[: len(self)] = stays[-1] = True
        flat = replace(self, lengths=np.where(stays | keep_depths, self.lengths, 0))
        return flat._only(np.flatnonzero(stays), self.names)

    def unrooted(self) -> Tree:
        """The tree without nodes of degree two, so that each edge is a different split."""
        tree = self
        if (tree.child_counts == 1).any():
            tree = tree.pruned(np.arange(len(tree)))
        if len(tree) < 3 or tree.child_counts[-1] > 2:
            return tree
        # The later child of the root is an inner node, and the last but one: it takes over.
        other, heir = np.flatnonzero(tree.parents == tree.root)
        parents, lengths = tree.parents[:-1].copy(), tree.lengths[:-1].copy()
        parents[other], parents[heir] = heir, -1
        lengths[other], lengths[heir] = lengths[other] + lengths[heir], np.nan
        if tree.labels is None:
            return Tree(tree.names, parents, lengths)
        labels = [*tree.labels[:heir], ""]
        if other >= len(tree):
            labels[other] = labels[other] or tree.labels[heir]
        return Tree(tree.names, parents, lengths, tuple(labels))

    def binary(self) -> Tree:
        """An unrooted binary tree, with polytomies resolved by edges of length 0."""
        tree = self.unrooted()
        if len(tree) < 3:
            return tree
        capacity = [2] * tree.root + [3]
        waiting = tree.child_counts.tolist()
        holder = list(range(len(capacity)))
        edges, lengths = [], []
        for node, parent in enumerate(tree.parents[:-1].tolist()):
            if capacity[holder[parent]] == 1 and waiting[parent] > 1:
                edges.append((len(capacity), holder[parent]))
                lengths.append(0.0)
                holder[parent] = len(capacity)
                capacity.append(2)
            edges.append((node, holder[parent]))
            lengths.append(tree.lengths[node])
            capacity[holder[parent]] -= 1
            waiting[parent] -= 1
        return Tree.from_edges(tree.names, edges, lengths, tree.root)

    def _only(self, nodes: Ints, names: Names) -> Tree:
        """Keep `nodes`, hanging each from its nearest kept ancestor by the sum of the lengths."""
        kept = np.zeros(len(self.parents), dtype=bool)
        kept[nodes] = True
        stays, parents, lengths = kept.tolist(), self.parents.tolist(), self.lengths.tolist()
        for node in range(self.root - 1, -1, -1):
            if not stays[parent := parents[node]]:
                parents[node] = parents[parent]
                lengths[node] += lengths[parent]
        lengths[nodes[-1]] = np.nan
        return self._renumbered(names, nodes, np.array(parents), np.array(lengths))

    def _renumbered(self, names: Names, nodes: Ints, parents: Ints, lengths: Floats) -> Tree:
        new = np.full(len(parents) + 1, -1)
        new[nodes] = np.arange(len(nodes))
        labels = self.labels and tuple(self.labels[node] for node in nodes.tolist())
        return Tree(names, new[parents[nodes]], lengths[nodes], labels)


def titles_of(trees: Sequence[Tree]) -> Names | None:
    """None unless they tell the trees apart."""
    titles = tuple(tree.title for tree in trees)
    return titles if all(titles) and len(set(titles)) == len(titles) else None


def edge_ends(edges: Ints) -> tuple[Ints, Ints, Ints]:
    """Both ends of every edge, sorted by node: the node, its neighbour, and the edge's number."""
    ends = edges.ravel()
    by_node = np.argsort(ends, kind="stable")
    return ends[by_node], ends[by_node ^ 1], by_node // 2


def descend(edges: Ints, root: int) -> tuple[Ints, Ints, Ints]:
    """Walk a list of edges outward from `root`.

    Returns the nodes with parents before children, each node's parent, and the edge to it.
    """
    size = max(root, int(edges.max(initial=0))) + 1
    nodes, far_ends, numbers = edge_ends(edges)
    starts = np.searchsorted(nodes, np.arange(size + 1)).tolist()
    neighbours, incident = far_ends.tolist(), numbers.tolist()
    parent, edge_above = [-1] * size, [-1] * size
    order = [root]
    for node in order:
        for slot in range(starts[node], starts[node + 1]):
            if incident[slot] != edge_above[node]:
                order.append(child := neighbours[slot])
                parent[child], edge_above[child] = node, incident[slot]
    return np.array(order), np.array(parent), np.array(edge_above)


def trivial_tree(names: Names, distance: float) -> Tree:
    """The only tree on one taxon, or on two that are `distance` apart."""
    if len(names) == 1:
        return Tree(names, np.array([-1]), np.array([np.nan]))
    return Tree(names, np.array([2, 2, -1]), np.array([distance / 2, distance / 2, np.nan]))
