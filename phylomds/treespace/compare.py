"""Distances between trees: for a pair, or for all pairs of a set."""

from collections.abc import Iterator, Sequence

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats
from phylomds.data.names import find_names
from phylomds.errors import DataError, OptionError
from phylomds.options.stages import SPR_BUDGET
from phylomds.runtime.cluster import distributed_map
from phylomds.runtime.messages import counted, log, progress
from phylomds.tree.splits import SplitTable, on_shared_leaves, warn_left_out
from phylomds.tree.tree import Tree, titles_of
from phylomds.treespace import vectors
lazy from phylomds.data.matrix import DistanceMatrix, PartialMatrix, empty_square, mirror_lower
lazy from phylomds.treespace.clustering import clustering
lazy from phylomds.treespace.geodesic import geodesic
lazy from phylomds.treespace.partial import partial_rf
lazy from phylomds.treespace.quartets import quartet
lazy from phylomds.treespace.spr import spr

# Fewer leaves have only one topology.
_LEAST_SHARED = 4


def _metric(table: SplitTable, name: str, interior: bool, budget: float) -> vectors.Row:
    """The metric's rows. Those of `spr` have two columns: the moves found, and the lower bound."""
    match name:
        case "rf" | "nrf":
            return vectors.rf(table) if name == "rf" else vectors.nrf(table)
        case "wrf" | "branch-score":
            return vectors.length_difference(table, 1 if name == "wrf" else 2)
        case "path" | "weighted-path":
            return vectors.path_difference(table, weighted=name != "path")
        case "quartet":
            return quartet(table)
        case "clustering":
            return clustering(table)
        case "geodesic":
            return geodesic(table, interior=interior)
        case "spr":
            return spr(table, budget)
    raise OptionError(f"there is no metric {name!r}")


def compare_trees(
    one: Tree,
    other: Tree,
    metrics: Sequence[str] = ("rf", "nrf"),
    *,
    interior: bool = False,
    budget: float = SPR_BUDGET,
) -> dict[str, float]:
    """Distances between two trees, read as unrooted on the leaves that both have.

    Args:
        one: A tree.
        other: Another.
        metrics: Any of "rf", "nrf", "wrf", "branch-score", "path", "weighted-path", "quartet",
            "clustering", "geodesic" and "spr".
        interior: Whether to leave the leaf edges out of the geodesic.
        budget: The work on each "spr", in about seconds.

    Returns:
        The number of shared "taxa", and each metric; "spr" comes with "spr_min".

    Example:
        >>> compare_trees(*phylomds.parse_newick("(a,b,(c,d));(a,c,(b,d));"), "rf")
        {'taxa': 4, 'rf': 2.0}
    """
    require_type("one", one, Tree)
    require_type("other", other, Tree)
    matched, left_out = on_shared_leaves([one, other])
    warn_left_out(left_out)
    table = SplitTable(matched)
    if is_void := bool(left_out) and len(table.names) < _LEAST_SHARED:
        log.warning(f"trees that share under {_LEAST_SHARED} leaves have no distance")
    result: dict[str, float] = {"taxa": len(table.names)}
    for name in [metrics] if isinstance(metrics, str) else metrics:
        values = _metric(table, name, interior, budget)(0, slice(1, 2)).ravel()
        result |= zip((name, f"{name}_min"), np.where(is_void, np.nan, values).tolist())
    return result


def paired(first_count: int, second_count: int) -> Iterator[tuple[int, int]]:
    """A single tree meets every tree of the other file; otherwise trees pair up in order."""
    if 1 not in (first_count, second_count) and first_count != second_count:
        raise DataError(
            f"{first_count} trees cannot be paired with {second_count};"
            " give equal numbers, or a single tree in one file"
        )
    for place in range(max(first_count, second_count)):
        yield place % first_count, place % second_count


def compare_all(
    trees: Sequence[Tree],
    metric: str | None = None,
    *,
    interior: bool = False,
    budget: float = SPR_BUDGET,
) -> DistanceMatrix | PartialMatrix:
    """The distances between all trees, each pair on the leaves that it shares.

    Args:
        trees: Read as unrooted. The matrix has their titles, if all have different ones.
        metric: As for `compare_trees`. By default "rf", or "nrf" if the trees' leaves differ.
        interior: Whether to leave the leaf edges out of the geodesic.
        budget: The work on each "spr", in about seconds.

    Returns:
        A `PartialMatrix` if some pairs share under four leaves.
    """
    square = empty_square(len(trees))
    leaf_sets = {frozenset(name.replace(" ", "_") for name in tree.names) for tree in trees}
    if len(leaf_sets) > 1:
        metric = metric or "nrf"
        log.warning(f"the trees' leaves differ, so each pair has the {metric} of those it shares")
    rows, inexact = _Rows(trees, (metric or "rf", interior, budget), len(leaf_sets) == 1), 0
    with progress("pairs", len(trees) * (len(trees) - 1) // 2) as advance:
        for one, values in enumerate(distributed_map(rows.before, range(1, len(trees))), 1):
            square[one, :one] = values[:, 0]
            inexact += int((values[:, 0] > values[:, -1]).sum())
            advance(one)
    if inexact:
        log.warning(f"for {counted(inexact, 'pair')} the SPR distance is only an upper bound")
    np.fill_diagonal(square, 0)
    mirror_lower(square)
    names = titles_of(trees) or tuple(f"tree{number + 1}" for number in range(len(trees)))
    if void := int(np.isnan(square).sum()) // 2:
        log.warning(
            f"no distance (NA) for {counted(void, 'pair')} sharing under {_LEAST_SHARED} leaves"
        )
    return PartialMatrix(names, square) if void else DistanceMatrix(names, square)


class _Rows:
    """The rows of the matrix. A cluster's worker gets only the trees, and prepares them itself."""

    def __init__(
        self, trees: Sequence[Tree], metric: tuple[str, bool, float], same_leaves: bool
    ) -> None:
        self._given = trees, metric, same_leaves
        self._row = _metric(SplitTable.of(trees), *metric) if same_leaves else None
        if not same_leaves and metric[0] in ("rf", "nrf"):
            self._row = partial_rf(trees, normalised=metric[0] == "nrf")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _Rows, self._given

    def before(self, one: int) -> Floats:
        """(earlier trees, the metric's columns)."""
        if self._row:
            return self._row(one, slice(0, one)).reshape(one, -1)
        trees, metric, _ = self._given
        values = np.full((one, 2), np.nan)
        for other, own in enumerate(values):
            if (find_names(trees[one].names, trees[other].names) >= 0).sum() >= _LEAST_SHARED:
                pair = on_shared_leaves([trees[one], trees[other]])[0]
                table = SplitTable(pair)
                own[:] = _metric(table, *metric)(0, slice(1, 2)).ravel()
        return values
