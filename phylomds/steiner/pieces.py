"""Cut a large tree into pieces that can be searched apart.

Beyond each cut, the rest of the tree stands in as one tip: its exact Brownian summary. A summary
is a weighted mean of taxa, so q to it follows from the same weighted mean of the matrix's rows,
and one pass over the matrix serves all the pieces.
"""

from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.surgery import (
    beyond,
    depth_first,
    edges_from_links,
    is_leaf,
    length_of,
    links_from_edges,
    slot_of,
)
from phylomds.runtime.jit import kernel
from phylomds.runtime.threads import parallel_each
from phylomds.steiner.brownian_cost import merged_variance
from phylomds.steiner.grid import Grid


@dataclass
class Piece:
    """A tree of its own. Its tips are taxa, and after them one summary for each of its cuts.

    Cut c has two sides, 2c and 2c + 1; `sides` are the ones that lie outside this piece.
    """

    taxa: Ints
    sides: Ints
    inner: Ints  # the inner nodes' numbers in the whole tree
    links: Ints
    lengths: Floats
    variances: Floats

    @property
    def tip_count(self) -> int:
        return len(self.variances)


def cut(links: Ints, lengths: Floats, size: int, rng: np.random.Generator) -> list[Piece]:
    """Pieces of about `size` tips, cut at other edges on every call."""
    taxa = len(links) // 2 + 1
    order, parents = depth_first(links, int(rng.integers(taxa, len(links))))
    limits = (
        rng.integers(size // 2, size, len(links)) if taxa > 2 * size else np.full(len(links), taxa)
    )
    tops, tips_below = np.empty_like(order), np.zeros_like(order)
    _choose_tops(links, order, parents, limits, tips_below, tops)
    variances = np.zeros(links.shape)
    _fill_variances(links, lengths, order, parents, variances)

    # Cuts are numbered from the leaves inward; the even side of each is the one under it.
    heads = order[tops[order] == order][::-1]
    cut_above = np.empty_like(order)
    cut_above[heads] = np.arange(len(heads))
    by_piece = np.argsort(cut_above[tops[taxa:]], kind="stable") + taxa
    pieces, local = [], np.empty_like(order)
    for inner in np.split(by_piece, np.flatnonzero(np.diff(tops[by_piece])) + 1):
        head, neighbours = tops[inner[0]], links[inner]
        outside = tops[neighbours] != head
        tips, anchors = neighbours[outside], np.repeat(inner, 3)[outside.ravel()]
        by_number = np.argsort(tips)
        tips, anchors = tips[by_number], anchors[by_number]
        slots = np.argmax(links[tips] == anchors[:, None], axis=1)
        nodes = np.concatenate([tips, inner])
        local[nodes] = np.arange(len(nodes))
        own_links, own_lengths = np.full((len(nodes), 3), -1), lengths[nodes]
        own_links[len(tips) :], own_links[: len(tips), 0] = local[neighbours], local[anchors]
        own_lengths[: len(tips), 0] = lengths[tips, slots]
        stubs = tips[tips >= taxa]
        sides = np.where(stubs == parents[head], 2 * cut_above[head] + 1, 2 * cut_above[stubs])
        pieces.append(
            Piece(tips[tips < taxa], sides, inner, own_links, own_lengths, variances[tips, slots])
        )
    return pieces


def rejoin(pieces: list[Piece]) -> tuple[Ints, Floats]:
    """The `links` and `lengths` of the whole tree. A cut edge gets the mean of its two lengths."""
    anchors, stub_lengths = np.empty(2 * len(pieces) - 2, np.int64), np.empty(2 * len(pieces) - 2)
    all_edges, all_lengths = [], []
    for piece in pieces:
        numbers = np.concatenate([piece.taxa, piece.sides, piece.inner])
        edges, lengths = edges_from_links(piece.links, piece.lengths)
        stubs = slice(len(piece.taxa), piece.tip_count)
        anchors[piece.sides], stub_lengths[piece.sides] = numbers[edges[stubs, 1]], lengths[stubs]
        all_edges += [numbers[edges[: stubs.start]], numbers[edges[stubs.stop :]]]
        all_lengths += [lengths[: stubs.start], lengths[stubs.stop :]]
    all_edges.append(anchors.reshape(-1, 2))
    all_lengths.append(stub_lengths.reshape(-1, 2).mean(axis=1))
    return links_from_edges(np.concatenate(all_edges), np.concatenate(all_lengths))


class Summaries:
    """Each side of each cut as weights w over the taxa, with its mean q to every taxon."""

    def __init__(self, grid: Grid, pieces: list[Piece]) -> None:
        self._grid = grid
        shape = (2 * len(pieces) - 2, len(grid))
        self._weights, self._means = np.zeros(shape), np.empty(shape)
        if len(pieces) == 1:
            self._spreads = np.empty(0)
            return
        shares = [_tip_shares(piece) for piece in pieces]

        def add_own_taxa(index: int) -> None:
            piece = pieces[index]
            of_taxa = np.ascontiguousarray(shares[index][:, : len(piece.taxa)])
            self._weights[(piece.sides ^ 1)[:, None], piece.taxa] = of_taxa
            self._means[piece.sides ^ 1] = grid.weighted_rows(piece.taxa, of_taxa)

        parallel_each(add_own_taxa, range(len(pieces)))
        # A side needs those behind it first: the lower sides inward, then the upper outward.
        made_by = {
            int(side): (piece.sides, row[len(piece.taxa) :])
            for piece, rows in zip(pieces, shares)
            for side, row in zip(piece.sides ^ 1, rows)
        }
        for side in [*range(0, shape[0], 2), *range(shape[0] - 1, 0, -2)]:
            for behind, share in zip(*made_by[side]):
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


def _tip_shares(piece: Piece) -> Floats:
    """For each cut of a piece, the weight of every other tip in the summary seen from that cut."""
    shares = np.zeros((len(piece.sides), len(piece.links)))
    variances = np.zeros(piece.links.shape)
    variances[: piece.tip_count, 0] = piece.variances
    for tip, row in enumerate(shares, len(piece.taxa)):
        order, parents = depth_first(piece.links, tip)
        if tip == len(piece.taxa):
            _fill_variances(piece.links, piece.lengths, order, parents, variances)
        _share_out(piece.links, piece.lengths, variances, order, parents, row)
    return shares[:, : piece.tip_count]


@kernel
def _choose_tops(
    links: Ints, order: Ints, parents: Ints, limits: Ints, tips_below: Ints, tops: Ints
) -> None:
    """Give each inner node the topmost node of its piece, and each leaf -1."""
    for place in range(len(order) - 1, 0, -1):
        node = order[place]
        is_top = tips_below[node] >= limits[node]
        tops[node] = node if is_top else -1
        tips_below[parents[node]] += 1 if is_top or is_leaf(links, node) else tips_below[node]
    tops[order[0]] = order[0]
    for node in order:
        if tops[node] < 0 and not is_leaf(links, node):
            tops[node] = tops[parents[node]]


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
