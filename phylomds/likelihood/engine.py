"""The likelihood of a tree that kernels edit in place.

Each node has one vector: all that lies behind it, carried along the edge to `toward[node]`. They
are kept as `data.facing` describes, so a visit to every edge takes linear time.

The rows of the vectors are the named ones below, counted from the end; the nodes' from the start;
and after those the data of the tips that are stubs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from phylomds.data.arrays import Floats, Ints
from phylomds.data.facing import forget_path, plan_turns
from phylomds.data.surgery import beyond, fill_preorder, is_leaf, length_of, regraft, set_length
from phylomds.likelihood.model import Model
from phylomds.likelihood.vectors import (
    LANES,
    Arithmetic,
    StateSets,
    carry,
    evaluate,
    meet,
    observe,
    project,
)
from phylomds.runtime.jit import inlined, kernel, subroutine
from phylomds.runtime.simd import aligned_zeros

#: The bounds of a length. An edge of length 0 is computed as the shortest.
SHORTEST, LONGEST = 1e-8, 10.0
#: The most edges that a subtree is moved across.
RADIUS = 12
#: Rows, from the end. A leaf's data are expanded when needed, which is faster than keeping them.
EDGE, ONES, LEAF, SPARE = 1, 2, 3, 4
_END_ROWS = SPARE + RADIUS + 2
_NEWTON_STEPS = 30
_NEWTON_TOLERANCE = 0.01


class Engine(NamedTuple):
    links: Ints
    lengths: Floats
    possible: StateSets  # (leaves, patterns), for the first tips
    toward: Ints
    stack: Ints  # (nodes, 2)
    order: Ints  # (2, nodes): a preorder, and the parents
    work: Arithmetic
    floor: float = SHORTEST  # the least length that fitting may give an edge


def vector_size(model: Model, patterns: int) -> int:
    categories, states = model.spectrum[0].shape
    return patterns * categories * (states + 1)


def vector_rows(tips: int) -> int:
    return 3 * tips + _END_ROWS


def room_for(tips: int, model: Model, patterns: int, precision: DTypeLike) -> Floats:
    """Memory for the vectors of trees with up to so many tips."""
    room = aligned_zeros((vector_rows(tips), vector_size(model, patterns)), precision)
    room[-ONES].reshape(-1, len(model.spectrum[2]), LANES)[:, :-1] = 1
    return room


def make_engine(
    links: Ints,
    lengths: Floats,
    model: Model,
    possible: StateSets,
    weights: Floats,
    room: Floats,
    floor: float = SHORTEST,
) -> Engine:
    """An engine that edits `links` and `lengths`. `possible` has the states of the first tips."""
    decays, projectors, basis = model.spectrum
    categories, states = decays.shape
    work = Arithmetic(
        room,
        weights,
        decays,
        projectors.astype(room.dtype, "C"),
        basis.astype(room.dtype, "C"),
        np.empty((categories, states, states), room.dtype),
        np.zeros((3, categories, states), room.dtype),
        aligned_zeros((2, states, LANES), room.dtype),
        room[-EDGE],
        np.empty(len(weights)),
    )
    toward = np.full(len(links), -1)
    stack, order = np.empty((len(links), 2), np.int64), np.empty((2, len(links)), np.int64)
    return Engine(links, lengths, possible, toward, stack, order, work, floor)


@inlined
def from_end(engine: Engine, row: int) -> int:
    return len(engine.work.vectors) - row


@subroutine
def sources(engine: Engine, node: int, target: int) -> tuple[int, int]:
    """The two rows whose product is all behind a node, seen from a neighbour."""
    if not is_leaf(engine.links, node):
        return beyond(engine.links, node, target)
    if node >= len(engine.possible):
        return len(engine.links) + node - len(engine.possible), from_end(engine, ONES)
    observe(engine.work, engine.possible[node], from_end(engine, LEAF))
    return from_end(engine, LEAF), from_end(engine, ONES)


@subroutine
def turn(engine: Engine, node: int, target: int) -> None:
    """Make a node's vector point at a neighbour, after those behind it."""
    links, toward = engine.links, engine.toward
    for place in range(plan_turns(links, toward, node, target, engine.stack) - 1, -1, -1):
        node = engine.stack[place, 0]
        one, other = sources(engine, node, toward[node])
        length = max(SHORTEST, length_of(links, engine.lengths, node, toward[node]))
        carry(engine.work, one, other, length, node)


@subroutine
def face(engine: Engine, node: int, target: int) -> None:
    """Bring a node's `sources` up to date. Its own vector is given up."""
    if not is_leaf(engine.links, node):
        for child in beyond(engine.links, node, target):
            turn(engine, child, node)
    engine.toward[node] = -1


