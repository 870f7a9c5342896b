"""Gotoh's global alignment with affine gaps: the recurrence on 64 cells, and the traceback.

Only differences between neighbouring cells are kept (Suzuki & Kasahara 2018). They are bounded by
the scores, so they fit in a byte however long the sequences are. For the cell in row i (the query)
and column j (the target), measured from the best score H of the cell diagonally before it:

    z = max(substitution, from_above, from_left)
    down'   = z - across      from_left'  = max(from_left,  z - open) - extend - across
    across' = z - down        from_above' = max(from_above, z - open) - extend - down

`down` is H less the H above it, and `across` is H less the H to its left. Four bits per cell record
the choices. The 64 cells are those of an anti-diagonal in `banded`, and of 64 pairs in
`inter_sequence`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.alignment.scoring import WholeScores
from phylomds.data.arrays import Bytes, Flags, Ints, Words
from phylomds.runtime.jit import inlined, subroutine
from phylomds.runtime.simd import equal, greater, load, maximum, select, splat

LANES = 64
Scores = NDArray[Any]

_GAP = ord("-")
# The four words of choices for a vector of cells, and the modes of the traceback.
_DIAGONAL, _UP, _OPENS_DOWN, _OPENS_ACROSS = range(4)
_ANYWHERE, _IN_COLUMN, _IN_ROW = range(3)


class Job(NamedTuple):
    """A query, to be aligned with each of the (targets, 2) `spans` of `letters`.

    The rows are written backwards from the ends of `upper` and `lower`, the last pair first.
    `results` gets each pair's start in them, and its score.
    """

    query: Bytes
    letters: Bytes
    spans: Ints
    up_first: Flags
    upper: Bytes
    lower: Bytes
    results: Ints


class Pair(NamedTuple):
    """Two sequences, and the least and greatest j - i that their path may have.

    `up_first` says which gets the gap in a tie. Swapping it and the two sequences gives the same
    alignment.
    """

    query: Bytes
    target: Bytes
    low: int
    high: int
    up_first: bool


class Traceback(NamedTuple):
    """A traceback under way. It has written `upper` and `lower` from `place` to their ends."""

    i: int
    j: int
    mode: int
    place: int
    score: int


@inlined
def border(scoring: WholeScores, place: int, reach: int) -> int:
    """`down` of a row, or `across` of a column, before its first cell.

    Beyond the band's reach along the border, the cell outside the band is entered by a new gap.
    """
    if place > reach or (place == 0 and not scoring.free_ends):
        return -scoring.gap_open - scoring.gap_extend
    return 0 if scoring.free_ends else -scoring.gap_extend


@inlined
def look_up(profile: Scores, start: int, symbols: Any) -> Any:
    """profile[symbol, start + lane] for each lane's symbol, or 0 if that has no row.

    Vectors have no table lookup, so rows are blended: first within groups of four, then groups.
    """
    width, score, place = profile.shape[1], splat(symbols, 0), symbols & splat(symbols, 3)
    second, third = equal(place, splat(place, 1)), equal(place, splat(place, 2))
    fourth, group = equal(place, splat(place, 3)), symbols - place
    for index in range(len(profile) >> 2):
        at = 4 * index * width + start
        found = select(second, load(profile, at + width, LANES), load(profile, at, LANES))
        found = select(third, load(profile, at + 2 * width, LANES), found)
        found = select(fourth, load(profile, at + 3 * width, LANES), found)
        score = select(equal(group, splat(group, 0)), found, score)
        group = group - splat(group, 4)
    return score


@inlined
def advance(
    score: Any,
    cells: tuple[Any, Any, Any, Any],
    costs: tuple[Any, Any, Any],
    choices: Words,
    at: int,
) -> tuple[Any, Any, Any, Any]:
    """The recurrence on (down, from_left, across, from_above), with its choices recorded.

    `costs` are the two costs of gaps, and 1 in the lanes that go up first.
    """
    (down, from_left, across, from_above), (gap_open, gap_extend, up_first) = cells, costs
    sideways = maximum(score, from_left)
    best = maximum(sideways, from_above)
    opens_down, opens_across = sideways - gap_open, best - gap_open
    choices[np.uint64(at + _DIAGONAL)] = equal(best, score)
    choices[np.uint64(at + _UP)] = greater(from_above + up_first, from_left)
    choices[np.uint64(at + _OPENS_DOWN)] = greater(opens_down, from_above)
    choices[np.uint64(at + _OPENS_ACROSS)] = greater(opens_across, from_left)
    next_left = maximum(from_left, opens_across) - (across + gap_extend)
    return (
        best - across,
        next_left,
        best - down,
        maximum(from_above, opens_down) - (down + gap_extend),
    )


@subroutine
def begin_traceback(
    scoring: WholeScores, pair: Pair, bottom: Scores, right: Scores, upper: Bytes, lower: Bytes
) -> Traceback:
    """Start from the corner or, with free end gaps, the best cell of the last row or column.

    `bottom` is `across` along the last row, and `right` is `down` along the last column.
    """
    rows, columns = len(pair.query), len(pair.target)
    i, j, best = rows - 1, columns - 1, 0
    if scoring.free_ends:
        total = 0
        for back in range(min(columns, columns - rows - pair.low)):
            total -= bottom[columns - 1 - back]
            if total > best:
                j, best = columns - 2 - back, total
        total = 0
        for back in range(min(rows, pair.high - columns + rows)):
            total -= right[rows - 1 - back]
            if total > best or (total == best > 0 and pair.up_first and i == rows - 1):
                i, j, best = rows - 2 - back, columns - 1, total
    place = _overhang(pair.query[i + 1 :], upper, lower, len(upper))
    return Traceback(i, j, _ANYWHERE, _overhang(pair.target[j + 1 :], lower, upper, place), 0)


@inlined
def step_back(
    scoring: WholeScores,
    pair: Pair,
    trace: Traceback,
    choices: Words,
    at: int,
    lane: int,
    upper: Bytes,
    lower: Bytes,
) -> Traceback:
    """Write one more column of the alignment, from the choices of the trace's cell."""
    i, j, mode, place, score = trace
    bit, place = np.uint64(1) << np.uint64(lane), place - 1
    if mode == _ANYWHERE or choices[at + _UP + mode] & bit:
        if choices[at + _DIAGONAL] & bit:
            upper[place], lower[place] = pair.query[i], pair.target[j]
            if scoring.codes[pair.target[j]] < len(scoring.table):
                score += scoring.table[scoring.codes[pair.target[j]], scoring.codes[pair.query[i]]]
            return Traceback(i - 1, j - 1, _ANYWHERE, place, score)
        mode, score = _IN_COLUMN if choices[at + _UP] & bit else _IN_ROW, score - scoring.gap_open
    if mode == _IN_COLUMN:
        upper[place], lower[place] = pair.query[i], _GAP
        return Traceback(i - 1, j, mode, place, score - scoring.gap_extend)
    upper[place], lower[place] = _GAP, pair.target[j]
    return Traceback(i, j - 1, mode, place, score - scoring.gap_extend)


@subroutine
def end_traceback(
    scoring: WholeScores, pair: Pair, trace: Traceback, upper: Bytes, lower: Bytes
) -> tuple[int, int]:
    """Add the leading gap. Returns where the two rows begin, and their score."""
    place = _overhang(pair.query[: trace.i + 1], upper, lower, trace.place)
    place = _overhang(pair.target[: trace.j + 1], lower, upper, place)
    if place == trace.place or scoring.free_ends:
        return place, trace.score
    return place, trace.score - scoring.gap_open - (trace.place - place) * scoring.gap_extend


@subroutine
def _overhang(letters: Bytes, own: Bytes, other: Bytes, end: int) -> int:
    """Write letters opposite gaps, up to `end`, and return where they begin."""
    begin = end - len(letters)
    for index in range(len(letters)):
        own[begin + index], other[begin + index] = letters[index], _GAP
    return begin
