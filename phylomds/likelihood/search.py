"""The search for the ML tree: rounds of hill climbing, each on a new cut into subproblems."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.likelihood.engine import (
    SHORTEST,
    Engine,
    adopt,
    fit_lengths,
    log_likelihood,
    with_weights,
)
from phylomds.likelihood.fitted import FittedTree, Subproblems
from phylomds.likelihood.moves import NNI, SPR, Climb, close_edges, hill_climb, perturb
from phylomds.likelihood.parameters import ParameterFit
from phylomds.runtime.messages import progress, tracked
from phylomds.runtime.threads import parallel_map
from phylomds.tree.binary import BinaryTree
from phylomds.tree.orientation import mark_dirty
from phylomds.tree.subproblems import Subproblem

_MOST_ROUNDS = 30
# Gains below this share of the sites are single precision's rounding.
_ROUNDING = 3e-7
_OTHER_OPTIMUM = 1.0
_NEARLY_ONE, _NEGLIGIBLE = 0.8, 0.02


def least_gain(fitted: FittedTree) -> float:
    # Constant columns may number millions, but round alike in every tree.
    return 0.002 + _ROUNDING * np.minimum(fitted.patterns.weights, 1e4).sum()


def sweep_lengths(fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
    """Refit every length twice."""
    subproblems = fitted.subproblems(rng)

    def fit(subproblem: Subproblem) -> None:
        with subproblems.engine(subproblem) as engine:
            fit_lengths(engine)
            fit_lengths(engine)

    subproblems.each(fit)
    return subproblems.rejoined()


def without_unsupported(fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
    """Set to 0 the inner edges of less than one change that the likelihood does not need."""
    longest = _NEARLY_ONE / fitted.patterns.sites

    def close(subproblems: Subproblems, each: Subproblem) -> None:
        with subproblems.engine(each) as engine:
            close_edges(engine, longest, _NEGLIGIBLE + least_gain(fitted))

    # The second cut reaches the edges that the first one cut.
    for _ in range(2):
        lengths = fitted.tree.edges()[1][len(fitted.patterns) :]
        if ((lengths > SHORTEST) & (lengths < longest)).any():
            subproblems = fitted.subproblems(rng)
            subproblems.each(partial(close, subproblems))
            fitted = subproblems.rejoined()
    return fitted


def fit_lengths_and_models(
    fitted: FittedTree, parameters: ParameterFit, rng: np.random.Generator, tolerance: float
) -> FittedTree:
    """Fit the lengths and the models in turn, until neither gains as much as `tolerance`."""
    tolerance, value = max(tolerance, least_gain(fitted)), -np.inf
    for _ in tracked("fitting rounds", None, range(_MOST_ROUNDS)):
        before = value
        fitted, value = parameters.improve(sweep_lengths(fitted, rng), tolerance)
        if value - before < tolerance:
            break
    return fitted


def search(
    fitted: FittedTree,
    rng: np.random.Generator,
    dirty: Ints | None = None,
    kinds: int = NNI | SPR,
    rounds: int = _MOST_ROUNDS,
) -> FittedTree:
    """Climb until no node is dirty. By default all are at first."""
    dirty = np.full(len(fitted.tree.adjacency), NNI | SPR) if dirty is None else dirty
    with progress("likelihood rounds", None) as advance:
        for _ in range(rounds):
            subproblems = fitted.subproblems(rng)
            moves = sum(subproblems.each(partial(_climb_subproblem, subproblems, dirty, kinds)))
            fitted = subproblems.rejoined()
            advance(1)
            if not moves or len(subproblems) == 1:
                break
    return fitted


def climb_of(subproblems: Subproblems, subproblem: Subproblem) -> Climb:
    constraint = subproblems.constraint_of(subproblem)
    return Climb.of(subproblem.tree, least_gain(subproblems.whole), constraint)


def _climb_subproblem(subproblems: Subproblems, dirty: Ints, kinds: int, each: Subproblem) -> int:
    if not (dirty[each.inner] & kinds).any():
        return 0
    climb, adjacency = climb_of(subproblems, each), each.tree.adjacency
    climb.dirty[each.tip_count :] = dirty[each.inner]
    before, old_adjacency = climb.dirty.copy(), adjacency.copy()
    with subproblems.engine(each) as engine:
        moves = hill_climb(engine, climb, kinds)
    # Beside a cut, some moves could not be tried. They stay dirty, for a round that cuts elsewhere.
    at_cuts = np.zeros_like(before)
    for anchor in adjacency[len(each.taxa) : each.tip_count, 0].tolist():
        mark_dirty(adjacency, anchor, NNI | SPR, at_cuts)
    before[(np.sort(old_adjacency) != np.sort(adjacency)).any(axis=1)] = NNI | SPR
    dirty[each.inner] = (climb.dirty | (before & at_cuts))[each.tip_count :]
    return moves


class Perturbation(NamedTuple):
    """An iterated local search ends when `patience` tries in a row find nothing better.

    That is `rugged_patience` once a try has ended on another local optimum. `shares` bounds the
    random NNIs of a try, for each edge.
    """

    restarts: int
    patience: int
    rugged_patience: int
    shares: tuple[float, float]


def iterated_local_search(
    fitted: FittedTree, how: Perturbation, rng: np.random.Generator
) -> FittedTree:
    """Perturb each subproblem and climb again, over and over.

    A tree that is not cut gets several restarts; a larger one is done twice, on different cuts.
    """
    for _ in range(2):
        subproblems = fitted.subproblems(rng)
        seeds = rng.integers(1 << 32, size=how.restarts if len(subproblems) == 1 else 1).tolist()
        subproblems.each(partial(_restart, subproblems, seeds, how))
        fitted = search(subproblems.rejoined(), rng)
        if len(subproblems) == 1:
            break
    return fitted


def _restart(
    subproblems: Subproblems, seeds: list[int], how: Perturbation, each: Subproblem
) -> None:
    found = parallel_map(partial(_iterate, subproblems, each, how), seeds)
    each.tree = max(found, key=itemgetter(0))[1]


def _iterate(
    subproblems: Subproblems, start: Subproblem, how: Perturbation, seed: int
) -> tuple[float, BinaryTree]:
    """The best tree found, after its log-likelihood."""
    rng, climb = np.random.default_rng([seed, start.inner[0]]), climb_of(subproblems, start)
    patterns = subproblems.patterns_of(start)
    # Every second try is the ratchet's, whose other weights lead to trees that the data half
    # favour. A search from nearly random trees does without.
    is_ratchet = cycle([False, how.shares[0] < 1])
    with subproblems.engine(replace(start, tree=start.tree.copy())) as engine:
        best, best_value, failures, patience = start.tree, log_likelihood(engine), 0, how.patience
        while failures < patience:
            if next(is_ratchet):
                origin = reweighted_climb(engine, climb, best, patterns.resampled(rng, 1)[0])
                value = perturbed_climb(engine, climb, origin, None, rng)
            else:
                value = perturbed_climb(engine, climb, best, rng.uniform(*how.shares), rng)
            if abs(value - best_value) > _OTHER_OPTIMUM:
                patience = how.rugged_patience
            failures = 0 if value > best_value + 10 * climb.least_gain else failures + 1
            if value > best_value:
                best_value, best = value, engine.tree.copy()
    return best_value, best


def perturbed_climb(
    engine: Engine,
    climb: Climb,
    start: BinaryTree,
    share: float | None,
    rng: np.random.Generator,
    kinds: int = NNI | SPR,
) -> float:
    """Make random NNIs, on about that share of the edges, and climb. Returns the log-likelihood.

    With no share, the tree is not perturbed, and moves are tried everywhere.
    """
    tree, tips = start.copy(), start.leaf_count
    climb.dirty[:] = NNI | SPR if share is None else 0
    if share is not None:
        choices = rng.integers(
            [tips, 0, 0], [2 * tips - 2, 3, 2], (1 + int(1.5 * share * (tips - 2)), 3)
        )
        perturb(tree, climb, choices)
    adopt(engine, tree)
    hill_climb(engine, climb, kinds)
    fit_lengths(engine)
    return fit_lengths(engine)


def reweighted_climb(
    engine: Engine, climb: Climb, start: BinaryTree, weights: Floats
) -> BinaryTree:
    """The tree that a climb by NNI reaches under other weights of the patterns."""
    climb.dirty[:] = NNI
    adopt(engine, start)
    hill_climb(with_weights(engine, weights), climb, NNI)
    return engine.tree.copy()
