"""Draws of the points, and what is read from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.data.names import Names
from phylomds.mcmc.chains import Arrays, evenly_spaced
from phylomds.mds.bayesian.sampler import PointDiagnosis
from phylomds.options.stages import Transform
from phylomds.runtime.threads import blocks, parallel_map


@dataclass(frozen=True, eq=False)
class Posterior:
    """The result of `bayesian_mds`. See its `mean()`, `draws(count)` and `intervals()`.

    Attributes:
        names: Of the taxa.
        transform: That of the distances.
        points: (draws, taxa, axes), chain after chain, all turned to match their mean.
        trace: (chains, draws) arrays.
        diagnosis: Its `is_good` says whether the chains have converged.
        log_evidence: With its standard error; only from the particle sampler.
    """

    names: Names
    transform: Transform
    points: Floats
    trace: Arrays
    diagnosis: PointDiagnosis
    log_evidence: tuple[float, float] | None = None

    def mean(self) -> Coordinates:
        return Coordinates(self.names, self.points.mean(axis=0), self.transform)

    def draws(self, count: int) -> list[Coordinates]:
        """So many draws, evenly spaced."""
        chosen = evenly_spaced(len(self.points), count)
        return [Coordinates(self.names, self.points[draw], self.transform) for draw in chosen]

    def intervals(self) -> Iterator[Floats]:
        """For each taxon, (later taxa, 3): the mean distance to each, and its 95% interval."""
        by_taxon = np.ascontiguousarray(self.points.transpose(1, 2, 0))
        count = len(self.points)
        tail = int(0.025 * count)

        def summarise(taxon: int) -> Floats:
            later = by_taxon[taxon + 1 :]
            summary = np.empty((len(later), 3))
            for part in blocks(len(later), (1 << 16) // later[0].size):
                apart = later[part] - by_taxon[taxon]
                distances = np.einsum("tad,tad->td", apart, apart)
                if self.transform == "none":
                    np.sqrt(distances, out=distances)
                summary[part, 0] = distances.mean(axis=1)
                for column, rank in ((1, tail), (2, count - 1 - tail)):
                    distances.partition(rank)
                    summary[part, column] = distances[:, rank]
            return summary

        return parallel_map(summarise, range(len(by_taxon) - 1))


def superimpose(draws: Floats, reference: Floats) -> None:
    """Turn or mirror centred (draws, axes, taxa) in place: to a reference, then to their mean."""
    for _ in range(2):
        for part in blocks(len(draws), 100):
            left, _, right = np.linalg.svd(reference @ draws[part].transpose(0, 2, 1))
            draws[part] = left @ right @ draws[part]
        reference = draws.mean(axis=0)
