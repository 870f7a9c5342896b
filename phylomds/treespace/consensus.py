"""Consensus trees."""

from collections.abc import Sequence

import numpy as np

from phylomds.checks import require_choice
from phylomds.options.stages import ConsensusMethod
from phylomds.runtime.messages import log
from phylomds.tree.assembly import greedy_tree
from phylomds.tree.rooting import with_root_leaf, without_root_leaf
from phylomds.tree.splits import SplitTable, on_common_leaves, shares
from phylomds.tree.tree import Tree, trivial_tree
from phylomds.treespace.credibility import log_credibilities, with_mean_heights
from phylomds.treespace.supports import SUPPORT_DECIMALS, support_labels


def consensus(
    trees: Sequence[Tree], method: ConsensusMethod = "majority", *, rooted: bool | None = None
) -> Tree:
    """The tree of the splits that trees share, with their supports and mean lengths.

    Args:
        trees: Their weights are honoured, and leaves that some lack are left out.
        method: "majority", "strict", "greedy" for as many splits as fit, or "mcc" for the tree
            whose supports have the highest product. If that is rooted, its nodes are at their mean
            heights.
        rooted: Whether to count clades and not splits. By default, if all trees are rooted.

    Example:
        >>> len(consensus(phylomds.read_trees("examples/genes.nwk")))
        11
    """
    require_choice("method", method, ConsensusMethod)
    trees = [tree for tree, weight in zip(trees, shares(trees)) if weight]
    weights, matched = shares(trees), on_common_leaves(trees, keep_roots=True)
    if rooted is None and (rooted := all(tree.is_rooted for tree in matched)):
        log.info("the trees are rooted, and so is their consensus (`rooted=False` overrides that)")
    table = SplitTable([with_root_leaf(t) if rooted else t.unrooted() for t in matched])
    if len(table.names) < 3:
        return trivial_tree(table.names, float((weights @ table.leaf_lengths).sum()))
    totals = table.totals(weights[:, None])
    supports = totals.round(SUPPORT_DECIMALS)
    candidates = np.argsort(-supports, kind="stable")
    if method == "mcc":
        best = log_credibilities(table, totals).round(SUPPORT_DECIMALS).argmax()
        candidates = table.ids[best, : table.sizes[best]]
    elif method != "greedy":
        candidates = np.flatnonzero(supports > 0.5 if method == "majority" else supports == 1)
    parents, ids = greedy_tree(table, candidates)
    inner = table.totals(weights[:, None] * table.lengths)[ids] / totals[ids]
    lengths = np.maximum(np.concatenate([weights @ table.leaf_lengths, inner, [np.nan]]), 0)
    labels = ("",) * len(table.names) + (*support_labels(supports[ids]), "")
    tree = Tree(table.names, parents, lengths, labels)
    if not rooted:
        return tree
    tree = without_root_leaf(tree)
    return with_mean_heights(tree, matched, weights) if method == "mcc" else tree