@subroutine
def focus(engine: Engine, node: int) -> None:
    """Make every vector point at an inner node."""
    face(engine, node, engine.links[node, 0])
    turn(engine, engine.links[node, 0], node)


@subroutine
def open_edge(engine: Engine, one: int, other: int) -> None:
    """Get ready to evaluate an edge, or to change its length."""
    face(engine, one, other)
    face(engine, other, one)
    (a, b), (c, d) = sources(engine, one, other), sources(engine, other, one)
    project(engine.work, a, b, c, d)


@subroutine
def score_at(engine: Engine, node: int) -> float:
    """The log-likelihood, by way of an inner node."""
    focus(engine, node)
    return meet(engine.work, engine.links[node, 0], engine.links[node, 1], engine.links[node, 2])


@kernel
def log_likelihood(engine: Engine) -> float:
    return score_at(engine, len(engine.links) - 1)


def adopt(engine: Engine, links: Ints, lengths: Floats) -> float:
    """Give the engine a copy of another tree on the same tips. Returns its log-likelihood."""
    engine.links[:], engine.lengths[:], engine.toward[:] = links, lengths, -1
    return log_likelihood(engine)


@kernel
def look_out(engine: Engine, tip: int) -> int:
    """The row into which it puts the vector of all but a tip, at the far end of that tip's edge."""
    face(engine, engine.links[tip, 0], tip)
    one, other = beyond(engine.links, engine.links[tip, 0], tip)
    carry(engine.work, one, other, 0.0, from_end(engine, SPARE))
    return from_end(engine, SPARE)


@subroutine
def best_length(work: Arithmetic, length: float, floor: float) -> tuple[float, float]:
    """The likeliest length of the projected edge, and the log-likelihood there.

    Newton's method, inside bounds that each step tightens.
    """
    low, high, length = 0.0, LONGEST, min(max(length, floor), LONGEST)
    for _ in range(_NEWTON_STEPS):
        value, slope, curvature = evaluate(work, length)
        low, high = (length, high) if slope > 0 else (low, length)
        if high <= floor or high - low < 1e-4 * high:
            break
        step = -slope / curvature if curvature < 0 else 3 * length if slope > 0 else -length / 2
        is_inside = max(low, floor) < length + step < high
        if is_inside and curvature < 0 and slope * step < _NEWTON_TOLERANCE:
            return length + step, value + slope * step / 2
        if step > 0.9 * length:
            # Far below the peak the curve is a logarithm, on which Newton's steps only double.
            length = min(max(8 * length, 1e-5, length + step), (length + high) / 2)
        elif is_inside:
            length += step
        else:
            length = (low + high) / 2 if low else floor
    else:
        value = evaluate(work, length)[0]
    return length, value


@subroutine
def fit_edge(engine: Engine, one: int, other: int) -> float:
    """Give an edge its likeliest length. Returns the log-likelihood."""
    open_edge(engine, one, other)
    length = length_of(engine.links, engine.lengths, one, other)
    length, value = best_length(engine.work, length, engine.floor)
    set_length(engine.links, engine.lengths, one, other, length)
    return value


@subroutine
def walk(engine: Engine) -> None:
    """Fill `order`, from the first tip."""
    fill_preorder(engine.links, 0, engine.order[0], engine.order[1], engine.stack[:, 0])


@kernel
def fit_lengths(engine: Engine) -> float:
    """Fit every edge once, in turn. Returns the log-likelihood."""
    walk(engine)
    for node in engine.order[0, 1:]:
        value = fit_edge(engine, node, engine.order[1, node])
    return value


@kernel
def differentiate(engine: Engine, slopes: Floats) -> float:
    """The log-likelihood, and its derivative by every length, laid out as those are."""
    links = engine.links
    engine.toward[:] = -1
    walk(engine)
    for node in engine.order[0, 1:]:
        parent = engine.order[1, node]
        open_edge(engine, node, parent)
        length = max(SHORTEST, length_of(links, engine.lengths, node, parent))
        value, slope, _ = evaluate(engine.work, length)
        set_length(links, slopes, node, parent, slope)
    return value


@subroutine
def move(engine: Engine, joint: int, subtree: int, one: int, other: int) -> None:
    """`regraft`, giving up the vectors between the old place and the new."""
    toward = engine.toward
    focus(engine, joint)
    forget_path(toward, one if toward[one] == other else other, joint)
    for neighbour in beyond(engine.links, joint, subtree):
        toward[neighbour] = -1
    regraft(engine.links, engine.lengths, joint, subtree, one, other)
