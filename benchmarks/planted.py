"""Distances drawn from the Bayesian model itself, and the check that needs them."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import chisquare, truncnorm

import phylomds
from phylomds.runtime.messages import silenced

ZHANG = (1, 0.64)


def planted(size, seed, variances=ZHANG, noise=0.01):
    """The true distances, pair by pair, and the observed matrix."""
    rng = np.random.default_rng(seed)
    true = pdist(rng.normal(size=(size, len(variances))) * np.sqrt(variances))
    observed = truncnorm.rvs(-true / noise**0.5, np.inf, true, noise**0.5, random_state=rng)
    names = [f"p{point:05}" for point in range(size)]
    return true, phylomds.DistanceMatrix.from_array(names, squareform(observed))


def rank_uniformity(sampler, replicates, size, iterations, bins=5, **options):
    """Simulation-based calibration: p-values for the noise, an axis's variance and a distance."""
    ranks, shape, noise_scale = [], 4, 0.5
    for seed in range(replicates):
        rng = np.random.default_rng([seed, 1])
        noise, *variances = np.array([noise_scale, 3, 3]) / rng.gamma(shape, size=3)
        true, matrix = planted(size, seed, variances, noise)
        schedule = phylomds.Schedule(1, iterations // 4, iterations, iterations, seed)
        priors = {"noise_prior": (shape, noise_scale), "axis_prior": (shape, 3)}
        with silenced():
            bayes = phylomds.Bayes(sampler, schedule, **priors, **options)
            posterior = phylomds.bayesian_mds(matrix, dims=2, bayes=bayes)
        distance = np.linalg.norm(posterior.points[:, 0] - posterior.points[:, 1], axis=1)
        drawn = posterior.trace["noise_variance"][0], posterior.trace["axis_variance1"][0], distance
        thinned = np.array(drawn)[:, np.linspace(0, iterations - 1, 4 * bins - 1, dtype=int)]
        ranks.append(([noise, variances[0], true[0]] > thinned.T).sum(axis=0) // 4)
    return [chisquare(np.bincount(each, minlength=bins)).pvalue for each in np.array(ranks).T]
