"""One rate for each site, in place of a mixture (as in RAxML's CAT), which makes a search faster.

With hundreds of taxa, the data leave little doubt about a site's rate.
"""

from dataclasses import replace

import numpy as np

from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.partials import LANES
from phylomds.likelihood.site_models import site_rates
from phylomds.runtime.threads import parallel_map

_MOST_CLASSES = 12


def with_rate_classes(fitted: FittedTree) -> FittedTree:
    """Each class of sites becomes a partition, at the mean of its sites' posterior mean rates."""
    patterns, mixtures = fitted.patterns, [*map(site_rates, fitted.models)]
    count = max(len(each.rates) for each in mixtures)
    if count == 1 or patterns.conditioned.any():
        return fitted
    plain = [model.with_one_rate() for model in fitted.models]
    rates, priors = np.zeros((2, len(plain), count))
    for row, (own_rates, weights) in enumerate(mixtures):
        rates[row], priors[row, : len(weights)] = np.resize(own_rates, count), weights
    at_rates = [tuple(x.filled(rate=rate) for x, rate in zip(plain, column)) for column in rates.T]
    logs = np.array(list(parallel_map(fitted.scorer(np.float32), at_rates)))
    groups, models = [], []
    for part, model in enumerate(plain):
        own = patterns.columns(part)
        chances = np.exp(logs[:, own] - logs[:, own].max(axis=0)) * priors[part, :, None] + 1e-300
        means = rates[part] @ chances / chances.sum(axis=0)
        size = LANES * -(-len(own) // (LANES * _MOST_CLASSES))
        for members in np.split(np.argsort(means, kind="stable"), range(size, len(own), size)):
            groups.append(own[members])
            models.append(model.filled(rate=means[members].mean()))
    return replace(fitted, patterns=patterns.regrouped(groups), models=tuple(models))
