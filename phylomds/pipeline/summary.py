"""How well a tree fits its distances."""

import numpy as np

from phylomds.data.names import find_names, name_order
from phylomds.distances.source import DistanceSource
from phylomds.tree.tree import Tree

# Simulated alignments without missing data stay below this misfit.
_POOR_FIT = 0.07
_SAMPLED_TAXA = 200


def advice_on_fit(tree: Tree, distances: DistanceSource) -> str:
    """A pointer to the likelihood, if the tree's path lengths are far from the distances."""
    taxa = name_order(distances.names)[:: -(-len(tree) // _SAMPLED_TAXA)]
    leaves = find_names([distances.names[taxon] for taxon in taxa.tolist()], tree.names)
    observed, paths = distances.among(taxa), tree.pruned(leaves).path_lengths()
    misfit = np.sqrt(np.square(paths - observed).sum() / (np.square(observed).sum() or 1))
    if misfit < _POOR_FIT:
        return ""
    return f"; the tree's paths differ from them by {misfit:.0%}, so try `refinement`"
