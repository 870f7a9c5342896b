"""SH-like local supports (Guindon et al. 2010): each edge against its two NNI neighbours."""

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.engine import log_likelihood
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.moves import score_neighbours
from phylomds.runtime.resources import require_memory
from phylomds.tree.subproblems import Subproblem
from phylomds.tree.tree import Tree

_REPLICATES = 1000
# Differences below this are rounding, and support nothing.
_TIE = 0.01


def with_local_supports(fitted: FittedTree, rng: np.random.Generator) -> Tree:
    """The tree with each inner edge labelled from 0 to 1."""
    patterns = fitted.patterns
    require_memory(20.0 * _REPLICATES * len(patterns.weights), "supports", "do without them")
    shifts = (patterns.resampled(rng, _REPLICATES) - patterns.weights).T
    edges = [*map(tuple, fitted.tree.edges()[0].tolist())]
    supports: dict[tuple[int, ...], float] = {}

    def test(subproblem: Subproblem) -> None:
        local = subproblem.tree.edges()[0][subproblem.tip_count :]
        named = [*map(tuple, subproblem.inner[local - subproblem.tip_count].tolist())]
        if untested := [row for row, edge in enumerate(named) if edge not in supports]:
            losses = np.empty((len(untested), 2, len(patterns.weights)))
            with subproblems.engine(subproblem) as engine:
                score_neighbours(engine, local[untested], losses)
                log_likelihood(engine)
                np.subtract(engine.work.site_log_likelihoods, losses, out=losses)
            found = _supports(losses, patterns.weights, shifts)
            supports.update(zip((named[row] for row in untested), found.tolist()))

    # An edge that is cut lies in no subproblem, and waits for another cut.
    while len(supports) < len(patterns) - 3:
        subproblems = fitted.subproblems(rng)
        subproblems.each(test)
    return fitted.to_tree([f"{supports[edge]:g}" if edge in supports else "" for edge in edges])


def _supports(losses: Floats, weights: Floats, shifts: Floats) -> Floats:
    """The share of centred resamples in which the best of three leads by less than the edge."""
    lead = (losses * weights).sum(axis=2).min(axis=1)
    centred = -(losses.reshape(-1, len(weights)) @ shifts).reshape(len(losses), 2, -1)
    _, second, best = np.sort([np.zeros_like(centred[:, 0]), centred[:, 0], centred[:, 1]], axis=0)
    return (best - second + _TIE < lead[:, None]).mean(axis=1)
