"""Aligning two profiles, and merging them.

A profile is (states + 2, columns): the weighted share of the sequences with each state; with any
residue, its occupancy; and with residues on both sides or there, its coverage.
"""

from typing import NamedTuple

import numpy as np

from phylomds.alignment.pair_hmm import SLOTS, Columns, Homologies, Singles, keep_likeliest
from phylomds.data.arrays import Bytes, Ints
from phylomds.runtime.jit import allocating_kernel, allocating_subroutine, kernel

_IMPOSSIBLE = np.float32(-1e30)
_DIAGONAL, _DOWN, _ACROSS, _EXTENDS_DOWN, _EXTENDS_ACROSS = 0, 1, 2, 4, 8


class ProfileScores(NamedTuple):
    """In nats. A gap at either end costs only these shares of `gap_open` and `gap_extend`."""

    table: Singles
    gap_open: float
    gap_extend: float
    end_open: float
    end_extend: float


@allocating_subroutine
def _gap_costs(profile: Singles, scores: ProfileScores) -> Singles:
    """Rows 0 to 2: the parts of the cost of leaving a column unmatched, first or after another.

    Rows 3 and 4: the factors for a gap in this profile before that column.
    """
    size, occupancy = profile.shape[1], profile[len(scores.table)]
    costs = np.zeros((5, size + 1), np.float32)
    for column in range(size):
        previous = occupancy[column - 1] if column else 0.0
        costs[0, column + 1] = scores.gap_open * occupancy[column]
        costs[1, column + 1] = scores.gap_open * max(0.0, occupancy[column] - previous)
        costs[2, column + 1] = scores.gap_extend * occupancy[column]
        coverage = min(profile[-1, column], profile[-1, column - 1])
        costs[3, column] = scores.end_open + (1 - scores.end_open) * coverage
        costs[4, column] = scores.end_extend + (1 - scores.end_extend) * coverage
    for column in (0, size):
        costs[3, column], costs[4, column] = scores.end_open, scores.end_extend
    return costs


@allocating_kernel
def best_path(
    one: Singles, other: Singles, scores: ProfileScores, bonus: Singles, band: Ints, trace: Bytes
) -> tuple[Columns, Columns, int]:
    """Gotoh's recursion within a band. Returns the merged column of each of both, and their count.

    `bonus`, unless it is empty, adds to the score of each pair of columns.
    """
    rows, size, states = one.shape[1], other.shape[1], len(scores.table)
    own, theirs = _gap_costs(one, scores), _gap_costs(other, scores)
    best, down = np.full(size + 2, _IMPOSSIBLE), np.full(size + 1, _IMPOSSIBLE)
    matched, starts = np.empty(size + 1, np.float32), np.zeros(rows + 2, np.int64)
    for row in range(rows + 1):
        low, high = band[row, 0], band[row, 1] + 1
        starts[row + 1], first = starts[row] + high - low, max(low, 1)
        # best[j + 1] is the last row's value in column j.
        cells, diagonals = matched[first:high], best[first:high]
        matched[0] = _IMPOSSIBLE if row else 0
        for at in range(len(cells)):
            cells[at] = diagonals[at]
        if row and len(bonus):
            extra = bonus[row - 1, first - 1 :]
            for at in range(len(cells)):
                cells[at] += extra[at]
        _add_scores(one[:states, row - 1], scores.table, other, first - 1, cells)
        cells = matched[low:high]
        above = best[low + 1 :]
        gaps = down[low:]
        choices = trace[starts[row] :]
        opens, extends = theirs[3, low:], theirs[4, low:]
        fresh, rise, each = own[0, row], own[1, row], own[2, row]
        for at in range(len(cells)):
            opened, extended = above[at] - fresh * opens[at], gaps[at] - rise * opens[at]
            gaps[at] = gap = max(opened, extended) - each * extends[at]
            choices[at] = (gap > cells[at]) * _DOWN | (extended >= opened) * _EXTENDS_DOWN
            cells[at] = max(gap, cells[at])
        fresh_row, rise_row, each_row = theirs[0, low:], theirs[1, low:], theirs[2, low:]
        open_factor, extend_factor = own[3, row], own[4, row]
        best[low] = left = across = _IMPOSSIBLE
        for at in range(len(cells)):
            cost = each_row[at] * extend_factor
            opened = left - (fresh_row[at] * open_factor + cost)
            extended = across - (rise_row[at] * open_factor + cost)
            across, left = max(opened, extended), cells[at]
            choices[at] |= (across > left) * _ACROSS | (extended >= opened) * _EXTENDS_ACROSS
            above[at] = max(across, left)
    places, other_places = np.empty(rows, np.int32), np.empty(size, np.int32)
    row, column, count, mode = rows, size, 0, _DIAGONAL
    while row or column:
        choice = trace[starts[row] + column - band[row, 0]]
        step = mode & 3 if mode & 3 else choice & _ACROSS if mode == _DIAGONAL else 0
        step = _ACROSS if not row else _DOWN if not column else step or choice & _DOWN
        mode = _DIAGONAL
        if step == _DOWN:
            mode = _DOWN if choice & _EXTENDS_DOWN else _DIAGONAL
        elif step == _ACROSS:
            # A gap across opens only after a cell that is not one.
            mode = _ACROSS if choice & _EXTENDS_ACROSS else _EXTENDS_ACROSS
        if step != _ACROSS:
            places[row - 1], row = count, row - 1
        if step != _DOWN:
            other_places[column - 1], column = count, column - 1
        count += 1
    for each_places in (places, other_places):
        for at in range(len(each_places)):
            each_places[at] = count - 1 - each_places[at]
    return places, other_places, count


