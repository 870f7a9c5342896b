"""The arithmetic of Felsenstein's pruning, on LANES site patterns at a time.

A vector holds conditional likelihoods as (blocks, categories, states + 1, LANES). The extra row
is a power of two by which the others have been divided. Each site has its own in each category,
so nothing underflows, even in single precision. Kernels name vectors by their row in
`Arithmetic.vectors`, and take their inputs in pairs, which they multiply.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Floats
from phylomds.runtime.jit import inlined, subroutine
from phylomds.runtime.simd import (
    Vector,
    binary_exponent,
    load,
    maximum,
    power_of_two,
    splat,
    store,
    total,
    widened,
)

LANES = 32
_TINY = 1e-36
# A category that is this many powers of two below another adds nothing to a site.
_NEGLIGIBLE = -60.0
_LN_2 = math.log(2)


#: A bit for each state that a site may be in.
StateSets = NDArray[np.int32]


class Arithmetic(NamedTuple):
    """A model and its scratch space. Arrays marked * have the precision of the vectors."""

    vectors: Floats  # * (rows, size)
    weights: Floats  # (patterns,)
    decays: Floats  # (categories, states): each rate times each eigenvalue
    projectors: Floats  # * (states + 1, states^2): P(t) = the last + each x expm1(decay t)
    basis: Floats  # * (states + 1, states): the left eigenvectors, then the frequencies
    matrices: Floats  # * (categories, states, states)
    factors: Floats  # * (3, categories, states)
    scratch: Floats  # * (2, states, LANES)
    edge: Floats  # * a vector, in which `project` leaves an edge's coefficients
    site_logs: Floats  # (patterns,): ln likelihood of each, as last evaluated


@inlined
def _product(
    work: Arithmetic, one: int, other: int, states: int, half: int
) -> tuple[Vector, Vector]:
    """Multiply two columns into half of the scratch. Returns its scale, and the new exponent."""
    vectors = work.vectors
    shift = load(vectors, one + states * LANES, LANES) + load(
        vectors, other + states * LANES, LANES
    )
    size = splat(shift, _TINY)
    for row in range(0, states * LANES, LANES):
        both = load(vectors, one + row, LANES) * load(vectors, other + row, LANES)
        store(work.scratch, half * states * LANES + row, both)
        size += both
    exponent = binary_exponent(size)
    return power_of_two(0.0 - exponent), shift + exponent


@inlined
def _four_rows(
    matrix: Floats, first: int, states: int, work: Arithmetic, half: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Four rows of a matrix, from its flat index `first`, times half of the scratch."""
    cells = matrix.flat
    a = b = c = d = splat(load(work.scratch, 0, LANES), 0.0)
    for state in range(states):
        x, at = load(work.scratch, (half * states + state) * LANES, LANES), first + state
        a += x * cells[at]
        b += x * cells[at + states]
        c += x * cells[at + 2 * states]
        d += x * cells[at + 3 * states]
    return a, b, c, d


@inlined
def _carry(work: Arithmetic, one: int, other: int, target: int, states: int) -> None:
    vectors, size, categories = work.vectors, work.vectors.shape[1], len(work.decays)
    category = 0
    for column in range(0, size, (states + 1) * LANES):
        scale, shift = _product(work, one * size + column, other * size + column, states, 0)
        out = target * size + column
        for row in range(0, states, 4):
            a, b, c, d = _four_rows(
                work.matrices, (category * states + row) * states, states, work, 0
            )
            store(vectors, out + row * LANES, a * scale)
            store(vectors, out + (row + 1) * LANES, b * scale)
            store(vectors, out + (row + 2) * LANES, c * scale)
            store(vectors, out + (row + 3) * LANES, d * scale)
        store(vectors, out + states * LANES, shift)
        category = category + 1 if category + 1 < categories else 0


@subroutine
def carry(work: Arithmetic, one: int, other: int, length: float, target: int) -> None:
    """target = P(length) (one x other). The target may be one of the two."""
    categories, states = work.decays.shape
    for category in range(categories):
        for mode in range(states):
            work.factors[0, category, mode] = math.expm1(work.decays[category, mode] * length)
        for cell in range(0, states * states, 16):
            sums = load(work.projectors, states**3 + cell, 16)
            for mode in range(states):
                projector = load(work.projectors, mode * states * states + cell, 16)
                sums += projector * work.factors[0, category, mode]
            store(work.matrices, category * states * states + cell, maximum(sums, splat(sums, 0.0)))
    # A constant number of states lets the compiler unroll the loops for DNA.
    if states == 4:
        _carry(work, one, other, target, 4)
    else:
        _carry(work, one, other, target, states)


@inlined
def _project(work: Arithmetic, ends: tuple[int, int, int, int], states: int) -> None:
    size, edge, scratch = work.vectors.shape[1], work.edge, work.scratch
    a, b, c, d = ends[0] * size, ends[1] * size, ends[2] * size, ends[3] * size
    height = (states + 1) * LANES
    for column in range(0, size, height):
        near_scale, near_shift = _product(work, a + column, b + column, states, 0)
        far_scale, far_shift = _product(work, c + column, d + column, states, 1)
        at_zero = splat(near_scale, 0.0)
        for state in range(states):
            near = load(scratch, state * LANES, LANES) * near_scale
            far = load(scratch, (states + state) * LANES, LANES) * far_scale
            store(scratch, state * LANES, near)
            store(scratch, (states + state) * LANES, far)
            at_zero += near * far * work.basis[states, state]
        for row in range(0, states, 4):
            nears = _four_rows(work.basis, row * states, states, work, 0)
            fars = _four_rows(work.basis, row * states, states, work, 1)
            for step in range(4):
                store(edge, column + (row + step) * LANES, nears[step] * fars[step])
        # The last mode never decays, so its row is free.
        store(edge, column + (states - 1) * LANES, at_zero)
        store(edge, column + states * LANES, near_shift + far_shift)


