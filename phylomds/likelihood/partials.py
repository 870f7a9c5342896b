"""The arithmetic of Felsenstein's pruning, on LANES site patterns at a time.

A row of partials holds, partition after partition, (blocks, categories, states + 1, LANES)
conditional likelihoods. The extra state is a power of two by which the others have been divided.
Each site has its own in each category, so nothing underflows, even in single precision. Kernels
name partials by their row, and take their inputs in pairs, which they multiply.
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
    greater,
    load,
    maximum,
    narrowed,
    power_of_two,
    select,
    splat,
    store,
    total,
    widened,
)

LANES = 32
#: The decays are padded to a multiple of this.
MODE_LANES = 16
_TINY = 1e-36
# A category that is this many powers of two below another adds nothing to a site.
_NEGLIGIBLE = -60.0
_LN_2 = math.log(2)
# Adding this rounds a double to a whole number.
_ROUNDER = 1.5 * 2.0**52
# Below this, single precision cannot tell the chance that a column varies.
_LEAST_VARIABLE = 1e-4

#: A bit for each state that a site may be in.
StateSets = NDArray[np.int32]
#: Where a partition begins; one more row ends the last. If it is conditioned on its columns being
#: variable, its last block holds a constant column of each state.
SPAN = np.dtype([(name, np.int64) for name in ("site", "category", "cell", "is_conditioned")])


class Workspace(NamedTuple):
    """The partitions' models, and scratch space. Arrays marked * have the partials' precision."""

    states: tuple[tuple[()], ...]  # an item for each, so that their number is compiled in
    partials: Floats  # * (rows, cells). In the last, `project` leaves an edge's coefficients
    weights: Floats  # (patterns,)
    spans: NDArray[np.void]
    shares: Floats  # (categories,): the prior of each
    decays: Floats  # (categories x states,): each rate times each eigenvalue
    projectors: Floats  # * (partitions, states, states^2): P(t) = I + each x expm1(decay t)
    basis: Floats  # * (partitions, states + 1, states): the left eigenvectors, then frequencies
    invariant: Floats  # * (patterns,): what the sites that cannot change add to each likelihood
    matrices: Floats  # * (categories, states, states)
    factors: Floats  # * (3, as the decays): expm1(decay t), and its two derivatives
    scratch: Floats  # * (2, states, LANES)
    site_log_likelihoods: Floats  # (patterns,), as last evaluated


@subroutine
def _fill_factors(work: Workspace, length: float) -> None:
    like, size = load(work.factors, 0, MODE_LANES), len(work.decays)
    for mode in range(0, size, MODE_LANES):
        decay = load(work.decays, mode, MODE_LANES)
        exponent = maximum(decay * length, splat(decay, -700.0))
        halvings = (exponent * (1 / _LN_2) + _ROUNDER) - _ROUNDER
        rest, series = exponent - halvings * _LN_2, splat(decay, 1.0)
        for order in range(13, 1, -1):
            series = series * rest * (1 / order) + 1
        scale = power_of_two(halvings)
        lost = scale * (series * rest) + (scale - 1)
        store(work.factors, mode, narrowed(lost, like))
        store(work.factors, size + mode, narrowed(decay * (lost + 1), like))
        store(work.factors, 2 * size + mode, narrowed(decay * decay * (lost + 1), like))


@inlined
def _product(work: Workspace, one: int, other: int, half: int) -> tuple[Vector, Vector]:
    """Multiply two columns into half of the scratch. Returns its scale, and the new exponent."""
    partials, height = work.partials, len(work.states) * LANES
    shift = load(partials, one + height, LANES) + load(partials, other + height, LANES)
    size = splat(shift, _TINY)
    for row in range(0, height, LANES):
        both = load(partials, one + row, LANES) * load(partials, other + row, LANES)
        store(work.scratch, half * height + row, both)
        size += both
    exponent = binary_exponent(size)
    return power_of_two(0.0 - exponent), shift + exponent


@inlined
def _four_rows(
    matrix: Floats, first: int, work: Workspace, half: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Four rows of a matrix, from its flat index `first`, times half of the scratch."""
    cells, states = matrix.flat, len(work.states)
    one = two = three = four = splat(load(work.scratch, 0, LANES), 0.0)
    for state in range(states):
        x, at = load(work.scratch, (half * states + state) * LANES, LANES), first + state
        one += x * cells[at]
        two += x * cells[at + states]
        three += x * cells[at + 2 * states]
        four += x * cells[at + 3 * states]
    return one, two, three, four


