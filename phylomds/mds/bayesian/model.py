"""The model. With delta the distance between two points, their observed distance is

    d ~ N(delta, noise), truncated to d > 0
    ln f = -ln(2 pi noise) / 2 - (d - delta)^2 / (2 noise) - ln Phi(delta / sqrt(noise))

A point is N(0, diag(variances)), and the noise and each variance are inverse gamma.
Points are stored as (axes, width): a row per axis, padded to whole vectors.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from phylomds.data.arrays import Floats
from phylomds.runtime.jit import inlined, kernel
from phylomds.runtime.simd import Vector, greater, load, select, splat, square_root, store, total

LANES = 32
#: Marks a cell that holds no observation.
UNOBSERVED = -1.0

# Beyond this many standard deviations, -ln Phi is below rounding. Up to it, a polynomial in
# 2 z / _FAR - 1 is within 1e-12, and unlike erfc it vectorises.
_FAR = 8.0
_TRUNCATION = (
    Chebyshev.interpolate(
        np.vectorize(lambda t: -math.log1p(-math.erfc(_FAR * (t + 1) / math.sqrt(8)) / 2)), 38
    )
    .convert(kind=Polynomial)
    .coef[::-1]
    .copy()
)


class Prior(NamedTuple):
    """Inverse gamma shapes and scales: for the noise, and for the variance along each axis."""

    noise_shape: float
    noise_scale: float
    axis_shape: float
    axis_scales: Floats


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


@inlined
def truncation(z: Vector) -> tuple[Vector, Vector]:
    """-ln Phi(z), and its derivative."""
    value = slope = zero = splat(z, 0.0)
    near = greater(splat(z, _FAR), z)
    if not near:
        return zero, zero
    t = z * (2 / _FAR) - 1
    for coefficient in _TRUNCATION:
        slope = slope * t + value
        value = value * t + coefficient
    return select(near, value, zero), select(near, slope * (2 / _FAR), zero)


@kernel
def pair_sums(
    observed: Floats, points: Floats, noise: float, gradient: Floats, lanes: Floats
) -> tuple[float, float, float]:
    """Sums over the observed pairs: of squared residuals, of -ln Phi, and of -z d(-ln Phi)/dz.

    `observed` is (landmarks, width), used right of its diagonal. `gradient` becomes that of -ln f
    by the points. `lanes` is (axes, LANES) scratch. O(landmarks x width x axes).
    """
    axes, width = points.shape
    per_deviation = 1 / math.sqrt(noise)
    zero = splat(load(points, 0, LANES), 0.0)
    squares = truncations = pulls = zero
    for cell in range(0, axes * width, LANES):
        store(gradient, cell, zero)
    for row in range(len(observed)):
        for axis in range(axes):
            store(lanes, axis * LANES, zero)
        for column in range((row + 1) // LANES * LANES, width, LANES):
            squared = zero + 1e-200
            for axis in range(axes):
                apart = load(points, axis * width + column, LANES) - points[axis, row]
                squared += apart * apart
            latent, distances = square_root(squared), load(observed, row * width + column, LANES)
            known = greater(distances, splat(zero, UNOBSERVED))
            residual = select(known, latent - distances, zero)
            z = select(known, latent * per_deviation, splat(zero, _FAR))
            value, slope = truncation(z)
            squares += residual * residual
            truncations += value
            pulls -= slope * z
            tension = (residual * per_deviation - slope) * per_deviation / latent
            for axis in range(axes):
                cell = axis * width + column
                force = tension * (load(points, cell, LANES) - points[axis, row])
                store(gradient, cell, load(gradient, cell, LANES) + force)
                store(lanes, axis * LANES, load(lanes, axis * LANES, LANES) + force)
        for axis in range(axes):
            gradient[axis, row] -= total(load(lanes, axis * LANES, LANES))
    return total(squares), total(truncations), total(pulls)


@inlined
def log_likelihood(pairs: int, squares: float, truncations: float, noise: float) -> float:
    return truncations - (pairs * math.log(2 * math.pi * noise) + squares / noise) / 2
