"""Trees as sets of splits.

Each leaf gets a fixed random 64-bit key, and a split is the lesser of the wrapped sums of the keys
on its two sides. Two different splits collide with a probability of about 2^-63.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.names import find_names
from phylomds.errors import DataError
from phylomds.runtime.messages import log, some
from phylomds.tree.tree import Tree


@lru_cache(maxsize=4)
def leaf_keys(taxa: int) -> list[int]:
    return np.random.default_rng(0).integers(1 << 64, size=taxa, dtype=np.uint64).tolist()


def clade_keys(tree: Tree, keys: list[int] | None = None) -> Words:
    """For each node, the sum of its leaves' keys."""
    sums = tree.sums_below(keys or leaf_keys(len(tree)))
    return np.array([total & 0xFFFF_FFFF_FFFF_FFFF for total in sums], dtype=np.uint64)


def split_keys(tree: Tree, keys: list[int] | None = None) -> Words:
    """The split of the edge above each node but the root. Compare only under one leaf order.

    A leaf whose key is 0 is left out.
    """
    sums = clade_keys(tree, keys)
    return np.minimum(sums, sums[-1] - sums)[:-1]


def on_shared_leaves(
    trees: Sequence[Tree], *, keep_roots: bool = False
) -> tuple[list[Tree], list[str]]:
    """The trees unrooted, on the leaves that all have, in order of name; and the other names."""
    names = sorted(trees[0].names)
    places = np.array([find_names(names, tree.names) for tree in trees])
    shared = np.flatnonzero((places >= 0).all(axis=0))
    if not len(shared):
        other = trees[int((places >= 0).sum(axis=1).argmin())]
        raise DataError(
            f"no leaf is in every tree: {some(names, most=3)} against {some(other.names, most=3)}"
        )
    left_out: set[str] = set()
    matched = []
    for tree, keep in zip(trees, places[:, shared]):
        if len(keep) < len(tree):
            left_out.update(set(tree.names) - {tree.names[leaf] for leaf in keep.tolist()})
        is_whole = len(keep) == len(tree) and (tree.child_counts != 1).all()
        own = (tree.with_leaf_order if is_whole else tree.pruned)(keep)
        matched.append(own if keep_roots and tree.is_rooted else own.unrooted())
    return matched, sorted(left_out)


def on_common_leaves(trees: Sequence[Tree], *, keep_roots: bool = False) -> list[Tree]:
    """`on_shared_leaves` for a summary, which must not lose most of the taxa to a few trees."""
    matched, left_out = on_shared_leaves(trees, keep_roots=keep_roots)
    usual, kept = int(np.median([len(tree) for tree in trees])), len(matched[0])
    if left_out and (kept < 4 or 2 * kept <= usual):
        smallest = min(range(len(trees)), key=lambda number: len(trees[number]))
        raise DataError(
            f"only {kept:,} of the {kept + len(left_out):,} leaves are in every tree (tree"
            f" {smallest + 1} has {len(trees[smallest]):,}); for gene trees use `phylomds species`,"
            " or else remove the trees that lack many"
        )
    warn_left_out(left_out)
    return matched


def warn_left_out(names: Sequence[str]) -> None:
    if names:
        log.warning(f"left out, as some trees lack them: {some(names)}")


class SplitTable:
    """Unrooted trees with one order of leaves, and a number for each of their inner splits.

    Row t of `ids` and `lengths` is tree t. Short rows are padded with the id `count`, at length 0.
    """

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.trees, self.names = trees, trees[0].names
        keys = [split_keys(tree)[len(tree) :] for tree in trees]
        self.sizes = np.array([len(own) for own in keys])
        self.keys, firsts, ids = np.unique(
            np.concatenate(keys), return_index=True, return_inverse=True
        )
        self.count = len(self.keys)
        self.is_split = np.arange(self.sizes.max()) < self.sizes[:, None]
        self.ids: Ints = np.full(self.is_split.shape, self.count)
        self.ids[self.is_split] = ids
        #: Where each split is first seen: (count, 2) of a tree and a node.
        self.homes: Ints = np.argwhere(self.is_split)[firsts] + np.array([0, len(self.names)])

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> SplitTable:
        """The table of any trees, on their shared leaves."""
        return cls(on_common_leaves(trees))

    @cached_property
    def lengths(self) -> Floats:
        lengths = np.zeros(self.ids.shape)
        lengths[self.is_split] = np.concatenate([t.lengths[len(t) : -1] for t in self.trees])
        return lengths

    @cached_property
    def leaf_lengths(self) -> Floats:
        lengths = np.array([tree.lengths[: len(tree)] for tree in self.trees])
        if len(self.names) == 2:
            # The one edge of two leaves is stored as two halves.
            return lengths.sum(axis=1, keepdims=True) * [1.0, 0.0]
        return lengths if len(self.names) > 1 else np.zeros_like(lengths)

    def require_lengths(self, purpose: str, *, leaves: bool = True) -> None:
        missing = np.isnan(self.lengths.sum(axis=1))
        if (missing | (np.isnan(self.leaf_lengths.sum(axis=1)) & leaves)).any():
            raise DataError(f"{purpose} needs branch lengths, and a tree lacks them")

    def totals(self, values: Floats) -> Floats:
        """For each split, the sum over its trees of values that broadcast to the rows."""
        spread = np.broadcast_to(values, self.ids.shape)
        return np.bincount(self.ids.ravel(), spread.ravel(), self.count + 1)[:-1].astype(float)


def shares(trees: Sequence[Tree]) -> Floats:
    """The trees' weights, scaled to a sum of 1."""
    for tree in trees:
        require_type("each of the trees", tree, Tree)
    weights = np.array([tree.weight for tree in trees])
    if not weights.sum() > 0:
        raise DataError("no tree with a positive weight is left")
    return weights / weights.sum()