@subroutine
def update_partials(work: Workspace, one: int, other: int, length: float, target: int) -> None:
    """target = P(length) (one x other). The target may be one of the two."""
    partials, states, size = work.partials, len(work.states), work.partials.shape[1]
    _fill_factors(work, length)
    for part in range(len(work.spans) - 1):
        start, stop, modes = work.spans[part], work.spans[part + 1], part * states**3
        for category in range(start["category"], stop["category"]):
            for cell in range(0, states * states, 16):
                # The last mode never decays, so the identity takes its place.
                sums = load(work.projectors, modes + (states - 1) * states * states + cell, 16)
                for mode in range(states - 1):
                    projector = load(work.projectors, modes + mode * states * states + cell, 16)
                    sums += projector * work.factors[0, category * states + mode]
                store(work.matrices, category * states**2 + cell, maximum(sums, splat(sums, 0.0)))
        category = start["category"]
        for column in range(start["cell"], stop["cell"], (states + 1) * LANES):
            scale, shift = _product(work, one * size + column, other * size + column, 0)
            out = target * size + column
            for row in range(0, states, 4):
                rows = _four_rows(work.matrices, (category * states + row) * states, work, 0)
                store(partials, out + row * LANES, rows[0] * scale)
                store(partials, out + (row + 1) * LANES, rows[1] * scale)
                store(partials, out + (row + 2) * LANES, rows[2] * scale)
                store(partials, out + (row + 3) * LANES, rows[3] * scale)
            store(partials, out + states * LANES, shift)
            category = category + 1 if category + 1 < stop["category"] else start["category"]


@subroutine
def project(work: Workspace, near: tuple[int, int], far: tuple[int, int]) -> None:
    """Prepare `evaluate` for an edge with the product of two rows at each end.

    A site's likelihood is its value at length 0, plus a coefficient times expm1(decay x length)
    for each mode. In this form, a very short edge loses no digits.
    """
    partials, scratch, states = work.partials, work.scratch, len(work.states)
    size = partials.shape[1]
    for part in range(len(work.spans) - 1):
        start, stop = work.spans[part], work.spans[part + 1]
        category = start["category"]
        for at in range(start["cell"], stop["cell"], (states + 1) * LANES):
            near_scale, near_shift = _product(work, near[0] * size + at, near[1] * size + at, 0)
            far_scale, far_shift = _product(work, far[0] * size + at, far[1] * size + at, 1)
            near_scale *= work.shares[category]
            at_zero, out = splat(near_scale, 0.0), (len(partials) - 1) * size + at
            for state in range(states):
                here = load(scratch, state * LANES, LANES) * near_scale
                there = load(scratch, (states + state) * LANES, LANES) * far_scale
                store(scratch, state * LANES, here)
                store(scratch, (states + state) * LANES, there)
                at_zero += here * there * work.basis[part, states, state]
            for row in range(0, states, 4):
                nears = _four_rows(work.basis, (part * (states + 1) + row) * states, work, 0)
                fars = _four_rows(work.basis, (part * (states + 1) + row) * states, work, 1)
                for step in range(4):
                    store(partials, out + (row + step) * LANES, nears[step] * fars[step])
            # The last mode never decays, so its row is free.
            store(partials, out + (states - 1) * LANES, at_zero)
            store(partials, out + states * LANES, near_shift + far_shift)
            category = category + 1 if category + 1 < stop["category"] else start["category"]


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
def _invariant_part(invariant: Floats, site: int) -> tuple[Vector, Vector]:
    """The value and the exponent to which a site's categories are added."""
    value = load(invariant, site, LANES)
    zero = splat(value, 0.0)
    return value, select(greater(value, zero), zero, zero - 1e30)


@subroutine
def _condition(
    logs: Floats, weights: Floats, start: int, stop: int, states: int, scratch: Floats
) -> tuple[float, float, float]:
    """Lewis's correction of one partition: what it adds to the value and its two derivatives.

    The scratch holds the first and second derivatives of the constant columns, over their values.
    """
    variable, first, second, sites = 1.0, 0.0, 0.0, 0.0
    for state in range(states):
        chance = math.exp(logs[stop - LANES + state])
        variable -= chance
        first = first + chance * scratch[0, 0, state]
        second = second + chance * scratch[0, 1, state]
    if variable < _LEAST_VARIABLE:
        variable, first, second = _LEAST_VARIABLE, 0.0, 0.0
    correction = -math.log(variable)
    for site in range(start, stop):
        logs[site] += correction
        sites += weights[site]
    slope = first / variable
    return sites * correction, sites * slope, sites * (second / variable + slope * slope)


