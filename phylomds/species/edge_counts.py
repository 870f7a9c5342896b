"""The distances that start a search: the mean number of edges between two taxa, as in ASTRID."""

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.names import Names
from phylomds.distances.repair import LITTLE_OVERLAP, repair
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import silenced
from phylomds.runtime.resources import require_memory
from phylomds.species.genes import Genes


def mean_edge_counts(names: Names, genes: Genes) -> Floats:
    """Each inner edge counts by its weight. The mean is over the genes that hold both taxa.

    Pairs that no gene holds are estimated from the others.
    """
    size, most = genes.taxa, int(genes.sizes().max()) + 1
    require_memory(48.0 * size**2, f"counting the edges among {size:,} taxa")
    sums = np.zeros((size, size, 2))
    places, depths = np.empty((3, most), np.int64), np.empty((2, most))
    _add_paths(genes, places, depths, sums)
    sums = sums + sums.transpose(1, 0, 2)
    means: Floats = sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)
    np.fill_diagonal(means, 0)
    if (is_unknown := np.isnan(means)).any():
        known = np.maximum(genes.copies().sum(axis=0), 1.0)
        faults = is_unknown.astype(np.uint8) * np.uint8(LITTLE_OVERLAP)
        with silenced():
            repair(names, means, faults, known, 1.0, lenient=True)
    return means


@kernel
def _add_paths(genes: Genes, places: Ints, depths: Floats, sums: Floats) -> None:
    """Add each path's length, and 1, to one of the two cells of its pair of taxa."""
    taxa, spans, children, weights = genes
    sizes, starts, leaves = places[0], places[1], places[2]
    inner_depths, leaf_depths = depths[0], depths[1]
    for gene in range(len(spans)):
        first, count = spans[gene, 0], spans[gene, 1] - spans[gene, 0]
        for node in range(count):
            sizes[node] = 0
            for child in children[first + node]:
                sizes[node] += 1 if child < taxa else sizes[child - taxa]
        starts[count - 1], inner_depths[count - 1] = 0, 0.0
        for node in range(count - 1, -1, -1):
            place = starts[node]
            for side in range(2):
                child = children[first + node, side]
                if child < taxa:
                    leaves[place], leaf_depths[place] = child, inner_depths[node] + 1
                    place += 1
                else:
                    starts[child - taxa] = place
                    inner_depths[child - taxa] = inner_depths[node] + weights[first + node, side]
                    place += sizes[child - taxa]
        for node in range(count):
            left = children[first + node, 0]
            middle = starts[node] + (1 if left < taxa else sizes[left - taxa])
            for one in range(starts[node], middle):
                row, rise = sums[leaves[one]], leaf_depths[one] - 2 * inner_depths[node]
                for other in range(middle, starts[node] + sizes[node]):
                    row[leaves[other], 0] += rise + leaf_depths[other]
                    row[leaves[other], 1] += 1
