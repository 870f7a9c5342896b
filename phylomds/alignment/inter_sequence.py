"""One query against 64 short targets at once, each in its own lane."""

from typing import NamedTuple

import numpy as np

from phylomds.alignment.gotoh import (
    LANES,
    Job,
    Pair,
    Scores,
    advance,
    begin_traceback,
    border,
    end_traceback,
    look_up,
    step_back,
)
from phylomds.alignment.scoring import WholeScores
from phylomds.data.arrays import Bytes, Ints, Words
from phylomds.runtime.jit import kernel, subroutine
from phylomds.runtime.simd import aligned_zeros, load, splat, store

#: The most cells of one pair; the choices take 32 bytes for each.
MOST_CELLS = 2_600_000
LONGEST = 8192


class Workspace(NamedTuple):
    """One thread's arrays. All but the first and last have a column per lane."""

    table: Scores  # each score repeated across the lanes
    against: Scores  # each symbol against the targets' present column
    ties: Scores
    targets: Scores
    state: Scores  # down and from_left, row by row
    bottom: Scores
    right: Scores
    choices: Words


def workspace(scoring: WholeScores, longest: int) -> Workspace:
    table, longest = scoring.table, min(longest, LONGEST)
    repeated = aligned_zeros((len(table), LANES * table.shape[1]), table.dtype)
    repeated[:] = np.repeat(table, LANES, axis=1)

    def lanes(height: int) -> Scores:
        return aligned_zeros((height, LANES), table.dtype)

    return Workspace(
        table=repeated,
        against=lanes(table.shape[1]),
        ties=lanes(1),
        targets=lanes(longest),
        state=lanes(2 * longest),
        bottom=lanes(longest),
        right=lanes(longest),
        choices=np.empty(4 * min(longest**2, MOST_CELLS), np.uint64),
    )


@kernel
def align_inter_sequence(
    work: Workspace,
    scoring: WholeScores,
    job: Job,
) -> None:
    """For up to 64 short targets."""
    query, letters, spans, up_first, upper, lower, results = job
    columns = 0
    for lane in range(len(spans)):
        target = letters[spans[lane, 0] : spans[lane, 1]]
        for column in range(len(target)):
            work.targets[column, lane] = scoring.codes[target[column]]
        columns, work.ties[0, lane] = max(columns, len(target)), up_first[lane]
    _fill(work, scoring, query, spans, columns)
    for lane in range(len(spans) - 1, -1, -1):
        target = letters[spans[lane, 0] : spans[lane, 1]]
        pair = Pair(query, target, -len(query), len(target), up_first[lane])
        trace = begin_traceback(
            scoring, pair, work.bottom[:, lane], work.right[:, lane], upper, lower
        )
        while trace.i >= 0 and trace.j >= 0:
            at = 4 * (trace.j * len(query) + trace.i)
            trace = step_back(scoring, pair, trace, work.choices, at, lane, upper, lower)
        begin, results[lane, 1] = end_traceback(scoring, pair, trace, upper, lower)
        results[lane, 0], upper, lower = begin, upper[:begin], lower[:begin]


@subroutine
def _fill(work: Workspace, scoring: WholeScores, query: Bytes, spans: Ints, columns: int) -> None:
    """Column by column. A lane whose target has ended runs on, and is ignored."""
    state, ties, codes, choices = work.state, load(work.ties, 0, LANES), scoring.codes, work.choices
    costs = splat(ties, scoring.gap_open), splat(ties, scoring.gap_extend), ties
    for row in range(len(query)):
        down = splat(ties, border(scoring, row, row))
        store(state, 2 * row * LANES, down)
        store(state, (2 * row + 1) * LANES, down - costs[0] - costs[1])
    for column in range(columns):
        symbols = load(work.targets, column * LANES, LANES)
        for start in range(0, work.against.size, LANES):
            store(work.against, start, look_up(work.table, start, symbols))
        across = splat(ties, border(scoring, column, column))
        from_above = across - costs[0] - costs[1]
        for row in range(len(query)):
            score, here = load(work.against, codes[query[row]] * LANES, LANES), 2 * row * LANES
            cells = load(state, here, LANES), load(state, here + LANES, LANES), across, from_above
            at = 4 * (column * len(query) + row)
            down, from_left, across, from_above = advance(score, cells, costs, choices, at)
            store(state, here, down)
            store(state, here + LANES, from_left)
        store(work.bottom, column * LANES, across)
        for lane in range(len(spans)):
            if spans[lane, 1] - spans[lane, 0] == column + 1:
                for row in range(len(query)):
                    work.right[row, lane] = state[2 * row, lane]
