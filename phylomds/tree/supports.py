"""The supports that a tree's labels hold."""

import re
from functools import lru_cache

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.tree.tree import Tree

# Of several supports, as in IQ-TREE's 80.5/97, the last is the bootstrap's.
_SUPPORT = re.compile(r"(?:[\d.]*/)*((?:\d+\.?\d*|\.\d+)(?:[Ee][-+]?\d+)?)")


def supports_of(tree: Tree) -> Floats:
    """For the edge above each node, its support as a share, or NaN."""
    values = np.array([*map(_number_in, tree.labels or [""] * len(tree.parents))])
    return values / 100 if (values > 1).any() else values


@lru_cache(maxsize=4096)
def _number_in(label: str) -> float:
    return float(found[1]) if (found := _SUPPORT.fullmatch(label)) else np.nan
