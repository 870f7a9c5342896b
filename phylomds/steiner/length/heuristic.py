"""A short Steiner tree in any dimension, by local search with annealing.

Every terminal is a leaf, and a Steiner point may sit on one. A move takes a short cut between two
nearby edges, drops a long edge of the cycle that this closes, and lets the Steiner points
around the changes settle. Inserting a Steiner point into a sharp corner is the smallest such move.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import inlined, kernel, signed, subroutine
from phylomds.runtime.messages import progress
from phylomds.steiner.balance import edge_lengths, node_positions
from phylomds.steiner.length.geometry import (
    distance,
    fermat_length,
    fermat_weights,
    squared_distance,
)
from phylomds.steiner.length.spanning import nearest
from phylomds.tree.binary import (
    BinaryTree,
    beyond,
    depth_first,
    is_leaf,
    regraft,
)
from phylomds.tree.tree import Tree

_NEIGHBOURS = 18
_MOST_TRIALS = 2500  # for each terminal, in one run
_MOST_RUNS = 4
# A move may lengthen the tree by about this share of the edge that it drops.
_HOT, _COLD = 0.05, 0.003
# Settling seldom gains more than this share of that edge.
_SETTLING = 0.2
_STAGES = 20
# Work is counted in trials times dimensions; large inputs get fewer trials for each point.
_MOST_WORK = 4e7
_LEAST_TRIALS = 100
_LONGEST_CLIMB = 2000
_MOST_SHIFTS = 60


class _Network(NamedTuple):
    tree: BinaryTree
    points: Floats
    parents: Ints  # toward any one leaf; only for finding paths
    marks: Ints  # the last counts the markings
    path: Ints
    queue: Ints
    # What a trial has overwritten:
    saved_nodes: Ints  # (nodes, 4): a node and its adjacency
    saved_points: Floats


def shortened(tree: Tree, terminals: Floats, seed: int) -> Tree:
    """The best of some annealing runs from a binary tree of three or more distinct terminals."""
    rng, size = np.random.default_rng(seed), len(tree)
    near = nearest(terminals, _NEIGHBOURS)
    affordable = _MOST_WORK / (size * (2 + terminals.shape[1] / 8))
    trials = int(np.clip(affordable, _LEAST_TRIALS, _MOST_TRIALS))
    runs = int(np.clip(200 / size, 1, _MOST_RUNS)) if size > 3 else 0
    best = tree = settled(tree, terminals)
    # Going through the points in the tree's order keeps the work in the CPU's cache.
    visits = np.argsort(tree.leaf_starts[:size])
    temperatures = np.append(np.geomspace(_HOT, _COLD, _STAGES - 2), [0, 0])
    with progress("annealing", runs * _STAGES) as advance:
        for _ in range(runs):
            network = _network(tree, terminals)
            for temperature in temperatures:
                _anneal(
                    network,
                    near,
                    visits,
                    trials // _STAGES,
                    temperature,
                    int(rng.integers(1 << 62)),
                )
                advance(1)
            found = settled(_tree(network, tree), terminals)
            best = min(best, found, key=lambda each: each.lengths[:-1].sum())
    return best


def settled(tree: Tree, terminals: Floats) -> Tree:
    """The tree with its Steiner points moved to where its topology is shortest."""
    for _ in range(30):
        network, before = _network(tree, terminals), tree.lengths[:-1].sum()
        # Single points can land on terminals and leave them; all together converge faster.
        _settle_all(network, 1e-15 * before / len(tree))
        tree = _tree(network, tree)
        for _ in range(10):
            tree = replace(tree, lengths=edge_lengths(tree, node_positions(tree, terminals)))
        if abs(before - tree.lengths[:-1].sum()) <= 1e-13 * len(tree) * before:
            break
    return tree


def _network(tree: Tree, terminals: Floats) -> _Network:
    editable = BinaryTree.of(tree)
    capacity = 2 * _MOST_SHIFTS + 32
    return _Network(
        editable,
        node_positions(tree, terminals),
        depth_first(editable.adjacency, 0)[1],
        np.zeros(len(editable.adjacency) + 1, dtype=np.int64),
        np.empty(_LONGEST_CLIMB + 16, dtype=np.int64),
        np.empty(4 * capacity, dtype=np.int64),
        np.empty((capacity, 4), dtype=np.int64),
        np.empty((capacity, terminals.shape[1])),
    )


def _tree(network: _Network, like: Tree) -> Tree:
    edges, _ = network.tree.edges()
    lengths = np.linalg.norm(network.points[edges[:, 0]] - network.points[edges[:, 1]], axis=1)
    return network.tree.to_tree(like.names, lengths)


@inlined
def _around(network: _Network, node: int) -> float:
    points, adjacency = network.points, network.tree.adjacency
    to_first = distance(points, node, adjacency[node, 0])
    return (
        to_first
        + distance(points, node, adjacency[node, 1])
        + distance(points, node, adjacency[node, 2])
    )


@subroutine
def _shift(network: _Network, node: int) -> float:
    """Move a Steiner point to the best place among its neighbours. Returns what that saves."""
    points, before = network.points, _around(network, node)
    a = network.tree.adjacency[node, 0]
    b = network.tree.adjacency[node, 1]
    c = network.tree.adjacency[node, 2]
    ab, ac = squared_distance(points, a, b), squared_distance(points, a, c)
    of_a, of_b, of_c = fermat_weights(ab, ac, squared_distance(points, b, c))
    for axis in range(points.shape[1]):
        points[node, axis] = (
            of_a * points[a, axis] + of_b * points[b, axis] + of_c * points[c, axis]
        )
    return before - _around(network, node)


@kernel
def _settle_all(network: _Network, negligible: float) -> None:
    is_restless = network.marks
    for sweep in range(200):
        for node in range(len(network.tree.adjacency) // 2 + 1, len(network.tree.adjacency)):
            if sweep == 0 or is_restless[node]:
                is_restless[node] = 0
                if _shift(network, node) > negligible:
                    for neighbour in network.tree.adjacency[node]:
                        is_restless[neighbour] = 1


@inlined
def _random(state: np.uint64) -> np.uint64:
    """A step of Knuth's 64-bit congruential generator. Use the high bits."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def _below(state: np.uint64, shift: int, limit: int) -> int:
    return (signed(state >> np.uint64(shift) & np.uint64(0xFFF)) * limit) >> 12


