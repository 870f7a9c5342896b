"""The Brownian cost of the smallest trees: an edge, a star of three, a quartet.

q is the signed squared distance. A subtree is summed up by a point and a variance s, and reaches
a junction with V = s + (the length of its edge). Two subtrees a and b merge into the point
w a + (1 - w) b, where w = V_b / (V_a + V_b), with variance V_a V_b / (V_a + V_b), at a cost of
q(a, b) / (V_a + V_b) + ln(V_a + V_b). A tree's cost is the sum over its merges, in any order.
"""

import math
from typing import NamedTuple

from phylomds.runtime.jit import inlined, subroutine

Triple = tuple[float, float, float]


class QuartetFit(NamedTuple):
    """The cost of ((a, b), (c, d)), each subtree's V, and the length of the middle edge."""

    cost: float
    v_a: float
    v_b: float
    v_c: float
    v_d: float
    middle: float


@inlined
def merged_variance(v_a: float, v_b: float) -> float:
    return v_a * v_b / (v_a + v_b)


@inlined
def to_merged(q_ac: float, q_bc: float, q_ab: float, weight: float) -> float:
    """q from c to the point weight * a + (1 - weight) * b."""
    return weight * q_ac + (1 - weight) * (q_bc - weight * q_ab)


@inlined
def edge_cost(q_ab: float, variance: float) -> float:
    """A negative q, which no points have, counts as 0: it would reward a collapse without limit."""
    return max(q_ab, 0.0) / variance + math.log(variance)


@inlined
def star_cost(q_ab: float, q_ac: float, q_bc: float, v_a: float, v_b: float, v_c: float) -> float:
    return edge_cost(v_c * q_ab + v_b * q_ac + v_a * q_bc, v_a * v_b + v_c * (v_a + v_b))


@inlined
def _best_reach(q_ab: float, q_ac: float, q_bc: float, v_a: float, v_b: float) -> float:
    """The best V for c, when a and b keep theirs."""
    weight = v_b / (v_a + v_b)
    return to_merged(q_ac, q_bc, q_ab, weight) - weight * v_a


@subroutine
def fit_star(
    q_ab: float, q_ac: float, q_bc: float, least_a: float, least_b: float, least_c: float
) -> Triple:
    """The V of three subtrees that minimise their star's cost, given the least each may be."""
    v_a, v_b, v_c = (q_ab + q_ac - q_bc) / 2, (q_ab + q_bc - q_ac) / 2, (q_ac + q_bc - q_ab) / 2
    if v_a >= least_a and v_b >= least_b and v_c >= least_c:
        return v_a, v_b, v_c
    v_a, v_b, v_c = max(v_a, least_a), max(v_b, least_b), max(v_c, least_c)
    for _ in range(2):
        v_a = max(least_a, _best_reach(q_bc, q_ab, q_ac, v_b, v_c))
        v_b = max(least_b, _best_reach(q_ac, q_ab, q_bc, v_a, v_c))
        v_c = max(least_c, _best_reach(q_ab, q_ac, q_bc, v_a, v_b))
    return v_a, v_b, v_c


@subroutine
def fit_quartet(
    q: tuple[float, float, float, float, float, float],
    least: tuple[float, float, float, float],
    v_c: float,
    v_d: float,
    floor: float,
) -> QuartetFit:
    """Fit ((a, b), (c, d)), starting from V_c and V_d. `q` is for ab, ac, ad, bc, bd and cd."""
    q_ab, q_ac, q_ad, q_bc, q_bd, q_cd = q
    for _ in range(2):
        weight = v_d / (v_c + v_d)
        q_a, q_b = to_merged(q_ac, q_ad, q_cd, weight), to_merged(q_bc, q_bd, q_cd, weight)
        v_a, v_b, _ = fit_star(q_ab, q_a, q_b, least[0], least[1], weight * v_c + floor)
        weight = v_b / (v_a + v_b)
        q_c, q_d = to_merged(q_ac, q_bc, q_ab, weight), to_merged(q_ad, q_bd, q_ab, weight)
        v_c, v_d, v_ab = fit_star(q_cd, q_c, q_d, least[2], least[3], weight * v_a + floor)
    cost = edge_cost(q_ab, v_a + v_b) + star_cost(q_cd, q_c, q_d, v_c, v_d, v_ab)
    return QuartetFit(cost, v_a, v_b, v_c, v_d, v_ab - weight * v_a)
