"""Traits and allele frequencies that drift along a tree."""

import numpy as np

from phylomds.data.traits import Traits
from phylomds.runtime.resources import require_memory
from phylomds.simulation.trees import require_lengths
from phylomds.tree.tree import Tree


def evolve_traits(tree: Tree, loci: int, *, frequencies: bool = False, seed: int = 1) -> Traits:
    """Simulate Brownian motion from 0, whose variance is the branch length.

    Args:
        tree: With lengths.
        loci: The number of traits.
        frequencies: Whether to give allele frequencies, the squared sines of such traits. They
            start between 0.3 and 0.7.
        seed: For the random choices.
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
