"""A Brownian tree for more taxa than a matrix could hold, in about n log n time.

The tree starts on a random few taxa, and grows in steps. In each, newcomers are hung beside their
nearest relatives, large subproblems are rebuilt by neighbour joining, and small ones are searched.
"""

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.distances.source import DistanceSource
from phylomds.joining.neighbour import join_neighbours
from phylomds.joining.triangle import packed_triangle
from phylomds.runtime.messages import progress
from phylomds.runtime.threads import blocks, parallel_each
from phylomds.steiner.brownian import FINAL_FLOOR, SEARCH_FLOOR, brownian_tree, search_round
from phylomds.steiner.padding import pad_leaves, padded
from phylomds.steiner.quantised import QuantisedDistances
from phylomds.steiner.sampled import SampledSummaries
from phylomds.steiner.summaries import side_variances
from phylomds.tree.binary import BinaryTree
from phylomds.tree.subproblems import Subproblem, cut, rejoin
from phylomds.tree.tree import Tree

_BACKBONE = 2000
_GROWTH = 3
_REBUILT_SIZE = 1000
_SEARCHED_SIZE = 200
_SURVEYED_SIZE = 400
_ROUNDS, _FINAL_ROUNDS = 2, 4


def large_tree(source: DistanceSource, seed: int, *, lenient: bool = False) -> Tree:
    """The unrooted binary tree of distinct taxa."""
    names, rng = source.names, np.random.default_rng(seed)
    order, sizes = rng.permutation(len(names)), [len(names)]
    while sizes[0] > _BACKBONE:
        sizes.insert(0, -(-sizes[0] // _GROWTH))
    shuffled = tuple(names[taxon] for taxon in order.tolist())
    # What is said of the backbone's distances will hold for the rest.
    matrix = source.of_taxa(order[: sizes[0]]).matrix(lenient=lenient or len(sizes) > 1)
    backbone = brownian_tree(matrix.names, matrix.values, seed=seed)
    if len(sizes) == 1:
        return backbone.with_leaf_order(np.argsort(order))

    grower = _Grower(source, order, rng, backbone)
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

    def __init__(
        self, source: DistanceSource, order: Ints, rng: np.random.Generator, backbone: Tree
    ) -> None:
        self._source, self._order, self._rng = source, order, rng
        q = source.among(order[: len(backbone)])
        # The search's tolerances are made for the quantised distances' unit.
        quantised = QuantisedDistances(q, np.arange(len(q)))
        self._scale, self._misfit = quantised.scale, quantised.misfit()
        lengths = np.maximum(backbone.lengths[:-1] * quantised.scale, self._floor(SEARCH_FLOOR))
        self._tree = BinaryTree.from_edges(backbone.edges(), lengths)
        self._padding = np.zeros(len(order))
        self._nearest, self._distances = np.zeros(len(order), np.int64), np.zeros(len(order))
        waiting = np.arange(len(q), len(order))
        parts = (waiting[part] for part in blocks(len(waiting), 2000))
        parallel_each(lambda taxa: self._look_around(taxa, np.arange(len(q))), parts)

    @property
    def _size(self) -> int:
        return self._tree.leaf_count

    def _floor(self, share: float) -> float:
        return max(1.0, share * self._misfit)

    def _among(self, taxa: Ints) -> Floats:
        return padded(self._source.among(self._order[taxa]) * self._scale, self._padding[taxa])

    def _summaries(self, subproblems: list[Subproblem], variances: Floats) -> SampledSummaries:
        return SampledSummaries(self._among, subproblems, variances)

    def _cut(self, size: int) -> tuple[list[Subproblem], Floats, SampledSummaries]:
        subproblems = cut(self._tree, size, self._rng)
        variances = side_variances(self._tree)
        return subproblems, variances, self._summaries(subproblems, variances)

    def _look_around(self, taxa: Ints, candidates: Ints) -> None:
        places, distances = self._source.nearest(self._order[taxa], self._order[candidates])
        self._nearest[taxa], self._distances[taxa] = candidates[places], distances * self._scale

    def _survey(self) -> None:
        """Let each waiting taxon look for a nearer relative, around its present one."""
        subproblems, _, summaries = self._cut(_SURVEYED_SIZE)
        home = np.empty(self._size, np.int64)
        for number, subproblem in enumerate(subproblems):
            home[subproblem.taxa] = number
        homes = home[self._nearest[self._size :]]
        ends = np.cumsum(np.bincount(homes, minlength=len(subproblems)))
        groups = np.split(self._size + np.argsort(homes, kind="stable"), ends[:-1])
        work = [
            (taxa, summaries.taxa(subproblem))
            for taxa, subproblem in zip(groups, subproblems)
            if len(taxa)
        ]
        parallel_each(lambda pair: self._look_around(*pair), work)

    def grow(self, size: int) -> None:
        for _ in range(2):
            self._survey()
        self._attach(size)
        subproblems, variances, summaries = self._cut(_REBUILT_SIZE)

        def rebuild(subproblem: Subproblem) -> None:
            q = summaries.q(subproblem)
            parents, lengths = join_neighbours(
                packed_triangle(q, np.arange(len(q))), len(q), q.max(), False
            )
            lengths[: len(q)] -= variances[subproblem.origins]
            edges = np.column_stack([np.arange(len(parents) - 1), parents[:-1]])
            floored = np.maximum(lengths[:-1], self._floor(SEARCH_FLOOR))
            subproblem.tree = BinaryTree.from_edges(edges, floored)

        parallel_each(rebuild, subproblems)
        self._tree = rejoin(subproblems)
        pad_leaves(self._tree, self._among, self._padding, self._rng)

    def _attach(self, size: int) -> None:
        """Hang the taxa up to `size` on their nearest ones' edges."""
        new = slice(self._size, size)
        grown = self._tree.with_leaves_beside(self._nearest[new], self._distances[new] / 2)
        self._tree = grown.with_lengths(np.maximum(grown.lengths, self._floor(SEARCH_FLOOR)))

    def search(self, rounds: int, share: float = SEARCH_FLOOR, *, moves: bool = True) -> None:
        for _ in range(rounds):
            self._tree, _ = search_round(
                self._tree,
                self._summaries,
                _SEARCHED_SIZE,
                self._rng,
                self._floor(share),
                moves=moves,
            )

    def finish(self) -> tuple[Ints, Floats]:
        self.search(2, FINAL_FLOOR, moves=False)
        edges, lengths = self._tree.edges()
        lengths[: len(self._padding)] -= self._padding
        return edges, np.where(lengths > self._floor(FINAL_FLOOR) + 2, lengths / self._scale, 0)
