"""The likelihood of a tree that kernels edit in place.

Each node has one row of partials: for all that lies behind it, at the far end of its edge to
`orientation[node]`. They are kept as `tree.orientation` describes, so a visit to every edge takes
linear time. Callers change the tree only through `set_tree`, `set_branch_length`, `fit_edge` and
`move`, and the model only through `with_tables`, which all keep the partials consistent.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from phylomds.data.arrays import Floats, Ints
from phylomds.likelihood.partials import (
    LANES,
    StateSets,
    Workspace,
    evaluate,
    project,
    root_log_likelihood,
    tip_partials,
    update_partials,
)
from phylomds.likelihood.site_models import ModelTables
from phylomds.runtime.jit import copy_cells, inlined, kernel, subroutine
from phylomds.runtime.simd import aligned_zeros
from phylomds.tree.binary import (
    BinaryTree,
    beyond,
    fill_preorder,
    is_leaf,
    length_of,
    regraft,
    set_length,
    third,
)
from phylomds.tree.orientation import invalidate_path, plan_reorientation

#: The bounds of a length. An edge of length 0 is computed as the shortest.
SHORTEST, LONGEST = 1e-8, 10.0
# The most edges that a subtree is moved across.
_RADIUS = 12
# The buffer has the nodes' rows, then those of the pseudo-leaves, and these from its end. A leaf's
# partials are expanded when needed, which is faster than keeping them.
_ONES, _LEAF, _SPARE = 2, 3, 4
_END_ROWS = _SPARE + _RADIUS + 2
_NEWTON_STEPS = 30
_NEWTON_TOLERANCE = 0.01


class Engine(NamedTuple):
    tree: BinaryTree
    possible: StateSets  # (leaves, patterns), for the tips that are not pseudo-leaves
    orientation: Ints
    stack: Ints  # (nodes, 2)
    order: Ints  # (3, nodes): a preorder, the parents, and a stack
    work: Workspace
    floor: float = SHORTEST  # the least length that fitting may give an edge


def buffer_rows(tips: int) -> int:
    return 3 * tips + _END_ROWS


def new_buffer(tips: int, tables: ModelTables, precision: DTypeLike) -> Floats:
    """Memory for the partials of trees with up to so many tips."""
    buffer = aligned_zeros((buffer_rows(tips), tables.cells), precision)
    buffer[-_ONES].reshape(-1, tables.basis.shape[1], LANES)[:, :-1] = 1
    return buffer


def make_engine(
    tree: BinaryTree,
    tips: tuple[StateSets, list[Floats]],
    weights: Floats,
    tables: ModelTables,
    buffer: Floats,
    floor: float = SHORTEST,
) -> Engine:
    """An engine that edits `tree`.

    `tips` are the leaves' states and the pseudo-leaves' partials.
    """
    nodes, (possible, pseudo_leaves) = len(tree.adjacency), tips
    for row, partials in enumerate(pseudo_leaves, nodes):
        buffer[row] = partials
    stack, order = np.empty((nodes, 2), np.int64), np.empty((3, nodes), np.int64)
    work = _workspace(buffer, weights, tables)
    return Engine(tree, possible, np.full(nodes, -1), stack, order, work, floor)


def with_tables(engine: Engine, tables: ModelTables) -> Engine:
    """The same engine under other parameters. The two share their memory, so use one at a time."""
    engine.orientation[:] = -1
    return engine._replace(work=_workspace(engine.work.partials, engine.work.weights, tables))


def with_weights(engine: Engine, weights: Floats) -> Engine:
    """The same engine on other weights of its patterns, which no partials depend on."""
    return engine._replace(work=engine.work._replace(weights=weights))


def _workspace(buffer: Floats, weights: Floats, tables: ModelTables) -> Workspace:
    if buffer.shape[1] != tables.cells:
        raise ValueError("the buffer was made for other patterns or categories")
    states, precision = tables.basis.shape[2], buffer.dtype
    return Workspace(
        states=((),) * states,
        partials=buffer,
        weights=weights,
        spans=tables.spans,
        shares=tables.shares,
        decays=tables.decays,
        projectors=tables.projectors.astype(precision, "C"),
        basis=tables.basis.astype(precision, "C"),
        invariant=tables.invariant.astype(precision),
        matrices=np.empty((len(tables.shares), states, states), precision),
        factors=np.zeros((3, len(tables.decays)), precision),
        scratch=aligned_zeros((2, states, LANES), precision),
        site_log_likelihoods=np.empty(len(weights)),
    )


@inlined
def _from_end(engine: Engine, row: int) -> int:
    return len(engine.work.partials) - row


@subroutine
def _sources(engine: Engine, node: int, target: int) -> tuple[int, int]:
    """The two rows whose product is all behind a node, seen from a neighbour."""
    adjacency, end = engine.tree.adjacency, len(engine.work.partials)
    if not is_leaf(adjacency, node):
        return beyond(adjacency, node, target)
    if node >= len(engine.possible):
        return len(adjacency) + node - len(engine.possible), end - _ONES
    tip_partials(engine.work, engine.possible[node], end - _LEAF)
    return end - _LEAF, end - _ONES


@subroutine
def _orient(engine: Engine, node: int, target: int) -> None:
    """Make a node's partials point at a neighbour, after those behind it."""
    tree, orientation = engine.tree, engine.orientation
    count = plan_reorientation(tree.adjacency, orientation, node, target, engine.stack)
    for place in range(count - 1, -1, -1):
        node = engine.stack[place, 0]
        one, other = _sources(engine, node, orientation[node])
        length = max(SHORTEST, length_of(tree, node, orientation[node]))
        update_partials(engine.work, one, other, length, node)


