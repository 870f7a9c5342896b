"""Metropolis SPR proposals, which cross what the dynamics would take long to."""

import math

import numpy as np

from phylomds.likelihood.engine import (
    Engine,
    move,
    pass_node,
    score_at,
    score_insertion,
    set_branch_length,
    set_tree,
)
from phylomds.likelihood.moves import Climb, is_allowed
from phylomds.likelihood.posterior.dynamics import Target
from phylomds.runtime.jit import allocating_subroutine
from phylomds.tree.binary import BinaryTree, beyond, is_leaf, length_of, third

# The chance that a subtree stops at an edge that it could pass.
_STOP = 0.4
# The moving edge's length is multiplied by up to e to the power of plus or minus this.
_STRETCH = 1.0


@allocating_subroutine
def propose_spr(
    engine: Engine,
    limits: Climb,
    target: Target,
    attachment: int,
    tries: int,
    rng: np.random.Generator,
) -> None:
    """Propose moves of a node's subtrees. Each walks away at random, taking an edge along.

    A walk of one step is an NNI. Nothing is changed until a move is accepted, so that a try costs
    one update of partials per step.
    """
    tree, adjacency, present = engine.tree, engine.tree.adjacency, score_at(engine, attachment)
    for _ in range(tries):
        subtree, side = adjacency[attachment, int(3 * rng.random())], int(2 * rng.random())
        ends = beyond(adjacency, attachment, subtree)
        start, behind = ends[side], ends[1 - side]
        if is_leaf(adjacency, start):
            continue
        old, stretch = length_of(tree, attachment, start), _STRETCH * (2 * rng.random() - 1)
        new = old * math.exp(stretch)
        arrived, previous, near = behind, attachment, start
        while True:
            far = beyond(adjacency, near, previous)[int(2 * rng.random())]
            stops = is_leaf(adjacency, far) or rng.random() < _STOP
            length = new if stops else length_of(tree, near, far)
            arrived = pass_node(engine, arrived, third(adjacency, near, previous, far), length)
            if stops:
                break
            previous, near = near, far
        ratio = target.power * (score_insertion(engine, subtree, arrived, far) - present)
        ratio += stretch - (new - old) / target.prior_mean
        # A walk is sure to stop at a leaf, and so is the one back.
        ratio += math.log(_STOP) * (int(is_leaf(adjacency, far)) - int(is_leaf(adjacency, behind)))
        if ratio > -rng.standard_exponential():
            kept, entered = length_of(tree, attachment, behind), length_of(tree, near, far)
            before = BinaryTree(adjacency.copy(), tree.lengths.copy())
            move(engine, attachment, subtree, near, far)
            for one, other, length in (
                (start, behind, kept),
                (attachment, far, entered),
                (attachment, near, new),
            ):
                set_branch_length(engine, one, other, length)
            if not is_allowed(limits, adjacency):
                set_tree(engine, before)
            present = score_at(engine, attachment)