@subroutine
def project(work: Arithmetic, a: int, b: int, c: int, d: int) -> None:
    """Prepare `evaluate` for an edge with a x b at one end and c x d at the other.

    A site's likelihood is its value at length 0, plus a coefficient times expm1(decay x length)
    for each mode. In this form, a very short edge loses no digits.
    """
    if work.decays.shape[1] == 4:
        _project(work, (a, b, c, d), 4)
    else:
        _project(work, (a, b, c, d), work.decays.shape[1])


@inlined
def _logarithm(values: Vector, shift: Vector) -> Vector:
    """ln(values x 2^shift) in double precision, by the series for artanh."""
    exponent = binary_exponent(values * math.sqrt(2))
    fraction = values * power_of_two(0.0 - exponent)
    ratio = (fraction - 1) / (fraction + 1)
    square, series = ratio * ratio, splat(ratio, 2 / 13)
    for odd in range(11, 0, -2):
        series = series * square + 2 / odd
    return widened(series * ratio) + widened(exponent + shift) * _LN_2


@inlined
def _merged(shift: Vector, other: Vector) -> tuple[Vector, Vector, Vector]:
    """The larger of two exponents, and the factors that bring each to it."""
    top, lowest = maximum(shift, other), splat(shift, _NEGLIGIBLE)
    return (
        top,
        power_of_two(maximum(shift - top, lowest)),
        power_of_two(maximum(other - top, lowest)),
    )


@inlined
def _evaluate(work: Arithmetic, states: int) -> tuple[float, float, float]:
    edge, factors, categories = work.edge, work.factors, len(work.decays)
    zero = splat(load(edge, 0, LANES), 0.0)
    logs = slopes = curvatures = widened(zero)
    column, ln_categories = 0, math.log(categories)
    for site in range(0, len(work.weights), LANES):
        value = first = second = zero
        shift = load(edge, column + states * LANES, LANES)
        for category in range(categories):
            own, own_first, own_second = (
                load(edge, column + (states - 1) * LANES, LANES),
                zero,
                zero,
            )
            for mode in range(states - 1):
                coefficient = load(edge, column + mode * LANES, LANES)
                own += coefficient * factors[0, category, mode]
                own_first += coefficient * factors[1, category, mode]
                own_second += coefficient * factors[2, category, mode]
            shift, old, new = _merged(shift, load(edge, column + states * LANES, LANES))
            value = value * old + own * new
            first, second = first * old + own_first * new, second * old + own_second * new
            column += (states + 1) * LANES
        value = maximum(value, zero + _TINY)
        inverse, weights = 1.0 / value, load(work.weights, site, LANES)
        slope, log = widened(first * inverse), _logarithm(value, shift) - ln_categories
        store(work.site_logs, site, log)
        logs += weights * log
        slopes += weights * slope
        curvatures += weights * (widened(second * inverse) - slope * slope)
    return total(logs), total(slopes), total(curvatures)


@subroutine
def evaluate(work: Arithmetic, length: float) -> tuple[float, float, float]:
    """The log-likelihood with the projected edge at this length, and its two derivatives."""
    categories, states = work.decays.shape
    for category in range(categories):
        for mode in range(states - 1):
            decay = work.decays[category, mode]
            lost = work.factors[0, category, mode] = math.expm1(decay * length)
            work.factors[1, category, mode] = decay * (1 + lost)
            work.factors[2, category, mode] = decay * decay * (1 + lost)
    return _evaluate(work, 4) if states == 4 else _evaluate(work, states)


@subroutine
def meet(work: Arithmetic, a: int, b: int, c: int) -> float:
    """The log-likelihood of three vectors that have been carried to one node."""
    vectors, size, (categories, states) = work.vectors, work.vectors.shape[1], work.decays.shape
    zero = splat(load(vectors, 0, LANES), 0.0)
    logs, at, ln_categories = widened(zero), 0, math.log(categories)
    for site in range(0, len(work.weights), LANES):
        value, shift = zero, zero - 1e30
        for _ in range(categories):
            own = zero
            for state in range(states):
                both = load(vectors, a * size + at, LANES) * load(vectors, b * size + at, LANES)
                own += both * load(vectors, c * size + at, LANES) * work.basis[states, state]
                at += LANES
            own_shift = load(vectors, a * size + at, LANES) + load(vectors, b * size + at, LANES)
            shift, old, new = _merged(shift, own_shift + load(vectors, c * size + at, LANES))
            value, at = value * old + own * new, at + LANES
        log = _logarithm(value + _TINY, shift) - ln_categories
        store(work.site_logs, site, log)
        logs += load(work.weights, site, LANES) * log
    return total(logs)


@subroutine
def observe(work: Arithmetic, possible: StateSets, target: int) -> None:
    """Make the vector of a leaf."""
    categories, states = work.decays.shape
    vector, height = work.vectors[target], (states + 1) * LANES
    for block in range(len(possible) // LANES):
        masks, column = possible[block * LANES :], block * categories * height
        for state in range(states + 1):
            row = vector[column + state * LANES :]
            for lane in range(LANES):
                row[lane] = masks[lane] >> state & 1
        for cell in range(column + height, column + categories * height, LANES):
            store(vector, cell, load(vector, cell - height, LANES))
