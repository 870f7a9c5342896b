"""One pair at a time, along anti-diagonals, in a band that is proved wide enough.

A path that leaves the band has to leave so many residues unpaired that it cannot score more than a
bound. Once the best path inside beats that bound, it is optimal. Where the choices of all cells do
not fit in memory, checkpoints let the traceback compute them again, part by part.
"""

import math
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
from phylomds.data.arrays import Bytes, Words
from phylomds.runtime.jit import inlined, kernel, subroutine
from phylomds.runtime.resources import require_memory
from phylomds.runtime.simd import aligned_zeros, load, select, shifted, splat, store
from phylomds.runtime.threads import thread_count

# Up to this many cells, trying a narrow band first would not pay.
_SMALL = 1 << 20
_FIRST_MARGIN = 32
_LEAST_CHOICE_BYTES = 32 << 20
# The score of a path that leaves its band.
_ESCAPED = -(1 << 62)
_ALL = np.uint64((1 << LANES) - 1)


class Workspace(NamedTuple):
    """One thread's arrays. `width` leaves room for a vector on either side of a sequence."""

    profile: Scores  # (symbols, width): each against the query
    target: Scores  # its symbols in reverse, so that those of an anti-diagonal are adjacent
    state: Scores  # (4, width): each row's latest down, from_left, across and from_above
    bottom: Scores
    checkpoints: Scores  # (parts, 4, width)
    choices: Words


