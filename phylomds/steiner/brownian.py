"""The Steiner tree of least Brownian cost: a start tree, then NNI and SPR to convergence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.copies import with_copies
from phylomds.data.names import Names, find_all_names, name_order
from phylomds.data.pieces import Piece, cut, rejoin
from phylomds.data.surgery import edges_from_links, links_from_edges
from phylomds.data.tree import Tree, trivial_tree
from phylomds.joining.neighbour import join_neighbours
from phylomds.runtime.messages import progress
from phylomds.runtime.threads import parallel_map
from phylomds.steiner.brownian_moves import improve
from phylomds.steiner.grid import Grid
from phylomds.steiner.padding import is_euclidean, pad_leaves
from phylomds.steiner.restarts import MOST_POINTS, best_of_restarts
from phylomds.steiner.sampled import SampledSummaries
from phylomds.steiner.summaries import Summaries, side_variances

# The least length, as a share of the misfit. While the topology moves, a high floor keeps noise
# in near-zero edges from deciding it. The final lengths can afford a lower one.
SEARCH_FLOOR = 0.3
FINAL_FLOOR = 1e-5
_PIECE_SIZE = 128
# A user's start tree may need moves that reach much further.
_WIDE_PIECE_SIZE = 1024
_MOST_ROUNDS = 20
# In the grid's units: the misfit of rounded path lengths, and the sum of many edges at the floor.
_EXACT = 200
_NOISE = 50


def brownian_tree(names: Names, q: Floats, start: Tree | None = None, seed: int = 1) -> Tree:
    """The unrooted binary tree for a matrix of signed squared distances, in their units."""
    grid = Grid(q, name_order(names))
    distinct = tuple(names[row] for row in grid.rows.tolist())
    if start is not None:
        start = start.pruned(find_all_names(names, start.names, "the start tree")[grid.rows])
    if len(grid) < 3:
        apart = grid.among(np.arange(len(grid)))[0, -1] / grid.scale
        return with_copies(trivial_tree(distinct, apart), names, grid.stand_ins)
    size = _PIECE_SIZE if start is None else _WIDE_PIECE_SIZE
    if start is None:
        start = Tree(distinct, *join_neighbours(grid.triangle(), len(grid), grid.largest, False))
    else:
        # The user's lengths may be dates, or absent.
        start = start.binary()
        start = replace(start, lengths=np.full(len(start.parents), grid.largest / 100))

    misfit, rng, summarise = grid.misfit(), np.random.default_rng(seed), partial(Summaries, grid)
    floor = max(1.0, SEARCH_FLOOR * misfit)
    links, lengths = links_from_edges(start.edges(), np.maximum(start.lengths[:-1], floor))
    # A second cut brings together the relatives that the first one parted.
    for _ in range(2):
        pad_leaves(links, lengths, grid.among, grid.padding, rng)
    with progress("search rounds", None) as advance:
        for _ in range(_MOST_ROUNDS):
            links, lengths, gain = search_round(
                links, lengths, summarise, size, rng, floor, moves=True
            )
            advance(1)
            if not gain:
                break
    floor = max(1.0, FINAL_FLOOR * misfit)
    for _ in range(_MOST_ROUNDS):
        before = lengths[: len(grid), 0]
        links, lengths, _ = search_round(links, lengths, summarise, size, rng, floor, moves=False)
        if abs(lengths[: len(grid), 0] - before).max() <= max(1.0, misfit):
            break

    if 3 < len(grid) <= MOST_POINTS and misfit > _EXACT and not grid.padding.any():
        q = grid.among(np.arange(len(grid)))
        if is_euclidean(q):
            links, lengths = best_of_restarts(links, lengths, q, floor, rng)

    edges, found = edges_from_links(links, lengths)
    found[: len(grid)] -= grid.padding
    found = _without_noise(found, floor) / grid.scale
    return with_copies(Tree.from_edges(distinct, edges, found, links[0, 0]), names, grid.stand_ins)


def _without_noise(lengths: Floats, floor: float) -> Floats:
    """The grid and the floor move a length by a few units. The simplest number so near is taken."""
    lengths = np.where(lengths > floor + 2, lengths, 0)
    rounded = lengths.round(-4)
    return np.where(abs(lengths - rounded) < _NOISE, rounded, lengths)


def search_round(
    links: Ints,
    lengths: Floats,
    summarise: Callable[[list[Piece], Floats], Summaries | SampledSummaries],
    size: int,
    rng: np.random.Generator,
    floor: float,
    *,
    moves: bool,
) -> tuple[Ints, Floats, float]:
    """Cut the tree, improve every piece, and put them together. Also returns the gain."""
    pieces, variances = cut(links, lengths, size, rng), side_variances(links, lengths)
    summaries = summarise(pieces, variances)

    def search(piece: Piece) -> float:
        q = summaries.q(piece)
        return improve(piece.links, piece.lengths, q, variances[piece.origins], floor, moves=moves)

    gain = sum(parallel_map(search, pieces))
    return *rejoin(pieces), gain
