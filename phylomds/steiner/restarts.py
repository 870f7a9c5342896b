"""A closer search for small sets of real points, whose Brownian cost is a true likelihood.

With few loci that likelihood has many local optima, which differ in the edges that have length 0.
"""

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.surgery import edges_from_links, links_from_edges
from phylomds.data.tree import Tree
from phylomds.distances.brownian import brownian_cost
from phylomds.simulation.trees import random_tree
from phylomds.steiner.brownian_moves import improve

#: Larger sets keep the tree of the ordinary search.
MOST_POINTS = 256
# The restarts that a search may make, times the number of points.
_BUDGET = 600
# It ends sooner if this many reach its best cost again.
_CONFIRMATIONS = 5
_MOST_CLIMBS = 50
_TOLERANCE = 1e-7


def best_of_restarts(
    links: Ints, lengths: Floats, q: Floats, floor: float, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The tree of least cost among climbs from this one and from random trees."""
    least, confirmations = _climb(links, lengths, q, floor), 0
    for seed in rng.integers(1 << 32, size=_BUDGET // len(q)).tolist():
        start = random_tree(len(q), depth=q.mean() / 2, seed=seed).unrooted()
        tree = links_from_edges(start.edges(), np.maximum(start.lengths[:-1], floor))
        cost = _climb(*tree, q, floor)
        if cost < least - 100 * _TOLERANCE:
            least, (links, lengths), confirmations = cost, tree, 0
        elif cost < least + 100 * _TOLERANCE:
            confirmations += 1
        if confirmations == _CONFIRMATIONS:
            break
    return links, lengths


def _climb(links: Ints, lengths: Floats, q: Floats, floor: float) -> float:
    """Improve the topology and the lengths in turn, in place. Returns the cost."""
    cost, names, variances = np.inf, ("",) * len(q), np.zeros(len(q))
    for _ in range(_MOST_CLIMBS):
        for moves in (True, False):
            improve(links, lengths, q, variances, floor, moves=moves)
        tree = Tree.from_edges(names, *edges_from_links(links, lengths), len(q))
        before, cost = cost, brownian_cost(tree, q.copy())
        if cost > before - _TOLERANCE:
            break
    return cost
