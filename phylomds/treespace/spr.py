"""The unrooted subtree prune-and-regraft distance, between bounds that meet when it is exact.

The search deepens one move at a time, and follows only moves after which the TBR distance still
fits in the moves that remain (Whidden & Matsen 2018). What two trees share is reduced away at every
step. The budget is counted in steps, not in time, so that results can be repeated.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.tree.binary import BinaryTree
from phylomds.tree.clades import clade_bits, greedily_compatible, tree_from_clades
from phylomds.tree.splits import SplitTable, on_shared_leaves
from phylomds.tree.tree import Tree
from phylomds.treespace import forests
from phylomds.treespace.reduction import Graph, clades_of, graph_of, moved, reduced
from phylomds.treespace.vectors import Row

#: The steps in a unit of budget: about a second's worth.
STEPS_PER_UNIT = 100_000_000
# What the Python around the kernels costs, in steps for each leaf of a state.
_STEPS_PER_LEAF = 2500
_ROOTS_TRIED = 12


class Bounds(NamedTuple):
    """The distance is at least `least`, and a sequence of `found` moves exists."""

    found: int
    least: int


def spr(table: SplitTable, budget: float) -> Row:
    def row(one: int, others: slice) -> Floats:
        bounds = [spr_distance(table.trees[one], other, budget) for other in table.trees[others]]
        return np.array(bounds, dtype=np.float64)

    return row


def spr_distance(one: Tree, other: Tree, budget: float) -> Bounds:
    """For unrooted trees with one order of leaves. Polytomies resolve in the way that suits."""
    steps = int(min(budget, 1e9) * STEPS_PER_UNIT)
    if len(one) < 4:
        return Bounds(0, 0)
    if len(one.parents) == len(other.parents) == 2 * len(one) - 2:
        return _Search(steps).bounds(graph_of(one), graph_of(other))
    resolved = _resolved_toward(one, other)
    pair = resolved, _resolved_toward(other, resolved)
    found = spr_distance(*pair, budget / 2).found
    # Leaving leaves out never adds to the distance, and what is left here has one resolution.
    (one, other), _ = on_shared_leaves([_without_polytomies(one), other])
    (one, other), _ = on_shared_leaves([one, _without_polytomies(other)])
    return Bounds(found, max(min(1, found), spr_distance(one, other, budget / 2).least))


def _resolved_toward(tree: Tree, guide: Tree) -> Tree:
    table = SplitTable([tree, guide])
    own, others = (table.ids[i, : table.sizes[i]] for i in (0, 1))
    bits = clade_bits(table)
    bits = bits[greedily_compatible(bits, others, own)]
    return tree_from_clades(tree.names, bits, np.zeros(len(bits)), np.zeros(len(tree))).binary()


def _without_polytomies(tree: Tree) -> Tree:
    """Keep the two largest children of each node, and three of the root."""
    capacity, is_kept = [2] * tree.root + [3], np.ones(len(tree.parents), dtype=bool)
    for node in np.argsort(-tree.leaf_counts, kind="stable")[1:].tolist():
        parent = tree.parents[node]
        capacity[parent] -= 1
        is_kept[node] = is_kept[parent] and capacity[parent] >= 0
    return tree.pruned(np.flatnonzero(is_kept[: len(tree)]))


class _OutOfSteps(Exception):
    pass


def _adjacency(graph: Graph) -> tuple[Ints, list[int]]:
    """A graph as adjacency, with the graph's name for each of their nodes. Leaves stay in order."""
    nodes = sorted(graph)
    numbers = {node: number for number, node in enumerate(nodes)}
    rows = [[numbers[each] for each in graph[node]] for node in nodes]
    return np.array([row if len(row) == 3 else [row[0], -1, -1] for row in rows]), nodes


