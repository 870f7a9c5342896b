"""The one editable tree, which every search rearranges in place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.names import Names
from phylomds.runtime.jit import inlined, kernel, subroutine
from phylomds.tree.tree import Tree, edge_ends


class BinaryTree(NamedTuple):
    """An unrooted binary tree. Leaves are the first nodes.

    `adjacency[node]` holds a node's three neighbours; a leaf has one, then -1. `lengths` runs
    beside it, so each edge's length is stored at both ends.
    """

    adjacency: Ints
    lengths: Floats

    @classmethod
    def of(cls, tree: Tree, floor: float = -np.inf) -> BinaryTree:
        """From an unrooted binary Tree, with no length below `floor`."""
        return cls.from_edges(tree.edges(), np.maximum(tree.lengths[:-1], floor))

    @classmethod
    def from_edges(cls, edges: Ints, edge_lengths: Floats) -> BinaryTree:
        """From an (edges, 2) list of node pairs."""
        nodes, neighbours, numbers = edge_ends(edges)
        slots = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
        adjacency, lengths = np.full((len(edges) + 1, 3), -1), np.zeros((len(edges) + 1, 3))
        adjacency[nodes, slots], lengths[nodes, slots] = neighbours, edge_lengths[numbers]
        return cls(adjacency, lengths)

    @property
    def leaf_count(self) -> int:
        return len(self.adjacency) // 2 + 1

    def edges(self) -> tuple[Ints, Floats]:
        """Each edge once, as (lower, higher), and its length. The leaves' edges come first."""
        nodes, slots = np.nonzero(self.adjacency > np.arange(len(self.adjacency))[:, None])
        return np.column_stack([nodes, self.adjacency[nodes, slots]]), self.lengths[nodes, slots]

    def edge_numbers(self) -> Ints:
        """Laid out like the lengths: each edge's place in `edges`."""
        adjacency, nodes = self.adjacency, np.arange(len(self.adjacency))[:, None]
        keys = np.minimum(nodes, adjacency) * len(adjacency) + np.maximum(nodes, adjacency)
        ordered = keys[adjacency > nodes]
        by_key = np.argsort(ordered)
        return by_key[np.searchsorted(ordered[by_key], keys)]

    def to_tree(
        self, names: Names, lengths: Floats | None = None, labels: Sequence[str] | None = None
    ) -> Tree:
        """As a value. Other lengths, and labels, are in the order of `edges`."""
        edges, own = self.edges()
        lengths = own if lengths is None else lengths
        return Tree.from_edges(names, edges, lengths, self.adjacency[0, 0], labels)

    def copy(self) -> BinaryTree:
        return BinaryTree(self.adjacency.copy(), self.lengths.copy())

    def with_lengths(self, lengths: Floats) -> BinaryTree:
        return BinaryTree(self.adjacency, lengths)

    def with_leaves_beside(self, hosts: Ints, lengths: Floats) -> BinaryTree:
        """New leaves, numbered after the old, on the edges of their hosts.

        The shortest is outermost. The old inner nodes keep their order, and the new ones follow.
        """
        old, size = self.leaf_count, self.leaf_count + len(hosts)
        edges, old_lengths = self.edges()
        edges[edges >= old] += len(hosts)
        order = np.lexsort((lengths, hosts))
        hosts, attachments = hosts[order], np.arange(size + old - 2, 2 * size - 2)
        is_first, is_last = np.diff(hosts, prepend=-1) > 0, np.diff(hosts, append=size) > 0
        below = np.where(is_first, hosts, attachments - 1)
        old_lengths /= np.bincount(hosts, minlength=len(old_lengths)) + 1
        edges[hosts[is_last], 0] = attachments[is_last]
        new_edges = np.column_stack([np.append(below, old + order), np.tile(attachments, 2)])
        all_lengths = np.concatenate([old_lengths, old_lengths[hosts], lengths[order]])
        return BinaryTree.from_edges(np.vstack([edges, new_edges]), all_lengths)


