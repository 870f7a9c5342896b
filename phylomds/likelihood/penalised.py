"""Branch lengths that maximise the log-likelihood less a penalty."""

from collections.abc import Callable

import numpy as np
lazy from scipy.optimize import Bounds, minimize

from phylomds.data.arrays import Flags, Floats
from phylomds.likelihood.engine import LONGEST, SHORTEST
from phylomds.likelihood.fitted import FittedTree

#: From the lengths, in the order of the edges, to a penalty and its gradient.
Cost = Callable[[Floats], tuple[float, Floats]]

_MOST_RESTARTS = 5


def edge_lengths(fitted: FittedTree) -> Floats:
    return fitted.tree.edges()[1]


def no_cost(lengths: Floats) -> tuple[float, Floats]:
    return 0.0, np.zeros_like(lengths)


def fit_penalised(
    fitted: FittedTree,
    cost: Cost,
    *,
    stiffness: float = 0.0,
    absent: Flags | None = None,
    tolerance: float = 1e-4,
) -> tuple[FittedTree, float]:
    """The best lengths, with the `absent` edges held at 0, and the objective there.

    `stiffness` is the penalty's curvature. The `tolerance` is for the gradient, in units of each
    length's own standard error.
    """
    numbers, sites = fitted.tree.edge_numbers(), fitted.patterns.sites
    longest = np.where(False if absent is None else absent, SHORTEST, LONGEST)
    lengths = np.clip(edge_lengths(fitted), SHORTEST, longest)

    def loss(scaled: Floats, units: Floats) -> tuple[float, Floats]:
        lengths = SHORTEST + scaled * units
        value, likelihood_gradient = fitted.with_lengths(lengths[numbers]).gradient()
        penalty, gradient = cost(lengths)
        return penalty - value, (gradient - likelihood_gradient) * units

    # Near 0 the likelihood is a cliff, at which a line search can give up. It starts afresh then.
    least = np.inf
    for _ in range(_MOST_RESTARTS):
        units = (sites / (lengths + 1 / sites) + stiffness) ** -0.5
        found = minimize(
            loss,
            (lengths - SHORTEST) / units,
            (units,),
            "L-BFGS-B",
            jac=True,
            bounds=Bounds(0, (longest - SHORTEST) / units),
            options={"gtol": tolerance, "ftol": 1e-15, "maxiter": 60},
        )
        lengths, gain, least = SHORTEST + found.x * units, least - found.fun, found.fun
        if "GRAD" in found.message or gain < tolerance**2:
            break
    return fitted.with_lengths(lengths[numbers]), -float(least)
