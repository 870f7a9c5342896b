"""Felsenstein's bootstrap: the whole method again, on sites drawn with replacement."""

from dataclasses import dataclass

import numpy as np

from phylomds.data.sequences import Sequences
from phylomds.data.tree import Tree
from phylomds.distances.ruler import Ruler
from phylomds.likelihood.refine import refine
from phylomds.pipeline.routes import classical_tree, tree_without_matrix
from phylomds.pipeline.settings import Settings
from phylomds.runtime.cluster import spread
from phylomds.runtime.messages import silenced, tracked


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`alignment` is needed only if the settings refine."""

    ruler: Ruler
    alignment: Sequences | None
    settings: Settings
    is_large: bool

    def trees(self) -> list[Tree]:
        count = self.settings.bootstrap
        return list(tracked("replicates", count, spread(self.replicate, range(count))))

    def replicate(self, number: int) -> Tree:
        """Edges of length 0 are collapsed: no site speaks for them, only the way ties break."""
        settings, count = self.settings, self.ruler.packed.sites
        sites = np.sort(
            np.random.default_rng([settings.search.seed, number]).integers(count, size=count)
        )
        ruler = self.ruler.of_sites(sites)
        with silenced():
            if self.is_large:
                tree = tree_without_matrix(ruler, settings.search.seed)
            else:
                tree = classical_tree(ruler.matrix(), settings)
            if self.alignment:
                tree = refine(self.alignment.of_sites(sites), tree, settings.refinement).tree
        return tree.collapsed(tree.lengths == 0)