def beside(tree: Tree, names: Names, hosts: Ints, lengths: Floats) -> Tree:
    """The tree with new leaves after its own, each on the edge of its host."""
    return (
        BinaryTree.of(tree.binary()).with_leaves_beside(hosts, lengths).to_tree(tree.names + names)
    )


def depth_first(adjacency: Ints, root: int) -> tuple[Ints, Ints]:
    """The nodes in preorder from `root`, and each node's parent."""
    order, parents, stack = np.empty((3, len(adjacency)), dtype=np.int64)
    fill_preorder(adjacency, root, order, parents, stack)
    return order, parents


@kernel
def fill_preorder(adjacency: Ints, root: int, order: Ints, parents: Ints, stack: Ints) -> None:
    """`depth_first` for kernels, which bring their own arrays."""
    stack[0], parents[root], height = root, -1, 1
    for place in range(len(adjacency)):
        height -= 1
        node = order[place] = stack[height]
        for slot in range(3):
            neighbour = adjacency[node, slot]
            if neighbour >= 0 and neighbour != parents[node]:
                parents[neighbour], stack[height] = node, neighbour
                height += 1


@inlined
def is_leaf(adjacency: Ints, node: int) -> bool:
    return adjacency[node, 1] < 0


@inlined
def slot_of(adjacency: Ints, node: int, neighbour: int) -> int:
    return 0 if adjacency[node, 0] == neighbour else 1 if adjacency[node, 1] == neighbour else 2


@inlined
def beyond(adjacency: Ints, node: int, neighbour: int) -> tuple[int, int]:
    """The other two neighbours of an inner node."""
    slot = slot_of(adjacency, node, neighbour)
    return adjacency[node, 1 if slot == 0 else 0], adjacency[node, 1 if slot == 2 else 2]


@inlined
def third(adjacency: Ints, node: int, one: int, other: int) -> int:
    """The remaining neighbour of an inner node."""
    return adjacency[node, 0] + adjacency[node, 1] + adjacency[node, 2] - one - other


@inlined
def length_of(tree: BinaryTree, one: int, other: int) -> float:
    return tree.lengths[one, slot_of(tree.adjacency, one, other)]


@inlined
def set_length(tree: BinaryTree, one: int, other: int, length: float) -> None:
    adjacency, lengths = tree
    lengths[one, slot_of(adjacency, one, other)] = length
    lengths[other, slot_of(adjacency, other, one)] = length


@subroutine
def regraft(tree: BinaryTree, attachment: int, subtree: int, one: int, other: int) -> None:
    """Move `attachment`, with its neighbour `subtree`, to the middle of the edge (one, other).

    This is an SPR move, and an NNI when that edge is next to where the attachment was.
    """
    adjacency = tree.adjacency
    left, right = beyond(adjacency, attachment, subtree)
    gap = length_of(tree, attachment, left) + length_of(tree, attachment, right)
    half = length_of(tree, one, other) / 2
    left_slot = slot_of(adjacency, attachment, left)
    right_slot = slot_of(adjacency, attachment, right)
    adjacency[left, slot_of(adjacency, left, attachment)] = right
    adjacency[right, slot_of(adjacency, right, attachment)] = left
    set_length(tree, left, right, gap)
    adjacency[one, slot_of(adjacency, one, other)] = attachment
    adjacency[other, slot_of(adjacency, other, one)] = attachment
    adjacency[attachment, left_slot], adjacency[attachment, right_slot] = one, other
    set_length(tree, attachment, one, half)
    set_length(tree, attachment, other, half)


@kernel
def interchange(tree: BinaryTree, one: int, a: int, other: int, b: int) -> None:
    """The NNI in which `one`'s neighbour a and `other`'s b trade places, edges and all."""
    adjacency, lengths = tree
    first, second = slot_of(adjacency, one, a), slot_of(adjacency, other, b)
    adjacency[a, slot_of(adjacency, a, one)] = other
    adjacency[b, slot_of(adjacency, b, other)] = one
    adjacency[one, first], adjacency[other, second] = b, a
    lengths[one, first], lengths[other, second] = lengths[other, second], lengths[one, first]
