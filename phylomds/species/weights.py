"""How much each edge of a gene tree counts, from 0 to 1."""

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.options.species import EdgeWeights
from phylomds.tree.supports import supports_of
from phylomds.tree.tree import Tree

# An edge of this share of its tree's mean length counts 1 - 1/e.
_SHORT = 0.1


def edge_weights(tree: Tree, kind: EdgeWeights) -> Floats:
    """For the edge above each node. One of length 0 only stands for a polytomy."""
    lengths, weights = tree.lengths, np.ones(len(tree.parents))
    if (is_long := lengths > 0).any():
        weights[lengths <= 0] = 0
    if kind in ("auto", "support") and tree.labels:
        supports = supports_of(tree)[len(tree) :]
        # Numbers above 100 are no supports, but perhaps the nodes' own.
        if np.fmax.reduce(supports) <= 1:
            weights[len(tree) :] *= np.fmin(supports, 1)
            return weights
    if kind in ("auto", "length") and is_long.any():
        weights[is_long] = -np.expm1(-lengths[is_long] / (_SHORT * lengths[is_long].mean()))
    return weights
