"""Maximum-likelihood distances under a reversible model, without iterating over a pair's sites.

The slope of a pair's log-likelihood is a sum over its sites. Each kind of site has its slope
tabulated at 32 distances, so one vector addition per site gives the whole curve, whose root is then
found by interpolation.
"""

import math

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.models.substitution import SubstitutionModel
from phylomds.runtime.jit import inlined, kernel, popcount, signed, subroutine
from phylomds.runtime.simd import aligned_zeros, greater, load, splat, store

Gradients = NDArray[np.float32]
"""(..., nodes): d ln P / d ln t for each kind of site, and 0 where a state is unknown."""

NODES = 32
_SHORTEST, _LONGEST = 5e-4, 20.0
_RATIO = (_LONGEST / _SHORTEST) ** (1 / (NODES - 2))
# The first is 0 but for rounding, and the others are in geometric progression.
_DISTANCES = np.append(1e-12, _SHORTEST * _RATIO ** np.arange(NODES - 1))
_STENCIL = 12
# Barycentric weights of equally spaced nodes.
_WEIGHTS = np.array([(-1.0) ** k * math.comb(_STENCIL - 1, k) for k in range(_STENCIL)])
# Single precision is enough for a sum over this many sites.
_RUN = 128
# For DNA, a pair of states is a match (0), a transition (1) or a transversion (2).
_DNA_KINDS = np.array([[0, 2, 1, 2], [2, 0, 2, 1], [1, 2, 0, 2], [2, 1, 2, 0]])


def _joint(
    model: SubstitutionModel, distances: Floats, gamma: float | None = None
) -> tuple[Floats, Floats]:
    """(states, states, distances): the chance of each pair of states, and its slope by ln t."""
    rates, left, right = model.spectrum()
    exponents = np.outer(rates, distances)
    lost = np.expm1(-gamma * np.log1p(-exponents / gamma) if gamma else exponents)
    change = (1 + lost) * exponents / (1 - exponents / gamma if gamma else 1)
    modes = (model.frequencies[:, None] * left)[:, None] * right.T
    # Exact symmetry makes a pair's distance the same from either side.
    chance, slope = ((each + each.swapaxes(0, 1)) / 2 for each in (modes @ lost, modes @ change))
    return chance + np.diag(model.frequencies)[:, :, None], slope


def tabulate_gradients(
    model: SubstitutionModel, gamma: float | None, rate: float = 1.0
) -> Gradients:
    """The table for each pair of states, at sites of this mean rate."""
    chance, slope = _joint(model, rate * _DISTANCES, gamma)
    table = aligned_zeros((len(chance) + 1, len(chance) + 1, NODES), np.float32)
    table[:-1, :-1] = slope / chance
    np.fill_diagonal(table[:, :, 0], 0)
    return table


def weighted_protein_gradients(
    model: SubstitutionModel, rate: float, edge_length: float
) -> Gradients:
    """`tabulate_gradients`, times the weight of a change at such a site."""
    is_change = 1 - np.eye(len(model.frequencies), dtype=np.int64)
    weight = _weights(model, rate * edge_length, is_change)[0]
    return tabulate_gradients(model, None, rate) * np.float32(weight)


def weighted_dna_gradients(model: SubstitutionModel, rate: float, edge_length: float) -> Gradients:
    """The table for a match, a transition and a transversion, each change with its weight.

    The weighted slope keeps a mean of 0 at the true distance, so its root stays consistent.
    """
    chance, slope = (_by_kind(each, _DNA_KINDS) for each in _joint(model, rate * _DISTANCES))
    gradients = slope / chance - slope[0] / chance[0]
    gradients[1:] *= _weights(model, rate * edge_length, _DNA_KINDS)[:, None]
    gradients -= (chance * gradients).sum(axis=0)
    gradients[0, 0] = 0
    return gradients.astype(np.float32)


def _weights(model: SubstitutionModel, length: float, kinds: Ints) -> Floats:
    """For each kind of change, the logarithm of the odds against it on an edge. Kind 0 is a match.

    That is about what a tree's likelihood charges for it: slow sites and rare changes count more.
    """
    on_edge = _by_kind(_joint(model, np.array([length]))[0][:, :, 0], kinds)
    relative = on_edge / _by_kind(np.outer(model.frequencies, model.frequencies), kinds)
    return np.log1p(relative[0] / relative[1:])


