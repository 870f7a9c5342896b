"""A model's unknown parameters as the coordinates of a point, on logarithmic scales."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.site_models import Models, process_for
from phylomds.models.site_rates import gamma_rates
from phylomds.models.substitution import check_parameters
from phylomds.options.model import Model

#: The parameters that trade off against the lengths. The others hardly do.
OF_RATES = ("rate", "gamma", "invariant", "free_rates", "free_weights")
# The least and the greatest value. Shares are ratios to the last of their set, or odds.
_BOUNDS = {
    "rate": (1e-4, 1e4),
    "gamma": (0.02, 1000.0),
    "invariant": (1e-6, 100.0),
    "free_rates": (1e-6, 1e3),
    "free_weights": (1e-4, 1e4),
    "kappa": (0.01, 1000.0),
    "exchanges": (1e-4, 1e4),
    "frequencies": (1e-4, 1e4),
}


class Unknown(NamedTuple):
    """One parameter of one model, and the columns that it has in a point."""

    name: str
    columns: list[int]


def for_data(model: Model, patterns: Patterns, part: int) -> Model:
    """The model checked, with its name and a partition's counted frequencies filled in."""
    family = model.family(patterns.alphabet.name)
    check_parameters(family, model.kappa, model.frequencies, model.exchanges)
    is_counted = model.frequency_kind == "counted" or (
        family.has_frequencies and not model.frequency_kind
    )
    counted = patterns.frequencies(part) if is_counted and model.frequencies is None else None
    return model.filled(name=family.name, frequencies=counted or model.frequencies)


def unknown_names(model: Model) -> list[str]:
    family = model.family()
    has = {
        "gamma": model.rates == "gamma",
        "invariant": model.has_invariant,
        "free_rates": model.rates == "free",
        "free_weights": model.rates == "free",
        "kappa": family.has_kappa,
        "exchanges": len(family.free_classes) > 1,
        "frequencies": model.frequency_kind == "estimated",
    }
    return [name for name in has if has[name] and getattr(model, name) is None]


class ParameterSpace:
    """A point is (partitions, columns), padded with 0. Column 0 is the partition's rate.

    The columns of the rates' parameters come first, up to `rate_columns`.
    """

    def __init__(self, models: Sequence[Model], starts: Sequence[Model] = ()) -> None:
        """`starts` are models, of any kind, from which to take the first values."""
        self.models, self._families = models, [model.family() for model in models]
        values = [*map(_first_values, models, starts or models)]
        of_rates = [{name: own[name] for name in own if name in OF_RATES} for own in values]
        others = [{name: own[name] for name in own if name not in OF_RATES} for own in values]
        self.rate_columns = max(map(_width, of_rates))
        self.unknowns = [
            _laid_out(rates, 0) + _laid_out(rest, self.rate_columns)
            for rates, rest in zip(of_rates, others)
        ]
        width = self.rate_columns + max(map(_width, others))
        self.start, self.lowest, self.highest = np.zeros((3, len(models), width))
        for row, unknowns in enumerate(self.unknowns):
            for name, columns in unknowns:
                self.lowest[row, columns], self.highest[row, columns] = np.log(_BOUNDS[name])
                self.start[row, columns] = np.log(np.clip(values[row][name], *_BOUNDS[name]))

    def counts(self) -> list[int]:
        """The free parameters of each model, without its rate."""
        return [sum(len(each.columns) for each in own[1:]) for own in self.unknowns]

    def models_at(self, point: Floats) -> Models:
        return tuple(map(self._model_at, range(len(point)), np.exp(point).tolist()))

    def _model_at(self, row: int, values: list[float]) -> Model:
        found: dict[str, Any] = {}
        for name, columns in self.unknowns[row]:
            own = [values[column] for column in columns]
            if name == "exchanges":
                found[name] = self._families[row].exchanges_from(own)
            elif name in ("frequencies", "free_weights"):
                found[name] = [value / (sum(own) + 1) for value in (*own, 1)]
            elif name == "free_rates":
                found[name] = [*own, 1.0]
            else:
                found[name] = own[0] / (1 + own[0]) if name == "invariant" else own[0]
        if "free_rates" in found and (weights := found.get("free_weights")):
            mean = sum(rate * weight for rate, weight in zip(found["free_rates"], weights))
            found["free_rates"] = [rate / mean for rate in found["free_rates"]]
        return self.models[row].filled(**found)

    def log_priors(self, point: Floats) -> Floats:
        """For each model: flat on each set of shares, and exponential on the gamma shape."""
        totals = np.zeros(len(point))
        for row, logs in enumerate(point.tolist()):
            for name, columns in self.unknowns[row][1:]:
                own = [logs[column] for column in columns]
                scale = math.log1p(sum(map(math.exp, own))) * (len(own) + 1)
                totals[row] += sum(own) - (math.exp(own[0]) if name == "gamma" else scale)
        return np.where(
            ((point < self.lowest) | (point > self.highest)).any(axis=1), -np.inf, totals
        )


def _first_values(model: Model, start: Model) -> dict[str, list[float]]:
    unknown = {name: _coordinates(model, start, name) for name in unknown_names(model)}
    return {"rate": [model.rate or start.rate or 1.0], **unknown}


def _width(values: dict[str, list[float]]) -> int:
    return sum(map(len, values.values()))


def _laid_out(values: dict[str, list[float]], first: int) -> list[Unknown]:
    """The parameters side by side, from the column `first`."""
    ends = pairwise(accumulate(map(len, values.values()), initial=first))
    return [Unknown(name, [*range(*own)]) for name, own in zip(values, ends)]


def _coordinates(model: Model, start: Model, name: str) -> list[float]:
    """The first values of a parameter, before their logarithms are taken."""
    if name == "gamma":
        return [start.gamma or 1.0]
    if name == "invariant":
        return [(share := start.invariant or 0.2) / (1 - share)]
    if name in ("free_rates", "free_weights"):
        is_same = start.free_rates is not None and start.categories == model.categories
        usual = gamma_rates(start.gamma or 1.0, model.categories) ** (name == "free_rates")
        values = getattr(start, name) if is_same else usual
        return [value / values[-1] for value in values[:-1]]
    process = process_for(start)
    if name == "frequencies":
        return (process.frequencies[:-1] / process.frequencies[-1]).tolist()
    rates, family = process.exchanges[np.triu_indices(4, 1)], model.family()
    means = {x: np.log(rates[[d == x for d in family.classes]]).mean() for x in family.classes}
    return [math.exp(means[digit] - means[family.classes[-1]]) for digit in family.free_classes]
