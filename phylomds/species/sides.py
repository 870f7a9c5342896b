"""The three sides of each inner node, as arcs of a circle of the leaves."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.runtime.jit import kernel
from phylomds.species.quartets import Colourings
from phylomds.tree.binary import BinaryTree, depth_first
from phylomds.tree.splits import leaf_keys

START, LENGTH, KEY = range(3)


class Sides(NamedTuple):
    """`table[node, slot]` has the START, LENGTH and KEY of the leaves behind that neighbour.

    `order` is the circle. `parents` and `depths` are as seen from leaf 0.
    """

    order: Ints
    table: Ints
    parents: Ints
    depths: Ints

    @classmethod
    def of(cls, tree: BinaryTree) -> Sides:
        """Also sorts each node's neighbours by key, so that equal sides have equal slots."""
        preorder, parents = depth_first(tree.adjacency, 0)
        size, nodes = tree.leaf_count, len(parents)
        table, below = np.zeros((nodes, 3, 3), np.int64), np.zeros((nodes, 3), np.int64)
        below[:size, LENGTH], below[:size, KEY] = 1, taxon_keys(size)
        sides = cls(preorder[preorder < size], table, parents, np.zeros(nodes, np.int64))
        _fill(tree.adjacency, preorder, below, sides)
        return sides

    def around(self, nodes: Ints) -> Colourings:
        """Each node's sides as parts 0, 1 and 2."""
        arcs = np.zeros((len(nodes), 4, 3), np.int64)
        arcs[:, :3] = self.table[nodes]
        arcs[:, :, KEY] = range(4)
        return Colourings(self.order, arcs)


@lru_cache(maxsize=4)
def taxon_keys(size: int) -> Ints:
    return np.array(leaf_keys(size), np.uint64).view(np.int64)


@kernel
def _fill(adjacency: Ints, preorder: Ints, below: Ints, sides: Sides) -> None:
    order, table, parents, depths = sides
    size, seen = len(order), 1
    for node in preorder[1:]:
        below[node, START], depths[node] = seen, depths[parents[node]] + 1
        seen += node < size
    for node in preorder[:0:-1]:
        below[parents[node], LENGTH] += below[node, LENGTH]
        below[parents[node], KEY] += below[node, KEY]
    for node in range(size, len(adjacency)):
        own, neighbours = table[node], adjacency[node]
        for slot in range(3):
            if neighbours[slot] == parents[node]:
                own[slot, START] = (below[node, START] + below[node, LENGTH]) % size
                own[slot, LENGTH] = size - below[node, LENGTH]
                own[slot, KEY] = below[0, KEY] - below[node, KEY]
            else:
                for field in range(3):
                    own[slot, field] = below[neighbours[slot], field]
        for a in (0, 1, 0):
            if own[a, KEY] > own[a + 1, KEY]:
                neighbours[a], neighbours[a + 1] = neighbours[a + 1], neighbours[a]
                for field in range(3):
                    own[a, field], own[a + 1, field] = own[a + 1, field], own[a, field]
