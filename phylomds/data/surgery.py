"""Unrooted binary trees that searches edit in place.

`links[node]` holds a node's three neighbours; a leaf has one, then -1. `lengths` runs beside it,
so each edge's length is stored at both ends. Leaves are the first nodes.
"""

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.tree import edge_ends
from phylomds.runtime.jit import inlined, kernel, subroutine


def links_from_edges(edges: Ints, edge_lengths: Floats) -> tuple[Ints, Floats]:
    """`links` and `lengths` for an (edges, 2) list of node pairs."""
    nodes, neighbours, numbers = edge_ends(edges)
    slots = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
    links, lengths = np.full((len(edges) + 1, 3), -1), np.zeros((len(edges) + 1, 3))
    links[nodes, slots], lengths[nodes, slots] = neighbours, edge_lengths[numbers]
    return links, lengths


def edges_from_links(links: Ints, lengths: Floats) -> tuple[Ints, Floats]:
    """Each edge once, as (lower, higher), and its length. The leaves' edges come first."""
    nodes, slots = np.nonzero(links > np.arange(len(links))[:, None])
    return np.column_stack([nodes, links[nodes, slots]]), lengths[nodes, slots]


def depth_first(links: Ints, root: int) -> tuple[Ints, Ints]:
    """The nodes in preorder from `root`, and each node's parent."""
    order, parents, stack = np.empty((3, len(links)), dtype=np.int64)
    fill_preorder(links, root, order, parents, stack)
    return order, parents


@kernel
def fill_preorder(links: Ints, root: int, order: Ints, parents: Ints, stack: Ints) -> None:
    """`depth_first` for kernels, which bring their own arrays."""
    stack[0], parents[root], height = root, -1, 1
    for place in range(len(links)):
        height -= 1
        node = order[place] = stack[height]
        for slot in range(3):
            neighbour = links[node, slot]
            if neighbour >= 0 and neighbour != parents[node]:
                parents[neighbour], stack[height] = node, neighbour
                height += 1


@inlined
def is_leaf(links: Ints, node: int) -> bool:
    return links[node, 1] < 0


@inlined
def slot_of(links: Ints, node: int, neighbour: int) -> int:
    return 0 if links[node, 0] == neighbour else 1 if links[node, 1] == neighbour else 2


@inlined
def beyond(links: Ints, node: int, neighbour: int) -> tuple[int, int]:
    """The other two neighbours of an inner node."""
    slot = slot_of(links, node, neighbour)
    return links[node, 1 if slot == 0 else 0], links[node, 1 if slot == 2 else 2]


@inlined
def third(links: Ints, node: int, one: int, other: int) -> int:
    """The remaining neighbour of an inner node."""
    return links[node, 0] + links[node, 1] + links[node, 2] - one - other


@inlined
def length_of(links: Ints, lengths: Floats, one: int, other: int) -> float:
    return lengths[one, slot_of(links, one, other)]


@inlined
def set_length(links: Ints, lengths: Floats, one: int, other: int, length: float) -> None:
    lengths[one, slot_of(links, one, other)] = lengths[other, slot_of(links, other, one)] = length


@subroutine
def regraft(links: Ints, lengths: Floats, joint: int, subtree: int, one: int, other: int) -> None:
    """Move `joint`, with its neighbour `subtree`, to the middle of the edge (one, other).

    This is an SPR move, and an NNI when that edge is next to where the joint was.
    """
    left, right = beyond(links, joint, subtree)
    gap = length_of(links, lengths, joint, left) + length_of(links, lengths, joint, right)
    half = length_of(links, lengths, one, other) / 2
    left_slot, right_slot = slot_of(links, joint, left), slot_of(links, joint, right)
    links[left, slot_of(links, left, joint)] = right
    links[right, slot_of(links, right, joint)] = left
    set_length(links, lengths, left, right, gap)
    links[one, slot_of(links, one, other)] = links[other, slot_of(links, other, one)] = joint
    links[joint, left_slot], links[joint, right_slot] = one, other
    set_length(links, lengths, joint, one, half)
    set_length(links, lengths, joint, other, half)


@kernel
def interchange(links: Ints, lengths: Floats, one: int, a: int, other: int, b: int) -> None:
    """The NNI in which `one`'s neighbour a and `other`'s b trade places, edges and all."""
    first, second = slot_of(links, one, a), slot_of(links, other, b)
    links[a, slot_of(links, a, one)], links[b, slot_of(links, b, other)] = other, one
    links[one, first], links[other, second] = b, a
    lengths[one, first], lengths[other, second] = lengths[other, second], lengths[one, first]


def edge_numbers(links: Ints) -> Ints:
    """Laid out like the lengths: each edge's place in `edges_from_links`."""
    nodes = np.arange(len(links))[:, None]
    keys = np.minimum(nodes, links) * len(links) + np.maximum(nodes, links)
    ordered = keys[links > nodes]
    by_key = np.argsort(ordered)
    return by_key[np.searchsorted(ordered[by_key], keys)]
