"""What stands at a piece's stubs in the Brownian search: the exact summary of all beyond.

A summary is a weighted mean of taxa, so q to it follows from the same weighted mean of the
matrix's rows, and one pass over the matrix serves all the pieces.
"""

from collections.abc import Iterator

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.pieces import Piece
from phylomds.data.surgery import (
    beyond,
    depth_first,
    is_leaf,
    length_of,
    slot_of,
)
from phylomds.runtime.jit import kernel
from phylomds.runtime.threads import parallel_each
from phylomds.steiner.brownian_cost import merged_variance
from phylomds.steiner.grid import Grid


def side_variances(links: Ints, lengths: Floats) -> Floats:
    """[node, slot] is s of all behind the node, seen from that slot's neighbour."""
    variances = np.zeros(links.shape)
    _fill_variances(links, lengths, *depth_first(links, 0), variances)
    return variances


class Summaries:
    """Each side of each cut as weights w over the taxa, with its mean q to every taxon."""

    def __init__(self, grid: Grid, pieces: list[Piece], variances: Floats) -> None:
        self._grid = grid
        shape = (2 * len(pieces) - 2, len(grid))
        self._weights, self._means = np.zeros(shape), np.empty(shape)
        if len(pieces) == 1:
            self._spreads = np.empty(0)
            return
        shares = [tip_shares(piece, variances[piece.origins]) for piece in pieces]

        def add_own_taxa(index: int) -> None:
            piece = pieces[index]
            of_taxa = np.ascontiguousarray(shares[index][:, : len(piece.taxa)])
            self._weights[(piece.sides ^ 1)[:, None], piece.taxa] = of_taxa
            self._means[piece.sides ^ 1] = grid.weighted_rows(piece.taxa, of_taxa)

        parallel_each(add_own_taxa, range(len(pieces)))
        for side, piece, row in sides_in_order(pieces, shares):
            for behind, share in zip(piece.sides, row[len(piece.taxa) :]):
                if share:
                    self._weights[side] += share * self._weights[behind]
                    self._means[side] += share * self._means[behind]
        self._spreads = np.einsum("st,st->s", self._weights, self._means) / 2

    def q(self, piece: Piece) -> Floats:
        """q between the tips of a piece: the mean q of two points' taxa, less both spreads."""
        taxa, means, spreads = len(piece.taxa), self._means[piece.sides], self._spreads[piece.sides]
        q = np.empty((piece.tip_count, piece.tip_count))
        q[:taxa, :taxa] = self._grid.among(piece.taxa)
        q[taxa:, :taxa] = means[:, piece.taxa] - spreads[:, None]
        q[:taxa, taxa:] = q[taxa:, :taxa].T
        between = np.einsum("st,ut->su", self._weights[piece.sides], means)
        q[taxa:, taxa:] = (between + between.T) / 2 - (spreads[:, None] + spreads)
        return q


def sides_in_order(
    pieces: list[Piece], shares: list[Floats]
) -> Iterator[tuple[int, Piece, Floats]]:
    """Each side with the piece and the shares that make it, after the sides that lie behind it."""
    made_by = {
        side: (piece, row)
        for piece, rows in zip(pieces, shares)
        for side, row in zip((piece.sides ^ 1).tolist(), rows)
    }
    # The lower sides inward, then the upper outward.
    for side in [*range(0, len(made_by), 2), *range(len(made_by) - 1, 0, -2)]:
        yield side, *made_by[side]


def tip_shares(piece: Piece, tip_variances: Floats) -> Floats:
    """For each cut of a piece, the weight of every other tip in the summary seen from that cut."""
    shares = np.zeros((len(piece.sides), len(piece.links)))
    variances = np.zeros(piece.links.shape)
    variances[: piece.tip_count, 0] = tip_variances
    for tip, row in enumerate(shares, len(piece.taxa)):
        order, parents = depth_first(piece.links, tip)
        if tip == len(piece.taxa):
            _fill_variances(piece.links, piece.lengths, order, parents, variances)
        _share_out(piece.links, piece.lengths, variances, order, parents, row)
    return shares[:, : piece.tip_count]


@kernel
def _fill_variances(
    links: Ints, lengths: Floats, order: Ints, parents: Ints, variances: Floats
) -> None:
    """variances[node, slot] becomes s of all behind the node, seen from that slot's neighbour."""
    for step in range(1 - len(order), len(order)):
        # First each node to its parent, from the leaves inward; then parents to children.
        child = order[abs(step)]
        node, target = (child, parents[child]) if step < 0 else (parents[child], child)
        if step and not is_leaf(links, node):
            a, b = beyond(links, node, target)
            v_a = variances[a, slot_of(links, a, node)] + length_of(links, lengths, node, a)
            v_b = variances[b, slot_of(links, b, node)] + length_of(links, lengths, node, b)
            variances[node, slot_of(links, node, target)] = merged_variance(v_a, v_b)


@kernel
def _share_out(
    links: Ints, lengths: Floats, variances: Floats, order: Ints, parents: Ints, shares: Floats
) -> None:
    """Pass a weight of 1 outward from the tip order[0]. A child gets its parent's s over its V."""
    shares[order[1]] = 1.0
    for place in range(2, len(order)):
        node = order[place]
        parent = parents[node]
        slot = slot_of(links, node, parent)
        merged = variances[parent, slot_of(links, parent, parents[parent])]
        shares[node] = shares[parent] * merged / (variances[node, slot] + lengths[node, slot])
