"""Branch lengths that fit a distance matrix: non-negative least squares on a given topology."""

from dataclasses import replace

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import find_all_names
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import bounded_blas
from phylomds.tree.tree import Tree, trivial_tree


def refit(tree: Tree, matrix: DistanceMatrix) -> Tree:
    """A tree with its lengths refitted to distances, by non-negative least squares.

    Args:
        tree: Its topology stays.
        matrix: It must have every leaf.
    """
    require_type("tree", tree, Tree)
    require_type("matrix", matrix, DistanceMatrix)
    rows, tree = find_all_names(tree.names, matrix.names, "the matrix"), tree.unrooted()
    size = len(tree)
    if size < 3:
        return trivial_tree(tree.names, matrix.values[rows[0], rows[-1]])
    require_memory(140.0 * size**2, f"refitting {size:,} taxa", "leave out `refit`")
    counts, starts = tree.leaf_counts[:-1].astype(float), tree.leaf_starts[:-1]
    stops, rows = starts + tree.leaf_counts[:-1], rows[np.argsort(starts[:size])]
    # The normal equations count the pairs of leaves whose path has both of two edges.
    both = np.maximum(0.0, np.minimum.outer(stops, stops) - np.maximum.outer(starts, starts))
    normal = both * (size - counts[:, None] - counts + both)
    normal += (counts[:, None] - both) * (counts - both)
    sums = np.pad(matrix.values[np.ix_(rows, rows)].cumsum(axis=0).cumsum(axis=1), (1, 0))
    within = sums[stops, stops] - 2 * sums[starts, stops] + sums[starts, starts]
    with bounded_blas():
        lengths = _non_negative_solution(normal, sums[stops, -1] - sums[starts, -1] - within)
    return replace(tree, lengths=np.append(lengths, np.nan))


def _non_negative_solution(normal: Floats, target: Floats) -> Floats:
    """Block principal pivoting: a few solves, where SciPy's nnls needs one for every edge."""
    scale = target / normal.diagonal()
    is_free, fewest, patience = np.ones(len(target), dtype=bool), len(target) + 1, 3
    while True:
        solution = np.zeros(len(target))
        solution[is_free] = np.linalg.solve(normal[np.ix_(is_free, is_free)], target[is_free])
        gradients = normal @ solution / normal.diagonal() - scale
        wrong = np.flatnonzero(np.where(is_free, solution, gradients) < -1e-10 * scale.max())
        if not len(wrong):
            return np.maximum(solution, 0)
        fewest, patience = (len(wrong), 3) if len(wrong) < fewest else (fewest, patience - 1)
        # Swapping all at once can cycle; swapping only the last cannot.
        is_free[wrong if patience >= 0 else wrong[-1]] ^= True