def workspace(scoring: WholeScores, longest: int) -> Workspace:
    """Room for the worst case. Only the pages that a pair touches become real memory."""
    table, width = scoring.table, LANES * (longest // LANES + 3)
    words = 2 * longest * 4 * (longest // LANES + 2)
    # The square root balances the choices that are held against the checkpoints.
    balanced = math.isqrt(8 * words * 4 * width * table.itemsize)
    held = min(words, max(_LEAST_CHOICE_BYTES, balanced) // 8)
    require_memory(16.0 * held * thread_count(), "aligning", "use fewer threads")
    rows = aligned_zeros((len(table) + 6, width), table.dtype)
    checkpoints = np.empty((words // held + 2, 4, width), dtype=table.dtype)
    return Workspace(rows[6:], rows[5], rows[:4], rows[4], checkpoints, np.empty(held, np.uint64))


@kernel
def align_banded(
    work: Workspace,
    scoring: WholeScores,
    job: Job,
) -> None:
    """For sequences of any length."""
    query, letters, spans, up_first, upper, lower, results = job
    for symbol in range(len(work.profile)):
        for row in range(len(query)):
            work.profile[symbol, row] = scoring.table[symbol, scoring.codes[query[row]]]
    for index in range(len(spans) - 1, -1, -1):
        target = letters[spans[index, 0] : spans[index, 1]]
        for column in range(len(target)):
            work.target[LANES + len(target) - 1 - column] = scoring.codes[target[column]]
        everything, corner = min(len(query), len(target)), len(target) - len(query)
        margin = everything if len(query) * len(target) <= _SMALL else _FIRST_MARGIN
        while True:
            pair = Pair(
                query, target, min(0, corner) - margin, max(0, corner) + margin, up_first[index]
            )
            begin, score = _align_in_band(work, scoring, pair, upper, lower)
            needed = (
                everything if score == _ESCAPED else _proven_margin(scoring, query, target, score)
            )
            if needed <= margin:
                break
            # A poor score may only mean that the band missed the right path: do not trust it far.
            margin = min(needed, max(32 * margin, everything // 4))
        results[index, 0], results[index, 1] = begin, score
        upper, lower = upper[:begin], lower[:begin]


@subroutine
def _proven_margin(scoring: WholeScores, query: Bytes, target: Bytes, score: int) -> int:
    """A margin beyond which every path scores less than `score`."""
    margin = shorter = min(len(query), len(target))
    gap_cost = 0 if scoring.free_ends else 2 * scoring.gap_extend
    for letters in (query, target):
        total, idle, least = 0, 0, 1 << 40
        for letter in letters:
            best = scoring.best[scoring.codes[letter]]
            total = total + best
            idle = idle + (best == 0)
            least = min(least, best) if best else least
        # Leaving by a margin of m leaves m + 1 more residues unpaired than the lengths force.
        # The idle ones, which could not have scored anyway, are assumed to go first.
        slack, forced = total - score, len(letters) - shorter
        margin = min(margin, (slack + least * (idle - forced)) // (least + gap_cost))
    return max(0, margin)


@inlined
def _first_row(pair: Pair, diagonal: int) -> int:
    return max(0, diagonal - len(pair.target) + 1, (diagonal - pair.high + 1) >> 1)


@inlined
def _stride(pair: Pair) -> int:
    """Words of choices per anti-diagonal."""
    return 4 * (
        min(len(pair.query), len(pair.target), (pair.high - pair.low) // 2 + 1) // LANES + 2
    )


@subroutine
def _copy(source: Scores, target: Scores) -> None:
    for index in range(0, source.size, LANES):
        store(target, index, load(source, index, LANES))


@subroutine
def _align_in_band(
    work: Workspace, scoring: WholeScores, pair: Pair, upper: Bytes, lower: Bytes
) -> tuple[int, int]:
    diagonals, stride = len(pair.query) + len(pair.target) - 1, _stride(pair)
    part_size = len(work.choices) // stride
    for row in range(len(pair.query)):
        work.state[0, row] = border(scoring, row, -pair.low)
        work.state[1, row] = work.state[0, row] - scoring.gap_open - scoring.gap_extend
    for start in range(0, diagonals, part_size):
        if start + part_size < diagonals:
            _copy(work.state, work.checkpoints[start // part_size])
        _fill(work, scoring, pair, start, min(start + part_size, diagonals))

    trace = begin_traceback(scoring, pair, work.bottom, work.state[0], upper, lower)
    while pair.low <= trace.j - trace.i <= pair.high:
        if trace.i < 0 or trace.j < 0:
            return end_traceback(scoring, pair, trace, upper, lower)
        diagonal = trace.i + trace.j
        if diagonal < start:
            start = diagonal // part_size * part_size
            _copy(work.checkpoints[start // part_size], work.state)
            _fill(work, scoring, pair, start, diagonal + 1)
        at = (diagonal - start) * stride + 4 * (
            trace.i // LANES - _first_row(pair, diagonal) // LANES
        )
        trace = step_back(scoring, pair, trace, work.choices, at, trace.i % LANES, upper, lower)
    return trace.place, _ESCAPED


@subroutine
def _fill(work: Workspace, scoring: WholeScores, pair: Pair, start: int, stop: int) -> None:
    """Compute the anti-diagonals i + j in [start, stop). Each row has a lane of its own."""
    state, width, rows = work.state, len(work.target), len(pair.query)
    like = load(state, 0, LANES)
    costs = (
        splat(like, scoring.gap_open),
        splat(like, scoring.gap_extend),
        splat(like, pair.up_first),
    )
    for diagonal in range(start, stop):
        first = _first_row(pair, diagonal)
        last = min(rows - 1, diagonal, (diagonal - pair.low) >> 1)
        at, top = (diagonal - start) * _stride(pair), first & -LANES
        live = _ALL << np.uint64(first - top)
        # The first cell may begin a column, whose border then takes the place of the cell above.
        is_new = first == 0 or diagonal - 2 * first == pair.high
        new_column = live & ~(live << np.uint64(1)) if is_new else np.uint64(0)
        new_across = splat(like, border(scoring, diagonal - first, pair.high))
        earlier_across = load(state, 2 * width + top - LANES, LANES)
        earlier_above = load(state, 3 * width + top - LANES, LANES)
        for row in range(top, last + 1, LANES):
            symbols = load(work.target, LANES + len(pair.target) - 1 - diagonal + row, LANES)
            own_across = load(state, 2 * width + row, LANES)
            own_above = load(state, 3 * width + row, LANES)
            cells = (
                load(state, row, LANES),
                load(state, width + row, LANES),
                select(new_column, new_across, shifted(earlier_across, own_across)),
                select(
                    new_column, new_across - costs[0] - costs[1], shifted(earlier_above, own_above)
                ),
            )
            after = advance(look_up(work.profile, row, symbols), cells, costs, work.choices, at)
            live &= _ALL >> np.uint64(max(0, row + LANES - 1 - last))
            store(state, row, select(live, after[0], cells[0]))
            store(state, width + row, select(live, after[1], cells[1]))
            store(state, 2 * width + row, after[2])
            store(state, 3 * width + row, after[3])
            at, live, new_column = at + 4, _ALL, np.uint64(0)
            earlier_across, earlier_above = own_across, own_above
        if last == rows - 1:
            work.bottom[diagonal - last] = state[2, last]
