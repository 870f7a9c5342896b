"""First values for free rates (+R), by EM on each site's likelihood as a curve of its rate."""

from collections.abc import Sequence

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.site_models import Models
from phylomds.models.site_rates import gamma_rates
from phylomds.options.model import Model
from phylomds.runtime.threads import parallel_map

_KNOTS = np.linspace(np.log(0.004), np.log(40), 20)
_GRID = np.linspace(_KNOTS[0], _KNOTS[-1], 200)
_EM_STEPS = 80


def with_free_rates(fitted: FittedTree, models: Sequence[Model], categories: int) -> Models:
    """Lewis's correction ties the sites together, so such partitions keep their models."""
    patterns, found = fitted.patterns, list(models)
    uniform = [
        tuple(x.filled(rates="none", gamma=None, rate=(x.rate or 1) * rate) for x in models)
        for rate in np.exp(_KNOTS)
    ]
    logs = np.array(list(parallel_map(fitted.scorer(np.float32), uniform)))
    for part, model in enumerate(models):
        if not model.conditioned:
            own, start = patterns.columns(part), gamma_rates(model.gamma or 1, categories)
            rates, shares = _em(logs[:, own], patterns.weights[own], start)
            found[part] = model.filled(
                rates="free",
                categories=categories,
                free_rates=rates,
                free_weights=shares,
                rate=(model.rate or 1) * (rates @ shares),
            )
    return tuple(found)


def _em(logs: Floats, weights: Floats, start: Floats) -> tuple[Floats, Floats]:
    """The rates and their shares, given the (knots, patterns) log-likelihoods."""
    # A cubic spline is linear in its values at the knots.
    spline = _spline_basis(_GRID) @ np.linalg.inv(_spline_basis(_KNOTS))
    places = np.searchsorted(_GRID[:-1], np.log(start + 1e-9))
    shares = np.full(len(start), 1 / len(start))
    for _ in range(_EM_STEPS):
        joint = spline[places] @ logs + np.log(shares)[:, None]
        chances = np.exp(joint - joint.max(axis=0))
        chances *= weights / chances.sum(axis=0)
        shares = np.maximum(chances.sum(axis=1) / weights.sum(), 1e-4)
        places = (chances @ logs.T @ spline.T).argmax(axis=1)
    return np.exp(_GRID[places]), shares


def _spline_basis(points: Floats) -> Floats:
    cubes = np.maximum(0, points[:, None] - _KNOTS[2:-2]) ** 3
    return np.hstack([points[:, None] ** np.arange(4), cubes])
