"""The search for the likeliest tree: rounds of climbing, each on a new cut into pieces."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.data.facing import flag_around
from phylomds.data.pieces import Piece
from phylomds.likelihood.engine import Engine, adopt, fit_lengths, log_likelihood
from phylomds.likelihood.moves import NNI, SPR, climb, shake
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.tree import FittedTree, Pieces
from phylomds.runtime.messages import progress, tracked
from phylomds.runtime.threads import parallel_map

_MOST_ROUNDS = 30
# Gains below this share of the sites are single precision's rounding.
_ROUNDING = 3e-7
_OTHER_PEAK = 1.0


def _least_gain(fitted: FittedTree) -> float:
    return 0.002 + _ROUNDING * fitted.patterns.sites


def sweep_lengths(fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
    """Refit every length twice."""
    pieces = fitted.pieces(rng)

    def fit(piece: Piece) -> None:
        with pieces.engine(piece) as engine:
            fit_lengths(engine)
            fit_lengths(engine)

    pieces.each(fit)
    return pieces.rejoined()


def fit_numbers(
    fitted: FittedTree, parameters: ParameterFit, rng: np.random.Generator, tolerance: float
) -> FittedTree:
    """Fit the lengths and the model in turn, until neither gains as much as `tolerance`."""
    tolerance, value = max(tolerance, _least_gain(fitted)), -np.inf
    for _ in tracked("fitting rounds", None, range(_MOST_ROUNDS)):
        before = value
        fitted, value = parameters.improve(sweep_lengths(fitted, rng), tolerance)
        if value - before < tolerance:
            break
    return fitted


def search(fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
    """Climb until no move is due."""
    due = np.full(len(fitted.links), NNI | SPR)
    with progress("likelihood rounds", None) as advance:
        for _ in range(_MOST_ROUNDS):
            pieces = fitted.pieces(rng)
            moves = sum(pieces.each(partial(_climb_piece, pieces, due)))
            fitted = pieces.rejoined()
            advance(1)
            if not moves or len(pieces) == 1:
                break
    return fitted


def _climb_piece(pieces: Pieces, all_due: Ints, piece: Piece) -> int:
    due = np.append(np.zeros(piece.tip_count, np.int64), all_due[piece.inner])
    if not due.any():
        return 0
    before, old_links = due.copy(), piece.links.copy()
    with pieces.engine(piece) as engine:
        moves = climb(engine, due, _least_gain(pieces.whole))
    # Beside a cut, some moves could not be tried. They stay due, for a round that cuts elsewhere.
    at_cuts = np.zeros_like(due)
    for anchor in piece.links[len(piece.taxa) : piece.tip_count, 0].tolist():
        flag_around(piece.links, anchor, NNI | SPR, at_cuts)
    before[(np.sort(old_links) != np.sort(piece.links)).any(axis=1)] = NNI | SPR
    all_due[piece.inner] = (due | (before & at_cuts))[piece.tip_count :]
    return moves


class Shaking(NamedTuple):
    """A search ends when `patience` tries in a row find nothing better.

    That is `rugged_patience` once a try has ended on another peak. `shares` bounds their strength.
    """

    restarts: int
    patience: int
    rugged_patience: int
    shares: tuple[float, float]


def perturb(fitted: FittedTree, shaking: Shaking, rng: np.random.Generator) -> FittedTree:
    """Shake each piece and climb again, over and over.

    A tree in one piece gets several restarts; a larger one is done twice, on different cuts.
    """
    for _ in range(2):
        pieces = fitted.pieces(rng)
        seeds = rng.integers(1 << 32, size=shaking.restarts if len(pieces) == 1 else 1).tolist()
        pieces.each(partial(_restart, pieces, seeds, shaking))
        fitted = search(pieces.rejoined(), rng)
        if len(pieces) == 1:
            break
    return fitted


def _restart(pieces: Pieces, seeds: list[int], shaking: Shaking, piece: Piece) -> None:
    _, best = max(parallel_map(partial(_wander, pieces, piece, shaking), seeds), key=itemgetter(0))
    piece.links, piece.lengths = best.links, best.lengths


def _wander(pieces: Pieces, start: Piece, shaking: Shaking, seed: int) -> tuple[float, Piece]:
    """Iterated local search. Returns the best piece found, after its log-likelihood."""
    rng, least_gain = np.random.default_rng([seed, start.inner[0]]), _least_gain(pieces.whole)
    best, piece = start, _copied(start)
    with pieces.engine(piece) as engine:
        best_value, failures, patience = log_likelihood(engine), 0, shaking.patience
        while failures < patience:
            value = shaken_climb(engine, rng.uniform(*shaking.shares), least_gain, rng)
            if abs(value - best_value) > _OTHER_PEAK:
                patience = shaking.rugged_patience
            failures = 0 if value > best_value + 10 * least_gain else failures + 1
            if value > best_value:
                best_value, best = value, _copied(piece)
            adopt(engine, best.links, best.lengths)
    return best_value, best


def shaken_climb(
    engine: Engine, share: float, least_gain: float, rng: np.random.Generator
) -> float:
    """Make random NNIs, on about that share of the edges, and climb. Returns the log-likelihood."""
    nodes, tips = len(engine.links), len(engine.links) // 2 + 1
    count, due = 1 + int(1.5 * share * (tips - 2)), np.zeros(nodes, np.int64)
    shake(engine, rng.integers([tips, 0, 0], [nodes, 3, 2], (count, 3)), due)
    climb(engine, due, least_gain)
    fit_lengths(engine)
    return fit_lengths(engine)


def _copied(piece: Piece) -> Piece:
    return replace(piece, links=piece.links.copy(), lengths=piece.lengths.copy())
