"""The shortest tree through three points, in any dimension, from their squared distances."""

import math

from phylomds.data.arrays import Floats
from phylomds.runtime.jit import inlined, reduction

_ROOT_3 = math.sqrt(3)


@reduction
def _long_square(one: Floats, other: Floats) -> float:
    total = 0.0
    for axis in range(len(one)):
        total += (one[axis] - other[axis]) ** 2
    return total


@inlined
def squared_distance(points: Floats, a: int, b: int) -> float:
    if points.shape[1] == 2:
        return (points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2
    return _long_square(points[a], points[b])


@inlined
def distance(points: Floats, a: int, b: int) -> float:
    return math.sqrt(squared_distance(points, a, b))


@inlined
def _four_areas(ab: float, ac: float, bc: float) -> float:
    return math.sqrt(max(0.0, 4 * ab * ac - (ab + ac - bc) ** 2))


@inlined
def fermat_weights(ab: float, ac: float, bc: float) -> tuple[float, float, float]:
    """The weights of a, b and c in their Steiner point. A corner of 120 degrees takes all."""
    areas = _four_areas(ab, ac, bc)
    at_a, at_b = areas + _ROOT_3 * (ab + ac - bc), areas + _ROOT_3 * (ab + bc - ac)
    at_c = areas + _ROOT_3 * (ac + bc - ab)
    if at_a <= 0 or ab == 0 or ac == 0:
        return 1.0, 0.0, 0.0
    if at_b <= 0 or bc == 0:
        return 0.0, 1.0, 0.0
    if at_c <= 0:
        return 0.0, 0.0, 1.0
    scale = 1 / (at_b * at_c + at_a * (at_b + at_c))
    return at_b * at_c * scale, at_a * at_c * scale, at_a * at_b * scale


@inlined
def fermat_length(ab: float, ac: float, bc: float) -> float:
    areas, longest = _four_areas(ab, ac, bc), max(ab, ac, bc)
    if areas + _ROOT_3 * (ab + ac + bc - 2 * longest) <= 0:
        return math.sqrt(min(ab, ac, bc)) + math.sqrt(max(min(ab, ac), min(max(ab, ac), bc)))
    return math.sqrt((ab + ac + bc + _ROOT_3 * areas) / 2)
