"""What the two samplers share: their model, and how their draws are judged."""

from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.mcmc.chains import Arrays
from phylomds.mcmc.diagnostics import Diagnosis, diagnose
from phylomds.mds.bayesian.dimension import Fit
from phylomds.mds.bayesian.model import Prior
from phylomds.mds.bayesian.observations import Observations

_ALL_PAIRS_UP_TO = 12
_MOST_PAIRS = 1000


@dataclass(frozen=True)
class PointDiagnosis(Diagnosis):
    """`divergences` counts the trajectories whose energy ran away, if the sampler has any."""

    divergences: int | None = None

    @property
    def is_good(self) -> bool:
        return super().is_good and not self.divergences

    def __str__(self) -> str:
        count = "" if self.divergences is None else f", divergences {self.divergences:,}"
        return super().__str__() + count


@dataclass(frozen=True, eq=False)
class PointSampler:
    """Its draws are "points" (axes, size), "noise", "variances" and "log_likelihood"."""

    observations: Observations
    fit: Fit
    prior: Prior

    @property
    def typical_noise(self) -> float:
        freedom = max(0, self.observations.freedom(len(self.fit.points)))
        scale = self.fit.squares + 2 * self.prior.noise_scale
        return scale / (freedom + 2 * self.prior.noise_shape)

    def diagnose_chains(self, draws: Arrays) -> PointDiagnosis:
        """By the noise and the distances: coordinates mean nothing until they are aligned."""
        found = diagnose(np.concatenate([draws["noise"][None], _watched(draws["points"])]))
        divergences = int(draws["divergences"][:, -1].sum()) if "divergences" in draws else None
        return PointDiagnosis(found.r_hat, found.bulk_size, found.tail_size, divergences)


def _watched(points: Floats) -> Floats:
    """Squared distances as (pairs, chains, draws): all, or of pairs that cover the points."""
    size = points.shape[-1]
    if size <= _ALL_PAIRS_UP_TO:
        pairs = np.column_stack(np.triu_indices(size, 1))
    else:
        pairs = np.resize(np.random.default_rng(0).permutation(size), (-(-size // 2), 2))
    ones, others = pairs[:_MOST_PAIRS].T
    squares = np.zeros((*points.shape[:2], len(ones)))
    for axis in np.moveaxis(points, 2, 0):
        squares += (axis[..., ones] - axis[..., others]) ** 2
    return np.moveaxis(squares, 2, 0)
