"""The lasso on branch lengths (Zhang, Dinh and Matsen 2021), which makes some exactly 0.

minimise  -ln L / sites + strength x sum of weight x length
"""

import math
from functools import partial

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.penalised import edge_lengths, fit_penalised, no_cost
from phylomds.runtime.messages import log, tracked
from phylomds.runtime.threads import parallel_map

_CYCLES = 4
_STRENGTHS = (0, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 2)


def lasso(fitted: FittedTree, strength: float, *, adaptive: bool) -> FittedTree:
    """The adaptive form repeats the fit, with each weight the mean length over the edge's own."""
    weights, absent = np.ones(len(fitted.tree.adjacency) - 1), None
    for _ in range(_CYCLES if adaptive and strength else 1):
        cost = partial(_weighted_sum, strength * fitted.patterns.sites * weights)
        fitted, _ = fit_penalised(fitted, cost, absent=absent)
        lengths = edge_lengths(fitted)
        absent = lengths <= SHORTEST
        weights = np.where(absent, 0, lengths.mean() / lengths)
    return fitted


def _weighted_sum(weights: Floats, lengths: Floats) -> tuple[float, Floats]:
    return float((weights * lengths).sum()), weights


def choose_strength(fitted: FittedTree, *, adaptive: bool) -> float:
    """By Hannan and Quinn's criterion for the edges that are left, refitted without a penalty.

    BIC's higher price would also remove many edges that are real but short.
    """
    price = 2 * math.log(math.log(max(16, fitted.patterns.sites)))

    def criterion(strength: float) -> float:
        shrunk = lasso(fitted, strength, adaptive=adaptive)
        absent = edge_lengths(shrunk) <= SHORTEST
        _, value = fit_penalised(shrunk, no_cost, absent=absent, tolerance=0.01)
        # Rounding lets the weakest of the strengths that keep the same edges win.
        return round(price * (~absent).sum() - 2 * value, 1)

    scores = list(tracked("strengths", len(_STRENGTHS), parallel_map(criterion, _STRENGTHS)))
    best = _STRENGTHS[int(np.argmin(scores))]
    log.info(f"chose strength {best:g}, by the Hannan-Quinn criterion")
    return best
