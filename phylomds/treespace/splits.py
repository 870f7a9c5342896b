"""Splits as numbers.

Each leaf gets a fixed random 64-bit key, and a split is the lesser of the wrapped sums of the keys
on its two sides. Two different splits collide with a probability of about 2^-63.
"""

from functools import lru_cache

import numpy as np

from phylomds.data.arrays import Words
from phylomds.data.tree import Tree


@lru_cache(maxsize=4)
def _leaf_keys(taxa: int) -> list[int]:
    return np.random.default_rng(0).integers(1 << 64, size=taxa, dtype=np.uint64).tolist()


def split_keys(tree: Tree) -> Words:
    """The split of the edge above each node but the root. Compare only under one leaf order."""
    sums = tree.sums_below(_leaf_keys(len(tree)))
    keys = np.array([total & 0xFFFF_FFFF_FFFF_FFFF for total in sums], dtype=np.uint64)
    return np.minimum(keys, keys[-1] - keys)[:-1]


def inner_splits(tree: Tree) -> Words:
    """The splits with at least two leaves on each side, each once."""
    return split_keys(tree.unrooted())[len(tree) :]
