"""Traits and allele frequencies that drift along a tree."""

import numpy as np

from phylomds.data.traits import Traits
from phylomds.data.tree import Tree
from phylomds.runtime.resources import require_memory
from phylomds.simulation.sequences import require_lengths


def evolve_traits(tree: Tree, loci: int, *, frequencies: bool = False, seed: int = 1) -> Traits:
    """Brownian motion whose variance is the branch length. Traits start at 0.

    A frequency is the squared sine of such a trait, and starts between 0.3 and 0.7.
    """
    require_lengths(tree)
    require_memory(48.0 * len(tree) * loci, "this simulation", "ask for less")
    rng = np.random.default_rng([seed, 2])
    values = rng.standard_normal((len(tree.parents), loci))
    values[-1] = np.arcsin(np.sqrt(rng.uniform(0.3, 0.7, loci))) if frequencies else 0
    for node in range(tree.root - 1, -1, -1):
        values[node] = values[tree.parents[node]] + values[node] * np.sqrt(tree.lengths[node])
    if frequencies:
        return Traits.frequencies(tree.names, np.sin(values[: len(tree)]) ** 2)
    return Traits.continuous(tree.names, values[: len(tree)])
