"""Agreement forests: how few edges must be cut from one tree to leave only parts of another.

That is the TBR distance if the trees are read as unrooted, and the rooted SPR distance otherwise.
They bound the unrooted SPR distance from below and above (Whidden & Zeh 2009).

Both trees are stored with parents after children. The guide is climbed node by node, each node
coming to be stood for by one leaf. Two leaves that meet there must be sisters in the forest too, or
else something is cut: one of them, or the branches that hang between them.
"""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.runtime.jit import copy_cells, inlined, kernel, subroutine
from phylomds.tree.binary import BinaryTree, fill_preorder, is_leaf, regraft, third

NO, YES, OUT_OF_STEPS = 0, 1, -1
_LOGGED, _STEPS_LEFT = 0, 1


class Forest(NamedTuple):
    guide: Ints  # (inner nodes, 2) children
    representatives: Ints  # for each node of the guide, its leaf or -1
    parents: Ints
    siblings: Ints
    between: Ints  # the branches between two leaves, the one toward the root last
    log: Ints  # (cuts, 3), for undoing them
    trail: Ints  # (cuts, 4), the choices of the search
    walk: Ints  # (4, nodes)
    counters: Ints


def new_forest(guide_adjacency: Ints, root_leaf: int, steps: int) -> Forest:
    """Arrays for comparing trees with a guide, both hanging beside one leaf."""
    size = len(guide_adjacency) + 1
    log = np.empty((size, 3), np.int64)
    trail = np.empty((size, 4), np.int64)
    walk = np.empty((4, size), np.int64)
    guide = np.empty((size // 2, 2), dtype=np.int64)
    per_node = np.empty((4, size), dtype=np.int64)
    forest = Forest._make([guide, *per_node, log, trail, walk, np.array([0, steps])])
    plant(forest, guide_adjacency, root_leaf)
    guide[:] = np.argsort(forest.parents[:-1], kind="stable").reshape(-1, 2)
    forest.representatives[:] = np.arange(size)
    return forest


def allow(forest: Forest, steps: int) -> None:
    forest.counters[_STEPS_LEFT] = steps


def steps_left(forest: Forest) -> int:
    return int(forest.counters[_STEPS_LEFT])


@kernel
def plant(forest: Forest, adjacency: Ints, root_leaf: int) -> None:
    """Make the forest one whole tree. walk[3] gets each node's number in it."""
    order, above, numbers = forest.walk[0], forest.walk[1], forest.walk[3]
    fill_preorder(adjacency, root_leaf, order, above, forest.walk[2])
    top = number = len(adjacency)
    for node in order[: len(adjacency)]:
        number -= not is_leaf(adjacency, node)
        numbers[node] = node if is_leaf(adjacency, node) else number
    for node in range(len(adjacency)):
        if node == root_leaf or above[node] == root_leaf:
            parent, sibling = top, adjacency[root_leaf, 0] + root_leaf - node
        else:
            parent = numbers[above[node]]
            sibling = third(adjacency, above[node], above[above[node]], node)
        forest.parents[numbers[node]], forest.siblings[numbers[node]] = parent, numbers[sibling]
    forest.parents[top], forest.counters[_LOGGED] = -1, 0
    forest.counters[_STEPS_LEFT] -= len(adjacency)


@inlined
def _cut(forest: Forest, node: int) -> None:
    parents, siblings = forest.parents, forest.siblings
    parent, sibling = parents[node], siblings[node]
    if parent >= 0:
        entry = forest.log[forest.counters[_LOGGED]]
        entry[0], entry[1], entry[2] = node, parent, sibling
        forest.counters[_LOGGED] += 1
        parents[node], parents[sibling] = -1, parents[parent]
        if parents[parent] >= 0:
            siblings[sibling], siblings[siblings[parent]] = siblings[parent], sibling


@subroutine
def _undo(forest: Forest, logged: int) -> None:
    parents, siblings = forest.parents, forest.siblings
    for index in range(forest.counters[_LOGGED] - 1, logged - 1, -1):
        node, parent, sibling = forest.log[index, 0], forest.log[index, 1], forest.log[index, 2]
        parents[node] = parents[sibling] = parent
        siblings[node], siblings[sibling] = sibling, node
        if parents[parent] >= 0:
            siblings[siblings[parent]] = parent
    forest.counters[_LOGGED] = logged


@subroutine
def _next_conflict(forest: Forest, place: int, rooted: bool) -> tuple[int, int, int, int]:
    """Climb the guide from `place`, merging what agrees.

    Returns the place of a conflict (past the end if none), its two leaves, and the number of
    branches between them: -1 if they are in different trees.
    """
    parents, representatives, taxa = forest.parents, forest.representatives, len(forest.guide) + 1
    while place < len(forest.guide):
        a, c = representatives[forest.guide[place, 0]], representatives[forest.guide[place, 1]]
        forest.counters[_STEPS_LEFT] -= 1
        if a < 0 or parents[a] < 0:
            a = c
        elif c >= 0 and parents[c] >= 0:
            count = _branches_between(forest, a, c, rooted)
            if count < 0 or count > (0 if rooted else 1):
                return place, a, c, count
            _cut(forest, c)
        representatives[taxa + place], place = a, place + 1
    return place, -1, -1, 0


@inlined
def _branches_between(forest: Forest, one: int, other: int, rooted: bool) -> int:
    parents, count = forest.parents, 0
    while parents[one] != parents[other]:
        if parents[one] > parents[other]:
            one, other = other, one
        if parents[one] < 0:
            return -1
        forest.between[count], count, one = forest.siblings[one], count + 1, parents[one]
        forest.counters[_STEPS_LEFT] -= 1
    if parents[one] < 0:
        return -1
    if not rooted and parents[parents[one]] >= 0:
        forest.between[count], count = parents[one], count + 1
    return count


@kernel
def least_cuts(forest: Forest, place: int, rooted: bool, enough: int) -> int:
    """A lower bound on the cuts still needed, counted up to `enough`.

    At each conflict everything is cut that the best forest might cut, at the price of one.
    """
    logged, count = forest.counters[_LOGGED], 0
    while count < enough:
        place, a, c, branches = _next_conflict(forest, place, rooted)
        if a < 0:
            break
        count += 1
        if branches > 0:
            _cut(forest, forest.between[0])
            if not rooted:
                _cut(forest, forest.between[branches - 1])
        if branches != 1:
            _cut(forest, a)
            _cut(forest, c)
    _undo(forest, logged)
    return count


@inlined
def _take(forest: Forest, a: int, c: int, branches: int, choice: int) -> None:
    """Choice 0 or 1 cuts a leaf; 2 + k cuts all the branches between but the kth."""
    if choice < 2:
        _cut(forest, c if choice else a)
    else:
        for index in range(branches):
            if index != choice - 2:
                _cut(forest, forest.between[index])


@kernel
def agrees_within(forest: Forest, cuts: int) -> int:
    """Whether so many cuts suffice, unrooted: YES, NO or OUT_OF_STEPS. Restores the forest."""
    trail, start = forest.trail, forest.counters[_LOGGED]
    trail[0, 0], trail[0, 1], trail[0, 2], trail[0, 3], depth, answer = 0, start, cuts, 0, 0, NO
    while depth >= 0 and answer == NO:
        _undo(forest, trail[depth, 1])
        place, a, c, branches = _next_conflict(forest, trail[depth, 0], False)
        left, choice = trail[depth, 2], trail[depth, 3]
        price = 1 if choice < 2 else branches - 1
        if a < 0 or forest.counters[_STEPS_LEFT] < 0:
            answer = YES if a < 0 else OUT_OF_STEPS
        elif choice >= 2 + max(0, branches) or price > left:
            depth -= 1
        else:
            trail[depth, 0] = place
            trail[depth, 1] = forest.counters[_LOGGED]
            trail[depth, 3] = choice + 1
            _take(forest, a, c, branches, choice)
            if left == price or least_cuts(forest, place, False, left - price + 1) <= left - price:
                depth += 1
                trail[depth, 0], trail[depth, 1] = place, forest.counters[_LOGGED]
                trail[depth, 2], trail[depth, 3] = left - price, 0
    _undo(forest, start)
    return answer


@kernel
def rooted_moves(forest: Forest) -> int:
    """The cuts of a good rooted agreement forest: so many SPR moves turn the tree into the guide.

    While steps last, each choice is the one that leaves the least lower bound.
    """
    place, moves = 0, 0
    while True:
        place, a, c, branches = _next_conflict(forest, place, True)
        if a < 0:
            return moves
        # A single branch between the two is always right to cut.
        all_between = 2 + max(0, branches)
        best, least = all_between if branches == 1 else 0, 1 << 60
        if branches != 1 and forest.counters[_STEPS_LEFT] > 0:
            for choice in (0, 1, all_between):
                if choice < 2 or branches > 0:
                    logged = forest.counters[_LOGGED]
                    _next_conflict(forest, place, True)
                    _take(forest, a, c, branches, choice)
                    bound = least_cuts(forest, place, True, least) + (1 if choice < 2 else branches)
                    _undo(forest, logged)
                    if bound < least:
                        best, least = choice, bound
            _next_conflict(forest, place, True)
        _take(forest, a, c, branches, best)
        moves += 1 if best < 2 else branches


@kernel
def hopeful_moves(
    forest: Forest,
    adjacency: Ints,
    attachment: int,
    subtree: int,
    cuts: int,
    moved: BinaryTree,
    found: Ints,
) -> int:
    """List the edges onto which a subtree can move to be within so many cuts of the guide.

    Returns how many there are. The move can only help if cutting the subtree off does.
    """
    plant(forest, adjacency, 0)
    order, above, numbers = forest.walk[0], forest.walk[1], forest.walk[3]
    _cut(forest, numbers[subtree if above[subtree] == attachment else attachment])
    if agrees_within(forest, cuts) != YES:
        return 0
    # In a walk from the subtree, the edges that it could move to are those past the attachment.
    fill_preorder(adjacency, subtree, order, above, forest.walk[2])
    candidates, count = 0, 0
    for node in order[: len(adjacency)]:
        numbers[node] = node == attachment or (node != subtree and numbers[above[node]])
        if numbers[node] and node != attachment and above[node] != attachment:
            found[candidates, 0] = above[node]
            found[candidates, 1] = node
            candidates = candidates + 1
    for index in range(candidates):
        copy_cells(adjacency, moved.adjacency)
        regraft(moved, attachment, subtree, found[index, 0], found[index, 1])
        plant(forest, moved.adjacency, 0)
        if agrees_within(forest, cuts) == YES:
            found[count, 0], found[count, 1], count = found[index, 0], found[index, 1], count + 1
    return count