class _Search:
    def __init__(self, steps: int) -> None:
        self._steps = steps
        # The most moves that are known to be too few, for each state that has been searched.
        self._too_few: dict[frozenset[int], int] = {}

    def bounds(self, tree: Graph, target: Graph) -> Bounds:
        tree, target = reduced(tree, target)
        if not tree:
            return Bounds(0, 0)
        found, least = self._quick_bounds(tree, target)
        reserve, self._steps = self._steps // 3, self._steps - self._steps // 3
        with suppress(_OutOfSteps):
            while least < found and not self.within(tree, target, least):
                least += 1
            tbr = least
            while least < found:
                if self._solve(tree, target, tbr, least) is not None:
                    return Bounds(least, least)
                least += 1
        # No proof is in reach: spend the rest on a shorter sequence.
        self._steps = reserve
        with suppress(_OutOfSteps):
            while least < found:
                shorter = self._solve(tree, target, 1, found - 1)
                found, least = (found, found) if shorter is None else (shorter, least)
        return Bounds(found, least)

    def _quick_bounds(self, tree: Graph, target: Graph) -> Bounds:
        """From greedy forests, with several leaves as the root and either tree as the guide."""
        both, taxa = (_adjacency(tree)[0], _adjacency(target)[0]), len(tree) // 2 + 1
        found, least, allowance = taxa - 3, 1, self._steps // 4
        for leaf in range(0, taxa, -(-taxa // _ROOTS_TRIED)):
            for adjacency, guide in (both, both[::-1]):
                forest = forests.new_forest(guide, leaf, allowance)
                forests.plant(forest, adjacency, leaf)
                least = max(least, forests.least_cuts(forest, 0, False, taxa))
                found = min(found, forests.rooted_moves(forest))
                self._steps -= allowance - max(0, forests.steps_left(forest))
                allowance = forests.steps_left(forest)
                if allowance <= 0 or found == least:
                    return Bounds(found, least)
        return Bounds(found, least)

    def _spend(self, forest: forests.Forest) -> None:
        self._steps = forests.steps_left(forest)
        if self._steps < 0:
            raise _OutOfSteps

    def within(self, tree: Graph, target: Graph, cuts: int) -> bool:
        forest = forests.new_forest(_adjacency(target)[0], 0, self._steps)
        forests.plant(forest, _adjacency(tree)[0], 0)
        answer = forests.agrees_within(forest, cuts)
        self._spend(forest)
        return answer == forests.YES

    def _solve(self, tree: Graph, target: Graph, tbr: int, moves: int) -> int | None:
        """The length of a sequence of at most `moves`, if any. `tbr` bounds the TBR from below."""
        tree, target = reduced(tree, target)
        if not tree:
            return 0
        self._steps -= _STEPS_PER_LEAF * len(tree) // 2
        if self._too_few.get(state := clades_of(tree), 0) >= moves:
            return None
        # The moves that bring the trees closest come first.
        for cuts in range(max(0, tbr - 1), moves):
            for neighbour in self._neighbours(tree, target, cuts):
                if (rest := self._solve(neighbour, target, cuts, moves - 1)) is not None:
                    return rest + 1
        self._too_few[state] = moves
        return None

    def _neighbours(self, tree: Graph, target: Graph, cuts: int) -> Iterator[Graph]:
        adjacency, nodes = _adjacency(tree)
        forest = forests.new_forest(_adjacency(target)[0], 0, 0)
        scratch = BinaryTree(np.empty_like(adjacency), np.zeros(adjacency.shape))
        found = np.empty((len(adjacency), 2), dtype=np.int64)
        for attachment in range(len(adjacency) // 2 + 1, len(adjacency)):
            for subtree in adjacency[attachment].tolist():
                forests.allow(forest, self._steps)
                hopeful = forests.hopeful_moves(
                    forest, adjacency, attachment, subtree, cuts, scratch, found
                )
                self._spend(forest)
                for one, other in found[:hopeful].tolist():
                    yield moved(tree, nodes[attachment], nodes[subtree], nodes[one], nodes[other])
