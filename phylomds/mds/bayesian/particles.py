"""Zhang's sampler: sequential Monte Carlo inside particle marginal Metropolis-Hastings.

The chain moves over theta, the logarithms of the axes' variances and of the noise. Each theta is
scored by a particle estimate Z of its likelihood, which places the points one after another.
"""

import math
from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.errors import DataError
from phylomds.mcmc.chains import Arrays, Block
from phylomds.mds.bayesian.model import LANES, UNOBSERVED, log_likelihood, truncation
from phylomds.mds.bayesian.sampler import PointSampler
from phylomds.runtime.jit import allocating_kernel, subroutine
from phylomds.runtime.resources import require_memory
from phylomds.runtime.simd import load, splat, square_root, store

# The standard deviation of ln Z should be near 1. At this, the chain hardly ever moves.
_NOISIEST = 3.0
_TRIALS = 20
_TARGET_ACCEPTANCE = 0.2
# Noise in Z causes rejections that no shorter step would avoid.
_STEP_BOUNDS = (0.3, 3.0)
_EVIDENCE_DRAWS = 1000
_TAIL_FREEDOM = 4


@dataclass(frozen=True, eq=False)
class Particles(PointSampler):
    """`step_size` is the standard deviation of a proposal, or None to tune it."""

    count: int
    step_size: float | None

    block_size = 250

    def filter(self, theta: Floats, rng: np.random.Generator) -> tuple[float, Floats]:
        """ln Z, and one particle's (axes, size) points."""
        points = np.empty((len(theta) - 1, len(self.observations)))
        return _filter(self.observations.table, np.exp(theta), self.count, rng, points), points

    def log_prior(self, theta: Floats) -> float:
        """The density of the logarithms, so it includes the Jacobian."""
        prior = self.prior
        shapes = [prior.axis_shape] * (len(theta) - 1) + [prior.noise_shape]
        ratios = np.append(prior.axis_scales, prior.noise_scale) * np.exp(-theta)
        return float((shapes * np.log(ratios) - ratios).sum()) - sum(map(math.lgamma, shapes))

    def start(self, chain: int, rng: np.random.Generator) -> Arrays:
        size, prior = len(self.observations), self.prior
        require_memory(32.0 * self.count * self.fit.points.size, "PMMH", "use fewer `particles`")
        variances = (2 * prior.axis_scales + self.fit.spreads) / (2 * prior.axis_shape + size)
        theta = np.log([*variances, self.typical_noise])
        if chain == 0:
            self._require_steady_estimates(theta, rng)
        theta += rng.normal(0, 0.5, len(theta))
        log_z, points = self.filter(theta, rng)
        return {"theta": theta, "points": points, "scalars": np.array([log_z, self.step_size or 1])}

    def _require_steady_estimates(self, theta: Floats, rng: np.random.Generator) -> None:
        spread = np.std([self.filter(theta, rng)[0] for _ in range(_TRIALS)], ddof=1)
        if not spread < _NOISIEST:
            raise DataError(
                f"with {self.count:,} particles, the estimate of the log-likelihood varies by"
                f" {spread:,.1f}, and PMMH needs about 1; use far more, or better the default,"
                ' `sampler="hmc"`'
            )

    def advance(self, state: Arrays, block: Block, rng: np.random.Generator) -> Arrays:
        theta, points, (log_z, step) = state["theta"], state["points"], state["scalars"]
        log_prior, drawn = self.log_prior(theta), []
        for iteration in range(block.count * block.thin):
            proposed = theta + step * rng.standard_normal(len(theta))
            new_log_z, new_points = self.filter(proposed, rng)
            new_prior = self.log_prior(proposed)
            accepted = new_log_z + new_prior - log_z - log_prior > -rng.exponential()
            if accepted:
                theta, points, log_z, log_prior = proposed, new_points, new_log_z, new_prior
            if block.tuned >= 0 and not self.step_size:
                change = (accepted - _TARGET_ACCEPTANCE) / math.sqrt(2 + block.tuned + iteration)
                step = np.clip(step * math.exp(change), *_STEP_BOUNDS)
            if (iteration + 1) % block.thin == 0:
                drawn.append((theta, points, log_z))
        state.update(theta=theta, points=points, scalars=np.array([log_z, step]))
        thetas, all_points, log_zs = map(np.array, zip(*drawn))
        return {
            "points": all_points - all_points.mean(axis=2, keepdims=True),
            "noise": np.exp(thetas[:, -1]),
            "variances": np.exp(thetas[:, :-1]),
            "log_likelihood": log_zs,
        }

    def log_evidence(self, draws: Arrays, seed: int) -> tuple[float, float]:
        """ln p(distances) and its standard error, by importance sampling around the draws."""
        thetas = np.log(np.dstack([draws["variances"], draws["noise"]]))
        centre, scales = thetas.mean(axis=(0, 1)), thetas.std(axis=(0, 1)) + 0.1
        rng, freedom = np.random.default_rng(seed), _TAIL_FREEDOM
        offsets = rng.standard_t(freedom, (_EVIDENCE_DRAWS, len(centre)))
        peak = math.gamma((freedom + 1) / 2) / math.gamma(freedom / 2) / (freedom * math.pi) ** 0.5
        densities = peak / scales * (1 + offsets**2 / freedom) ** (-(freedom + 1) / 2)
        joint = [self.filter(at, rng)[0] + self.log_prior(at) for at in centre + scales * offsets]
        log_weights = joint - np.log(densities).sum(axis=1)
        weights = np.exp(log_weights - log_weights.max())
        error = weights.std() / weights.mean() / math.sqrt(len(weights))
        return float(log_weights.max() + np.log(weights.mean())), float(error)


