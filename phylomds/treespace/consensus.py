"""Consensus trees, and the supports of a given tree's splits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylomds.checks import require_choice, require_type
from phylomds.data.arrays import Floats, Ints
from phylomds.data.names import find_all_names
from phylomds.options.stages import ConsensusMethod
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import log, progress
from phylomds.runtime.threads import parallel_map
from phylomds.tree.assembly import greedy_tree
from phylomds.tree.rooting import with_root_leaf, without_root_leaf
from phylomds.tree.splits import SplitTable, on_common_leaves, shares, split_keys
from phylomds.tree.tree import Tree, trivial_tree

# Shares that differ by less are equal, whatever the order in which weights were added.
_DECIMALS = 10


def consensus(
    trees: Sequence[Tree], method: ConsensusMethod = "majority", *, rooted: bool | None = None
) -> Tree:
    """The tree of the splits that trees share, with their supports and mean lengths.

    Args:
        trees: Their weights are honoured, and leaves that some lack are left out.
        method: "majority", "strict", or "greedy" for as many splits as fit.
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
    if method != "greedy":
        candidates = np.flatnonzero(supports > 0.5 if method == "majority" else supports == 1)
    parents, ids = greedy_tree(table, candidates)
    inner = table.totals(weights[:, None] * table.lengths)[ids] / totals[ids]
    lengths = np.maximum(np.concatenate([weights @ table.leaf_lengths, inner, [np.nan]]), 0)
    labels = ("",) * len(table.names) + (*_labels(supports[ids]), "")
    tree = Tree(table.names, parents, lengths, labels)
    return without_root_leaf(tree) if rooted else tree


def _labels(supports: Floats) -> list[str]:
    return [f"{support:.6g}" for support in supports.round(_DECIMALS).tolist()]


def with_supports(tree: Tree, trees: Sequence[Tree], *, transfer: bool = False) -> Tree:
    """A tree with each inner edge labelled by its support among other trees.

    Args:
        tree: The one to label.
        trees: Such as bootstrap replicates.
        transfer: Whether to give transfer supports, not the share of the trees with the split.
    """
    require_type("tree", tree, Tree)
    keys, size = split_keys(tree)[len(tree) :], len(tree)
    smaller = np.minimum(tree.leaf_counts, size - tree.leaf_counts)[size:-1]
    starts, counts = tree.leaf_starts, tree.leaf_counts

    def support_from(number: int) -> Floats:
        keep = find_all_names(tree.names, trees[number].names, f"tree {number + 1}")
        other = trees[number].pruned(keep)
        absent = ~np.isin(keys, split_keys(other))
        if not transfer:
            return np.where(absent, 0.0, 1.0)
        # An edge of length 0 is one way to break a tie, and earns nothing by a near miss.
        moved = np.where(absent, np.maximum(1, smaller - 1), 0.0)
        absent &= tree.lengths[size:-1] != 0
        nodes = np.flatnonzero(absent) + size
        inside = np.empty(len(other.parents), dtype=np.int64)
        spans = starts[nodes], counts[nodes], starts[:size]
        _fewest_moved(
            *spans, other.parents, other.leaf_counts, inside, found := np.empty(len(nodes))
        )
        moved[absent] = found
        return 1 - moved / np.maximum(1, smaller - 1)

    supports = np.zeros(len(keys))
    with progress("supports", len(trees)) as advance:
        for weight, own in zip(shares(trees), parallel_map(support_from, range(len(trees)))):
            supports += weight * own
            advance(1)
    labels = [label if sides > 1 else "" for label, sides in zip(_labels(supports), smaller)]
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
