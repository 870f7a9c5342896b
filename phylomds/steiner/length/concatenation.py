"""Choosing full Steiner trees that together span the terminals (Warme 1998).

With x_F for whether tree F is used, minimise the length subject to sum (|F| - 1) x_F = n - 1 and,
for every set S of terminals, sum max(0, |F & S| - 1) x_F <= |S| - 1. The sets are added as the
linear relaxation breaks them. It nearly always ends in whole numbers; if not, HiGHS branches.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import highspy
import numpy as np

from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.data.flow import UNREACHED, saturate
from phylomds.runtime.messages import progress
from phylomds.steiner.length.budget import Budget

_NOISE = 1e-6
# Costs average this, which puts HiGHS's absolute tolerances far below ours.
_COST = 1e3
_NODES_PER_SECOND = 20


def concatenate(
    size: int, sets: Sequence[tuple[int, ...]], lengths: Floats, budget: Budget
) -> tuple[Ints | None, float]:
    """The trees of the shortest spanning choice, or None if the budget ends; and a lower bound."""
    has = np.zeros((size, len(sets)), dtype=bool)
    for tree, terminals in enumerate(sets):
        has[terminals, tree] = True
    solver, trees, unit = (
        highspy.Highs(),
        np.arange(len(sets), dtype=np.int32),
        lengths.mean() / _COST,
    )
    for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}.items():
        solver.setOptionValue(option, value)
    solver.addVars(len(sets), np.zeros(len(sets)), np.ones(len(sets)))
    solver.changeColsCost(len(sets), trees, lengths / unit)

    def require(least: float, coefficients: Ints | Flags, most: float) -> None:
        used = trees[coefficients > 0]
        solver.addRow(least, most, len(used), used, coefficients[used].astype(float))

    require(size - 1, has.sum(axis=0) - 1, size - 1)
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
            if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                break
            x, info = np.array(solver.getSolution().col_value), solver.getInfo()
            bound = max(bound, info.objective_function_value * unit)
            budget.spend(
                0.2 + info.mip_node_count / _NODES_PER_SECOND if is_branching else 1e-4 * size
            )
            advance(1)
            broken = {tuple(s): s for s in _overfull(has[:, x > _NOISE], x[x > _NOISE])}
            for terminals in broken.values():
                require(-np.inf, has[terminals].sum(axis=0) - 1, len(terminals) - 1)
            if not broken and abs(x - x.round()).max() < _NOISE:
                return np.flatnonzero(x > 0.5), bound
            # After each integer solve, tighten the relaxation again before the next.
            is_branching = not broken
            kind = (
                highspy.HighsVarType.kInteger if is_branching else highspy.HighsVarType.kContinuous
            )
            solver.changeColsIntegrality(len(sets), trees, np.full(len(sets), kind))
    return None, bound


def _overfull(has: Flags, x: Floats) -> Iterator[Ints]:
    """Sets of terminals that hold too much of x. If there is any, at least one is found."""
    for terminals in _crowded_parts(has, x, np.arange(len(has))):
        # Padberg and Wolsey: the worst set with the first terminal, then without it, and so on.
        parts = [terminals]
        while parts:
            part = parts.pop()
            worst = part[_worst_with_first(has[part], x)]
            if x @ np.maximum(0, has[worst].sum(axis=0) - 1) > len(worst) - 1 + _NOISE:
                yield worst
            parts += _crowded_parts(has, x, part[1:])


def _crowded_parts(has: Flags, x: Floats, terminals: Ints) -> list[Ints]:
    """The connected parts that remain when terminals with at most 1 of x on them are peeled off."""
    own = has[terminals]
    while True:
        shared = own.sum(axis=0) > 1
        own, x = own[:, shared], x[shared]
        if (stays := own @ x > 1 + _NOISE).all():
            break
        own, terminals = own[stays], terminals[stays]
    parts = []
    while len(terminals):
        inside = np.arange(len(terminals)) == 0
        while ((grown := own[:, own[inside].any(axis=0)].any(axis=1)) != inside).any():
            inside = grown
        parts.append(terminals[inside])
        own, terminals = own[~inside], terminals[~inside]
    return parts


def _worst_with_first(has: Flags, x: Floats) -> Flags:
    """A set gains (the x on a terminal) - 1 for each terminal, and pays x for each tree it touches."""
    shared = has.sum(axis=0) > 1
    has, x = np.ascontiguousarray(has[:, shared]), x[shared]
    room, nodes = np.concatenate([[1e3 * len(has)], has[1:] @ x - 1, x]), np.arange(sum(has.shape))
    came_from, queue = np.empty((2, len(nodes) + 1), dtype=np.int64)
    saturate(has, nodes[: len(has)], nodes[len(has) :], room, np.empty(has.shape), came_from, queue)
    return came_from[: len(has)] != UNREACHED
