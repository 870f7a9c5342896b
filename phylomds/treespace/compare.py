"""Distances between pairs of trees."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from phylomds.data.names import find_names
from phylomds.data.tree import Tree
from phylomds.errors import DataError, OptionError
from phylomds.runtime.messages import log, some
from phylomds.treespace.splits import inner_splits


def _rf(one: Tree, other: Tree) -> float:
    return len(np.setxor1d(inner_splits(one), inner_splits(other), assume_unique=True))


def _nrf(one: Tree, other: Tree) -> float:
    return _rf(one, other) / max(1, 2 * len(one) - 6)


METRICS: dict[str, Callable[[Tree, Tree], float]] = {"rf": _rf, "nrf": _nrf}


def compare_trees(
    one: Tree, other: Tree, metrics: Sequence[str] = ("rf", "nrf")
) -> dict[str, float]:
    """The number of shared `taxa`, then each metric. Both trees are read as unrooted."""
    if unknown := [metric for metric in metrics if metric not in METRICS]:
        raise OptionError(f"there is no metric {unknown[0]!r}")
    found = find_names(one.names, other.names)
    shared = np.flatnonzero(found >= 0)
    if not len(shared):
        raise DataError(
            f"the trees share no leaf: {some(one.names, most=3)}"
            f" against {some(other.names, most=3)}"
        )
    left_out = [one.names[leaf] for leaf in np.flatnonzero(found < 0)]
    left_out += [other.names[leaf] for leaf in np.setdiff1d(np.arange(len(other)), found)]
    if left_out:
        log.warning(f"left out, as they are not in both trees: {some(left_out)}")
    one, other = one.pruned(shared), other.pruned(found[shared])
    return {"taxa": len(one)} | {metric: METRICS[metric](one, other) for metric in metrics}


def paired(first_count: int, second_count: int) -> Iterator[tuple[int, int]]:
    """A single tree meets every tree of the other file; otherwise trees pair up in order."""
    if 1 not in (first_count, second_count) and first_count != second_count:
        raise DataError(
            f"{first_count} trees cannot be paired with {second_count};"
            " give equal numbers, or a single tree in one file"
        )
    for place in range(max(first_count, second_count)):
        yield place % first_count, place % second_count