@kernel
def _anneal(
    network: _Network,
    near: Ints,
    visits: Ints,
    trials: int,
    temperature: float,
    seed: int,
) -> None:
    adjacency, state = network.tree.adjacency, np.uint64(seed)
    for terminal in visits:
        for _ in range(trials):
            state = _random(state)
            one = adjacency[terminal, 0]
            other = adjacency[near[terminal, 1 + _below(state, 52, near.shape[1] - 1)], 0]
            # In many dimensions most Steiner points are next to no terminal: wander to them.
            while _below(state, 40, 4) == 0:
                state = _random(state)
                step = adjacency[other, _below(state, 52, 3)]
                one, other = other if is_leaf(adjacency, step) else step, one
            edges = (
                one,
                adjacency[one, _below(state, 28, 3)],
                other,
                adjacency[other, _below(state, 16, 3)],
            )
            state = _random(state)
            allowed = -temperature * math.log((_below(state, 52, 4096) + 0.5) / 4096)
            _try_short_cut(network, edges, allowed, state)


@subroutine
def _find_path(network: _Network, start: int, end: int) -> int:
    """Put the nodes from start to end in path[1:]. Returns their number, or 0 if they are far."""
    parents, marks, path = network.parents, network.marks, network.path
    # Climb from both ends in turn, until one reaches a node that the other has marked.
    stamp = marks[-1] = marks[-1] + 1
    here, there, meeting = start, end, -1
    for _ in range(_LONGEST_CLIMB):
        if here >= 0:
            if marks[here] == stamp:
                meeting = here
                break
            marks[here], here = stamp, parents[here]
        here, there = there, here
    if meeting < 0:
        return 0
    count = 1
    while start != meeting:
        path[count], start, count = start, parents[start], count + 1
    path[count], node = meeting, end
    while node != meeting:
        node, count = parents[node], count + 1
    place = count
    while end != meeting:
        path[place], end, place = end, parents[end], place - 1
    return count


@inlined
def _corner(network: _Network, attachment: int, subtree: int) -> float:
    """What straightening would save at an attachment that loses its subtree."""
    left, right = beyond(network.tree.adjacency, attachment, subtree)
    points = network.points
    return (
        distance(points, attachment, left)
        + distance(points, attachment, right)
        - distance(points, left, right)
    )


@subroutine
def _save(network: _Network, node: int, saved: int) -> int:
    network.saved_nodes[saved, 0] = node
    for slot in range(3):
        network.saved_nodes[saved, 1 + slot] = network.tree.adjacency[node, slot]
    for axis in range(network.points.shape[1]):
        network.saved_points[saved, axis] = network.points[node, axis]
    return saved + 1


