"""The shortest tree in any dimension, by Smith's (1992) branch and bound.

Terminals are inserted one by one, into each edge in turn. That never shortens a tree, so a topology
is dropped once a lower bound on its length reaches the best tree known. The bound is dual: after a
step of `balance`, the forces (edge vector / its earlier length) cancel at every Steiner point.
Scaled to at most 1, their work on the edges is below the length of any placement.
"""

import math
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import kernel, subroutine
from phylomds.runtime.messages import progress
from phylomds.runtime.threads import parallel_map
from phylomds.steiner.balance import balance
from phylomds.steiner.length.budget import TOLERANCE, Budget
from phylomds.steiner.length.geometry import distance
from phylomds.tree.tree import Tree

# Tasks in a wave share one incumbent, so the result does not depend on the threads.
_WAVE = 8
_TASK_SIZE = 3000
_MOST_STEPS = 60
_MOST_FINAL_STEPS = 5000
_SHORTEST = 1e-7


class _Stack(NamedTuple):
    """Row k describes the topology on the first k terminals."""

    choices: Ints  # the place in `orders` of the edge that took the last terminal
    orders: Ints
    parents: Ints
    reach: Floats
    bounds: Floats
    points: Floats
    pull: Floats
    best_parents: Ints
    best_reach: Floats


def smith(terminals: Floats, incumbent: Tree, budget: Budget) -> tuple[Tree, float]:
    """The best tree found, and a lower bound on the shortest."""
    order = _far_first(terminals)
    best, proven = float(incumbent.lengths[:-1].sum()), np.inf
    tasks: list[tuple[list[int], float]] = [([], 0.0)]

    def explore(task: tuple[list[int], float]) -> tuple[_Stack, int, int, float, float]:
        stack = _new_stack(terminals[order], task[0])
        return stack, *_explore(stack, len(task[0]) + 3, best)

    with progress("topologies", None) as advance:
        while tasks and not budget.is_spent():
            wave, tasks = tasks[-_WAVE:], tasks[:-_WAVE]
            for (prefix, _), (stack, depth, tried, length, least) in zip(
                wave, [*parallel_map(explore, wave)]
            ):
                if length < best:
                    best, incumbent = length, _tree_of(stack, order, incumbent)
                proven = min(proven, least)
                tasks += _unfinished(stack, len(prefix) + 3, depth)
                budget.spend(tried * 8e-8 * len(terminals) * (2 + terminals.shape[1]) ** 0.5)
                advance(tried)
    return incumbent, min(best, proven, *(bound for _, bound in tasks))


def _far_first(terminals: Floats) -> Ints:
    """Each terminal as far as can be from those before it, which makes bounds rise early."""
    order, gaps = [], np.linalg.norm(terminals - terminals.mean(axis=0), axis=1)
    for place in range(len(terminals)):
        order.append(int(gaps.argmax()))
        to_newest = np.linalg.norm(terminals - terminals[order[-1]], axis=1)
        gaps = np.minimum(gaps, to_newest) if place else to_newest
    return np.array(order)


def _new_stack(terminals: Floats, prefix: list[int]) -> _Stack:
    """Terminal k comes with the Steiner point size + k - 2. The first of those is the root."""
    size, nodes = len(terminals), 2 * len(terminals) - 2
    choices = np.zeros(size + 2, dtype=np.int64)
    choices[4 : 4 + len(prefix)] = prefix
    orders, parents = np.empty((2, size + 1, nodes), dtype=np.int64)
    reach, points = np.ones((size + 1, nodes)), np.vstack([terminals, terminals[2:]])
    orders[3, :3], parents[3, :3] = range(3), size
    rest = points, np.empty(nodes), np.empty(nodes, dtype=np.int64), np.empty(nodes)
    return _Stack(choices, orders, parents, reach, np.zeros(size + 1), *rest)


