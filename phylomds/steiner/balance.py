"""Placing inner nodes: each at the mean of its neighbours, weighted by the edges' inverse lengths.

That is the Brownian estimate of an ancestor. It is also one step of Smith's (1992) iteration toward
the shortest tree of a topology, and leaves that tree where it is.
"""

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import kernel
from phylomds.tree.tree import Tree


def node_positions(tree: Tree, leaves: Floats) -> Floats:
    """A point for every node of the tree, from those of its leaves."""
    lengths = np.nan_to_num(tree.lengths)
    reach = np.maximum(lengths, 1e-15 * lengths.max() or 1.0)
    points = np.vstack([leaves, np.zeros((len(lengths) - len(tree), leaves.shape[1]))])
    balance(np.arange(tree.root), tree.parents, len(tree), reach, points, np.empty(len(reach)))
    return points


def edge_lengths(tree: Tree, points: Floats) -> Floats:
    return np.append(np.linalg.norm(points[:-1] - points[tree.parents[:-1]], axis=1), np.nan)


@kernel
def balance(
    order: Ints, parents: Ints, leaves: int, reach: Floats, points: Floats, pull: Floats
) -> None:
    """Find the inner points by elimination. `order` has all nodes but the root, children first.

    On the way up, a node holds the mean of its subtree, and `pull` is that mean's total weight.
    """
    for node in order:
        pull[parents[node]] = 0.0
    for node in order:
        parent = parents[node]
        weight = 1 / reach[node] if node < leaves else pull[node] / (1 + reach[node] * pull[node])
        pull[parent] += weight
        share, own, above = weight / pull[parent], points[node], points[parent]
        for axis in range(len(own)):
            above[axis] += share * (own[axis] - above[axis])
    for place in range(len(order) - 1, -1, -1):
        node = order[place]
        if node >= leaves:
            share = 1 / (1 + reach[node] * pull[node])
            own = points[node]
            above = points[parents[node]]
            for axis in range(len(own)):
                own[axis] += share * (above[axis] - own[axis])
