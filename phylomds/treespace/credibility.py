"""The tree of highest clade credibility, with mean heights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.runtime.messages import counted, log
from phylomds.tree.splits import SplitTable, clade_keys
from phylomds.tree.tree import Tree


def log_credibilities(table: SplitTable, supports: Floats) -> Floats:
    """For each tree, the logarithm of the product of its splits' supports."""
    scores = np.append(np.log(supports), 0)[table.ids].sum(axis=1)
    # A tree with fewer splits must not win by that.
    return scores + np.log(supports.min(initial=1)) * (table.sizes.max() - table.sizes)


def with_mean_heights(summary: Tree, trees: Sequence[Tree], weights: Floats) -> Tree:
    """Each node at its mean height above the latest leaf, in the trees that have its clade."""
    keys, (heights, totals) = clade_keys(summary), np.zeros((2, len(summary.parents)))
    for tree, weight in zip(trees, weights):
        depths = tree.depths()
        _, nodes, own = np.intersect1d(keys, clade_keys(tree), return_indices=True)
        heights[nodes] += weight * (depths[: len(tree)].max() - depths[own])
        totals[nodes] += weight
    heights /= totals
    means = heights.copy()
    for node, parent in enumerate(summary.parents[:-1].tolist()):
        heights[parent] = np.maximum(heights[parent], heights[node])
    if raised := int((heights > means + 1e-9 * heights[-1]).sum()):
        log.info(f"raised {counted(raised, 'node')} whose mean height was below a child's")
    return replace(summary, lengths=np.append((heights[summary.parents] - heights)[:-1], np.nan))
