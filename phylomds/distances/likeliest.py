"""Maximum-likelihood distances under a reversible model, without iterating over a pair's sites.

The slope of a pair's log-likelihood is a sum over its sites. Each kind of site has its slope
tabulated at 32 distances, so one vector addition per site gives the whole curve, whose root is then
found by interpolation.
"""

import math

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.substitution import SubstitutionModel
from phylomds.runtime.jit import kernel, subroutine
from phylomds.runtime.simd import aligned_zeros, load, splat, store

Slopes = NDArray[np.float32]
"""(states + 1, states + 1, nodes): d ln P / d ln t, and 0 where a state is unknown."""

_NODES = 32
_SHORTEST, _LONGEST = 5e-4, 20.0
_STEP = math.log(_LONGEST / _SHORTEST) / (_NODES - 1)
_STENCIL = 12
# Barycentric weights of equally spaced nodes.
_WEIGHTS = np.array([(-1.0) ** k * math.comb(_STENCIL - 1, k) for k in range(_STENCIL)])
# Single precision is enough for a sum over this many sites.
_RUN = 128


def tabulate_slopes(model: SubstitutionModel, gamma: float | None) -> Slopes:
    rates, left, right = model.spectrum()
    exponents = np.outer(rates, _SHORTEST * np.exp(_STEP * np.arange(_NODES)))
    decay = np.exp(-gamma * np.log1p(-exponents / gamma) if gamma else exponents)
    change = decay * exponents / (1 - exponents / gamma if gamma else 1)
    chance, slope = (np.einsum("ak,kb,kt->abt", left, right, x) for x in (decay, change))
    slopes = slope / chance
    # Exact symmetry makes a pair's distance the same from either side.
    table = aligned_zeros((len(rates) + 1, len(rates) + 1, _NODES), np.float32)
    table[:-1, :-1] = (slopes + slopes.transpose(1, 0, 2)) / 2
    return table


def likeliest(slopes: Slopes, ones: Bytes, others: Bytes, spans: Ints, differing: Floats) -> Floats:
    """The distances of pairs of encoded sequences; NaN where saturated.

    Each of the (pairs, 3) `spans` has a start in `ones`, a start in `others`, and a length.
    """
    distances, partial = np.empty(len(spans)), np.empty(_NODES, dtype=np.float32)
    _solve(slopes, ones, others, spans, differing.ravel(), partial, np.empty(_NODES), distances)
    return distances.reshape(differing.shape)


@kernel
def _solve(
    slopes: Slopes,
    ones: Bytes,
    others: Bytes,
    spans: Ints,
    differing: Floats,
    partial: Slopes,
    curve: Floats,
    distances: Floats,
) -> None:
    kinds, zero = len(slopes), splat(load(partial, 0, _NODES), 0)
    for pair in range(len(spans)):
        for node in range(_NODES):
            curve[node] = 0
        for start in range(0, spans[pair, 2], _RUN):
            one, other, total = (
                ones[spans[pair, 0] + start :],
                others[spans[pair, 1] + start :],
                zero,
            )
            for site in range(min(_RUN, spans[pair, 2] - start)):
                total = total + load(slopes, (one[site] * kinds + other[site]) * _NODES, _NODES)
            store(partial, 0, total)
            for node in range(_NODES):
                curve[node] += partial[node]
        distances[pair] = _root(curve, differing[pair])


@subroutine
def _root(curve: Floats, differing: float) -> float:
    """The distance at which the slope first falls to 0."""
    if not differing:
        return 0.0
    if curve[0] <= 0:
        # Near 0 the slope falls in a straight line from the number of differences.
        return _SHORTEST * differing / (differing - curve[0])
    after = 1
    while curve[after] > 0:
        after += 1
        if after == _NODES:
            return np.nan
    first = min(max(0, after - _STENCIL // 2), _NODES - _STENCIL)
    before, at_before, place, at_place = after - 1.0, curve[after - 1], float(after), curve[after]
    for _ in range(5):
        if abs(at_place) < 1e-9 * differing:
            break
        step = at_place * (place - before) / (at_place - at_before)
        before, at_before, place = place, at_place, place - step
        weighted, weights = 0.0, 0.0
        for node in range(_STENCIL):
            weight = _WEIGHTS[node] / (place - first - node + 1e-100)
            weighted, weights = weighted + weight * curve[first + node], weights + weight
        at_place = weighted / weights
    return _SHORTEST * math.exp(_STEP * place)
