"""NNI and SPR under the Brownian cost, on a tree small enough to stay in the CPU's cache.

The tips may be taxa or summaries of whole subtrees. A point is stored as its weights w over the
tips, then G w, with G = -q / 2. Both halves blend linearly, and q(a, b) = (w_a - w_b).G(w_a - w_b),
so no coordinates are needed. Summaries are kept as `tree.orientation` describes.
"""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import inlined, kernel, reduction, subroutine
from phylomds.steiner.brownian_cost import (
    edge_cost,
    fit_quartet,
    fit_star,
    star_cost,
    to_merged,
)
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
from phylomds.tree.orientation import invalidate_path, mark_dirty, plan_reorientation

#: A move must lower the cost by more than this; the first of near-equal moves is taken.
LEAST_GAIN = 1e-7
_MOST_SWEEPS = 100
_LENGTH_SWEEPS = 6
# An SPR looks no further along a path than this many edges, or this rise in the cost.
_RADIUS = 24
_SLACK = 0.1


class _Search(NamedTuple):
    tree: BinaryTree
    points: Floats  # one row per node, then one per step of an SPR's path
    variances: Floats
    orientation: Ints
    dirty: Ints
    stack: Ints  # (nodes, 3)
    trail: Floats  # (nodes, 3), beside the stack
    walk: Ints  # (3, nodes), for a preorder
    floor: float


def improve(tree: BinaryTree, q: Floats, variances: Floats, floor: float, *, moves: bool) -> float:
    """Fit a tree's lengths and, with `moves`, its topology. Returns what the moves gained.

    `q` and `variances` describe the tips. No length goes below `floor`.
    """
    tips, nodes = len(q), len(tree.adjacency)
    points = np.empty((nodes + _RADIUS + 1, 2 * tips))
    points[:tips, :tips], points[:tips, tips:] = np.eye(tips), q / -2
    search = _Search(
        tree,
        points,
        np.concatenate([variances, np.empty(len(points) - tips)]),
        np.full(nodes, -1),
        np.ones(nodes, dtype=np.int64),
        np.empty((nodes, 3), dtype=np.int64),
        np.empty((nodes, 3)),
        np.empty((3, nodes), dtype=np.int64),
        floor,
    )
    return _hill_climb(search, moves)


@kernel
def _hill_climb(search: _Search, moves: bool) -> float:
    adjacency = search.tree.adjacency
    dirty = search.dirty
    order = search.walk[0]
    parents = search.walk[1]
    gain = 0.0
    for _ in range(_MOST_SWEEPS if moves else _LENGTH_SWEEPS):
        fill_preorder(adjacency, len(adjacency) - 1, order, parents, search.walk[2])
        for node in order:
            if dirty[node] and not is_leaf(adjacency, node):
                _fit_lengths(search, node)
        if not moves:
            continue
        before = gain
        for node in order:
            if dirty[node] and not is_leaf(adjacency, node):
                dirty[node] = 0
                for slot in range(3):
                    neighbour = adjacency[node, slot]
                    if node < neighbour:
                        gain += _try_nni(search, node, neighbour)
                for slot in range(3):
                    gain += _try_spr(search, node, adjacency[node, slot])
        if gain == before:
            break
    return gain


@reduction
def _q(points: Floats, a: int, b: int) -> float:
    tips = points.shape[1] // 2
    w_a, g_a, w_b, g_b = points[a], points[a, tips:], points[b], points[b, tips:]
    total = 0.0
    for tip in range(tips):
        total += (w_a[tip] - w_b[tip]) * (g_a[tip] - g_b[tip])
    return total


@subroutine
def _merge(
    points: Floats, variances: Floats, into: int, a: int, v_a: float, b: int, v_b: float
) -> float:
    """Summarise two rows in a third, and return the weight of the first."""
    weight = v_b / (v_a + v_b)
    variances[into] = weight * v_a
    merged, first, second = points[into], points[a], points[b]
    for column in range(len(merged)):
        merged[column] = second[column] + weight * (first[column] - second[column])
    return weight


