"""Choosing full Steiner trees that together span the terminals (Warme 1998).

With x_F for whether tree F is used, minimise the length subject to sum (|F| - 1) x_F = n - 1 and,
for every set S of terminals, sum max(0, |F & S| - 1) x_F <= |S| - 1. The sets are added as the
linear relaxation breaks them. It nearly always ends in whole numbers; if not, HiGHS branches.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

import highspy
import numpy as np

from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.errors import DataError
from phylomds.graphs.flow import UNREACHED, saturate
from phylomds.graphs.union_find import unite
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import progress
from phylomds.steiner.length.budget import Budget

_NOISE = 1e-6
# Costs average this, which puts HiGHS's absolute tolerances far below ours.
_COST = 1e3
_NODES_PER_SECOND = 20
_LIMITS = highspy.HighsModelStatus.kTimeLimit, highspy.HighsModelStatus.kSolutionLimit
_LEVELS = (0, 0.3, 0.55, 1 - _NOISE)


def concatenate(
    size: int, sets: Sequence[tuple[int, ...]], lengths: Floats, budget: Budget
) -> tuple[Ints | None, float]:
    """The trees of the shortest spanning choice, or None if the budget ends; and a lower bound."""
    # HiGHS keeps its pool of threads between solvers, and fails if one asks for another size.
    highspy.Highs.resetGlobalScheduler(True)
    try:
        return _solve(size, sets, lengths, budget)
    finally:
        highspy.Highs.resetGlobalScheduler(True)


def _solve(
    size: int, sets: Sequence[tuple[int, ...]], lengths: Floats, budget: Budget
) -> tuple[Ints | None, float]:
    has = np.zeros((size, len(sets)), dtype=bool)
    for tree, terminals in enumerate(sets):
        has[terminals, tree] = True
    solver = highspy.Highs()
    trees = np.arange(len(sets), dtype=np.int32)
    unit = lengths.mean() / _COST
    for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}.items():
        solver.setOptionValue(option, value)
    solver.addVars(len(sets), np.zeros(len(sets)), np.ones(len(sets)))
    solver.changeColsCost(len(sets), trees, lengths / unit)

    def require(least: float, coefficients: Ints | Flags, most: float) -> None:
        used = trees[coefficients > 0]
        solver.addRow(least, most, len(used), used, coefficients[used].astype(float))

    edges = has.sum(axis=0) - 1
    require(size - 1, edges, size - 1)
    for row in has:
        require(1, row, np.inf)
    pairs = Counter(pair for terminals in sets for pair in combinations(terminals, 2))
    for one, other in (pair for pair, count in pairs.items() if count > 1):
        require(-np.inf, has[one] & has[other], 1)

    bound, is_branching = 0.0, False
    with progress("relaxations", None) as advance:
        while not budget.is_spent():
            solver.setOptionValue("time_limit", solver.getRunTime() + budget.seconds_left())
            solver.setOptionValue(
                "mip_max_nodes", 1 + int(min(1e9, _NODES_PER_SECOND * budget.work_left))
            )
            solver.run()
            if (status := solver.getModelStatus()) in _LIMITS:
                break
            if status != highspy.HighsModelStatus.kOptimal:
                raise DataError(
                    f"HiGHS failed on these points ({solver.modelStatusToString(status)});"
                    " use `exact=False`"
                )
            x, info = np.array(solver.getSolution().col_value), solver.getInfo()
            bound = max(bound, info.objective_function_value * unit)
            budget.spend(
                0.2 + info.mip_node_count / _NODES_PER_SECOND if is_branching else 1e-4 * size
            )
            advance(1)
            broken = _overfull(has[:, x > _NOISE], x[x > _NOISE])
            for inside in broken:
                held, count = np.maximum(0, has[inside].sum(axis=0) - 1), int(inside.sum())
                if 2 * count < size:
                    require(-np.inf, held, count - 1)
                else:
                    # The same, taken from the equation: a row with fewer entries.
                    require(size - count, edges - held, np.inf)
            if not broken and abs(x - x.round()).max() < _NOISE:
                return np.flatnonzero(x > 0.5), bound
            # After each integer solve, tighten the relaxation again before the next.
            is_branching = not broken
            kind = (
                highspy.HighsVarType.kInteger if is_branching else highspy.HighsVarType.kContinuous
            )
            solver.changeColsIntegrality(len(sets), trees, np.full(len(sets), kind))
    return None, bound


def _overfull(has: Flags, x: Floats) -> list[Flags]:
    """Sets of terminals that hold too much of x. If there is any, at least one is found."""
    counts = has.astype(np.float32)

    def broken(candidates: Iterable[Flags]) -> list[Flags]:
        sets = np.array([*{s.tobytes(): s for s in candidates}.values()]).reshape(-1, len(has))
        excess = np.maximum(0, sets.astype(np.float32) @ counts - 1) @ x - (sets.sum(axis=1) - 1)
        return list(sets[(excess > _NOISE) & sets.any(axis=1)])

    # Ruling out one cycle only makes the relaxation use the next. Whole parts, and all the rest
    # beside a part, are what force it to link up.
    parts = [part for least in _LEVELS for part in _parts(has[:, x > least])]
    worst = broken(_worst_sets(has, x))
    solid = np.array(_parts(has[:, x > 1 - _NOISE]))
    grown: list[Any] = [solid[(solid & each).any(axis=1)].any(axis=0) for each in worst]
    return broken([*parts, *(~part for part in parts), *worst, *grown])


def _parts(has: Flags) -> list[Flags]:
    """The connected parts that some trees make of the terminals."""
    trees, terminals = np.nonzero(has.T)
    labels = np.arange(len(has))
    _label_parts(np.ascontiguousarray(trees), np.ascontiguousarray(terminals), labels)
    return list(np.flatnonzero(labels == np.arange(len(has)))[:, None] == labels)


@kernel
def _label_parts(trees: Ints, terminals: Ints, labels: Ints) -> None:
    """Union-find: each terminal gets the least number in its part."""
    for index in range(1, len(trees)):
        if trees[index] == trees[index - 1]:
            unite(labels, terminals[index - 1], terminals[index])
    for terminal in range(len(labels)):
        labels[terminal] = labels[labels[terminal]]


def _worst_sets(has: Flags, x: Floats) -> Iterator[Flags]:
    """Padberg and Wolsey: the worst set with one terminal, then the same without it, and so on."""
    waiting = _crowded_parts(has, x, np.arange(len(has)))
    while waiting:
        part, inside = waiting.pop(), np.zeros(len(has), dtype=bool)
        # Losing the most crowded terminal breaks a part up soonest.
        part = np.roll(part, -int((has[part] @ x).argmax()))
        inside[part[_worst_with_first(has[part], x)]] = True
        yield inside
        waiting += _crowded_parts(has, x, part[1:])


def _crowded_parts(has: Flags, x: Floats, terminals: Ints) -> list[Ints]:
    """The connected parts that remain when terminals with at most 1 of x on them are peeled off."""
    own = has[terminals]
    while True:
        shared = own.sum(axis=0) > 1
        own, x = own[:, shared], x[shared]
        if (stays := own @ x > 1 + _NOISE).all():
            return [terminals[part] for part in _parts(own)]
        own, terminals = own[stays], terminals[stays]


def _worst_with_first(has: Flags, x: Floats) -> Flags:
    """A set gains (its x) - 1 for each terminal, and pays x for each tree that it touches."""
    shared = has.sum(axis=0) > 1
    has, x = np.ascontiguousarray(has[:, shared]), x[shared]
    capacity = np.concatenate([[1e3 * len(has)], has[1:] @ x - 1, x])
    nodes = np.arange(sum(has.shape))
    came_from, queue = np.empty((2, len(nodes) + 1), dtype=np.int64)
    saturate(
        has, nodes[: len(has)], nodes[len(has) :], capacity, np.empty(has.shape), came_from, queue
    )
    return came_from[: len(has)] != UNREACHED
