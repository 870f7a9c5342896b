"""The shortest tree through points: exactly where that is affordable, otherwise heuristically."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from phylomds.data.arrays import Floats, Ints
from phylomds.data.coordinates import Coordinates
from phylomds.data.names import Names, find_all_names, name_order
from phylomds.errors import DataError
from phylomds.runtime.messages import log
from phylomds.runtime.threads import bounded_blas, use_threads
from phylomds.steiner.balance import edge_lengths, node_positions
from phylomds.steiner.length.budget import TOLERANCE, Budget
from phylomds.steiner.length.heuristic import settled, shortened
from phylomds.steiner.length.smith import smith
from phylomds.steiner.length.spanning import spanning_edges
from phylomds.tree.duplicates import with_duplicates
from phylomds.tree.tree import Tree, trivial_tree
lazy from phylomds.steiner.length.concatenation import concatenate
lazy from phylomds.steiner.length.full_trees import full_trees

# The most points for an exact search, in the plane and beyond: by default, and at all.
_TRIED = (200, 13)
_POSSIBLE = (5000, 200)
_DEFAULT_WORK = 8.0
# Proven least ratios to the spanning tree: Chung and Graham (1985); Graham and Hwang (1976).
_LEAST_RATIO = (0.824, 0.577)
# Points closer than this share of the diameter are one.
_SAME = 2.0**-44


def shortest_tree(
    coordinates: Coordinates,
    start: Tree | None,
    exact: bool | None,
    seconds: float | None,
    seed: int,
) -> tuple[Tree, Floats, float]:
    """The unrooted binary tree, the positions of its nodes, and a lower bound on its length."""
    order = name_order(coordinates.names)
    centre = np.median(coordinates.points, axis=0)
    centred = coordinates.points - centre
    scale = float(np.ptp(centred, axis=0).max()) or 1.0
    rows, representatives = _distinct(centred[order] / scale)
    names = tuple(coordinates.names[row] for row in order[rows].tolist())
    points = _flattened(centred[order[rows]] / scale)
    if start is not None:
        start = start.pruned(
            find_all_names(coordinates.names, start.names, "the start tree")[order[rows]]
        )

    spanning = spanning_edges(points)
    spans = np.linalg.norm(points[spanning[:, 0]] - points[spanning[:, 1]], axis=1)
    tree, bound, was_exact = _binary(names, spanning, spans), float(spans.sum()), True
    if points.shape[1] > 1:
        if start is not None:
            tree = replace(start.binary(), names=names, lengths=np.ones(len(tree.parents)))
        tree, bound, was_exact = _search(points, spanning, tree, exact, seconds, seed)
        bound = max(bound, _LEAST_RATIO[points.shape[1] > 2] * spans.sum())

    tree = with_duplicates(tree, coordinates.names, representatives[np.argsort(order)])
    positions = node_positions(tree, centred)
    lengths = edge_lengths(tree, positions)
    lengths[lengths < 10 * _SAME * scale] = 0
    length = lengths[:-1].sum()
    bound = length if bound * scale >= length * (1 - TOLERANCE) else bound * scale
    _describe(length, bound, spans.sum() * scale, was_exact)
    return replace(tree, lengths=lengths), positions + centre, bound


def _distinct(points: Floats) -> tuple[Ints, Ints]:
    """The first row of each distinct point, and for every row which of those it is."""
    cells = np.rint(points / _SAME).astype(np.int64)
    _, firsts, groups = np.unique(
        cells.view(f"V{cells[0].nbytes}"), return_index=True, return_inverse=True
    )
    return np.sort(firsts), np.argsort(np.argsort(firsts))[groups.ravel()]


def _flattened(points: Floats) -> Floats:
    """The points in as few dimensions as they span."""
    # One thread, since the search would magnify the rounding that differs with more.
    with use_threads(1), bounded_blas():
        left, sizes, _ = np.linalg.svd(points - points[0], full_matrices=False)
    rank = max(1, int((sizes > 1e-12 * sizes[0]).sum()))
    return np.ascontiguousarray(points if rank == points.shape[1] else (left * sizes)[:, :rank])


def _binary(names: Names, edges: ArrayLike, lengths: ArrayLike) -> Tree:
    """A network whose terminals may be junctions, as a tree in which each hangs at length 0."""
    size = len(names)
    if size < 3:
        return trivial_tree(names, float(np.asarray(lengths).sum()))
    pendants = np.column_stack([np.arange(size), size + np.arange(size)])
    all_edges = np.vstack([pendants, size + np.asarray(edges)])
    return Tree.from_edges(names, all_edges, np.append(np.zeros(size), lengths), size).binary()


def _search(
    points: Floats,
    spanning: Ints,
    start: Tree,
    exact: bool | None,
    seconds: float | None,
    seed: int,
) -> tuple[Tree, float, bool]:
    """The tree, a lower bound, and whether an exact search was asked for or succeeded."""
    size, is_spatial = len(points), points.shape[1] > 2
    if exact and size > _POSSIBLE[is_spatial]:
        raise DataError(
            f"an exact search in {points.shape[1]} dimensions is limited to"
            f" {_POSSIBLE[is_spatial]:,} points; use `exact=False`"
        )
    if not exact and (exact is False or size > _TRIED[is_spatial]):
        return shortened(start, points, seed), 0.0, False
    budget = Budget(seconds, np.inf if exact or seconds else _DEFAULT_WORK)
    if is_spatial:
        tree, bound = smith(points, shortened(start, points, seed), budget)
        return settled(tree, points), bound, bool(exact or seconds)
    bound = 0.0
    try:
        if parts := full_trees(points, spanning, budget):
            chosen, bound = concatenate(size, parts.terminal_sets, parts.lengths, budget)
            if chosen is not None:
                return _binary(start.names, *parts.edges(chosen)), bound, True
    except DataError:
        # Only a search that was asked for may fail for lack of memory.
        if exact or seconds:
            raise
    return shortened(start, points, seed), bound, bool(exact or seconds)


def _describe(length: float, bound: float, spanning: float, was_exact: bool) -> None:
    ratio = length / spanning if spanning else 1
    figures = f"length {length:.12g}, ratio to the spanning tree {ratio:.9f}"
    if bound == length:
        log.info(f"exact, optimal: {figures}")
    elif was_exact:
        log.warning(f"the search stopped early, with a gap of {1 - bound / length:.3%}: {figures}")
    else:
        log.info(f"heuristic: {figures}")