@subroutine
def _focus(engine: Engine, node: int, apart_from: int) -> None:
    """Make the partials of a node's neighbours point at it. Its own are given up."""
    for slot in range(3):
        neighbour = engine.tree.adjacency[node, slot]
        if neighbour >= 0 and neighbour != apart_from:
            _orient(engine, neighbour, node)
    engine.orientation[node] = -1


@subroutine
def _open_edge(engine: Engine, one: int, other: int) -> None:
    """Get ready to evaluate an edge."""
    _focus(engine, one, other)
    _focus(engine, other, one)
    project(engine.work, _sources(engine, one, other), _sources(engine, other, one))


@subroutine
def score_at(engine: Engine, node: int) -> float:
    """The log-likelihood, by way of an inner node."""
    _focus(engine, node, node)
    around = engine.tree.adjacency[node]
    return root_log_likelihood(engine.work, around[0], around[1], around[2])


@kernel
def log_likelihood(engine: Engine) -> float:
    return score_at(engine, len(engine.orientation) - 1)


@subroutine
def set_tree(engine: Engine, tree: BinaryTree) -> None:
    """Give the engine a copy of another tree on the same tips."""
    copy_cells(tree.adjacency, engine.tree.adjacency)
    copy_cells(tree.lengths, engine.tree.lengths)
    for node in range(len(engine.orientation)):
        engine.orientation[node] = -1


def adopt(engine: Engine, tree: BinaryTree) -> float:
    """`set_tree` for Python. Returns the log-likelihood."""
    engine.tree.adjacency[:], engine.tree.lengths[:], engine.orientation[:] = *tree, -1
    return log_likelihood(engine)


@subroutine
def set_branch_length(engine: Engine, one: int, other: int, length: float) -> None:
    orientation = engine.orientation
    node = one if orientation[one] == other else other if orientation[other] == one else -1
    while node >= 0:
        orientation[node], node = -1, orientation[node]
    set_length(engine.tree, one, other, length)


@subroutine
def move(engine: Engine, attachment: int, subtree: int, one: int, other: int) -> None:
    """`regraft`, giving up the partials between the old place and the new."""
    orientation = engine.orientation
    _focus(engine, attachment, attachment)
    invalidate_path(orientation, one if orientation[one] == other else other, attachment)
    for neighbour in beyond(engine.tree.adjacency, attachment, subtree):
        orientation[neighbour] = -1
    regraft(engine.tree, attachment, subtree, one, other)


def outside_partials(engine: Engine, tip: int) -> Floats:
    """The partials of all but a tip, at the far end of its edge. They last until the next call."""
    return engine.work.partials[_look_out(engine, tip)]


@kernel
def _look_out(engine: Engine, tip: int) -> int:
    node = engine.tree.adjacency[tip, 0]
    _focus(engine, node, tip)
    one, other = beyond(engine.tree.adjacency, node, tip)
    update_partials(engine.work, one, other, 0.0, _from_end(engine, _SPARE))
    return _from_end(engine, _SPARE)


@subroutine
def _best_length(work: Workspace, length: float, floor: float) -> tuple[float, float]:
    """The best length of the projected edge, and the log-likelihood there.

    Newton's method, inside bounds that each step tightens.
    """
    low, high, length, value = 0.0, LONGEST, min(max(length, floor), LONGEST), 0.0
    for steps_left in range(_NEWTON_STEPS, -1, -1):
        value, slope, curvature = evaluate(work, length)
        low, high = (length, high) if slope > 0 else (low, length)
        if high <= floor or high - low < 1e-4 * high or not steps_left:
            break
        step = -slope / curvature if curvature < 0 else 3 * length if slope > 0 else -length / 2
        is_inside = max(low, floor) < length + step < high
        if is_inside and curvature < 0 and slope * step < _NEWTON_TOLERANCE:
            return length + step, value + slope * step / 2
        if step > 0.9 * length:
            # Far below the optimum the curve is a logarithm, on which Newton's steps only double.
            length = min(max(8 * length, 1e-5, length + step), (length + high) / 2)
        elif is_inside:
            length += step
        else:
            length = (low + high) / 2 if low else floor
    return length, value


