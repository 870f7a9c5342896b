"""Reversible substitution models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.sequences import DNA, Alphabet
from phylomds.errors import OptionError

# The parameters that each DNA model has.
_DNA_PARAMETERS = {
    "jc69": (),
    "k80": ("kappa",),
    "f81": ("frequencies",),
    "hky": ("kappa", "frequencies"),
    "gtr": ("exchanges", "frequencies"),
}


@dataclass(frozen=True, eq=False)
class SubstitutionModel:
    """The rate from state i to j is proportional to exchanges[i, j] * frequencies[j]."""

    alphabet: Alphabet
    exchanges: Floats
    frequencies: Floats

    def rates(self) -> Floats:
        """The rate matrix, scaled to one substitution per site in unit time."""
        rates = self.exchanges * self.frequencies
        rates -= np.diag(rates.sum(axis=1))
        return rates / -(self.frequencies @ rates.diagonal())


def substitution_model(
    name: str = "jc69",
    *,
    kappa: float | None = None,
    frequencies: Sequence[float] | None = None,
    exchanges: Sequence[float] | None = None,
) -> SubstitutionModel:
    """A model by name. Frequencies are for A, C, G, T; exchanges for AC, AG, AT, CG, CT, GT."""
    if name not in _DNA_PARAMETERS:
        raise OptionError(f"there is no substitution model {name!r}")
    given = {"kappa": kappa, "frequencies": frequencies, "exchanges": exchanges}
    for parameter, value in given.items():
        if value is not None and parameter not in _DNA_PARAMETERS[name]:
            raise OptionError(f"the {name} model has no {parameter}")
    if kappa is None:
        kappa = 1.0 if name in ("jc69", "f81") else 2.0
    shares = _positive([1, 1, 1, 1] if frequencies is None else frequencies, 4, "frequencies")
    upper = np.zeros((4, 4))
    upper[np.triu_indices(4, 1)] = _positive(
        [1, kappa, 1, 1, kappa, 1] if exchanges is None else exchanges, 6, "exchanges"
    )
    return SubstitutionModel(DNA, upper + upper.T, shares / shares.sum())


def _positive(values: Sequence[float], count: int, what: str) -> Floats:
    array = np.array(values, dtype=np.float64)
    if array.shape != (count,) or not (np.isfinite(array) & (array > 0)).all():
        raise OptionError(f"the {what} must be {count} positive numbers")
    return array
