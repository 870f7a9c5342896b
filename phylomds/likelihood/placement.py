"""Start trees that a plain distance tree cannot be: under a constraint, or with taxa to add."""

from dataclasses import replace

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.names import Names, find_all_names, find_names
from phylomds.tree.binary import BinaryTree
from phylomds.tree.constraint import resolved_like
from phylomds.tree.tree import Tree


def obeying(constraint: Tree, start: Tree) -> Tree:
    """A tree that has the constraint's splits, and as many of the start's as fit."""
    bound = find_all_names(constraint.names, start.names, "the alignment")
    core = resolved_like(
        replace(constraint, names=tuple(start.names[x] for x in bound)), start.pruned(bound)
    )
    if len(bound) == len(start):
        return core.with_leaf_order(np.argsort(bound))
    free = np.setdiff1d(np.arange(len(start)), bound)
    # Each node's nearest constrained leaf below it, and failing that its parent's.
    nearest = np.full(len(start.parents), -1)
    nearest[bound] = np.arange(len(bound))
    for node, parent in enumerate(start.parents[:-1].tolist()):
        nearest[parent] = max(nearest[parent], nearest[node])
    for node in range(start.root - 1, -1, -1):
        nearest[node] = nearest[node] if nearest[node] >= 0 else nearest[start.parents[node]]
    names = tuple(start.names[leaf] for leaf in free.tolist())
    grown = beside(core, names, nearest[free], np.nan_to_num(start.lengths[free]))
    return grown.with_leaf_order(find_names(start.names, grown.names))


def beside(tree: Tree, names: Names, hosts: Ints, lengths: Floats) -> Tree:
    """The tree with new leaves after its own, each on the edge of its host."""
    return (
        BinaryTree.of(tree.binary()).with_leaves_beside(hosts, lengths).to_tree(tree.names + names)
    )