@inlined
def _reach(search: _Search, node: int, junction: int) -> float:
    """V of a node's summary at the neighbour that it faces."""
    return search.variances[node] + length_of(search.tree, junction, node)


@inlined
def _set_reach(search: _Search, node: int, junction: int, reach: float) -> None:
    length = max(search.floor, reach - search.variances[node])
    set_length(search.tree, node, junction, length)


@subroutine
def _orient(search: _Search, node: int, target: int) -> None:
    """Turn a node to its neighbour `target`, and first whatever behind it faces away."""
    adjacency, orientation = search.tree.adjacency, search.orientation
    for place in range(
        plan_reorientation(adjacency, orientation, node, target, search.stack) - 1, -1, -1
    ):
        node = search.stack[place, 0]
        if not is_leaf(adjacency, node):
            a, b = beyond(adjacency, node, orientation[node])
            v_a, v_b = _reach(search, a, node), _reach(search, b, node)
            _merge(search.points, search.variances, node, a, v_a, b, v_b)


@subroutine
def _focus(search: _Search, node: int) -> None:
    """Turn everything to an inner node, so that its edges may change."""
    for slot in range(3):
        _orient(search, search.tree.adjacency[node, slot], node)
    search.orientation[node] = -1


@subroutine
def _fit_lengths(search: _Search, node: int) -> None:
    _focus(search, node)
    points, least, floor = search.points, search.variances, search.floor
    a, b, c = search.tree.adjacency[node]
    q_ab, q_ac, q_bc = _q(points, a, b), _q(points, a, c), _q(points, b, c)
    v_a, v_b, v_c = fit_star(q_ab, q_ac, q_bc, least[a] + floor, least[b] + floor, least[c] + floor)
    _set_reach(search, a, node, v_a)
    _set_reach(search, b, node, v_b)
    _set_reach(search, c, node, v_c)


@subroutine
def _try_nni(search: _Search, left: int, right: int) -> float:
    """Give an inner edge the best of its three topologies, with five lengths refitted."""
    _focus(search, left)
    adjacency, points, floor = search.tree.adjacency, search.points, search.floor
    (a, b), (c, d) = beyond(adjacency, left, right), beyond(adjacency, right, left)
    ab, ac, ad = _q(points, a, b), _q(points, a, c), _q(points, a, d)
    bc, bd, cd = _q(points, b, c), _q(points, b, d), _q(points, c, d)
    s_a, s_b = search.variances[a] + floor, search.variances[b] + floor
    s_c, s_d = search.variances[c] + floor, search.variances[d] + floor
    v_b, v_c, v_d = _reach(search, b, left), _reach(search, c, right), _reach(search, d, right)

    as_it_is = best = fit_quartet((ab, ac, ad, bc, bd, cd), (s_a, s_b, s_c, s_d), v_c, v_d, floor)
    sister, across, fourth = b, c, d
    with_c = fit_quartet((ac, ab, ad, bc, cd, bd), (s_a, s_c, s_b, s_d), v_b, v_d, floor)
    if with_c.cost < best.cost - LEAST_GAIN:
        best, sister, across, fourth = with_c, c, b, d
    with_d = fit_quartet((ad, ab, ac, bd, cd, bc), (s_a, s_d, s_b, s_c), v_b, v_c, floor)
    if with_d.cost < best.cost - LEAST_GAIN:
        best, sister, across, fourth = with_d, d, b, c
    if sister != b:
        regraft(search.tree, left, a, right, sister)
        mark_dirty(adjacency, left, 1, search.dirty)
        mark_dirty(adjacency, right, 1, search.dirty)
    _set_reach(search, a, left, best.v_a)
    _set_reach(search, sister, left, best.v_b)
    _set_reach(search, across, right, best.v_c)
    _set_reach(search, fourth, right, best.v_d)
    set_length(search.tree, left, right, max(floor, best.middle))
    search.orientation[right] = -1
    search.orientation[sister], search.orientation[across] = left, right
    return as_it_is.cost - best.cost


