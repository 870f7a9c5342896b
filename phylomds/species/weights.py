"""How much each edge of a gene tree counts, from 0 to 1."""

import re
from functools import lru_cache

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.options.species import EdgeWeights
from phylomds.tree.tree import Tree

# Of several supports, as in IQ-TREE's 80.5/97, the last is the bootstrap's.
_SUPPORT = re.compile(r"(?:[\d.]*/)*(\d+\.?\d*(?:[Ee]-?\d+)?|\.\d+)")
# An edge of this share of its tree's mean length counts 1 - 1/e.
_SHORT = 0.1


def edge_weights(tree: Tree, kind: EdgeWeights) -> Floats:
    """For the edge above each node. One of length 0 only stands for a polytomy."""
    lengths, weights = tree.lengths, np.ones(len(tree.parents))
    if (is_long := lengths > 0).any():
        weights[lengths <= 0] = 0
    if kind in ("auto", "support") and tree.labels:
        supports = np.array([*map(_support, tree.labels[len(tree) :])])
        # Larger numbers are no supports, but perhaps the nodes' own.
        if (largest := np.fmax.reduce(supports)) <= 100:
            weights[len(tree) :] *= np.fmin(supports / (100 if largest > 1 else 1), 1)
            return weights
    if kind in ("auto", "length") and is_long.any():
        weights[is_long] = -np.expm1(-lengths[is_long] / (_SHORT * lengths[is_long].mean()))
    return weights


@lru_cache(maxsize=4096)
def _support(label: str) -> float:
    return float(found[1]) if (found := _SUPPORT.fullmatch(label)) else np.nan