@allocating_kernel
def _filter(
    table: Floats, variances: Floats, count: int, rng: np.random.Generator, chosen: Floats
) -> float:
    """Returns ln Z, and draws one path into `chosen`. The last of `variances` is the noise."""
    dims, size = chosen.shape
    width = -(-count // LANES) * LANES
    paths, spare = np.zeros((size, dims, width)), np.zeros((size, dims, width))
    log_weights, weights = np.zeros(width), np.zeros(width)
    ancestors, log_z = np.empty(count, dtype=np.int64), 0.0
    for point in range(size):
        for axis in range(dims):
            deviation = math.sqrt(variances[axis])
            for particle in range(count):
                paths[point, axis, particle] = deviation * rng.standard_normal()
        for earlier in range(min(point, len(table))):
            if table[earlier, point] > UNOBSERVED:
                distance, noise = table[earlier, point], float(variances[dims])
                _weigh(paths[earlier], paths[point], distance, noise, log_weights)
        log_mean, effective = _normalise(log_weights[:count], weights)
        if effective < count / 2 or point == size - 1:
            # Between resamplings the weights pile up, so each stretch enters Z once.
            log_z += log_mean
            _resample(weights, rng.random(), ancestors)
            for placed in range(point + 1):
                for axis in range(dims):
                    for particle in range(count):
                        spare[placed, axis, particle] = paths[placed, axis, ancestors[particle]]
            paths, spare, log_weights = spare, paths, np.zeros(width)
    particle = int(rng.random() * count)
    for point in range(size):
        for axis in range(dims):
            chosen[axis, point] = paths[point, axis, particle]
    return log_z


@subroutine
def _weigh(ones: Floats, others: Floats, distance: float, noise: float, logs: Floats) -> None:
    """Add ln f of one pair to every particle. The pair's points are (axes, width)."""
    width, constant = len(logs), log_likelihood(1, 0.0, 0.0, noise)
    for particle in range(0, width, LANES):
        so_far = load(logs, particle, LANES)
        squared = splat(so_far, 0.0)
        for cell in range(particle, ones.size, width):
            apart = load(ones, cell, LANES) - load(others, cell, LANES)
            squared += apart * apart
        z = square_root(squared / noise)
        residual = z - distance / math.sqrt(noise)
        store(logs, particle, so_far + constant + truncation(z)[0] - residual * residual * 0.5)


@subroutine
def _normalise(log_weights: Floats, weights: Floats) -> tuple[float, float]:
    """Make weights that sum to 1. Returns ln of their mean before, and their effective number."""
    largest, weight_sum, square_sum = -math.inf, 0.0, 0.0
    for log_weight in log_weights:
        largest = max(largest, log_weight)
    for particle, log_weight in enumerate(log_weights):
        weight = weights[particle] = math.exp(max(log_weight - largest, -300.0))
        weight_sum += weight
        square_sum += weight * weight
    for particle in range(len(log_weights)):
        weights[particle] /= weight_sum
    return largest + math.log(weight_sum / len(log_weights)), weight_sum**2 / square_sum


@subroutine
def _resample(weights: Floats, offset: float, ancestors: Ints) -> None:
    """Systematic resampling."""
    count, source, reach = len(ancestors), 0, weights[0]
    for particle in range(count):
        while reach * count < particle + offset and source < count - 1:
            source += 1
            reach += weights[source]
        ancestors[particle] = source
