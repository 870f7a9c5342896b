"""A Brownian tree for more taxa than a matrix could hold, in about n log n time.

The tree starts on a random few taxa, and grows in steps. In each, newcomers are hung beside their
nearest relatives, large pieces are rebuilt by neighbour joining, and small ones are searched.
"""

from dataclasses import replace

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.pieces import Piece, cut, rejoin
from phylomds.data.surgery import edges_from_links, links_from_edges
from phylomds.data.tree import Tree
from phylomds.distances.ruler import Ruler
from phylomds.joining.neighbour import join_neighbours
from phylomds.joining.triangle import packed_triangle
from phylomds.runtime.messages import progress
from phylomds.runtime.threads import blocks, parallel_each
from phylomds.steiner.brownian import FINAL_FLOOR, SEARCH_FLOOR, brownian_tree, search_round
from phylomds.steiner.grid import Grid
from phylomds.steiner.padding import pad_leaves, padded
from phylomds.steiner.sampled import SampledSummaries
from phylomds.steiner.summaries import side_variances

_BACKBONE = 2000
_GROWTH = 3
_REBUILT_SIZE = 1000
_SEARCHED_SIZE = 200
_SURVEYED_SIZE = 400
_ROUNDS, _FINAL_ROUNDS = 2, 4


def large_tree(ruler: Ruler, seed: int) -> Tree:
    """The unrooted binary tree of distinct taxa."""
    names, rng = ruler.names, np.random.default_rng(seed)
    order, sizes = rng.permutation(len(names)), [len(names)]
    while sizes[0] > _BACKBONE:
        sizes.insert(0, -(-sizes[0] // _GROWTH))
    shuffled = tuple(names[taxon] for taxon in order.tolist())
    # What is said of the backbone's distances will hold for the rest.
    matrix = replace(
        ruler.of_taxa(order[: sizes[0]]), lenient=len(sizes) > 1 or ruler.lenient
    ).matrix()
    backbone = brownian_tree(matrix.names, matrix.values, seed=seed)
    if len(sizes) == 1:
        return backbone.with_leaf_order(np.argsort(order))

    grower = _Grower(ruler, order, rng, backbone)
    with progress("taxa placed", sum(sizes[1:])) as advance:
        for size in sizes[1:]:
            grower.grow(size)
            grower.search(_FINAL_ROUNDS if size == len(names) else _ROUNDS)
            advance(size)
    edges, lengths = grower.finish()
    tree = Tree.from_edges(shuffled, edges, lengths, len(names))
    return tree.with_leaf_order(np.argsort(order))


class _Grower:
    """A tree on the first taxa of `order`, and for each later taxon its nearest in that tree."""

    def __init__(self, ruler: Ruler, order: Ints, rng: np.random.Generator, backbone: Tree) -> None:
        self._ruler, self._order, self._rng = ruler, order, rng
        q = ruler.among(order[: len(backbone)])
        # The search's tolerances are made for the grid's unit.
        grid = Grid(q, np.arange(len(q)))
        self._scale, self._misfit = grid.scale, grid.misfit()
        lengths = np.maximum(backbone.lengths[:-1] * grid.scale, self._floor(SEARCH_FLOOR))
        self._links, self._lengths = links_from_edges(backbone.edges(), lengths)
        self._padding = np.zeros(len(order))
        self._nearest, self._distances = np.zeros(len(order), np.int64), np.zeros(len(order))
        waiting = np.arange(len(q), len(order))
        parts = (waiting[part] for part in blocks(len(waiting), 2000))
        parallel_each(lambda taxa: self._look_around(taxa, np.arange(len(q))), parts)

    @property
    def _size(self) -> int:
        return len(self._links) // 2 + 1

    def _floor(self, share: float) -> float:
        return max(1.0, share * self._misfit)

    def _among(self, taxa: Ints) -> Floats:
        return padded(self._ruler.among(self._order[taxa]) * self._scale, self._padding[taxa])

    def _summaries(self, pieces: list[Piece], variances: Floats) -> SampledSummaries:
        return SampledSummaries(self._among, pieces, variances)

    def _cut(self, size: int) -> tuple[list[Piece], Floats, SampledSummaries]:
        pieces = cut(self._links, self._lengths, size, self._rng)
        variances = side_variances(self._links, self._lengths)
        return pieces, variances, self._summaries(pieces, variances)

    def _look_around(self, taxa: Ints, candidates: Ints) -> None:
        places, distances = self._ruler.nearest(self._order[taxa], self._order[candidates])
        self._nearest[taxa], self._distances[taxa] = candidates[places], distances * self._scale

    def _survey(self) -> None:
        """Let each waiting taxon look for a nearer relative, in the piece of its present one."""
        pieces, _, summaries = self._cut(_SURVEYED_SIZE)
        home = np.empty(self._size, np.int64)
        for number, piece in enumerate(pieces):
            home[piece.taxa] = number
        homes = home[self._nearest[self._size :]]
        ends = np.cumsum(np.bincount(homes, minlength=len(pieces)))
        groups = np.split(self._size + np.argsort(homes, kind="stable"), ends[:-1])
        work = [(taxa, summaries.taxa(piece)) for taxa, piece in zip(groups, pieces) if len(taxa)]
        parallel_each(lambda pair: self._look_around(*pair), work)

    def grow(self, size: int) -> None:
        for _ in range(2):
            self._survey()
        self._attach(size)
        pieces, variances, summaries = self._cut(_REBUILT_SIZE)

        def rebuild(piece: Piece) -> None:
            q = summaries.q(piece)
            parents, lengths = join_neighbours(
                packed_triangle(q, np.arange(len(q))), len(q), q.max(), False
            )
            lengths[: len(q)] -= variances[piece.origins]
            edges = np.column_stack([np.arange(len(parents) - 1), parents[:-1]])
            floored = np.maximum(lengths[:-1], self._floor(SEARCH_FLOOR))
            piece.links, piece.lengths = links_from_edges(edges, floored)

        parallel_each(rebuild, pieces)
        self._links, self._lengths = rejoin(pieces)
        pad_leaves(self._links, self._lengths, self._among, self._padding, self._rng)

    def _attach(self, size: int) -> None:
        """Hang the taxa up to `size` on their nearest ones' edges, the closest outermost."""
        old, floor = self._size, self._floor(SEARCH_FLOOR)
        edges, lengths = edges_from_links(self._links, self._lengths)
        edges[edges >= old] += size - old
        newcomers = old + np.lexsort((self._distances[old:size], self._nearest[old:size]))
        hosts, joints = self._nearest[newcomers], np.arange(size + old - 2, 2 * size - 2)
        is_first, is_last = np.diff(hosts, prepend=-1) > 0, np.diff(hosts, append=size) > 0
        below = np.where(is_first, hosts, joints - 1)
        lengths /= np.bincount(hosts, minlength=len(lengths)) + 1
        edges[hosts[is_last], 0] = joints[is_last]
        edges = np.vstack(
            [edges, np.column_stack([below, joints]), np.column_stack([newcomers, joints])]
        )
        lengths = np.concatenate([lengths, lengths[hosts], self._distances[newcomers] / 2])
        self._links, self._lengths = links_from_edges(edges, np.maximum(lengths, floor))

    def search(self, rounds: int, share: float = SEARCH_FLOOR, *, moves: bool = True) -> None:
        for _ in range(rounds):
            how = self._summaries, _SEARCHED_SIZE, self._rng, self._floor(share)
            self._links, self._lengths, _ = search_round(
                self._links, self._lengths, *how, moves=moves
            )

    def finish(self) -> tuple[Ints, Floats]:
        self.search(2, FINAL_FLOOR, moves=False)
        edges, lengths = edges_from_links(self._links, self._lengths)
        lengths[: len(self._padding)] -= self._padding
        return edges, np.where(lengths > self._floor(FINAL_FLOOR) + 2, lengths / self._scale, 0)