@subroutine
def evaluate(work: Workspace, length: float) -> tuple[float, float, float]:
    """The log-likelihood with the projected edge at this length, and its two derivatives."""
    _fill_factors(work, length)
    partials, factors, states = work.partials, work.factors, len(work.states)
    column, zero = (len(partials) - 1) * partials.shape[1], splat(load(partials, 0, LANES), 0.0)
    logs = slopes = curvatures = widened(zero)
    extra = 0.0, 0.0, 0.0
    for part in range(len(work.spans) - 1):
        start, stop = work.spans[part], work.spans[part + 1]
        first = second = zero
        for site in range(start["site"], stop["site"], LANES):
            (value, shift), first, second = _invariant_part(work.invariant, site), zero, zero
            for modes in range(start["category"] * states, stop["category"] * states, states):
                own, own_first = load(partials, column + (states - 1) * LANES, LANES), zero
                own_second = zero
                for mode in range(states - 1):
                    coefficient = load(partials, column + mode * LANES, LANES)
                    own += coefficient * factors[0, modes + mode]
                    own_first += coefficient * factors[1, modes + mode]
                    own_second += coefficient * factors[2, modes + mode]
                shift, old, new = _merged(shift, load(partials, column + states * LANES, LANES))
                value = value * old + own * new
                first, second = first * old + own_first * new, second * old + own_second * new
                column += (states + 1) * LANES
            value = maximum(value, zero + _TINY)
            inverse, weights = 1.0 / value, load(work.weights, site, LANES)
            first, second, log = first * inverse, second * inverse, _logarithm(value, shift)
            store(work.site_log_likelihoods, site, log)
            logs += weights * log
            slopes += weights * widened(first)
            curvatures += weights * widened(second - first * first)
        if start["is_conditioned"]:
            store(work.scratch, 0, first)
            store(work.scratch, LANES, second)
            more = _condition(
                work.site_log_likelihoods,
                work.weights,
                start["site"],
                stop["site"],
                states,
                work.scratch,
            )
            extra = extra[0] + more[0], extra[1] + more[1], extra[2] + more[2]
    return total(logs) + extra[0], total(slopes) + extra[1], total(curvatures) + extra[2]


@subroutine
def root_log_likelihood(work: Workspace, one: int, two: int, three: int) -> float:
    """The log-likelihood of three rows of partials that point at one node."""
    partials, size, states = work.partials, work.partials.shape[1], len(work.states)
    zero = splat(load(partials, 0, LANES), 0.0)
    logs, extra, at = widened(zero), 0.0, 0
    one, two, three = one * size, two * size, three * size
    for part in range(len(work.spans) - 1):
        start, stop = work.spans[part], work.spans[part + 1]
        for site in range(start["site"], stop["site"], LANES):
            value, shift = _invariant_part(work.invariant, site)
            for category in range(start["category"], stop["category"]):
                own = zero
                for state in range(states):
                    both = load(partials, one + at, LANES) * load(partials, two + at, LANES)
                    own += (
                        both * load(partials, three + at, LANES) * work.basis[part, states, state]
                    )
                    at += LANES
                own_shift = load(partials, one + at, LANES) + load(partials, two + at, LANES)
                shift, old, new = _merged(shift, own_shift + load(partials, three + at, LANES))
                value, at = value * old + own * new * work.shares[category], at + LANES
            log = _logarithm(value + _TINY, shift)
            store(work.site_log_likelihoods, site, log)
            logs += load(work.weights, site, LANES) * log
        if start["is_conditioned"]:
            extra += _condition(
                work.site_log_likelihoods,
                work.weights,
                start["site"],
                stop["site"],
                states,
                work.scratch,
            )[0]
    return total(logs) + extra


@subroutine
def tip_partials(work: Workspace, possible: StateSets, target: int) -> None:
    """Make the partials of a leaf."""
    row, height, column = work.partials[target], (len(work.states) + 1) * LANES, 0
    for part in range(len(work.spans) - 1):
        start, stop = work.spans[part], work.spans[part + 1]
        width = (stop["category"] - start["category"]) * height
        for site in range(start["site"], stop["site"], LANES):
            masks = load(possible, site, LANES)
            zero = splat(load(row, 0, LANES), 0.0)
            for state in range(len(work.states) + 1):
                has_state = greater(masks & (1 << state), splat(masks, 0))
                for cell in range(column + state * LANES, column + width, height):
                    store(row, cell, select(has_state, zero + 1, zero))
            column += width
