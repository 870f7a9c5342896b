"""Felsenstein's bootstrap: the whole method again, on sites drawn with replacement."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.data.sequences import Sequences
from phylomds.distances.genomes import GenomeDistances
from phylomds.distances.source import DistanceSource
from phylomds.likelihood.refine import refine
from phylomds.options.settings import Settings
from phylomds.pipeline.analysis import Analysis
from phylomds.pipeline.routes import matrix_stages, tree_without_matrix
from phylomds.runtime.cluster import distributed_map
from phylomds.runtime.messages import silenced, tracked
from phylomds.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`alignment` is needed only if the settings refine."""

    source: DistanceSource
    alignment: Sequences | None
    settings: Settings
    is_large: bool

    def trees(self) -> list[Tree]:
        count = self.settings.bootstrap
        return list(tracked("replicates", count, distributed_map(self.replicate, range(count))))

    def replicate(self, number: int) -> Tree:
        """Edges of length 0 are collapsed: no site speaks for them, only the way ties break."""
        settings, found = self.settings, Analysis()
        sites = self._drawn_sites(np.random.default_rng([settings.search.seed, number]))
        source = self.source.of_sites(sites)
        with silenced():
            if self.is_large:
                found.tree = tree_without_matrix(source, settings.search.seed, lenient=True)
            else:
                deque(matrix_stages(source.matrix(lenient=True), settings, found), maxlen=0)
            if self.alignment:
                alignment = self.alignment.of_sites(sites)
                found.tree = refine(alignment, found.tree, settings.refinement).tree
        return found.tree.collapsed(found.tree.lengths == 0)

    @cached_property
    def _draws(self) -> int:
        source = self.source
        return (
            source.independent_sites() if isinstance(source, GenomeDistances) else source.site_count
        )

    def _drawn_sites(self, rng: np.random.Generator) -> Ints:
        """Each partition draws from its own sites, and keeps its columns."""
        count, refinement = self.source.site_count, self.settings.refinement
        sites = np.sort(rng.integers(count, size=self._draws))
        for partition in refinement.partitions if refinement else ():
            sites[partition.sites] = rng.choice(partition.sites, len(partition.sites))
        return sites
