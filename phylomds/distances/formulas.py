"""The distance models: each turns the counts of a block of pairs into their distances.

A distance that the model cannot give is not finite.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from phylomds.data.alphabets import Alphabet
from phylomds.data.arrays import Floats
from phylomds.distances.counts import Counts
from phylomds.distances.ml import tabulate_gradients
from phylomds.errors import DataError, OptionError
from phylomds.models.registry import family_for
from phylomds.models.substitution import substitution_model

Formula = Callable[[Counts], Floats]


# Stands in for the frequency of a base that never occurs, whose terms then vanish.
_TRACE = 1e-12
# A logarithm's argument that is 0 but for rounding must count as saturated.
_SATURATED = 1 - 1e-9
# A tiny gamma shape can blow a distance up past all meaning.
_FARTHEST = 1e4


def model_name(name: str | None, alphabet: Alphabet, with_gamma: bool) -> str:
    """The model that was asked for, checked, or else the default."""
    name = family_for(name, "distance", alphabet.name).name
    if with_gamma and name in ("raw", "snp", "logdet"):
        raise OptionError(f"the {name} distance has no gamma correction")
    return name


def formula_for(name: str, frequencies: Floats, gamma: float | None) -> Formula:
    """A model by its checked name, for sequences with those frequencies of the states."""
    if family_for(name, "distance").alphabet == "protein" and name != "poisson":
        gradients = tabulate_gradients(substitution_model(name), gamma)
        return lambda counts: counts.ml_distances(gradients)
    if name == "logdet" and not frequencies.all():
        raise DataError("the logdet distance needs all four bases to occur; choose another model")
    frequencies = np.maximum(frequencies, _TRACE)
    models: dict[str, Formula] = {
        "raw": lambda counts: counts.differing / counts.shared,
        "snp": lambda counts: np.where(counts.shared > 0, counts.differing, np.nan),
        "poisson": partial(_one_rate, 1.0, gamma),
        "jc69": partial(_one_rate, 0.75, gamma),
        "f81": partial(_one_rate, max(_TRACE, 1 - float(frequencies @ frequencies)), gamma),
        "k80": partial(_f84, np.full(4, 0.25), gamma),
        "f84": partial(_f84, frequencies, gamma),
        "tn93": partial(_tn93, frequencies, gamma),
        "logdet": _logdet,
    }
    return models[name]


def _decay(lost: Floats, gamma: float | None) -> Floats:
    """-ln(1 - lost), or its counterpart when rates vary between sites."""
    time = -np.log(1 - lost)
    if not lost.max() < _SATURATED:
        time[lost >= _SATURATED] = np.nan
    if gamma:
        time = gamma * np.expm1(time / gamma)
        time[time > _FARTHEST] = np.nan
    return time


def _one_rate(ceiling: float, gamma: float | None, counts: Counts) -> Floats:
    """The models in which the share of differing sites tends to `ceiling`."""
    return ceiling * _decay(counts.differing / (ceiling * counts.shared), gamma)


def _f84(frequencies: Floats, gamma: float | None, counts: Counts) -> Floats:
    """With equal frequencies this is K80."""
    f_a, f_c, f_g, f_t = frequencies
    a = f_a * f_g / (f_a + f_g) + f_c * f_t / (f_c + f_t)
    b, c = f_a * f_g + f_c * f_t, (f_a + f_g) * (f_c + f_t)
    fast = (counts.differing + counts.transversions * ((a - b) / c - 1)) / (2 * a * counts.shared)
    slow = counts.transversions / (2 * c * counts.shared)
    return 2 * a * _decay(fast, gamma) + 2 * (b + c - a) * _decay(slow, gamma)


def _tn93(frequencies: Floats, gamma: float | None, counts: Counts) -> Floats:
    f_a, f_c, f_g, f_t = frequencies
    f_r, f_y = f_a + f_g, f_c + f_t
    k_r, k_y = 2 * f_a * f_g / f_r, 2 * f_c * f_t / f_y
    k_across = 2 * f_r * f_y - k_r * f_y - k_y * f_r
    shared, across, among_r = counts.shared, counts.transversions, counts.purine_transitions
    among_y = counts.differing - across - among_r
    return (
        k_r * _decay((among_r / k_r + across / (2 * f_r)) / shared, gamma)
        + k_y * _decay((among_y / k_y + across / (2 * f_y)) / shared, gamma)
        + k_across * _decay(across / (2 * f_r * f_y * shared), gamma)
    )


def _logdet(counts: Counts) -> Floats:
    """-ln(det F) / 4 - ln 4 for the joint frequencies F, by Laplace's expansion in two rows."""
    joint = [[counts.joint(state, other) for other in range(4)] for state in range(4)]

    def minors(one: list[Floats], other: list[Floats]) -> list[Floats]:
        return [one[j] * other[k] - one[k] * other[j] for j, k in combinations(range(4), 2)]

    terms = zip((1, -1, 1, 1, -1, 1), minors(*joint[:2]), reversed(minors(*joint[2:])))
    determinant = sum(sign * top * bottom for sign, top, bottom in terms)
    return np.maximum(np.log(counts.shared / 4) - np.log(determinant) / 4, 0)