@subroutine
def _restore(network: _Network, saved: int) -> None:
    for index in range(saved - 1, -1, -1):
        node = network.saved_nodes[index, 0]
        for slot in range(3):
            network.tree.adjacency[node, slot] = network.saved_nodes[index, 1 + slot]
        for axis in range(network.points.shape[1]):
            network.points[node, axis] = network.saved_points[index, axis]


@subroutine
def _try_short_cut(
    network: _Network, edges: tuple[int, int, int, int], allowed: float, state: np.uint64
) -> None:
    """Link two edges, if that adds at most `allowed` times the length of the edge that goes."""
    adjacency, points, path = network.tree.adjacency, network.points, network.path
    a, b, c, d = edges
    last = 0 if a in (c, d) or b in (c, d) else _find_path(network, a, c)
    if not last:
        return
    # Stretch the path to run through both edges.
    first = 1 if path[2] == b else 0
    path[0], path[last + 1], last = b, d, last + (path[last - 1] != d)
    # Always dropping the longest edge would miss those that save more at their corners.
    drop, highest = first, 0.0
    for place in range(first, last):
        state = _random(state)
        score = squared_distance(points, path[place], path[place + 1]) * (
            1 + 3 * _below(state, 52, 4096) / 4096
        )
        if score > highest:
            drop, highest = place, score
    near, far = path[drop], path[drop + 1]
    dropped = distance(points, near, far)
    moves_near, moves_far = drop > first + 1, drop < last - 2

    # Most short cuts are plainly too long, even before anything settles.
    a, b, c, d = path[first], path[first + 1], path[last], path[last - 1]
    ab, cd = squared_distance(points, a, b), squared_distance(points, c, d)
    added, saving = np.inf, dropped
    if moves_near:
        saving += _corner(network, near, far)
        for end in (c, d) if moves_far else (far, far):
            via = fermat_length(
                ab, squared_distance(points, a, end), squared_distance(points, b, end)
            )
            added = min(added, via - math.sqrt(ab))
    if moves_far:
        saving += _corner(network, far, near)
        for end in (a, b) if moves_near else (near, near):
            via = fermat_length(
                cd, squared_distance(points, c, end), squared_distance(points, d, end)
            )
            added = min(added, via - math.sqrt(cd))
    if added - saving > (allowed + _SETTLING) * dropped:
        return

    queue, change, saved, waiting = network.queue, 0.0, 0, 2
    queue[0], queue[1] = near, far
    for moves, attachment, subtree, one, other in (
        (moves_near, near, far, a, b),
        (moves_far, far, near, c, d),
    ):
        if moves:
            left, right = beyond(adjacency, attachment, subtree)
            for node in (attachment, left, right, one, other):
                saved, queue[waiting], waiting = _save(network, node, saved), node, waiting + 1
            change -= _around(network, attachment) + distance(points, one, other)
            regraft(network.tree, attachment, subtree, one, other)
            change += _around(network, attachment) + distance(points, left, right)
            change -= _shift(network, attachment)
    for place in range(_MOST_SHIFTS):
        if place == waiting:
            break
        if not is_leaf(adjacency, queue[place]):
            saved = _save(network, queue[place], saved)
            gain = _shift(network, queue[place])
            change -= gain
            for neighbour in adjacency[queue[place]]:
                if gain > 3e-5 * dropped and not is_leaf(adjacency, neighbour):
                    queue[waiting], waiting = neighbour, waiting + 1
    if change < (allowed - 1e-12) * dropped:
        _turn_parents(network, first, last, saved)
    else:
        _restore(network, saved)


@subroutine
def _turn_parents(network: _Network, first: int, last: int, saved: int) -> None:
    """Mend the parents after a move. Only the nodes of the cycle and those relinked can change."""
    adjacency = network.tree.adjacency
    parents = network.parents
    marks = network.marks
    path = network.path
    stamp = marks[-1] = marks[-1] + 1
    for place in range(first, last + 1):
        marks[path[place]] = stamp
    for index in range(saved):
        node, old = network.saved_nodes[index, 0], network.saved_nodes[index, 1:]
        if (
            old[0] != adjacency[node, 0]
            or old[1] != adjacency[node, 1]
            or old[2] != adjacency[node, 2]
        ):
            marks[node] = stamp
    # They form one piece, whose way to the root is as it was.
    top = path[first]
    while parents[top] >= 0 and marks[parents[top]] == stamp:
        top = parents[top]
    path[0], marks[top], waiting = top, 0, 1
    while waiting:
        waiting -= 1
        node = path[waiting]
        for neighbour in adjacency[node]:
            if neighbour >= 0 and marks[neighbour] == stamp:
                parents[neighbour], marks[neighbour] = node, 0
                path[waiting], waiting = neighbour, waiting + 1
