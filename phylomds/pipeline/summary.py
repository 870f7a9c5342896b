"""The one line in which a run says what it read and did."""

import numpy as np

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import find_names, name_order
from phylomds.data.tree import Tree
from phylomds.distances.ruler import Ruler
from phylomds.runtime.messages import counted

# Simulated alignments without missing data stay below this misfit.
_POOR_FIT = 0.07
_SAMPLED_TAXA = 200


def taxa_of(tree: Tree) -> str:
    return counted(len(tree), "taxon", "taxa")


def describe_alignment(ruler: Ruler) -> str:
    """The sites, the share of missing data, and the model of the distances."""
    sites = ruler.packed.sites
    missing = 1 - ruler.known_sites.mean() / sites
    share = "under 1%" if 0 < missing < 0.005 else f"{missing:.0%}"
    return f"{counted(sites, 'site')}, {share} missing; distances by {ruler.formula}"


def advice_on_fit(tree: Tree, distances: DistanceMatrix | Ruler) -> str:
    """A pointer to the likelihood, if the tree's path lengths are far from the distances."""
    taxa = name_order(distances.names)[:: -(-len(tree) // _SAMPLED_TAXA)]
    leaves = find_names([distances.names[taxon] for taxon in taxa.tolist()], tree.names)
    observed, paths = distances.among(taxa), tree.pruned(leaves).path_lengths()
    misfit = np.sqrt(np.square(paths - observed).sum() / (np.square(observed).sum() or 1))
    if misfit < _POOR_FIT:
        return ""
    return f"; the tree's paths differ from them by {misfit:.0%}, so try --refine"
