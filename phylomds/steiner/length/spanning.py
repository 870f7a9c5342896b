"""Minimum spanning trees and nearest neighbours of distinct points."""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import minimum_spanning_tree
lazy from scipy.spatial import Delaunay, KDTree

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import kernel
from phylomds.runtime.threads import blocks, parallel_each
from phylomds.steiner.length.geometry import squared_distance

# Up to this many points, looking at all pairs is quicker than importing SciPy.
_FEW = 4000


def spanning_edges(points: Floats) -> Ints:
    """The (points - 1, 2) edges of a minimum spanning tree."""
    size = len(points)
    if size > _FEW and points.shape[1] <= 3:
        # Joggling keeps every point in the triangulation, however close or cocircular.
        starts, ends = Delaunay(points, qhull_options="QJ").vertex_neighbor_vertices
        ones = np.repeat(np.arange(size), np.diff(starts))
        lengths = np.linalg.norm(points[ones] - points[ends], axis=1) + 1e-7
        tree = minimum_spanning_tree(coo_array((lengths, (ones, ends)), (size, size)))
        if tree.nnz == size - 1:
            return np.column_stack(tree.nonzero()).astype(np.int64)
    edges = np.column_stack([np.arange(1, size), np.zeros(size - 1, dtype=np.int64)])
    _prim(points, edges, np.full(size - 1, np.inf))
    return edges


@kernel
def _prim(points: Floats, edges: Ints, squares: Floats) -> None:
    """Rows from `done` on hold a point outside the tree, and its nearest point inside."""
    newest = 0
    for done in range(len(edges)):
        best = done
        for row in range(done, len(edges)):
            square = squared_distance(points, newest, edges[row, 0])
            if square < squares[row]:
                squares[row], edges[row, 1] = square, newest
            if squares[row] < squares[best]:
                best = row
        squares[best] = squares[done]
        for end in range(2):
            edges[done, end], edges[best, end] = edges[best, end], edges[done, end]
        newest = edges[done, 0]


def nearest(points: Floats, count: int) -> Ints:
    """For each point, itself and then its nearest others: `count` in all, if there are so many."""
    count = min(count, len(points))
    if len(points) > _FEW and points.shape[1] <= 8:
        return KDTree(points).query(points, count)[1]
    found = np.empty((len(points), count), dtype=np.int64)

    def search(rows: slice) -> None:
        _nearest(points, rows.start, np.empty(count), found[rows])

    parallel_each(search, blocks(len(points), 256))
    return found


@kernel
def _nearest(points: Floats, start: int, squares: Floats, found: Ints) -> None:
    for row in range(len(found)):
        for place in range(len(squares)):
            squares[place] = np.inf
        for other in range(len(points)):
            square, place = squared_distance(points, start + row, other), len(squares) - 1
            if square < squares[place]:
                while place and square < squares[place - 1]:
                    squares[place], found[row, place] = squares[place - 1], found[row, place - 1]
                    place -= 1
                squares[place], found[row, place] = square, other
