"""Rank-normalised R-hat and effective sample sizes (Vehtari et al. 2021).

Draws are arrays of (variables, chains, draws), and every function treats all variables at once.
"""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.runtime.threads import blocks, parallel_map

GOOD_R_HAT = 1.01
GOOD_SAMPLE_SIZE = 400


@dataclass(frozen=True)
class Diagnosis:
    """The worst of each measure over the variables."""

    r_hat: float
    bulk_size: float
    tail_size: float

    @property
    def is_good(self) -> bool:
        return self.r_hat < GOOD_R_HAT and min(self.bulk_size, self.tail_size) > GOOD_SAMPLE_SIZE

    def __str__(self) -> str:
        return (
            f"R-hat {self.r_hat:.3f}, effective sample size"
            f" {self.bulk_size:,.0f} (bulk) and {self.tail_size:,.0f} (tail)"
        )


def diagnose(draws: Floats) -> Diagnosis:
    parts = parallel_map(lambda part: measures(draws[part]), blocks(len(draws), 16))
    r_hats, bulk_sizes, tail_sizes = np.hstack(list(parts))
    return Diagnosis(float(r_hats.max()), float(bulk_sizes.min()), float(tail_sizes.min()))


def measures(draws: Floats) -> Floats:
    """R-hat, the bulk size and the tail size: (3, variables)."""
    half = draws.shape[2] // 2
    halves = np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=(1, 2), keepdims=True)
    scores = _normal_scores(halves)
    r_hat = np.maximum(_r_hat(scores), _r_hat(_normal_scores(abs(halves - median))))
    tails = [effective_size((halves <= bound).astype(np.float64)) for bound in (low, high)]
    return np.array([r_hat, effective_size(scores), np.minimum(*tails)])


def _normal_scores(draws: Floats) -> Floats:
    """Each draw's rank among all chains, as a normal quantile. Ties share their mean rank."""
    flat = draws.reshape(len(draws), -1)
    order, places = np.argsort(flat), np.arange(flat.shape[1])
    steps = np.diff(np.take_along_axis(flat, order, 1), prepend=-np.inf, append=np.inf) > 0
    first = np.maximum.accumulate(places * steps[:, :-1], axis=1)
    last = places[-1] - np.maximum.accumulate(places * steps[:, :0:-1], axis=1)[:, ::-1]
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, _half_rank_scores(len(places))[first + last], 1)
    return scores.reshape(draws.shape)


@cache
def _half_rank_scores(count: int) -> Floats:
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.array([*map(NormalDist().inv_cdf, shares.tolist())])


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and overall. Both are 1 for a constant, which needs no sampling."""
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    overall = within * (1 - 1 / draws.shape[2]) + draws.mean(axis=2).var(axis=1, ddof=1)
    is_constant = overall < 1e-20
    return np.where(is_constant, 1, np.maximum(within, 1e-20)), np.where(is_constant, 1, overall)


def _r_hat(draws: Floats) -> Floats:
    within, overall = _variances(draws)
    return np.sqrt(overall / within)


def effective_size(draws: Floats) -> Floats:
    """By Geyer's initial monotone sequence of sums of two autocorrelations."""
    variables, chains, length = draws.shape
    within, overall = _variances(draws)
    spectra = np.fft.rfft(draws - draws.mean(axis=2, keepdims=True), 2 * length)
    covariances = np.fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=1)) / length
    lags = 2 * ((length - 1) // 2)
    correlations = 1 - (within[:, None] - covariances[:, :lags]) / overall[:, None]
    correlations[:, 0] = 1
    sums = correlations[:, ::2] + correlations[:, 1::2]
    sums[:, -1] = 0
    monotone = np.minimum.accumulate(sums, axis=1)
    next_even = correlations[np.arange(variables), 2 * np.argmax(monotone <= 0, axis=1)]
    time = 2 * np.maximum(monotone, 0).sum(axis=1) - 1 + np.maximum(next_even, 0)
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))
