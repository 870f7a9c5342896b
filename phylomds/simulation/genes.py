"""Gene trees inside a species tree, under the multispecies coalescent."""

import math
import random

import numpy as np

from phylomds.checks import require_count, require_type
from phylomds.errors import OptionError
from phylomds.simulation.trees import require_lengths
from phylomds.tree.tree import Tree


def coalescent_genes(tree: Tree, genes: int, *, missing: float = 0.0, seed: int = 1) -> list[Tree]:
    """Simulate rooted gene trees, with one individual of each species.

    Args:
        tree: The species tree. Its lengths, and the genes', are in coalescent units.
        genes: How many.
        missing: The share of the species that each gene lacks, at random. It keeps at least four.
        seed: For the random choices.
    """
    require_type("tree", tree, Tree)
    require_count("genes", genes, 1)
    if not 0 <= missing < 1:
        raise OptionError(f"`missing` must be at least 0 and below 1, not {missing!r}")
    require_lengths(tree)
    rng, kept = random.Random(int(seed)), max(min(4, len(tree)), round(len(tree) * (1 - missing)))
    times = (-tree.depths()).tolist()
    return [
        _gene(tree, times, sorted(rng.sample(range(len(tree)), kept)), rng) for _ in range(genes)
    ]


def _gene(tree: Tree, times: list[float], leaves: list[int], rng: random.Random) -> Tree:
    """Follow the lineages back in time. Within an edge, each pair merges at rate 1."""
    entering: list[list[int]] = [[] for _ in times]
    for lineage, leaf in enumerate(leaves):
        entering[leaf].append(lineage)
    parents, heights = [-1] * (2 * len(leaves) - 1), [times[leaf] for leaf in leaves]
    for lineages, time, above in zip(entering, times, tree.parents.tolist()):
        while (count := len(lineages)) > 1:
            time += rng.expovariate(count * (count - 1) / 2)
            if time > (times[above] if above >= 0 else math.inf):
                break
            for left in (count, count - 1):
                parents[lineages.pop(rng.randrange(left))] = len(heights)
            lineages.append(len(heights))
            heights.append(time)
        if above >= 0:
            entering[above] += lineages
    lengths = np.array(heights)[parents] - heights
    lengths[-1] = np.nan
    return Tree(tuple(tree.names[leaf] for leaf in leaves), np.array(parents), lengths)
