"""UPGMA by the nearest-neighbour chain, in quadratic time."""

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.joining.triangle import cell, packed_triangle
from phylomds.runtime.jit import kernel
from phylomds.tree.tree import Tree


def upgma(matrix: DistanceMatrix) -> Tree:
    """The rooted UPGMA tree, which assumes a clock.

    Args:
        matrix: The distances.
    """
    require_type("matrix", matrix, DistanceMatrix)
    parents, heights = average_linkage(matrix.values, name_order(matrix.names))
    lengths = np.maximum(heights[parents] - heights, 0)
    lengths[-1] = np.nan
    return Tree(matrix.names, parents, lengths)


def average_linkage(square: Floats, order: Ints) -> tuple[Ints, Floats]:
    """Each node's parent and height. Ties go by `order`."""
    size = len(order)
    parents, heights = np.full(2 * size - 1, -1), np.zeros(2 * size - 1)
    nodes, members, chain = order.copy(), np.ones(size), np.empty(size, dtype=np.int64)
    _merge_all(packed_triangle(square, order), nodes, members, chain, parents, heights)
    return parents, heights


@kernel
def _merge_all(
    triangle: Floats, nodes: Ints, members: Floats, chain: Ints, parents: Ints, heights: Floats
) -> None:
    """Follow nearest neighbours until two are each other's; merge those into the lower row."""
    size, links = len(nodes), 0
    for parent in range(size, 2 * size - 1):
        if links == 0:
            chain[0], links = 0, 1
        while True:
            tip = chain[links - 1]
            # The link before wins a tie, or the chain could circle for ever.
            before = nearest = chain[links - 2] if links > 1 else -1
            least = triangle[cell(tip, before)] if links > 1 else np.inf
            for row in range(size):
                if members[row] and row != tip and triangle[cell(tip, row)] < least:
                    nearest, least = row, triangle[cell(tip, row)]
            if nearest == before:
                break
            chain[links] = nearest
            links += 1
        links -= 2
        low, high = min(tip, nearest), max(tip, nearest)
        share = members[high] / (members[low] + members[high])
        for row in range(size):
            if members[row] and row != low and row != high:
                to_low = triangle[cell(row, low)]
                triangle[cell(row, low)] = to_low + share * (triangle[cell(row, high)] - to_low)
        parents[nodes[low]] = parents[nodes[high]] = parent
        heights[parent], nodes[low] = least / 2, parent
        members[low], members[high] = members[low] + members[high], 0
