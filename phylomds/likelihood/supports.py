"""SH-like local supports (Guindon et al. 2010): each edge against its two NNI neighbours."""

from collections.abc import Callable

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.engine import log_likelihood
from phylomds.likelihood.fitted import FittedTree, Subproblems
from phylomds.likelihood.moves import score_neighbours
from phylomds.runtime.resources import require_memory
from phylomds.tree.subproblems import Subproblem
from phylomds.tree.tree import Tree

_REPLICATES = 1000
# Differences below this are rounding, and support nothing.
_TIE = 0.01


def labelled_by(
    measure: Callable[[Subproblems, Subproblem], Floats],
    fitted: FittedTree,
    rng: np.random.Generator,
) -> Tree:
    """The tree with supports, given those of any subproblem's inner edges."""
    supports: dict[tuple[int, ...], float] = {}

    def test(each: Subproblem) -> dict[tuple[int, ...], float]:
        local = each.tree.edges()[0][each.tip_count :]
        named = [*map(tuple, each.inner[local - each.tip_count].tolist())]
        is_done = all(edge in supports for edge in named)
        return {} if is_done else dict(zip(named, measure(subproblems, each).tolist()))

    # An edge that is cut lies in no subproblem, and waits for another cut.
    while len(supports) < len(fitted.patterns) - 3:
        subproblems = fitted.subproblems(rng)
        for found in subproblems.each(test):
            supports.update(found | {edge: supports[edge] for edge in found if edge in supports})
    edges = map(tuple, fitted.tree.edges()[0].tolist())
    return fitted.to_tree([f"{supports[edge]:g}" if edge in supports else "" for edge in edges])


def resampler(
    fitted: FittedTree, count: int, rng: np.random.Generator
) -> Callable[[Subproblems, Subproblem], Floats]:
    """The (count, patterns) weights of a subproblem's replicates.

    Those of the whole are drawn once.
    """
    shared, seed = fitted.patterns.resampled(rng, count), int(rng.integers(1 << 32))

    def draws(subproblems: Subproblems, each: Subproblem) -> Floats:
        if (own := subproblems.patterns_of(each)) is fitted.patterns:
            return shared
        return own.resampled(np.random.default_rng([seed, each.inner[0]]), count)

    return draws


def with_local_supports(fitted: FittedTree, rng: np.random.Generator) -> Tree:
    """The tree with each inner edge labelled from 0 to 1."""
    require_memory(20.0 * _REPLICATES * len(fitted.patterns.weights), "supports", "do without them")
    draws = resampler(fitted, _REPLICATES, rng)

    def measure(subproblems: Subproblems, each: Subproblem) -> Floats:
        weights = subproblems.patterns_of(each).weights
        edges = each.tree.edges()[0][each.tip_count :]
        losses = np.empty((len(edges), 2, len(weights)))
        with subproblems.engine(each) as engine:
            score_neighbours(engine, edges, losses)
            log_likelihood(engine)
            np.subtract(engine.work.site_log_likelihoods, losses, out=losses)
        return _supports(losses, weights, draws(subproblems, each))

    return labelled_by(measure, fitted, rng)


def _supports(losses: Floats, weights: Floats, draws: Floats) -> Floats:
    """The share of centred resamples in which the best of three leads by less than the edge."""
    totals = (losses * weights).sum(axis=2, keepdims=True)
    centred = totals - (losses.reshape(-1, len(weights)) @ draws.T).reshape(len(losses), 2, -1)
    _, second, best = np.sort([np.zeros_like(centred[:, 0]), centred[:, 0], centred[:, 1]], axis=0)
    return (best - second + _TIE < totals.min(axis=1)).mean(axis=1)