@allocating_subroutine
def _add_scores(
    shares: Singles, table: Singles, other: Singles, start: int, cells: Singles
) -> None:
    """Add the mean score of one column's residues against those of each of the other's."""
    for state in range(0, len(table), 4):
        first = second = third = fourth = np.float32(0)
        for own in range(len(table)):
            first = first + shares[own] * table[own, state]
            second = second + shares[own] * table[own, state + 1]
            third = third + shares[own] * table[own, state + 2]
            fourth = fourth + shares[own] * table[own, state + 3]
        one, two = other[state, start:], other[state + 1, start:]
        three, four = other[state + 2, start:], other[state + 3, start:]
        for at in range(len(cells)):
            cells[at] += first * one[at] + second * two[at] + third * three[at] + fourth * four[at]


@kernel
def add_profile(profile: Singles, places: Columns, share: float, merged: Singles) -> None:
    for channel in range(len(profile) - 1):
        source, target = profile[channel], merged[channel]
        for column in range(len(places)):
            target[np.uint32(places[column])] += np.float32(share) * source[column]
    for column in range(len(places)):
        merged[-1, places[column]] += share * profile[-1, column]
        if column:
            for between in range(places[column - 1] + 1, places[column]):
                merged[-1, between] += share * min(profile[-1, column - 1], profile[-1, column])


@kernel
def add_consistency(one: Homologies, other: Homologies, weight: float, bonus: Singles) -> None:
    """Two columns gain as far as they are likely homologous to the same residues of witnesses."""
    for residue in range(len(one.columns)):
        for slot in range(SLOTS):
            chance = np.float32(weight) * one.chances[residue, slot]
            if not chance:
                break
            row = bonus[one.columns[residue, slot]]
            for theirs in range(SLOTS):
                row[np.uint32(other.columns[residue, theirs])] += (
                    chance * other.chances[residue, theirs]
                )


@kernel
def merge_homologies(
    both: tuple[Homologies, Homologies],
    places: tuple[Columns, Columns],
    share: float,
    merged: Homologies,
) -> None:
    """The first has this share. A place of -1 is a column that the merged profile leaves out."""
    (one, other), rest = both, 1 - share
    for residue in range(len(one.columns)):
        unused = 0
        for theirs in range(SLOTS):
            unused |= (other.chances[residue, theirs] > 0) << theirs
        for slot in range(SLOTS):
            column = places[0][one.columns[residue, slot]]
            chance = share * one.chances[residue, slot]
            if not chance:
                break
            for theirs in range(SLOTS):
                if unused >> theirs & 1 and places[1][other.columns[residue, theirs]] == column:
                    chance = chance + rest * other.chances[residue, theirs]
                    unused = unused ^ 1 << theirs
            if column >= 0:
                keep_likeliest(merged, residue, column, chance)
        for theirs in range(SLOTS):
            column = places[1][other.columns[residue, theirs]]
            if unused >> theirs & 1 and column >= 0:
                keep_likeliest(merged, residue, column, rest * other.chances[residue, theirs])
