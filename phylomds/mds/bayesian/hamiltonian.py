"""The default sampler. Each iteration has three moves.

1. Hamiltonian Monte Carlo on the points, with the axes' variances and the centre integrated out.
   The mass follows the noise, which is fixed meanwhile, so a small noise makes no funnel.
2. The noise, from an inverse gamma proposal that allows for the truncation.
3. Rotations. Only the prior feels them, so the dynamics alone would take long to turn the points.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.mcmc.chains import Arrays, Block
from phylomds.mcmc.tuning import acceptance, gain
from phylomds.mds.bayesian.model import LANES, Prior, log_likelihood, pair_sums
from phylomds.mds.bayesian.sampler import PointSampler
from phylomds.runtime.jit import (
    allocating_kernel,
    allocating_subroutine,
    copy_cells,
    reduction,
    subroutine,
)

_NOISE, _STEP, _DURATION, _DIVERGENCES = range(4)
_TARGET_ACCEPTANCE = 0.8
# The duration is tuned until this share of the trajectories have begun to turn back.
_TARGET_U_TURNS = 0.15
_MOST_STEPS = 200
_SETTLING = 100
_DIVERGENT_ERROR = 1000.0

Sums = tuple[float, float, float]


class _Posterior(NamedTuple):
    table: Floats
    degrees: Floats
    pairs: int
    prior: Prior


class _State(NamedTuple):
    points: Floats
    spreads: Floats
    scalars: Floats


@dataclass(frozen=True, eq=False)
class Hamiltonian(PointSampler):
    @property
    def block_size(self) -> int:
        work = self.observations.pairs * (4 + len(self.fit.points))
        return min(500, 1 + 100_000_000 // work)

    def start(self, chain: int, rng: np.random.Generator) -> Arrays:
        """The fit, perturbed by far more than its uncertainty, so that chains can disagree."""
        points, size = self.fit.points.copy(), len(self.observations)
        perturbation = math.sqrt(self.typical_noise / len(points))
        points[:, :size] += rng.normal(0, perturbation, (len(points), size))
        scalars = np.array([self.typical_noise, 0.3, 1.5, 0])
        return {"points": points, "spreads": self.fit.spreads, "scalars": scalars}

    def advance(self, state: Arrays, block: Block, rng: np.random.Generator) -> Arrays:
        seen, dims = self.observations, len(self.fit.points)
        points, values = np.empty((block.count, dims, len(seen))), np.empty((block.count, 3))
        posterior = _Posterior(seen.table, seen.degrees, seen.pairs, self.prior)
        _iterate(posterior, _State(**state), block.thin, block.tuned, rng, points, values)
        points -= points.mean(axis=2, keepdims=True)
        shape = self.prior.axis_shape + (len(seen) - 1) / 2
        scales = self.prior.axis_scales + (points**2).sum(axis=2) / 2
        return {
            "points": points,
            "noise": values[:, 0],
            "variances": scales / rng.gamma(shape, size=scales.shape),
            "log_likelihood": values[:, 1],
            "divergences": values[:, 2],
        }


@allocating_kernel
def _iterate(
    posterior: _Posterior,
    state: _State,
    thin: int,
    tuned: int,
    rng: np.random.Generator,
    drawn_points: Floats,
    drawn_values: Floats,
) -> None:
    """Fill the draws. `spreads`, the axes' typical sums of squares, shape the mass."""
    (table, degrees, pairs, prior), (points, spreads, scalars) = posterior, state
    dims, size = drawn_points.shape[1:]
    gradient, trial_gradient = np.empty(points.shape), np.empty(points.shape)
    trial = np.empty(points.shape)
    momentum = np.empty((dims, size))
    mobility = np.empty((dims, size))
    lanes = np.empty((dims, LANES))
    sums = pair_sums(table, points, scalars[_NOISE], gradient, lanes)
    for iteration in range(len(drawn_points) * thin):
        noise, step = scalars[_NOISE], scalars[_STEP] * (0.8 + 0.4 * rng.random())
        steps = min(_MOST_STEPS, 1 + int(scalars[_DURATION] * (0.4 + 1.2 * rng.random()) / step))
        _draw_momentum(degrees, prior, spreads, noise, rng, mobility, momentum)
        copy_cells(points, trial)
        copy_cells(gradient, trial_gradient)
        before = _kick(prior, trial, trial_gradient, mobility, 0.0, momentum)
        _kick(prior, trial, trial_gradient, mobility, step / 2, momentum)
        for left in range(steps, 0, -1):
            _drift(momentum, mobility, step, trial)
            trial_sums = pair_sums(table, trial, noise, trial_gradient, lanes)
            span = step if left > 1 else step / 2
            after = _kick(prior, trial, trial_gradient, mobility, span, momentum)
        error = after - before + (trial_sums[0] - sums[0]) / (2 * noise) - trial_sums[1] + sums[1]
        chance = acceptance(-error)
        if tuned >= 0:
            rate = gain(tuned + iteration)
            scalars[_STEP] *= math.exp(2 * rate * (chance - _TARGET_ACCEPTANCE))
            longer = _TARGET_U_TURNS - _has_turned(points, trial, momentum)
            duration = scalars[_DURATION] * math.exp(2 * rate * longer)
            scalars[_DURATION] = min(duration, _MOST_STEPS * scalars[_STEP] / 1.6)
            for axis in range(dims):
                spreads[axis] += rate * (_moments(points[axis, :size])[1] - spreads[axis])
        elif not error < _DIVERGENT_ERROR:
            scalars[_DIVERGENCES] += 1
        if rng.random() < chance:
            copy_cells(trial, points)
            gradient, trial_gradient, sums = trial_gradient, gradient, trial_sums

        shape, scale = _noise_proposal(pairs, prior, sums)
        proposed = scale / rng.standard_gamma(shape)
        trial_sums = pair_sums(table, points, proposed, trial_gradient, lanes)
        ratio = _noise_weight(pairs, prior, proposed, trial_sums, sums)
        ratio -= _noise_weight(pairs, prior, noise, sums, trial_sums)
        # Far out in the tail, where a chain starts, this move would never be accepted.
        if rng.random() < acceptance(ratio) or 0 <= tuned < _SETTLING - iteration:
            scalars[_NOISE] = proposed
            gradient, trial_gradient, sums = trial_gradient, gradient, trial_sums

        for axis in range(dims - 1):
            _try_rotation(prior, spreads, axis, size, rng, points, gradient)
        if (iteration + 1) % thin == 0:
            values, noise = drawn_values[iteration // thin], scalars[_NOISE]
            values[0], values[1] = noise, log_likelihood(pairs, sums[0], sums[1], noise)
            values[2] = scalars[_DIVERGENCES]
            copy_cells(points, drawn_points[iteration // thin])


@reduction
def _product(one: Floats, other: Floats) -> float:
    """The sum of products about the means."""
    first = second = both = 0.0
    for point in range(len(one)):
        first += one[point]
        second += other[point]
        both += one[point] * other[point]
    return both - first * second / len(one)


@reduction
def _moments(values: Floats) -> tuple[float, float]:
    """The mean, and the sum of squares about it."""
    mean = 0.0
    for point in range(len(values)):
        mean += values[point] / len(values)
    return mean, _product(values, values)


@subroutine
def _axis_energy(prior: Prior, axis: int, size: int, spread: float) -> tuple[float, float]:
    """-ln prior of an axis with that sum of squares, and the stiffness of its pull."""
    shape, scale = prior.axis_shape + (size - 1) / 2, prior.axis_scales[axis] + spread / 2
    return shape * math.log(scale), shape / scale


@allocating_subroutine
def _draw_momentum(
    degrees: Floats,
    prior: Prior,
    spreads: Floats,
    noise: float,
    rng: np.random.Generator,
    mobility: Floats,
    momentum: Floats,
) -> None:
    """The mass is the expected curvature: each distance stiffens an axis by that axis's share."""
    size, everything = momentum.shape[1], 0.0
    for spread in spreads:
        everything += spread
    for axis in range(len(spreads)):
        stiffness = _axis_energy(prior, axis, size, spreads[axis])[1]
        for point in range(size):
            mass = degrees[point] * spreads[axis] / (everything * noise) + stiffness
            mobility[axis, point] = 1 / mass
            momentum[axis, point] = rng.standard_normal() * math.sqrt(mass)


@reduction
def _kick(
    prior: Prior, points: Floats, gradient: Floats, mobility: Floats, span: float, momentum: Floats
) -> float:
    """Apply the forces for a time. Returns the kinetic energy and the prior's."""
    size, energy = momentum.shape[1], 0.0
    for axis in range(len(points)):
        mean, spread = _moments(points[axis, :size])
        potential, stiffness = _axis_energy(prior, axis, size, spread)
        energy += potential
        for point in range(size):
            force = gradient[axis, point] + stiffness * (points[axis, point] - mean)
            momentum[axis, point] -= span * force
            energy += momentum[axis, point] ** 2 * mobility[axis, point] / 2
    return energy


@subroutine
def _drift(momentum: Floats, mobility: Floats, span: float, points: Floats) -> None:
    for axis in range(len(points)):
        for point in range(momentum.shape[1]):
            points[axis, point] += span * mobility[axis, point] * momentum[axis, point]


@subroutine
def _has_turned(start: Floats, end: Floats, momentum: Floats) -> bool:
    """Whether the points, apart from their centre, are on their way back."""
    size, outward = momentum.shape[1], 0.0
    for axis in range(len(start)):
        outward += _product(end[axis, :size], momentum[axis])
        outward -= _product(start[axis, :size], momentum[axis])
    return not outward > 0


@subroutine
def _noise_proposal(pairs: int, prior: Prior, sums: Sums) -> tuple[float, float]:
    """The shape and scale if the truncation term were linear in ln noise."""
    return prior.noise_shape + (pairs - sums[2]) / 2, prior.noise_scale + sums[0] / 2


@subroutine
def _noise_weight(pairs: int, prior: Prior, noise: float, sums: Sums, other: Sums) -> float:
    """ln posterior of a noise, less ln chance that the other state would propose it."""
    shape, scale = _noise_proposal(pairs, prior, other)
    return sums[1] - other[2] / 2 * math.log(noise) + math.lgamma(shape) - shape * math.log(scale)


@allocating_subroutine
def _try_rotation(
    prior: Prior,
    spreads: Floats,
    axis: int,
    size: int,
    rng: np.random.Generator,
    points: Floats,
    gradient: Floats,
) -> None:
    """Turn in the plane of this axis and the next, by about as much as the prior allows."""
    slack = 2 * math.sqrt(spreads[axis] * spreads[axis + 1] / size)
    angle = rng.standard_normal() * slack / (abs(spreads[axis] - spreads[axis + 1]) + slack)
    cosine, sine = math.cos(angle), math.sin(angle)
    one, other = points[axis, :size], points[axis + 1, :size]
    first, second = _product(one, one), _product(other, other)
    moved = sine * (sine * (second - first) + 2 * cosine * _product(one, other))
    ratio = 0.0
    for turned, spread, change in ((axis, first, moved), (axis + 1, second, -moved)):
        ratio += _axis_energy(prior, turned, size, spread)[0]
        ratio -= _axis_energy(prior, turned, size, spread + change)[0]
    if rng.random() < acceptance(ratio):
        for array in (points, gradient):
            for point in range(size):
                x, y = array[axis, point], array[axis + 1, point]
                array[axis, point] = cosine * x + sine * y
                array[axis + 1, point] = cosine * y - sine * x
