"""Random trees."""

from dataclasses import replace

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.errors import DataError, OptionError
from phylomds.options.stages import Shape
from phylomds.tree.tree import Tree, trivial_tree

# Without a clock, each edge's rate is lognormal with this standard deviation of its logarithm.
_RATE_SPREAD = 0.5


def random_tree(
    taxa: int, shape: Shape = "yule", *, depth: float = 0.2, clock: bool = False, seed: int = 1
) -> Tree:
    """A random rooted binary tree.

    Args:
        taxa: Its leaves.
        shape: "yule", "coalescent", "balanced" or "caterpillar".
        depth: The mean distance from the root to a leaf.
        clock: Whether all edges have one rate, and not a lognormal one each.
        seed: For the random choices.
    """
    if taxa < 1 or not 0 <= depth < np.inf:
        raise OptionError("a tree needs at least one taxon, and a depth of 0 or more")
    rng = np.random.default_rng([seed, 0])
    # Names are dealt at random, so that their order says nothing about the tree.
    names = tuple(f"t{number + 1:0{len(str(taxa))}}" for number in range(taxa))
    if taxa == 1:
        return trivial_tree(names, 0)
    parents, heights = _merge_lineages(taxa, shape, rng)
    lengths = heights[parents] - heights
    lengths[-1] = np.nan
    if not clock:
        lengths *= rng.lognormal(0, _RATE_SPREAD, len(lengths))
    tree = Tree(names, parents, lengths).with_leaf_order(rng.permutation(taxa))
    return replace(tree, names=names, lengths=tree.lengths * depth / tree.depths()[:taxa].mean())


def _merge_lineages(taxa: int, shape: Shape, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Go back in time from the leaves, merging two lineages at each step."""
    parents, heights = np.full(2 * taxa - 1, -1), np.zeros(2 * taxa - 1)
    inner, remaining = np.arange(taxa, 2 * taxa - 1), np.arange(taxa, 1, -1)
    if shape == "balanced":
        parents[:-1] = np.repeat(inner, 2)
        for node in inner.tolist():
            heights[node] = 1 + heights[2 * (node - taxa) : 2 * (node - taxa) + 2].max()
    elif shape == "caterpillar":
        parents[:-1] = np.concatenate([[taxa], inner, inner[1:]])
        heights[taxa:] = np.arange(1, taxa)
    elif shape in ("yule", "coalescent"):
        rates = remaining if shape == "yule" else remaining * (remaining - 1) / 2
        heights[taxa:] = np.cumsum(rng.exponential(1 / rates))
        lineages = list(range(taxa))
        picks = zip(rng.integers(remaining).tolist(), rng.integers(remaining - 1).tolist())
        for node, (first, second) in enumerate(picks, taxa):
            lineages[first], lineages[-1] = lineages[-1], lineages[first]
            parents[lineages.pop()] = parents[lineages[second]] = node
            lineages[second] = node
    else:
        raise OptionError(f"there is no tree shape {shape!r}")
    return parents, heights


def require_lengths(tree: Tree) -> None:
    if not (np.isfinite(tree.lengths[:-1]) & (tree.lengths[:-1] >= 0)).all():
        raise DataError("every branch of the tree needs a length of 0 or more")