@subroutine
def fit_edge(engine: Engine, one: int, other: int) -> float:
    """Give an edge its best length. Returns the log-likelihood."""
    _open_edge(engine, one, other)
    length, value = _best_length(engine.work, length_of(engine.tree, one, other), engine.floor)
    set_length(engine.tree, one, other, length)
    return value


@inlined
def preorder(engine: Engine) -> tuple[Ints, Ints]:
    """The nodes from the first tip, and their parents. They last until the next call."""
    fill_preorder(engine.tree.adjacency, 0, engine.order[0], engine.order[1], engine.order[2])
    return engine.order[0], engine.order[1]


@kernel
def fit_lengths(engine: Engine) -> float:
    """Fit every edge once, in turn. Returns the log-likelihood."""
    (order, parents), value = preorder(engine), 0.0
    for node in order[1:]:
        value = fit_edge(engine, node, parents[node])
    return value


@kernel
def differentiate(engine: Engine, gradient: Floats) -> float:
    """The log-likelihood, and its derivative by every length, laid out as those are."""
    (order, parents), value = preorder(engine), 0.0
    for node in order[1:]:
        _open_edge(engine, node, parents[node])
        length = max(SHORTEST, length_of(engine.tree, node, parents[node]))
        value, slope, _ = evaluate(engine.work, length)
        set_length(BinaryTree(engine.tree.adjacency, gradient), node, parents[node], slope)
    return value


@subroutine
def score_interchange(engine: Engine, one: int, other: int, side: int) -> tuple[float, float]:
    """The best middle length, and log-likelihood, if `one`'s first subtree joined one of `other`'s.

    The tree is left as it is.
    """
    _focus(engine, one, other)
    _focus(engine, other, one)
    near, far = beyond(engine.tree.adjacency, one, other), beyond(engine.tree.adjacency, other, one)
    project(engine.work, (near[0], far[side]), (near[1], far[1 - side]))
    return _best_length(engine.work, length_of(engine.tree, one, other) / 2, engine.floor)


@subroutine
def pass_node(engine: Engine, behind: int, sister: int, length: float) -> int:
    """One step of a subtree's walk away from the node of `score_at`.

    `behind` is the neighbour left behind, or the last step's result. Returns the row of the
    partials of that and `sister` together, `length` further on.
    """
    update_partials(engine.work, behind, sister, max(SHORTEST, length), _from_end(engine, _SPARE))
    return _from_end(engine, _SPARE)


@subroutine
def score_insertion(engine: Engine, subtree: int, behind: int, ahead: int) -> float:
    """The log-likelihood if the subtree's walk ended here, just before the node `ahead`."""
    return root_log_likelihood(engine.work, subtree, behind, ahead)


@subroutine
def best_insertion(
    engine: Engine, attachment: int, subtree: int, cutoff: float
) -> tuple[float, int, int]:
    """Screen the edges beyond NNI's reach: the best log-likelihood, and that edge's two ends.

    No path is followed past a value below `cutoff`. The tree is left as it is. Row
    `arrived + depth` holds the rest of it, without the subtree, at the node reached at that depth.
    """
    tree, adjacency, work, stack = engine.tree, engine.tree.adjacency, engine.work, engine.stack
    _focus(engine, attachment, attachment)
    ones, near_half = _from_end(engine, _ONES), _from_end(engine, _SPARE)
    far_half, arrived = near_half - 1, near_half - 1 - _RADIUS
    left, right = beyond(adjacency, attachment, subtree)
    best, best_near, best_far = -math.inf, -1, -1
    for start, behind in ((left, right), (right, left)):
        if is_leaf(adjacency, start):
            continue
        update_partials(work, behind, ones, length_of(tree, attachment, start), arrived)
        height = 0
        for child in beyond(adjacency, start, attachment):
            stack[height, 0], stack[height, 1], height = child, 0, height + 1
        while height:
            height -= 1
            far, depth = stack[height, 0], stack[height, 1]
            near = engine.orientation[far]
            sister = third(adjacency, near, far, engine.orientation[near])
            half = max(SHORTEST, length_of(tree, near, far)) / 2
            goes_on = not is_leaf(adjacency, far) and depth < _RADIUS - 1
            if depth == 0 and not goes_on:
                continue
            one, other = _sources(engine, far, near)
            update_partials(work, one, other, half, far_half)
            update_partials(work, arrived + depth, sister, half, near_half)
            value = root_log_likelihood(work, subtree, near_half, far_half)
            if depth and value > best:
                best, best_near, best_far = value, near, far
            if goes_on and value > cutoff:
                update_partials(work, near_half, ones, half, arrived + depth + 1)
                for child in (one, other):
                    stack[height, 0], stack[height, 1], height = child, depth + 1, height + 1
    return best, best_near, best_far
