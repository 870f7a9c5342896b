"""Cut a large tree into pieces that can be searched apart, and put them together again.

Beyond each cut, the rest of the tree stands in as one tip. What that tip holds is up to the search.
"""

from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.surgery import depth_first, edges_from_links, is_leaf, links_from_edges
from phylomds.runtime.jit import kernel


@dataclass
class Piece:
    """A tree of its own. Its tips are taxa, and after them one stub for each of its cuts.

    Cut c has two sides, 2c and 2c + 1; `sides` are the ones that lie outside this piece.
    Piece c lies under cut c and after the pieces under it, so the last piece has no cut above.
    """

    taxa: Ints
    sides: Ints
    inner: Ints  # the inner nodes' numbers in the whole tree
    links: Ints
    lengths: Floats
    origins: tuple[Ints, Ints]  # each tip's node in the whole tree, and its slot toward the piece

    @property
    def tip_count(self) -> int:
        return len(self.taxa) + len(self.sides)


def cut(links: Ints, lengths: Floats, size: int, rng: np.random.Generator) -> list[Piece]:
    """Pieces of about `size` tips, cut at other edges on every call."""
    taxa = len(links) // 2 + 1
    order, parents = depth_first(links, int(rng.integers(taxa, len(links))))
    limits = (
        rng.integers(size // 2, size, len(links)) if taxa > 2 * size else np.full(len(links), taxa)
    )
    tops, tips_below = np.empty_like(order), np.zeros_like(order)
    _choose_tops(links, order, parents, limits, tips_below, tops)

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
        pieces.append(Piece(tips[tips < taxa], sides, inner, own_links, own_lengths, (tips, slots)))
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