def _unfinished(stack: _Stack, top: int, depth: int) -> list[tuple[list[int], float]]:
    """The topologies that a task did not get to, as new tasks."""
    return [
        ([*stack.choices[4:level].tolist(), choice], stack.bounds[level - 1])
        for level in range(top + 1, depth + 1)
        for choice in range(stack.choices[level] + (level < depth), 2 * level - 5)
    ]


def _tree_of(stack: _Stack, order: Ints, like: Tree) -> Tree:
    numbers = np.concatenate([order, np.arange(len(order), len(stack.pull))])
    nodes = np.delete(np.arange(len(numbers)), len(order))
    edges = np.column_stack([numbers[nodes], numbers[stack.best_parents[nodes]]])
    return Tree.from_edges(like.names, edges, stack.best_reach[nodes], len(order))


@kernel
def _explore(stack: _Stack, top: int, best: float) -> tuple[int, int, float, float]:
    """Search below the topology of `top` terminals that the choices give, for a while.

    Returns the depth at which it stopped, the topologies tried, the best length, and the least
    bound of a whole topology that could not be settled.
    """
    size, choices, least, tried = len(stack.bounds) - 1, stack.choices, np.inf, 0
    for level in range(4, top):
        _insert(stack, level)
    level = top
    while level > top or tried == 0:
        if tried >= _TASK_SIZE:
            return level, tried, best, least
        if level > 3:
            _insert(stack, level)
        length, bound = _bracket(stack, level, best)
        tried += 1
        if level == size and length < best:
            best = length
            for node in range(len(stack.pull)):
                stack.best_parents[node] = stack.parents[level, node]
                stack.best_reach[node] = stack.reach[level, node]
        if bound < best * (1 - TOLERANCE / 10) and level < size:
            stack.bounds[level], level = bound, level + 1
            choices[level] = 0
            continue
        least = min(least, bound)
        while level > top and choices[level] == 2 * level - 6:
            level -= 1
        choices[level] += level > top
    return top, tried, best, least


@subroutine
def _insert(stack: _Stack, level: int) -> None:
    """Make row `level` from the one before, by hanging one more terminal from an edge."""
    size, place = len(stack.bounds) - 1, stack.choices[level]
    order, parents, reach = stack.orders[level], stack.parents[level], stack.reach[level]
    leaf, attachment, total = level - 1, size + level - 3, 0.0
    for index in range(2 * level - 5):
        node = order[index + 2 * (index > place)] = stack.orders[level - 1, index]
        parents[node], reach[node] = stack.parents[level - 1, node], stack.reach[level - 1, node]
        total += reach[node]
    below, order[place + 1], order[place + 2] = order[place], leaf, attachment
    parents[attachment], parents[below], parents[leaf] = parents[below], attachment, attachment
    reach[attachment] = reach[below] = reach[below] / 2
    reach[leaf] = total / level
    # An edge that has shrunk to nothing would take long to grow again.
    for node in order[: 2 * level - 3]:
        reach[node] = max(reach[node], 0.05 * total / level)


@subroutine
def _bracket(stack: _Stack, level: int, best: float) -> tuple[float, float]:
    """An upper and a lower bound on a topology's length, refined until they decide its fate."""
    size, order = len(stack.bounds) - 1, stack.orders[level, : 2 * level - 3]
    parents, reach, bound = stack.parents[level], stack.reach[level], 0.0
    for step in range(_MOST_FINAL_STEPS if level == size else _MOST_STEPS):
        balance(order, parents, size, reach, stack.points, stack.pull)
        length = work = strongest = 0.0
        for node in order:
            edge = distance(stack.points, node, parents[node])
            force = edge / reach[node]
            length, work, strongest = length + edge, work + edge * force, max(strongest, force)
            # Overshooting each change of length makes the iteration converge sooner.
            reach[node] = max(_SHORTEST, edge * (math.sqrt(force) if step else 1.0))
        bound = max(bound, work / strongest)
        if bound >= min(best, length) * (1 - TOLERANCE / 10) or (length < best and level < size):
            break
    return length, bound
