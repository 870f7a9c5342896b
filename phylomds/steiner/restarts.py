"""A closer search for small sets of real points, whose Brownian cost is a true likelihood.

With few loci that likelihood has many local optima, which differ in the edges that have length 0.
"""

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.distances.brownian import brownian_cost
from phylomds.simulation.trees import random_tree
from phylomds.steiner.brownian_moves import improve
from phylomds.tree.binary import BinaryTree

#: Larger sets keep the tree of the ordinary search.
MOST_POINTS = 256
# The restarts that a search may make, times the number of points.
_BUDGET = 600
# It ends sooner if this many reach its best cost again.
_CONFIRMATIONS = 5
_MOST_CLIMBS = 50
_TOLERANCE = 1e-7


def best_of_restarts(
    tree: BinaryTree, q: Floats, floor: float, rng: np.random.Generator
) -> BinaryTree:
    """The tree of least cost among climbs from this one and from random trees."""
    least, confirmations = _climb(tree, q, floor), 0
    for seed in rng.integers(1 << 32, size=_BUDGET // len(q)).tolist():
        start = random_tree(len(q), depth=q.mean() / 2, seed=seed).unrooted()
        other = BinaryTree.of(start, floor)
        cost = _climb(other, q, floor)
        if cost < least - 100 * _TOLERANCE:
            least, tree, confirmations = cost, other, 0
        elif cost < least + 100 * _TOLERANCE:
            confirmations += 1
        if confirmations == _CONFIRMATIONS:
            break
    return tree


def _climb(tree: BinaryTree, q: Floats, floor: float) -> float:
    """Improve the topology and the lengths in turn, in place. Returns the cost."""
    cost, names, variances = np.inf, ("",) * len(q), np.zeros(len(q))
    for _ in range(_MOST_CLIMBS):
        for moves in (True, False):
            improve(tree, q, variances, floor, moves=moves)
        before, cost = cost, brownian_cost(tree.to_tree(names), q.copy())
        if cost > before - _TOLERANCE:
            break
    return cost