@subroutine
def _insertion_cost(
    q_ab: float,
    q_ap: float,
    q_bp: float,
    s_a: float,
    s_b: float,
    s_p: float,
    gap: float,
    floor: float,
) -> float:
    """What hanging p on the edge of length `gap` between a and b adds, at the best lengths."""
    v_a, v_b, v_p = fit_star(q_ab, q_ap, q_bp, s_a + floor, s_b + floor, s_p + floor)
    return star_cost(q_ab, q_ap, q_bp, v_a, v_b, v_p) - edge_cost(q_ab, s_a + s_b + gap)


@subroutine
def _try_spr(search: _Search, attachment: int, subtree: int) -> float:
    """Move a subtree to the best edge within reach.

    The walk keeps a summary of the tree behind it, less the subtree, in the spare rows.
    """
    _focus(search, attachment)
    tree, points, variances = search.tree, search.points, search.variances
    adjacency = tree.adjacency
    stack, trail, floor = search.stack, search.trail, search.floor
    left, right = beyond(adjacency, attachment, subtree)
    gap = length_of(tree, attachment, left) + length_of(tree, attachment, right)
    q_gap, s_p = _q(points, left, right), variances[subtree]
    q_left, q_right = _q(points, left, subtree), _q(points, right, subtree)
    at_home = _insertion_cost(
        q_gap, q_left, q_right, variances[left], variances[right], s_p, gap, floor
    )
    best, best_near, best_far = at_home, -1, -1

    for first, other_side, q_other in ((left, right, q_right), (right, left, q_left)):
        if is_leaf(adjacency, first):
            continue
        # A step is (node, the node before, depth), with the V and q to the subtree of all behind.
        stack[0, 0], stack[0, 1], stack[0, 2], height = first, attachment, 0, 1
        while height:
            height -= 1
            node, previous, depth = stack[height, 0], stack[height, 1], stack[height, 2]
            if depth == 0:
                behind, v_behind, q_behind = other_side, variances[other_side] + gap, q_other
            else:
                earlier = other_side if depth == 1 else len(adjacency) + depth - 1
                behind = len(adjacency) + depth
                v_earlier = trail[height, 0]
                q_behind = trail[height, 1]
                sibling = third(adjacency, previous, search.orientation[previous], node)
                v_sibling = _reach(search, sibling, previous)
                _merge(points, variances, behind, earlier, v_earlier, sibling, v_sibling)
                v_behind = variances[behind] + length_of(tree, previous, node)
            a, b = beyond(adjacency, node, previous)
            q_ab, q_ap, q_bp = _q(points, a, b), _q(points, a, subtree), _q(points, b, subtree)
            q_a, q_b = _q(points, a, behind), _q(points, b, behind)
            for far, side, q_far, q_side, q_far_p, q_side_p in (
                (a, b, q_a, q_b, q_ap, q_bp),
                (b, a, q_b, q_a, q_bp, q_ap),
            ):
                v_side = _reach(search, side, node)
                weight = v_side / (v_behind + v_side)
                q_near_p = to_merged(q_behind, q_side_p, q_side, weight)
                cost = _insertion_cost(
                    to_merged(q_far, q_ab, q_side, weight),
                    q_near_p,
                    q_far_p,
                    weight * v_behind,
                    variances[far],
                    s_p,
                    length_of(tree, node, far),
                    floor,
                )
                if cost < best - LEAST_GAIN:
                    best, best_near, best_far = cost, node, far
                if cost < at_home + _SLACK and depth < _RADIUS and not is_leaf(adjacency, far):
                    stack[height, 0], stack[height, 1], stack[height, 2] = far, node, depth + 1
                    trail[height, 0], trail[height, 1] = v_behind, q_near_p
                    height += 1

    if best_near >= 0:
        invalidate_path(search.orientation, best_near, attachment)
        mark_dirty(adjacency, attachment, 1, search.dirty)
        regraft(tree, attachment, subtree, best_near, best_far)
        mark_dirty(adjacency, attachment, 1, search.dirty)
        _fit_lengths(search, attachment)
    return at_home - best
