"""Hill climbing by NNI and SPR. A move is screened, then tried with its lengths refitted."""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.likelihood.engine import (
    SHORTEST,
    Engine,
    best_insertion,
    fit_edge,
    move,
    preorder,
    score_at,
    score_interchange,
    set_branch_length,
)
from phylomds.runtime.jit import kernel, subroutine
from phylomds.tree.binary import BinaryTree, beyond, is_leaf, length_of, regraft, third
from phylomds.tree.constraint import Constraint, keeps, scratch_for
from phylomds.tree.orientation import mark_dirty

NNI, SPR = 1, 2
# A move is tried if its screening comes this close to the present log-likelihood.
_NNI_MARGIN = 3.0
_SPR_MARGIN = 5.0
# A subtree is moved no further where it fits this much worse than at home.
_SPR_CUTOFF = 15.0
_MOST_SWEEPS = 40


class Climb(NamedTuple):
    """`dirty[node]` has a bit for each kind of move that is still to be tried around it."""

    dirty: Ints
    least_gain: float
    constraint: Constraint
    walk: Ints  # scratch for checking the constraint, like `keys`
    keys: Words

    @classmethod
    def of(cls, tree: BinaryTree, least_gain: float, constraint: Constraint) -> Climb:
        """With nothing dirty yet."""
        return cls(
            np.zeros(len(tree.adjacency), np.int64), least_gain, constraint, *scratch_for(tree)
        )


class _Move(NamedTuple):
    """A subtree, with the node that attaches it, goes onto the edge (near, far)."""

    attachment: int
    subtree: int
    near: int
    far: int


class _Undo(NamedTuple):
    """The attachment's old neighbours, and the lengths that a move refits."""

    left: int
    right: int
    stem: float
    to_left: float
    to_right: float
    target: float
    beside: float


@subroutine
def _try(engine: Engine, proposal: _Move) -> tuple[float, _Undo]:
    """Make a move, and refit the edges around both places."""
    tree, (attachment, subtree, near, far) = engine.tree, proposal
    left, right = beyond(tree.adjacency, attachment, subtree)
    left, right = (right, left) if right == near else (left, right)
    to_left, to_right = length_of(tree, attachment, left), length_of(tree, attachment, right)
    stem, target = length_of(tree, attachment, subtree), length_of(tree, near, far)
    move(engine, attachment, subtree, near, far)
    if near == left:
        # In an NNI, each subtree keeps its own edge.
        for one, other, length in (
            (near, right, to_right),
            (attachment, far, target),
            (attachment, near, to_left),
        ):
            set_branch_length(engine, one, other, length)
    fourth = third(tree.adjacency, near, attachment, right) if near == left else -1
    beside = length_of(tree, near, fourth) if near == left else 0.0
    around = (attachment, near), (attachment, subtree), (attachment, far), (left, right)
    edges, value = (*around, (near, fourth), (attachment, near)), 0.0
    for place in range(6 if near == left else 4):
        value = fit_edge(engine, edges[place][0], edges[place][1])
    return value, _Undo(left, right, stem, to_left, to_right, target, beside)


@subroutine
def _take_back(engine: Engine, proposal: _Move, undo: _Undo) -> None:
    attachment, subtree, near, far = proposal
    move(engine, attachment, subtree, undo.left, undo.right)
    for one, other, length in (
        (attachment, subtree, undo.stem),
        (attachment, undo.left, undo.to_left),
        (attachment, undo.right, undo.to_right),
        (near, far, undo.target),
    ):
        set_branch_length(engine, one, other, length)
    if near == undo.left:
        set_branch_length(
            engine, near, third(engine.tree.adjacency, near, attachment, far), undo.beside
        )


@subroutine
def is_allowed(climb: Climb, adjacency: Ints) -> bool:
    constraint = climb.constraint
    return not len(constraint.required) or keeps(constraint, adjacency, climb.walk, climb.keys)


@subroutine
def _keep_if_better(engine: Engine, climb: Climb, proposal: _Move, present: float) -> bool:
    (value, undo), adjacency = _try(engine, proposal), engine.tree.adjacency
    if value <= present + climb.least_gain or not is_allowed(climb, adjacency):
        _take_back(engine, proposal, undo)
        return False
    for node in (proposal.attachment, undo.left, undo.right):
        if not is_leaf(adjacency, node):
            mark_dirty(adjacency, node, NNI | SPR, climb.dirty)
    return True


@kernel
def screen_interchange(engine: Engine, one: int, other: int, side: int) -> tuple[float, float]:
    """`score_interchange`, for Python."""
    return score_interchange(engine, one, other, side)


