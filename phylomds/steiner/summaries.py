"""The Brownian search's pseudo-leaves: exact summaries of all that lies beyond each cut.

A summary is a weighted mean of taxa, so q to it follows from the same weighted mean of the
matrix's rows, and one pass over the matrix serves all the subproblems.
"""

from collections.abc import Iterator

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import kernel
from phylomds.runtime.threads import parallel_each
from phylomds.steiner.brownian_cost import merged_variance
from phylomds.steiner.quantised import QuantisedDistances
from phylomds.tree.binary import (
    BinaryTree,
    beyond,
    depth_first,
    is_leaf,
    length_of,
    slot_of,
)
from phylomds.tree.subproblems import Subproblem


def side_variances(tree: BinaryTree) -> Floats:
    """[node, slot] is s of all behind the node, seen from that slot's neighbour."""
    variances = np.zeros(tree.adjacency.shape)
    _fill_variances(tree, *depth_first(tree.adjacency, 0), variances)
    return variances


class Summaries:
    """Each side of each cut as weights w over the taxa, with its mean q to every taxon."""

    def __init__(
        self, quantised: QuantisedDistances, subproblems: list[Subproblem], variances: Floats
    ) -> None:
        self._quantised = quantised
        shape = (2 * len(subproblems) - 2, len(quantised))
        self._weights, self._means = np.zeros(shape), np.empty(shape)
        if len(subproblems) == 1:
            self._spreads = np.empty(0)
            return
        shares = [
            tip_shares(subproblem, variances[subproblem.origins]) for subproblem in subproblems
        ]

        def add_own_taxa(index: int) -> None:
            subproblem = subproblems[index]
            of_taxa = np.ascontiguousarray(shares[index][:, : len(subproblem.taxa)])
            self._weights[(subproblem.sides ^ 1)[:, None], subproblem.taxa] = of_taxa
            self._means[subproblem.sides ^ 1] = quantised.weighted_rows(subproblem.taxa, of_taxa)

        parallel_each(add_own_taxa, range(len(subproblems)))
        for side, subproblem, row in sides_in_order(subproblems, shares):
            for behind, share in zip(subproblem.sides, row[len(subproblem.taxa) :]):
                if share:
                    self._weights[side] += share * self._weights[behind]
                    self._means[side] += share * self._means[behind]
        self._spreads = np.einsum("st,st->s", self._weights, self._means) / 2

    def q(self, subproblem: Subproblem) -> Floats:
        """q between the tips of a subproblem: the mean q of two points' taxa, less both spreads."""
        taxa = len(subproblem.taxa)
        means = self._means[subproblem.sides]
        spreads = self._spreads[subproblem.sides]
        q = np.empty((subproblem.tip_count, subproblem.tip_count))
        q[:taxa, :taxa] = self._quantised.among(subproblem.taxa)
        q[taxa:, :taxa] = means[:, subproblem.taxa] - spreads[:, None]
        q[:taxa, taxa:] = q[taxa:, :taxa].T
        between = np.einsum("st,ut->su", self._weights[subproblem.sides], means)
        q[taxa:, taxa:] = (between + between.T) / 2 - (spreads[:, None] + spreads)
        return q


def sides_in_order(
    subproblems: list[Subproblem], shares: list[Floats]
) -> Iterator[tuple[int, Subproblem, Floats]]:
    """Each side with the subproblem and the shares that make it, after those behind it."""
    made_by = {
        side: (subproblem, row)
        for subproblem, rows in zip(subproblems, shares)
        for side, row in zip((subproblem.sides ^ 1).tolist(), rows)
    }
    # The lower sides inward, then the upper outward.
    for side in [*range(0, len(made_by), 2), *range(len(made_by) - 1, 0, -2)]:
        yield side, *made_by[side]


def tip_shares(subproblem: Subproblem, tip_variances: Floats) -> Floats:
    """For each cut, the weight of every other tip in the summary seen from there."""
    shares = np.zeros((len(subproblem.sides), len(subproblem.tree.adjacency)))
    variances = np.zeros(subproblem.tree.adjacency.shape)
    variances[: subproblem.tip_count, 0] = tip_variances
    for tip, row in enumerate(shares, len(subproblem.taxa)):
        order, parents = depth_first(subproblem.tree.adjacency, tip)
        if tip == len(subproblem.taxa):
            _fill_variances(subproblem.tree, order, parents, variances)
        _share_out(subproblem.tree, variances, order, parents, row)
    return shares[:, : subproblem.tip_count]


@kernel
def _fill_variances(tree: BinaryTree, order: Ints, parents: Ints, variances: Floats) -> None:
    """variances[node, slot] becomes s of all behind the node, seen from that slot's neighbour."""
    adjacency = tree.adjacency
    for step in range(1 - len(order), len(order)):
        # First each node to its parent, from the leaves inward; then parents to children.
        child = order[abs(step)]
        node, target = (child, parents[child]) if step < 0 else (parents[child], child)
        if step and not is_leaf(adjacency, node):
            a, b = beyond(adjacency, node, target)
            v_a = variances[a, slot_of(adjacency, a, node)] + length_of(tree, node, a)
            v_b = variances[b, slot_of(adjacency, b, node)] + length_of(tree, node, b)
            variances[node, slot_of(adjacency, node, target)] = merged_variance(v_a, v_b)


@kernel
def _share_out(
    tree: BinaryTree, variances: Floats, order: Ints, parents: Ints, shares: Floats
) -> None:
    """Pass a weight of 1 outward from the tip order[0]. A child gets its parent's s over its V."""
    adjacency, lengths = tree
    shares[order[1]] = 1.0
    for place in range(2, len(order)):
        node = order[place]
        parent = parents[node]
        slot = slot_of(adjacency, node, parent)
        merged = variances[parent, slot_of(adjacency, parent, parents[parent])]
        shares[node] = shares[parent] * merged / (variances[node, slot] + lengths[node, slot])
