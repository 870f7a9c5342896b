"""The partitions' models as the arrays that the kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Floats
from phylomds.likelihood.partials import MODE_LANES, SPAN
from phylomds.likelihood.patterns import Patterns
from phylomds.models.registry import find_family
from phylomds.models.site_rates import gamma_rates
from phylomds.models.substitution import SubstitutionModel, process_of
from phylomds.options.model import Model

Models = tuple[Model, ...]


class SiteRates(NamedTuple):
    """The rates of the sites that can change, and the share of all sites at each."""

    rates: Floats
    weights: Floats


class ModelTables(NamedTuple):
    """The arrays of these names in a Workspace."""

    spans: NDArray[np.void]
    shares: Floats
    decays: Floats
    projectors: Floats
    basis: Floats
    invariant: Floats

    @property
    def cells(self) -> int:
        """The size of a row of partials."""
        return int(self.spans[-1]["cell"])


def site_rates(model: Model) -> SiteRates:
    """Scaled to a mean of the model's own `rate`, with the invariant sites counted."""
    rates = weights = np.ones(1)
    if model.rates == "gamma":
        rates = gamma_rates(model.gamma or 1.0, model.categories)
        weights = np.full(len(rates), 1 / len(rates))
    elif model.rates == "free":
        weights = np.divide(model.free_weights or (), sum(model.free_weights or ()))
        rates = np.divide(model.free_rates or (), weights @ (model.free_rates or ()))
    variable = 1 - (model.invariant or 0)
    return SiteRates(rates * ((model.rate or 1) / variable), weights * variable)


def process_for(model: Model) -> SubstitutionModel:
    family = find_family(model.name or "") or model.family()
    return process_of(family, model.kappa, model.frequencies, model.exchanges)


def tables_for(models: Sequence[Model], patterns: Patterns) -> ModelTables:
    """For models with no unknowns, one for each partition."""
    processes, rates = [*map(process_for, models)], [*map(site_rates, models)]
    frequencies = np.array([each.frequencies for each in processes])
    exchanges, states = np.array([each.exchanges for each in processes]), frequencies.shape[1]
    stacked = SubstitutionModel(patterns.alphabet.name, exchanges, frequencies)
    values, right, left = stacked.spectrum()
    projectors = right.mT[:, :, :, None] * left[:, :, None]
    values[:, -1], projectors[:, -1] = 0, np.eye(states)
    counts, spans = np.array([len(each.rates) for each in rates]), np.zeros(len(models) + 1, SPAN)
    spans["site"], spans["is_conditioned"][:-1] = patterns.bounds, patterns.conditioned
    spans["category"][1:] = counts.cumsum()
    spans["cell"][1:] = (counts * np.diff(patterns.bounds)).cumsum() * (states + 1)
    decays = np.zeros(-(-counts.sum() * states // MODE_LANES) * MODE_LANES)
    all_rates = np.concatenate([each.rates for each in rates])
    decays[: counts.sum() * states] = (all_rates[:, None] * values.repeat(counts, axis=0)).ravel()
    invariant = np.zeros(len(patterns.weights))
    for number, model in enumerate(models):
        if model.invariant:
            part = slice(patterns.bounds[number], patterns.bounds[number + 1])
            may_be = patterns.constant[part, None] >> np.arange(states) & 1
            invariant[part] = may_be @ (model.invariant * frequencies[number])
    return ModelTables(
        spans,
        np.concatenate([each.weights for each in rates]),
        decays,
        projectors.reshape(len(models), states, -1),
        np.concatenate([left, frequencies[:, None]], axis=1),
        invariant,
    )
