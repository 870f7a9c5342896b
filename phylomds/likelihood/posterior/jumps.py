"""Metropolis moves on the topology, which cross what the dynamics would take long to."""

import math

import numpy as np

from phylomds.data.surgery import beyond, is_leaf, length_of, set_length, third
from phylomds.likelihood.engine import SHORTEST, SPARE, Engine, from_end, move, score_at
from phylomds.likelihood.posterior.dynamics import Target
from phylomds.likelihood.vectors import carry, meet
from phylomds.runtime.jit import allocating_subroutine

# The chance that a subtree stops at an edge that it could pass.
_STOP = 0.4
# The moving edge's length is multiplied by up to e to the power of plus or minus this.
_STRETCH = 1.0


@allocating_subroutine
def jump(engine: Engine, target: Target, joint: int, tries: int, rng: np.random.Generator) -> None:
    """Propose SPR moves of a node's subtrees. Each walks away at random, taking an edge along.

    A walk of one step is an NNI. Nothing is changed until a move is accepted, so that a try costs
    one vector per step.
    """
    links, lengths, work = engine.links, engine.lengths, engine.work
    present, row = score_at(engine, joint), from_end(engine, SPARE)
    for _ in range(tries):
        subtree, side = links[joint, int(3 * rng.random())], int(2 * rng.random())
        start, behind = beyond(links, joint, subtree)[side], beyond(links, joint, subtree)[1 - side]
        if is_leaf(links, start):
            continue
        old, stretch = length_of(links, lengths, joint, start), _STRETCH * (2 * rng.random() - 1)
        new = old * math.exp(stretch)
        arrived, previous, near = behind, joint, start
        while True:
            far = beyond(links, near, previous)[int(2 * rng.random())]
            stops = is_leaf(links, far) or rng.random() < _STOP
            length = new if stops else length_of(links, lengths, near, far)
            carry(work, arrived, third(links, near, previous, far), max(SHORTEST, length), row)
            if stops:
                break
            arrived, previous, near = row, near, far
        ratio = target.power * (meet(work, subtree, row, far) - present)
        ratio += stretch - (new - old) / target.prior_mean
        # A walk is sure to stop at a leaf, and so is the one back.
        ratio += math.log(_STOP) * (int(is_leaf(links, far)) - int(is_leaf(links, behind)))
        if ratio > -rng.standard_exponential():
            kept, entered = (
                length_of(links, lengths, joint, behind),
                length_of(links, lengths, near, far),
            )
            move(engine, joint, subtree, near, far)
            set_length(links, lengths, start, behind, kept)
            set_length(links, lengths, joint, far, entered)
            set_length(links, lengths, joint, near, new)
            present = score_at(engine, joint)
