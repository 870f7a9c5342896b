"""Reversible substitution models, with numbers for their parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phylomds.errors import OptionError
from phylomds.models.registry import AlphabetName, Family, family_for

Floats = NDArray[np.float64]

# Each cell's place among AC, AG, AT, CG, CT and GT; the diagonal takes a 0 that follows them.
_DNA_CELLS = np.array([[6, 0, 1, 2], [0, 6, 3, 4], [1, 3, 6, 5], [2, 4, 5, 6]])


@dataclass(frozen=True, eq=False)
class SubstitutionModel:
    """The rate from state i to j is proportional to exchanges[i, j] * frequencies[j].

    The arrays may have a leading axis, for several models at once.
    """

    alphabet: AlphabetName
    exchanges: Floats
    frequencies: Floats

    def rates(self) -> Floats:
        """The rate matrix, scaled to one substitution per site in unit time."""
        rates = self.exchanges * self.frequencies[..., None, :]
        leaving = rates.sum(axis=-1)
        rates -= leaving[..., None] * np.eye(rates.shape[-1])
        return rates / (self.frequencies * leaving).sum(axis=-1)[..., None, None]

    def spectrum(self) -> tuple[Floats, Floats, Floats]:
        """Eigenvalues, U and V such that P(t) = U diag(exp(t * eigenvalues)) V."""
        roots = np.sqrt(self.frequencies)[..., None]
        values, vectors = np.linalg.eigh(roots * self.rates() / roots.mT)
        return np.minimum(values, 0), vectors / roots, (vectors * roots).mT


def substitution_model(
    name: str = "jc69",
    *,
    kappa: float | None = None,
    frequencies: Sequence[float] | None = None,
    exchanges: Sequence[float] | None = None,
) -> SubstitutionModel:
    """A substitution model by name, for `evolve`.

    Args:
        name: Such as "jc69", "hky", "gtr" or "lg".
        kappa: The ratio of transitions' rate to transversions', for k80 and hky. By default 2.
        frequencies: Of A, C, G and T, or of the amino acids in the order ARNDCQEGHILKMFPSTWYV.
        exchanges: The rates of AC, AG, AT, CG, CT and GT, for the models with more than kappa.
    """
    family = family_for(name, "likelihood")
    check_parameters(family, kappa, frequencies, exchanges)
    return process_of(family, kappa, frequencies, exchanges)


def check_parameters(
    family: Family,
    kappa: float | None,
    frequencies: Sequence[float] | None,
    exchanges: Sequence[float] | None,
) -> None:
    is_dna = family.alphabet == "dna"
    for name, values, is_allowed, count in (
        ("kappa", None if kappa is None else [kappa], family.has_kappa, 1),
        ("frequencies", frequencies, family.has_frequencies or not is_dna, 4 if is_dna else 20),
        ("exchanges", exchanges, len(family.free_classes) > 1, 6),
    ):
        if values is not None and not is_allowed:
            raise OptionError(f"the {family.name} model has no {name}")
        if values is not None and (len(values) != count or not all(0 < x < np.inf for x in values)):
            raise OptionError(f"the {name} must be {count} positive numbers")
    if exchanges is not None and len({*zip(family.classes, exchanges)}) > len({*family.classes}):
        raise OptionError(f"in {family.name}, exchanges are equal where {family.classes} repeats")


def process_of(
    family: Family,
    kappa: float | None,
    frequencies: Sequence[float] | None,
    exchanges: Sequence[float] | None,
) -> SubstitutionModel:
    """`substitution_model` for parameters that have been checked."""
    if family.alphabet == "protein":
        table, shares = _protein_table(family.name)
    else:
        if exchanges is None:
            rate = (kappa or 2.0) if family.classes[0] != family.classes[1] else 1.0
            exchanges = 1, rate, 1, 1, rate, 1
        table, shares = np.array([*exchanges, 0.0])[_DNA_CELLS], np.ones(4)
    shares = shares if frequencies is None else np.array(frequencies, dtype=np.float64)
    return SubstitutionModel(family.alphabet or "dna", table, shares / shares.sum())


@cache
def _protein_table(name: str) -> tuple[Floats, Floats]:
    text = Path(__file__).with_name("protein_models.txt").read_text()
    numbers = np.array(text.partition(f"[{name}]")[2].split()[:210], dtype=np.float64)
    lower = np.zeros((20, 20))
    lower[np.tril_indices(20, -1)] = numbers[:190]
    return lower + lower.T, numbers[190:]
