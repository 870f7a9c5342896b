"""Hill climbing by NNI and SPR. A move is screened cheaply, then tried with its lengths refitted.

`due[node]` has a bit for each kind of move that is still to be tried around an inner node.
"""

import math

from phylomds.data.arrays import Floats, Ints
from phylomds.data.facing import flag_around
from phylomds.data.surgery import beyond, is_leaf, length_of, set_length, third
from phylomds.likelihood.engine import (
    ONES,
    RADIUS,
    SHORTEST,
    SPARE,
    Engine,
    best_length,
    fit_edge,
    focus,
    from_end,
    move,
    open_edge,
    score_at,
    sources,
    walk,
)
from phylomds.likelihood.vectors import carry, meet, project
from phylomds.runtime.jit import kernel, subroutine

NNI, SPR = 1, 2
# A move is tried if its screening comes this close to the present log-likelihood.
_NNI_MARGIN = 3.0
_SPR_MARGIN = 5.0
# A subtree is carried no further where it fits this much worse than at home.
_SPR_CUTOFF = 15.0
_MOST_SWEEPS = 40

# The joint's old neighbours, its three old lengths, the target's, and that of the edge beside it.
Undo = tuple[int, int, float, float, float, float, float]


@subroutine
def _try_move(engine: Engine, joint: int, subtree: int, near: int, far: int) -> tuple[float, Undo]:
    """Move a subtree onto the edge (near, far), and refit the edges around both places."""
    links, lengths = engine.links, engine.lengths
    left, right = beyond(links, joint, subtree)
    left, right = (right, left) if right == near else (left, right)
    to_left, to_right = (
        length_of(links, lengths, joint, left),
        length_of(links, lengths, joint, right),
    )
    stem, target = length_of(links, lengths, joint, subtree), length_of(links, lengths, near, far)
    move(engine, joint, subtree, near, far)
    if near == left:
        # In an NNI, each subtree keeps its own edge.
        set_length(links, lengths, near, right, to_right)
        set_length(links, lengths, joint, far, target)
        set_length(links, lengths, joint, near, to_left)
    for end in (near, subtree, far):
        value = fit_edge(engine, joint, end)
    value, beside = fit_edge(engine, left, right), 0.0
    if near == left:
        fourth = third(links, near, joint, right)
        beside = length_of(links, lengths, near, fourth)
        fit_edge(engine, near, fourth)
        value = fit_edge(engine, joint, near)
    return value, (left, right, stem, to_left, to_right, target, beside)


@subroutine
def _take_back(engine: Engine, joint: int, subtree: int, near: int, far: int, undo: Undo) -> None:
    links, lengths = engine.links, engine.lengths
    left, right, stem, to_left, to_right, target, beside = undo
    move(engine, joint, subtree, left, right)
    engine.toward[subtree] = -1
    set_length(links, lengths, joint, subtree, stem)
    set_length(links, lengths, joint, left, to_left)
    set_length(links, lengths, joint, right, to_right)
    set_length(links, lengths, near, far, target)
    if near == left:
        fourth = third(links, near, joint, far)
        engine.toward[fourth] = -1
        set_length(links, lengths, near, fourth, beside)


@subroutine
def _keep_if_better(
    engine: Engine, joint: int, subtree: int, near: int, far: int, to_beat: float, due: Ints
) -> bool:
    value, undo = _try_move(engine, joint, subtree, near, far)
    if value <= to_beat:
        _take_back(engine, joint, subtree, near, far, undo)
        return False
    for node in (joint, undo[0], undo[1]):
        if not is_leaf(engine.links, node):
            flag_around(engine.links, node, NNI | SPR, due)
    return True


@subroutine
def _screen(engine: Engine, a: int, b: int, c: int, d: int, length: float) -> tuple[float, float]:
    """The best middle length, and log-likelihood, of ((a, b), (c, d)) with the rest as it is."""
    project(engine.work, a, b, c, d)
    return best_length(engine.work, length / 2, engine.floor)


@kernel
def screen_neighbours(engine: Engine, one: int, other: int, found: Floats) -> None:
    """`_screen` for an edge's two NNIs, in which `one`'s first subtree joins each of `other`'s."""
    open_edge(engine, one, other)
    (a, b), (c, d) = beyond(engine.links, one, other), beyond(engine.links, other, one)
    length = length_of(engine.links, engine.lengths, one, other)
    found[0, 0], found[0, 1] = _screen(engine, a, c, b, d, length)
    found[1, 0], found[1, 1] = _screen(engine, a, d, b, c, length)


@subroutine
def _interchange(engine: Engine, one: int, other: int, least_gain: float, due: Ints) -> bool:
    """Fit an inner edge, and make the better NNI across it if that helps."""
    links = engine.links
    present = fit_edge(engine, one, other)
    (a, b), (c, d) = beyond(links, one, other), beyond(links, other, one)
    length = length_of(links, engine.lengths, one, other)
    with_c, with_d = _screen(engine, a, c, b, d, length)[1], _screen(engine, a, d, b, c, length)[1]
    for value, partner in (
        ((with_c, c), (with_d, d)) if with_c > with_d else ((with_d, d), (with_c, c))
    ):
        is_close = value > present - _NNI_MARGIN
        if is_close and _keep_if_better(engine, one, a, other, partner, present + least_gain, due):
            return True
    return False


