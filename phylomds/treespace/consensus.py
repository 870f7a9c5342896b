"""Consensus trees, and the supports of a given tree's splits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylomds.checks import require_choice, require_type
from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.data.names import find_all_names, find_names
from phylomds.options.stages import ConsensusMethod
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import log, progress
from phylomds.runtime.threads import parallel_map
from phylomds.tree.assembly import greedy_tree
from phylomds.tree.rooting import with_root_leaf, without_root_leaf
from phylomds.tree.splits import SplitTable, leaf_keys, on_common_leaves, shares, split_keys
from phylomds.tree.tree import Tree, trivial_tree
from phylomds.treespace.credibility import with_mean_heights

# Shares that differ by less are equal, whatever the order in which weights were added.
_DECIMALS = 10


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
    supports = totals.round(_DECIMALS)
    candidates = np.argsort(-supports, kind="stable")
    if method == "mcc":
        scores = np.append(np.log(totals), 0)[table.ids].sum(axis=1)
        # A tree with fewer splits must not win by that.
        scores += np.log(totals.min(initial=1)) * (table.sizes.max() - table.sizes)
        best = scores.round(_DECIMALS).argmax()
        candidates = table.ids[best, : table.sizes[best]]
    elif method != "greedy":
        candidates = np.flatnonzero(supports > 0.5 if method == "majority" else supports == 1)
    parents, ids = greedy_tree(table, candidates)
    inner = table.totals(weights[:, None] * table.lengths)[ids] / totals[ids]
    lengths = np.maximum(np.concatenate([weights @ table.leaf_lengths, inner, [np.nan]]), 0)
    labels = ("",) * len(table.names) + (*_labels(supports[ids]), "")
    tree = Tree(table.names, parents, lengths, labels)
    if not rooted:
        return tree
    tree = without_root_leaf(tree)
    return with_mean_heights(tree, matched, weights) if method == "mcc" else tree


def _labels(supports: Floats) -> list[str]:
    return [f"{support:.6g}" for support in supports.round(_DECIMALS).tolist()]


def with_supports(tree: Tree, trees: Sequence[Tree], *, transfer: bool = False) -> Tree:
    """A tree with each inner edge labelled by its support among other trees.

    Args:
        tree: The one to label.
        trees: Such as bootstrap replicates, or gene trees. A split is counted among those that have
            two leaves on each of its sides.
        transfer: Whether to give transfer supports, not the share of the trees with the split.
    """
    require_type("tree", tree, Tree)
    size = len(tree)
    starts, counts = tree.leaf_starts[size:-1], tree.leaf_counts[size:-1]
    whole = split_keys(tree)[size:]

    def support_from(number: int) -> tuple[Floats, Flags]:
        """Each edge's support in one tree, and whether that tree can decide it."""
        leaves = find_names(tree.names, trees[number].names)
        shared = np.flatnonzero(leaves >= 0)
        # A clade is a run of the shared leaves, in the order of their places.
        places = np.sort(tree.leaf_starts[shared])
        firsts = np.searchsorted(places, starts)
        sizes = np.searchsorted(places, starts + counts) - firsts
        smaller = np.minimum(sizes, len(shared) - sizes)
        if not (is_decided := smaller > 1).any():
            return np.zeros(len(whole)), is_decided
        other, keys = trees[number].pruned(leaves[shared]), whole
        if len(shared) < size:
            own = iter(leaf_keys(len(shared)))
            keys = split_keys(tree, [next(own) if x >= 0 else 0 for x in leaves.tolist()])[size:]
        absent = ~np.isin(keys, split_keys(other))
        if not transfer:
            return np.where(absent, 0.0, 1.0), is_decided
        # An edge of length 0 is one way to break a tie, and earns nothing by a near miss.
        moved = np.where(absent, np.maximum(1, smaller - 1), 0.0)
        absent &= tree.lengths[size:-1] != 0
        inside, found = np.empty(len(other.parents), np.int64), np.empty(absent.sum())
        spans = firsts[absent], sizes[absent], np.searchsorted(places, tree.leaf_starts[shared])
        _fewest_moved(*spans, other.parents, other.leaf_counts, inside, found)
        moved[absent] = found
        return 1 - moved / np.maximum(1, smaller - 1), is_decided

    find_all_names(
        tree.names, sorted({name for each in trees for name in each.names}), "every tree"
    )
    supports, deciding = np.zeros((2, len(whole)))
    with progress("supports", len(trees)) as advance:
        for weight, (own, is_decided) in zip(
            shares(trees), parallel_map(support_from, range(len(trees)))
        ):
            supports = supports + weight * own * is_decided
            deciding = deciding + weight * is_decided
            advance(1)
    if any(len(each) < size for each in trees):
        log.info("some trees lack leaves, so each split is counted among those that can decide it")
    found = _labels(supports / np.where(deciding, deciding, 1))
    labels = [label if weight else "" for label, weight in zip(found, deciding)]
    return replace(tree, labels=("",) * size + (*labels, "")[: len(tree.parents) - size])


@kernel
def _fewest_moved(
    starts: Ints,
    counts: Ints,
    places: Ints,
    parents: Ints,
    sizes: Ints,
    inside: Ints,
    moved: Floats,
) -> None:
    """For clades that are runs of `places`, the fewest leaves to move to get a split of a tree."""
    taxa = len(places)
    for clade in range(len(starts)):
        start, count, fewest = starts[clade], counts[clade], taxa
        for node in range(len(parents)):
            inside[node] = node < taxa and start <= places[node] < start + count
        for node in range(len(parents) - 1):
            inside[parents[node]] += inside[node]
            differing = count + sizes[node] - 2 * inside[node]
            fewest = min(fewest, differing, taxa - differing)
        moved[clade] = fewest
