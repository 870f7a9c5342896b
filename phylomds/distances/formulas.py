"""Distances that are a formula in the counts of a pair.

Each model turns a packed alignment into a function from a block of pairs to their numbers of
shared sites and their distances. A distance that the formula cannot give is not finite.
"""

from collections.abc import Callable

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.distances.packed import Packed, Planes, count_pairs

BlockModel = Callable[[slice, slice], tuple[Floats, Floats]]

# Stands in for the frequency of a base that never occurs, whose terms then vanish.
_TRACE = 1e-12
# A logarithm's argument that is 0 but for rounding must count as saturated.
_SATURATED = 1 - 1e-9


def _decay(lost: Floats, gamma: float | None) -> Floats:
    """-ln(1 - lost), or its counterpart when rates vary between sites."""
    time = -np.log(1 - lost)
    if not lost.max() < _SATURATED:
        time[lost >= _SATURATED] = np.nan
    return gamma * np.expm1(time / gamma) if gamma else time


def _one_rate(packed: Packed, ceiling: float, gamma: float | None) -> BlockModel:
    """The models in which the share of differing sites tends to `ceiling`."""

    def block(rows: slice, columns: slice) -> tuple[Floats, Floats]:
        shared, differing = count_pairs(packed.planes, rows, columns)
        return shared, ceiling * _decay(differing / (ceiling * shared), gamma)

    return block


def raw(packed: Packed, _: float | None) -> BlockModel:
    def block(rows: slice, columns: slice) -> tuple[Floats, Floats]:
        shared, differing = count_pairs(packed.planes, rows, columns)
        return shared, differing / shared

    return block


def jc69(packed: Packed, gamma: float | None) -> BlockModel:
    return _one_rate(packed, 0.75, gamma)


def f81(packed: Packed, gamma: float | None) -> BlockModel:
    return _one_rate(packed, max(_TRACE, 1 - (packed.frequencies() ** 2).sum()), gamma)


def k80(packed: Packed, gamma: float | None) -> BlockModel:
    return _two_rates(packed, np.full(4, 0.25), gamma)


def _transversions(packed: Packed) -> Planes:
    """The lower bit of a base tells pyrimidines from purines."""
    return Planes(packed.planes.known, packed.planes.bits[:1])


def _two_rates(packed: Packed, frequencies: Floats, gamma: float | None) -> BlockModel:
    """F84, which is K80 when the frequencies are equal."""
    f_a, f_c, f_g, f_t = np.maximum(frequencies, _TRACE)
    a = f_a * f_g / (f_a + f_g) + f_c * f_t / (f_c + f_t)
    b, c = f_a * f_g + f_c * f_t, (f_a + f_g) * (f_c + f_t)

    def block(rows: slice, columns: slice) -> tuple[Floats, Floats]:
        shared, differing = count_pairs(packed.planes, rows, columns)
        _, across = count_pairs(_transversions(packed), rows, columns)
        fast = (differing + across * ((a - b) / c - 1)) / (2 * a * shared)
        slow = across / (2 * c * shared)
        return shared, 2 * a * _decay(fast, gamma) + 2 * (b + c - a) * _decay(slow, gamma)

    return block


def f84(packed: Packed, gamma: float | None) -> BlockModel:
    return _two_rates(packed, packed.frequencies(), gamma)


def tn93(packed: Packed, gamma: float | None) -> BlockModel:
    f_a, f_c, f_g, f_t = np.maximum(packed.frequencies(), _TRACE)
    f_r, f_y = f_a + f_g, f_c + f_t
    k_r, k_y = 2 * f_a * f_g / f_r, 2 * f_c * f_t / f_y
    k_across = 2 * f_r * f_y - k_r * f_y - k_y * f_r
    known, (is_pyrimidine, upper_bit) = packed.planes
    purines = Planes(known & ~is_pyrimidine, (upper_bit,))

    def block(rows: slice, columns: slice) -> tuple[Floats, Floats]:
        shared, differing = count_pairs(packed.planes, rows, columns)
        _, across = count_pairs(_transversions(packed), rows, columns)
        _, among_r = count_pairs(purines, rows, columns)
        among_y = differing - across - among_r
        return shared, (
            k_r * _decay((among_r / k_r + across / (2 * f_r)) / shared, gamma)
            + k_y * _decay((among_y / k_y + across / (2 * f_y)) / shared, gamma)
            + k_across * _decay(across / (2 * f_r * f_y * shared), gamma)
        )

    return block