@subroutine
def _best_place(engine: Engine, joint: int, subtree: int, floor: float) -> tuple[float, int, int]:
    """Screen the edges beyond NNI's reach: the best log-likelihood, and that edge's two ends.

    The tree is left as it is. Row `arrived + depth` holds the rest of it, without the subtree,
    carried to the node that the search has reached at that depth.
    """
    links, lengths, work, stack = engine.links, engine.lengths, engine.work, engine.stack
    focus(engine, joint)
    ones, near_half = from_end(engine, ONES), from_end(engine, SPARE)
    far_half, arrived = near_half - 1, near_half - 1 - RADIUS
    left, right = beyond(links, joint, subtree)
    best, best_near, best_far = -math.inf, -1, -1
    for start, behind in ((left, right), (right, left)):
        if is_leaf(links, start):
            continue
        carry(work, behind, ones, length_of(links, lengths, joint, start), arrived)
        height = 0
        for child in beyond(links, start, joint):
            stack[height, 0], stack[height, 1], height = child, 0, height + 1
        while height:
            height -= 1
            far, depth = stack[height, 0], stack[height, 1]
            near = engine.toward[far]
            sister = third(links, near, far, engine.toward[near])
            half = max(SHORTEST, length_of(links, lengths, near, far)) / 2
            goes_on = not is_leaf(links, far) and depth < RADIUS - 1
            if depth == 0 and not goes_on:
                continue
            one, other = sources(engine, far, near)
            carry(work, one, other, half, far_half)
            carry(work, arrived + depth, sister, half, near_half)
            value = meet(work, subtree, near_half, far_half)
            if depth and value > best:
                best, best_near, best_far = value, near, far
            if goes_on and value > floor:
                carry(work, near_half, ones, half, arrived + depth + 1)
                for child in (one, other):
                    stack[height, 0], stack[height, 1], height = child, depth + 1, height + 1
    return best, best_near, best_far


@subroutine
def _relocate(engine: Engine, joint: int, least_gain: float, due: Ints) -> bool:
    """Move one of a node's three subtrees, if that helps."""
    present, links = score_at(engine, joint), engine.links
    for subtree in (links[joint, 0], links[joint, 1], links[joint, 2]):
        value, near, far = _best_place(engine, joint, subtree, present - _SPR_CUTOFF)
        is_close = value > present - _SPR_MARGIN
        if is_close and _keep_if_better(
            engine, joint, subtree, near, far, present + least_gain, due
        ):
            return True
    return False


@kernel
def climb(engine: Engine, due: Ints, least_gain: float) -> int:
    """Move until nothing is due: by NNI while that helps, then by SPR. Returns the moves made."""
    links, moves, kind = engine.links, 0, NNI
    for _ in range(_MOST_SWEEPS):
        walk(engine)
        before = moves
        for node in engine.order[0]:
            if is_leaf(links, node) or not due[node] & kind:
                continue
            due[node] &= ~kind
            if kind == SPR:
                moves += _relocate(engine, node, least_gain, due)
                continue
            for slot in range(3):
                neighbour = links[node, slot]
                if is_leaf(links, neighbour):
                    fit_edge(engine, node, neighbour)
                elif not due[neighbour] & NNI and _interchange(
                    engine, node, neighbour, least_gain, due
                ):
                    moves += 1
                    break
        if moves == before and kind == SPR:
            break
        kind = SPR if moves == before else NNI
    return moves


@kernel
def shake(engine: Engine, choices: Ints, due: Ints) -> None:
    """Make an NNI for each row of (inner node, slot, 0 or 1), unless a tip is in that slot."""
    links = engine.links
    for row in range(len(choices)):
        joint = choices[row, 0]
        near = links[joint, choices[row, 1]]
        if not is_leaf(links, near):
            subtree, far = (
                beyond(links, joint, near)[0],
                beyond(links, near, joint)[choices[row, 2]],
            )
            move(engine, joint, subtree, near, far)
            flag_around(links, joint, NNI | SPR, due)


@kernel
def compare_neighbours(engine: Engine, edges: Ints, losses: Floats) -> None:
    """For each inner edge, (2, patterns): what each site loses by each of the two NNIs."""
    links, logs = engine.links, engine.work.site_logs
    for row in range(len(edges)):
        joint, near = edges[row, 0], edges[row, 1]
        subtree, partners = beyond(links, joint, near)[0], beyond(links, near, joint)
        score_at(engine, joint)
        for site in range(len(logs)):
            losses[row, 0, site] = losses[row, 1, site] = logs[site]
        for side in range(2):
            undo = _try_move(engine, joint, subtree, near, partners[side])[1]
            score_at(engine, joint)
            for site in range(len(logs)):
                losses[row, side, site] -= logs[site]
            _take_back(engine, joint, subtree, near, partners[side], undo)
