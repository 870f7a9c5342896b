"""The tree of highest quartet score: a start from edge counts, hill climbing, and a ratchet.

Each round of the ratchet climbs on a random part of the genes, and then on all. The nodes of every
local optimum are kept, and the best tree is assembled from them, so a round need only be better in
one place.
"""

import numpy as np

from phylomds.data.names import Names
from phylomds.runtime.messages import progress
from phylomds.runtime.resources import require_memory
from phylomds.species.edge_counts import mean_edge_counts
from phylomds.species.genes import Genes
from phylomds.species.moves import Climber
from phylomds.species.sides import KEY, LENGTH, Sides, taxon_keys
from phylomds.steiner.brownian import brownian_tree
from phylomds.tree.binary import BinaryTree

_RADIUS = 6
_SHARE_OF_GENES = 0.3
_PATIENCE = 6
# Rounds times taxa times gene nodes. Large inputs get few, and have little need of them.
_BUDGET = 2e9


class _Pool:
    """Clades, as seen from leaf 0, with each way to divide them and that node's score."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.divisions: dict[tuple[int, int, int, int], float] = {}

    def add(self, tree: BinaryTree, climber: Climber) -> None:
        sides = Sides.of(tree)
        is_child = tree.adjacency[self.size :] != sides.parents[self.size :, None]
        children = sides.table[self.size :][is_child].reshape(-1, 2, 3)
        clades = children.sum(axis=1)
        rows = np.column_stack([clades[:, LENGTH], clades[:, KEY], children[:, :, KEY]])
        self.divisions.update(zip(map(tuple, rows.tolist()), climber.nodes(sides)[0].tolist()))

    def best(self) -> tuple[BinaryTree, float]:
        leaves = {key: leaf for leaf, key in enumerate(taxon_keys(self.size).tolist())}
        scores, choices = dict.fromkeys(leaves, 0.0), {}
        for (_, clade, left, right), own in sorted(self.divisions.items()):
            if (score := own + scores[left] + scores[right]) > scores.get(clade, -1):
                scores[clade], choices[clade] = score, (left, right)
        edges, waiting, made = [], [(0, clade)], self.size
        for parent, key in waiting:
            edges.append((parent, leaves.get(key, made)))
            if key not in leaves:
                waiting += [(made, child) for child in choices[key]]
                made += 1
        return BinaryTree.from_edges(np.array(edges), np.zeros(len(edges))), scores[clade]


def best_tree(names: Names, genes: Genes, seed: int) -> BinaryTree:
    """The best that the search finds. Its lengths mean nothing."""
    size, count = len(names), len(genes.spans)
    require_memory(64.0 * size**2, f"a species tree of {size:,} taxa")
    distances = mean_edge_counts(names, genes)
    tree = BinaryTree.of(brownian_tree(names, distances, seed=seed).binary())
    climber, pool = Climber(genes, genes.copies().max(axis=0) < 2), _Pool(size)
    rng, failures = np.random.default_rng(seed), 0
    with progress("search rounds", None) as advance:
        climber.climb(tree, _RADIUS)
        pool.add(tree, climber)
        tree, score = pool.best()
        for _ in range(int(_BUDGET / (size * genes.sizes().sum()))):
            advance(1)
            drawn = np.sort(rng.permutation(count)[: 1 + int(_SHARE_OF_GENES * count)])
            Climber(genes.only(drawn), climber.is_single).climb(tree, 1)
            climber.climb(tree, 1)
            pool.add(tree, climber)
            before, (tree, score) = score, pool.best()
            failures += 1
            if score > before * (1 + 1e-9):
                climber.climb(tree, _RADIUS)
                pool.add(tree, climber)
                (tree, score), failures = pool.best(), 0
            if failures == _PATIENCE:
                break
    return tree
