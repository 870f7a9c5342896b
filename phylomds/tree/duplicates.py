"""Searches see one of each set of duplicates; the others come back at the end."""

from collections.abc import Hashable, Iterable

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.data.names import Names, name_order
from phylomds.runtime.messages import counted, log
from phylomds.tree.tree import Tree, trivial_tree


def with_duplicates(tree: Tree, names: Names, representatives: Ints) -> Tree:
    """The binary tree of all names, where name i shares leaf representatives[i] at length 0."""
    size = len(names)
    if size < 3:
        log.warning(f"the tree of {counted(size, 'taxon', 'taxa')} is trivial")
        return trivial_tree(names, np.nansum(tree.lengths))
    order = name_order(names)
    grown = Tree(
        tuple(sorted(names)),
        np.concatenate([size + representatives[order], size + tree.parents[:-1], [-1]]),
        np.concatenate([np.zeros(size), tree.lengths]),
    )
    return grown.binary().with_leaf_order(np.argsort(order))


def distinct_items(items: Iterable[Hashable]) -> tuple[Ints, Ints]:
    """Where each distinct item first occurs, and for every item its place among those."""
    places: dict[Hashable, int] = {}
    representatives = np.array([places.setdefault(item, len(places)) for item in items])
    return np.unique(representatives, return_index=True)[1], representatives
