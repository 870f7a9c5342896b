"""A grid search for the gamma shape and the common factor of the lengths.

With hundreds of taxa each site settles in one category, so the likelihood of the two has many
optima, and a climb is slow. But both act only through the sites' rates. So each site's
log-likelihood is measured at a few rates, and the search is made on curves through those.
"""

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.fitted import FittedTree
from phylomds.models.site_rates import gamma_rates
from phylomds.runtime.threads import parallel_map

#: How far the logarithms of the shape and of the factor may move.
REACH = np.array([0.4, 0.3])
_KNOTS = 8
_GRID = np.linspace(-1, 1, 11)
_ZOOMS = 3
_LEAST_RATE = 1e-3


def grid_search(fitted: FittedTree) -> Floats:
    """The changes to the logarithms of the shape and of the factor that promise most."""
    shape, weights = fitted.models[0].gamma or 1.0, fitted.patterns.weights

    def rates_at(shape_change: float, factor_changes: Floats) -> Floats:
        rates = gamma_rates(shape * np.exp(shape_change), fitted.models[0].categories)
        return np.maximum(np.outer(np.exp(factor_changes), rates), _LEAST_RATE)

    widest = rates_at(-REACH[0], np.array([-REACH[1], REACH[1]]))
    knots = np.linspace(widest.min() ** 0.5, widest.max() ** 0.5, _KNOTS) ** 2
    uniform = [(fitted.models[0].filled(rates="none", gamma=None, rate=rate),) for rate in knots]
    logs = list(parallel_map(fitted.scorer(np.float32), uniform))
    curves = np.linalg.solve(_terms(knots), logs)

    def scores(shape_change: float, factor_changes: Floats) -> Floats:
        logs = _terms(rates_at(shape_change, factor_changes)) @ curves
        top = logs.max(axis=1)
        return (top + np.log(np.exp(logs - top[:, None]).sum(axis=1))) @ weights

    best = np.zeros(2)
    for zoom in range(_ZOOMS):
        shapes, factors = np.clip(best + np.outer(_GRID, REACH) / 5**zoom, -REACH, REACH).T
        table = np.array([scores(change, factors) for change in shapes])
        row, column = np.unravel_index(table.argmax(), table.shape)
        best = np.array([shapes[row], factors[column]])
    return best


def _terms(rates: Floats) -> Floats:
    """A site with k changes has a log-likelihood of k ln(rate), plus something smooth."""
    powers = np.sqrt(rates)[..., None] ** np.arange(_KNOTS - 1)
    return np.concatenate([np.log(rates)[..., None], powers], axis=-1)