def _by_kind(cells: Floats, kinds: Ints) -> Floats:
    return np.array([cells[kinds == kind].sum(axis=0) for kind in range(kinds.max() + 1)])


def ml_distances(gradients: Gradients, ones: Bytes, others: Bytes, spans: Ints) -> Floats:
    """The distances of pairs of encoded sequences; NaN where saturated.

    Each of the (pairs, 3) `spans` has a start in `ones`, a start in `others`, and a length. With
    a table for each class of sites, `ones` holds class x (states + 1) + state.
    """
    distances, partial = np.empty(len(spans)), np.empty(NODES, dtype=np.float32)
    table = gradients.reshape(-1, *gradients.shape[-2:])
    _solve(table, ones, others, spans, partial, np.empty(NODES), distances)
    return distances


@kernel
def _solve(
    gradients: Gradients,
    ones: Bytes,
    others: Bytes,
    spans: Ints,
    partial: Gradients,
    curve: Floats,
    distances: Floats,
) -> None:
    kinds, zero = gradients.shape[1], splat(load(partial, 0, NODES), 0)
    for pair in range(len(spans)):
        for node in range(NODES):
            curve[node] = 0
        for start in range(0, spans[pair, 2], _RUN):
            one, other = ones[spans[pair, 0] + start :], others[spans[pair, 1] + start :]
            total = zero
            for site in range(min(_RUN, spans[pair, 2] - start)):
                total = total + load(gradients, (one[site] * kinds + other[site]) * NODES, NODES)
            store(partial, 0, total)
            for node in range(NODES):
                curve[node] += partial[node]
        distances[pair] = _polished(curve, root_of(curve))


@inlined
def root_of(curve: Floats | Gradients) -> float:
    """The distance at which a slope first falls to 0, by a cubic through four nodes."""
    values = load(curve, 0, NODES)
    rising = greater(values, splat(values, 0))
    after = signed(popcount(rising & ~(rising + np.uint64(1))))
    if after == 0:
        return 0.0
    if after == NODES:
        return np.nan
    high, low = curve[after - 1], curve[after]
    share = high / (high - low)
    if after < 3 or after == NODES - 1:
        return _DISTANCES[after - 1] + share * (_DISTANCES[after] - _DISTANCES[after - 1])
    # Newton's form in x, which is 0 and 1 at the two nodes around the root.
    behind, ahead = -1 / _RATIO, 1 + _RATIO
    second = (low - high - (curve[after - 2] - high) * (1 / behind)) * (1 / (1 - behind))
    onward = ((curve[after + 1] - low) * (1 / _RATIO) - (low - high)) * (1 / ahead)
    third = (onward - second) * (1 / (ahead - behind))
    bend, arc = second + third * (share - behind), share * (share - 1)
    step = arc * bend / (low - high + (2 * share - 1) * bend + arc * third)
    return _DISTANCES[after - 1] * (1 + (_RATIO - 1) * min(1.0, max(0.0, share - step)))


@subroutine
def _polished(curve: Floats, distance: float) -> float:
    """A root made more exact, by secants on a polynomial in ln t through many nodes."""
    if not distance > _DISTANCES[2]:
        return distance
    place = 1 + math.log(distance / _SHORTEST) / math.log(_RATIO)
    nearest = int(place + 0.5)
    first = min(max(1, nearest - _STENCIL // 2), NODES - _STENCIL)
    before, at_before = float(nearest), curve[nearest]
    for _ in range(3):
        if abs(place - before) < 1e-5:
            break
        weighted, weights = 0.0, 0.0
        for node in range(_STENCIL):
            weight = _WEIGHTS[node] / (place - first - node + 1e-100)
            weighted, weights = weighted + weight * curve[first + node], weights + weight
        at_place = weighted / weights
        step = at_place * (place - before) / (at_place - at_before)
        before, at_before, place = place, at_place, place - min(0.5, max(-0.5, step))
    return _SHORTEST * _RATIO ** (place - 1)
