"""Reversible substitution models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from phylomds.data.alphabets import DNA, PROTEIN, Alphabet
from phylomds.data.arrays import Floats
from phylomds.errors import OptionError

PROTEIN_MODELS = ("lg", "wag", "jtt")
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

    def spectrum(self) -> tuple[Floats, Floats, Floats]:
        """Eigenvalues, U and V such that P(t) = U diag(exp(t * eigenvalues)) V."""
        roots = np.sqrt(self.frequencies)
        values, vectors = np.linalg.eigh(roots[:, None] * self.rates() / roots)
        return np.minimum(values, 0), vectors / roots[:, None], vectors.T * roots


def substitution_model(
    name: str = "jc69",
    *,
    kappa: float | None = None,
    frequencies: Sequence[float] | None = None,
    exchanges: Sequence[float] | None = None,
) -> SubstitutionModel:
    """A model by name. Frequencies are for A, C, G, T; exchanges for AC, AG, AT, CG, CT, GT."""
    if name not in (*_DNA_PARAMETERS, *PROTEIN_MODELS):
        raise OptionError(f"there is no substitution model {name!r}")
    given = {"kappa": kappa, "frequencies": frequencies, "exchanges": exchanges}
    for parameter, value in given.items():
        if value is not None and parameter not in _DNA_PARAMETERS.get(name, ()):
            raise OptionError(f"the {name} model has no {parameter}")
    if name in PROTEIN_MODELS:
        return _protein_model(name)
    if kappa is None:
        kappa = 1.0 if name in ("jc69", "f81") else 2.0
    shares = _positive([1, 1, 1, 1] if frequencies is None else frequencies, 4, "frequencies")
    upper = np.zeros((4, 4))
    upper[np.triu_indices(4, 1)] = _positive(
        [1, kappa, 1, 1, kappa, 1] if exchanges is None else exchanges, 6, "exchanges"
    )
    return SubstitutionModel(DNA, upper + upper.T, shares / shares.sum())


@cache
def _protein_model(name: str) -> SubstitutionModel:
    text = Path(__file__).with_name("protein_models.txt").read_text()
    numbers = np.array(text.partition(f"[{name}]")[2].split()[:210], dtype=np.float64)
    lower = np.zeros((20, 20))
    lower[np.tril_indices(20, -1)] = numbers[:190]
    return SubstitutionModel(PROTEIN, lower + lower.T, numbers[190:] / numbers[190:].sum())


def _positive(values: Sequence[float], count: int, what: str) -> Floats:
    array = np.array(values, dtype=np.float64)
    if array.shape != (count,) or not (np.isfinite(array) & (array > 0)).all():
        raise OptionError(f"the {what} must be {count} positive numbers")
    return array