@subroutine
def _interchange(engine: Engine, climb: Climb, one: int, other: int) -> bool:
    """Fit an inner edge, and make the better NNI across it if that helps."""
    present, adjacency = fit_edge(engine, one, other), engine.tree.adjacency
    subtree, partners = beyond(adjacency, one, other)[0], beyond(adjacency, other, one)
    first = second = 0.0
    for side in range(2):
        first, second = second, score_interchange(engine, one, other, side)[1]
    for side in (0, 1) if first > second else (1, 0):
        is_close = (second if side else first) > present - _NNI_MARGIN
        if is_close and _keep_if_better(
            engine, climb, _Move(one, subtree, other, partners[side]), present
        ):
            return True
    return False


@subroutine
def _relocate(engine: Engine, climb: Climb, attachment: int) -> bool:
    """Move one of a node's three subtrees, if that helps."""
    present, around = score_at(engine, attachment), engine.tree.adjacency[attachment]
    for subtree in (around[0], around[1], around[2]):
        value, near, far = best_insertion(engine, attachment, subtree, present - _SPR_CUTOFF)
        proposal = _Move(attachment, subtree, near, far)
        if value > present - _SPR_MARGIN and _keep_if_better(engine, climb, proposal, present):
            return True
    return False


@kernel
def hill_climb(engine: Engine, climb: Climb, kinds: int) -> int:
    """Move until nothing is dirty: by NNI while that helps, then by SPR. Returns the moves made."""
    adjacency, dirty, moves, kind = engine.tree.adjacency, climb.dirty, 0, NNI
    for _ in range(_MOST_SWEEPS):
        before = moves
        for node in preorder(engine)[0]:
            if is_leaf(adjacency, node) or not dirty[node] & kind:
                continue
            dirty[node] &= ~kind
            if kind == SPR:
                moves += _relocate(engine, climb, node)
                continue
            for slot in range(3):
                neighbour = adjacency[node, slot]
                if is_leaf(adjacency, neighbour):
                    fit_edge(engine, node, neighbour)
                elif not dirty[neighbour] & NNI and _interchange(engine, climb, node, neighbour):
                    moves += 1
                    break
        if moves == before and (kind == SPR or not kinds & SPR):
            break
        kind = SPR if moves == before else NNI
    return moves


@kernel
def perturb(tree: BinaryTree, climb: Climb, choices: Ints) -> None:
    """Make an NNI for each row of (inner node, slot, 0 or 1), unless a tip is in that slot."""
    adjacency = tree.adjacency
    for row in range(len(choices)):
        attachment = choices[row, 0]
        near = adjacency[attachment, choices[row, 1]]
        if not is_leaf(adjacency, near):
            subtree, left = beyond(adjacency, attachment, near)
            far = beyond(adjacency, near, attachment)[choices[row, 2]]
            regraft(tree, attachment, subtree, near, far)
            if is_allowed(climb, adjacency):
                mark_dirty(adjacency, attachment, NNI | SPR, climb.dirty)
            else:
                regraft(tree, attachment, subtree, near, left)


@kernel
def score_neighbours(engine: Engine, edges: Ints, logs: Floats) -> None:
    """For each inner edge, (2, patterns): the sites' log-likelihoods after each of its two NNIs."""
    adjacency, found = engine.tree.adjacency, engine.work.site_log_likelihoods
    for row in range(len(edges)):
        attachment, near = edges[row, 0], edges[row, 1]
        subtree = beyond(adjacency, attachment, near)[0]
        partners = beyond(adjacency, near, attachment)
        for side in range(2):
            proposal = _Move(attachment, subtree, near, partners[side])
            undo = _try(engine, proposal)[1]
            score_at(engine, attachment)
            for site in range(len(found)):
                logs[row, side, site] = found[site]
            _take_back(engine, proposal, undo)


@kernel
def close_edges(engine: Engine, longest: float, slack: float) -> None:
    """Set each inner edge below `longest` to 0, if its neighbours make up for all but `slack`."""
    (order, parents), tree = preorder(engine), engine.tree
    for node in order[2:]:
        above, length = parents[node], length_of(tree, node, parents[node])
        if is_leaf(tree.adjacency, node) or not SHORTEST < length < longest:
            continue
        (a, b), (c, d) = beyond(tree.adjacency, node, above), beyond(tree.adjacency, above, node)
        around, present = ((node, a), (node, b), (above, c), (above, d)), score_at(engine, node)
        old = (
            length_of(tree, node, a),
            length_of(tree, node, b),
            length_of(tree, above, c),
            length_of(tree, above, d),
        )
        set_branch_length(engine, node, above, SHORTEST)
        for place in range(4):
            # An edge that is closed stays so.
            if old[place] > SHORTEST or is_leaf(tree.adjacency, around[place][1]):
                fit_edge(engine, around[place][0], around[place][1])
        if score_at(engine, node) < present - slack:
            set_branch_length(engine, node, above, length)
            for place in range(4):
                set_branch_length(engine, around[place][0], around[place][1], old[place])
