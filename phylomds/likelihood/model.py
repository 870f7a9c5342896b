"""A substitution model with the rates of its sites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from phylomds.data.alphabets import DNA, Alphabet
from phylomds.data.arrays import Floats
from phylomds.data.substitution import PROTEIN_MODELS, substitution_model
from phylomds.errors import OptionError
from phylomds.likelihood.patterns import Patterns

# The parameters that can be estimated: where each starts, and its bounds.
_ESTIMATED = {
    "gamma": (1.0, 0.02, 1000.0),
    "kappa": (2.0, 0.01, 1000.0),
    "exchanges": (1.0, 1e-4, 1e4),
}
_OWN_PARAMETERS = {"jc69": (), "k80": ("kappa",), "hky": ("kappa",), "gtr": ("exchanges",)}


@dataclass(frozen=True)
class Model:
    """A parameter that is None is estimated. `name` is by default "gtr", or "lg" for proteins.

    `gamma` is the shape of the rates, which fall into equally likely `categories`.
    """

    name: str | None = None
    rates: Literal["gamma", "none"] = "gamma"
    gamma: float | None = None
    kappa: float | None = None
    frequencies: Sequence[float] | None = None
    exchanges: Sequence[float] | None = None
    categories: int = 4

    def name_for(self, alphabet: Alphabet) -> str:
        is_dna = alphabet is DNA
        choices = tuple(_OWN_PARAMETERS) if is_dna else PROTEIN_MODELS
        if (name := self.name or ("gtr" if is_dna else "lg")) not in choices:
            raise OptionError(
                f"there is no {name} model for {alphabet.name} sequences;"
                f" choose from {', '.join(choices)}"
            )
        return name

    def for_data(self, patterns: Patterns) -> "Model":
        """The model checked, with its name and the alignment's own frequencies filled in."""
        name = self.name_for(patterns.alphabet)
        if self.rates not in ("gamma", "none") or (self.gamma and self.rates == "none"):
            raise OptionError("rates must be gamma, or none; and only gamma rates have a shape")
        model = replace(self, name=name)
        if name in ("hky", "gtr") and self.frequencies is None:
            model = replace(model, frequencies=patterns.frequencies().tolist())
        _ = model.spectrum
        return model

    @property
    def unknown(self) -> list[str]:
        """The parameters that have yet to be estimated, once for each of their free values."""
        own = ("gamma",) * (self.rates == "gamma") + _OWN_PARAMETERS.get(self.name or "", ())
        unknown = [name for name in own if getattr(self, name) is None]
        return [name for name in unknown for _ in range(5 if name == "exchanges" else 1)]

    def search_space(self) -> Floats:
        """The logarithms of the unknown values' starts, least values and greatest: (3, values)."""
        return np.log([_ESTIMATED[name] for name in self.unknown]).reshape(-1, 3).T

    def with_logarithms(self, logarithms: Floats) -> "Model":
        """The model with its unknown values filled in. Exchanges are relative to the last."""
        values = np.exp(logarithms).tolist()
        found: dict[str, Any] = dict(zip(self.unknown, values))
        if "exchanges" in found:
            found["exchanges"] = [*values[-5:], 1.0]
        return replace(self, **found)

    def parameters(self) -> dict[str, Any]:
        names = ("gamma", "kappa", "frequencies", "exchanges")
        known = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return {"model": self.name, "rates": self.rates, **known}

    @cached_property
    def category_rates(self) -> Floats:
        """The means of equally likely parts of a gamma distribution with mean 1 (Yang 1994)."""
        if self.rates == "none":
            return np.ones(1)
        from scipy.special import gammainc, gammaincinv

        shape = self.gamma or 1.0
        cuts = gammaincinv(shape, np.linspace(0, 1, self.categories + 1))
        # A rate of next to 0 would leave a mismatch with no likelihood at all.
        return np.maximum(np.diff(gammainc(shape + 1, cuts)) * self.categories, 1e-9)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats, Floats]:
        """The `decays`, `projectors` and `basis` of the kernels."""
        given = {name: getattr(self, name) for name in ("kappa", "frequencies", "exchanges")}
        process = substitution_model(self.name or "", **given)
        values, right, left = process.spectrum()
        values[-1] = 0
        projectors = np.vstack([right.T[:, :, None] * left[:, None], np.eye(len(values))[None]])
        return (
            np.outer(self.category_rates, values),
            projectors.reshape(len(projectors), -1),
            np.vstack([left, process.frequencies]),
        )
