"""The start of a search under a constraint."""

from dataclasses import replace

import numpy as np

from phylomds.data.names import find_all_names, find_names
from phylomds.tree.assembly import greedy_tree
from phylomds.tree.binary import BinaryTree, beside
from phylomds.tree.constraint import Constraint
from phylomds.tree.splits import SplitTable
from phylomds.tree.tree import Tree


def constraint_on(constraint: Tree | None, start: Tree) -> tuple[Constraint, Tree]:
    """A constraint on the start's leaves, and a start that meets it."""
    if constraint is None or len(constraint) < 4:
        return Constraint.none(), start
    found = Constraint.of(constraint, start.names)
    if not found.is_met_by(BinaryTree.of(start.binary())):
        start = _rearranged_to_meet(constraint, start)
    return found, start


def _rearranged_to_meet(constraint: Tree, start: Tree) -> Tree:
    """A tree that has the constraint's splits, and as many of the start's as fit."""
    bound = find_all_names(constraint.names, start.names, "the alignment")
    core = _resolved_like(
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


def _resolved_like(constraint: Tree, guide: Tree) -> Tree:
    """The constraint, with as many of the splits of a tree on the same leaves as fit."""
    table = SplitTable([constraint.unrooted(), guide.unrooted()])
    by_length = np.argsort(-np.nan_to_num(table.lengths[1]), kind="stable")
    ids = np.append(table.ids[0], table.ids[1, by_length])
    parents, chosen = greedy_tree(table, ids[ids < table.count])
    lengths = np.zeros(table.count + 1)
    lengths[table.ids[1]] = table.lengths[1]
    return Tree(
        guide.names, parents, np.concatenate([table.leaf_lengths[1], lengths[chosen], [np.nan]])
    )
