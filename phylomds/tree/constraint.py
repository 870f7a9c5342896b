"""Splits that a search must keep. They may concern only some of the taxa."""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Ints, Words
from phylomds.data.names import Names, find_all_names
from phylomds.runtime.jit import kernel
from phylomds.tree.binary import BinaryTree, fill_preorder
from phylomds.tree.splits import leaf_keys, split_keys
from phylomds.tree.subproblems import Subproblem
from phylomds.tree.tree import Tree


class Constraint(NamedTuple):
    """The leaves' keys, which are 0 for the taxa that are free; and the splits' keys."""

    leaves: Words
    required: Words

    @classmethod
    def none(cls) -> Constraint:
        return cls(np.empty(0, np.uint64), np.empty(0, np.uint64))

    @classmethod
    def of(cls, tree: Tree, names: Names) -> Constraint:
        """The inner splits of a tree, on some of these taxa."""
        tree, leaves = tree.unrooted(), np.zeros(len(names), np.uint64)
        leaves[find_all_names(tree.names, names, "the alignment")] = leaf_keys(len(tree))
        return cls(leaves, np.unique(split_keys(tree)[len(tree) :]))

    def of_taxa(self, taxa: Ints) -> Constraint:
        """These must include all the taxa that are not free."""
        return self._replace(leaves=self.leaves[taxa]) if len(self.required) else self

    def is_met_by(self, tree: BinaryTree) -> bool:
        return not len(self.required) or keeps(self, tree.adjacency, *scratch_for(tree))

    def within(self, subproblems: list[Subproblem]) -> list[Constraint]:
        """What each subproblem has to keep, so that the whole tree does."""
        if not len(self.required):
            return [self] * len(subproblems)
        sides = np.zeros(2 * len(subproblems), np.uint64)
        for number, each in enumerate(subproblems):
            below = np.append(self.leaves[each.taxa], sides[each.sides[each.sides % 2 == 0]])
            sides[2 * number] = below.sum()
        sides[1::2] = sides[-2] - sides[::2]
        found = []
        for each in subproblems:
            own = Constraint(
                np.append(self.leaves[each.taxa], sides[each.sides]), self.required[:0]
            )
            walk, keys = scratch_for(each.tree)
            keeps(own, each.tree.adjacency, walk, keys)
            found.append(own._replace(required=np.intersect1d(keys, self.required)))
        return found


def scratch_for(tree: BinaryTree) -> tuple[Ints, Words]:
    return np.empty((3, len(tree.adjacency)), np.int64), np.empty(len(tree.adjacency), np.uint64)


@kernel
def keeps(constraint: Constraint, adjacency: Ints, walk: Ints, keys: Words) -> bool:
    """Whether a tree has every required split. `keys` is left with those of its edges."""
    order, parents = walk[0], walk[1]
    fill_preorder(adjacency, 0, order, parents, walk[2])
    for node in range(len(keys)):
        keys[node] = constraint.leaves[node] if node < len(constraint.leaves) else np.uint64(0)
    for place in range(len(order) - 1, 0, -1):
        keys[parents[order[place]]] += keys[order[place]]
    everything = keys[0]
    for node in range(len(keys)):
        keys[node] = min(keys[node], everything - keys[node])
    for required in constraint.required:
        count = 0
        for node in range(len(keys)):
            count += keys[node] == required
        if not count:
            return False
    return True


def edge_keys(tree: BinaryTree) -> Words:
    """The split of each edge, in the order of the edges."""
    everyone = Constraint(np.array(leaf_keys(tree.leaf_count), np.uint64), np.empty(0, np.uint64))
    (walk, keys), (one, other) = scratch_for(tree), tree.edges()[0].T
    keeps(everyone, tree.adjacency, walk, keys)
    return keys[np.where(walk[1, one] == other, one, other)]
