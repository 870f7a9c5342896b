"""The supports of a given tree's splits among other trees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.data.names import find_all_names, find_names
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import log, tracked
from phylomds.runtime.threads import parallel_map
from phylomds.tree.splits import leaf_keys, shares, split_keys
from phylomds.tree.tree import Tree

#: Shares that differ by less are equal, whatever the order in which weights were added.
SUPPORT_DECIMALS = 10


def support_labels(supports: Floats) -> list[str]:
    return [f"{support:.6g}" for support in supports.round(SUPPORT_DECIMALS).tolist()]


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

    all_names = sorted({name for each in trees for name in each.names})
    find_all_names(tree.names, all_names, "every tree")
    supports, deciding = np.zeros((2, len(whole)))
    by_tree = tracked("supports", len(trees), parallel_map(support_from, range(len(trees))))
    for weight, (own, is_decided) in zip(shares(trees), by_tree, strict=True):
        supports += weight * own * is_decided
        deciding += weight * is_decided
    if any(len(each) < size for each in trees):
        log.info("some trees lack leaves, so each split is counted among those that can decide it")
    found = support_labels(supports / np.where(deciding, deciding, 1))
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
