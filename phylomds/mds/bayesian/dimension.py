"""Least-squares fits, and the dimension that they favour by Oh and Raftery's MDSIC."""

import math
from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.mds.bayesian.model import LANES, pair_sums
from phylomds.mds.bayesian.observations import Observations
from phylomds.runtime.messages import log
from phylomds.runtime.threads import bounded_blas

#: `auto` looks no further.
MOST_AUTO_DIMS = 20

# Residuals are taken to be at least this, in the observations' unit, so exact data can be sampled.
_LEAST_RESIDUAL = 1e-7
# So little noise that the truncation vanishes, which leaves least squares.
_NO_NOISE = 1e-40
_PATIENCE = 2


@dataclass(frozen=True, eq=False)
class Fit:
    """Centred (axes, width) points on their principal axes, and the sum of squared residuals."""

    points: Floats
    squares: float

    @property
    def spreads(self) -> Floats:
        return (self.points**2).sum(axis=1) + self.squares / self.points.shape[1] ** 2


def least_squares(observations: Observations, dims: int) -> Fit:
    """The best fit that is downhill from classical scaling."""
    # Not lazy: `bounded_blas` limits SciPy's BLAS only if that is loaded already.
    from scipy.optimize import minimize

    size, table = len(observations), observations.table
    start, gradient = np.zeros((2, dims, table.shape[1]))
    start[:, :size] = observations.classical[:, :dims].T
    # An empty axis is a saddle point, which no gradient leaves.
    empty = ~start.any(axis=1)
    start[empty, :size] = np.random.default_rng(0).normal(0, 1e-3, (empty.sum(), size))
    lanes, steps = np.empty((dims, LANES)), np.maximum(observations.degrees, 1) ** -0.5
    floor = observations.pairs * _LEAST_RESIDUAL**2

    def cost(scaled: Floats) -> tuple[float, Floats]:
        points = scaled.reshape(dims, -1) * steps
        squares = floor + pair_sums(table, points, _NO_NOISE, gradient, lanes)[0]
        return math.log(squares), (gradient * steps).ravel() * (2 * _NO_NOISE / squares)

    options = {"ftol": 0.01 / observations.pairs / 20, "gtol": 0, "maxiter": 300}
    with bounded_blas():
        best = minimize(cost, (start / steps).ravel(), jac=True, method="L-BFGS-B", options=options)
    points = best.x.reshape(dims, -1) * steps
    points[:, :size] -= points[:, :size].mean(axis=1, keepdims=True)
    rotation = np.linalg.eigh(points @ points.T)[1][:, ::-1]
    rotation *= np.where(rotation.diagonal() < 0, -1, 1)
    return Fit(rotation.T @ points, math.exp(best.fun))


def best_fit(observations: Observations, most: int) -> Fit:
    """The fit of least MDSIC. The search ends when two more axes have not helped."""
    size, weight = len(observations), observations.pairs - 2
    fits = [least_squares(observations, 1)]
    scores = [weight * math.log(fits[0].squares)]
    while len(fits) < most and len(fits) - np.argmin(scores) <= _PATIENCE:
        before, fit = fits[-1], least_squares(observations, len(fits) + 1)
        ratios = fit.spreads[:-1] / before.spreads
        penalty = np.log(ratios * (size + 1) / (size + ratios)).sum() + math.log(size + 1)
        gain = weight * math.log(before.squares / fit.squares)
        fits.append(fit)
        scores.append(scores[-1] - gain + (size + 1) * penalty)

    best = int(np.argmin(scores))
    log.info("axes  residual sd  MDSIC above the least")
    for index, (fit, score) in enumerate(zip(fits, scores)):
        deviation = math.sqrt(fit.squares / observations.freedom(index + 1)) * observations.unit
        mark = "  <- chosen" if index == best else ""
        log.info(f"{index + 1:4}  {deviation:11.4g}  {score - scores[best]:21.1f}{mark}")
    if best + 1 == MOST_AUTO_DIMS:
        log.warning(f"the automatic choice stops at {MOST_AUTO_DIMS} axes; more may fit better")
    return fits[best]
