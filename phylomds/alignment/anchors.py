"""The band in which two long profiles are aligned: around a chain of words that they share."""

import math

import numpy as np

from phylomds.alignment.pair_hmm import Singles
from phylomds.data.arrays import Ints
from phylomds.runtime.jit import allocating_kernel, allocating_subroutine

_MARGIN = 12
# An anchor is believed if another lies this near its diagonal without overlapping it.
_NEAR = 6


@allocating_subroutine
def _words(profile: Singles, states: int, size: int, slots: int) -> Ints:
    """For each column, a hash of the consensus word that ends there, or -1."""
    words, word, run = np.full(profile.shape[1], -1), 0, 0
    bits = 2 if states == 4 else 5
    for column in range(len(words)):
        if profile[states, column] < 0.5 * profile[states + 1, column]:
            continue
        best = 0
        for state in range(1, states):
            best = state if profile[state, column] > profile[best, column] else best
        word = (word << bits | best) & (1 << bits * size) - 1
        run = run + 1 if profile[best, column] > 0 else 0
        if run >= size:
            words[column] = word * 0x9E3779B1 >> 12 & slots - 1 | word * slots
    return words


@allocating_kernel
def anchored_band(one: Singles, other: Singles, states: int, drift: float, band: Ints) -> None:
    """Narrow the (rows + 1, 2) `band`, each row's first and last column, to the shared words.

    Between two anchors, a path may stray from their diagonals by `drift` times the rows between.
    """
    size = int(math.log(other.shape[1]) / math.log(min(states, 12))) + 3 + (states == 4)
    slots = 1024
    while slots < 4 * other.shape[1]:
        slots *= 2
    own, theirs = _words(one, states, size, slots), _words(other, states, size, slots)
    places = np.full(slots, -1)
    for column in range(len(theirs)):
        if theirs[column] >= 0:
            slot = theirs[column] & slots - 1
            places[slot] = column if places[slot] == -1 else -2
    # The longest increasing subsequence of the unique matches.
    partners = np.full(len(own), -1)
    before = np.full(len(own), -1)
    tails = np.full(len(own) + 1, -1)
    count = 0
    for row in range(len(own)):
        column = places[own[row] & slots - 1]
        if own[row] >= 0 and column >= 0 and theirs[column] == own[row]:
            low, high = count if count and partners[tails[count]] < column else 0, count
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (
                    (middle, high) if partners[tails[middle]] < column else (low, middle - 1)
                )
            partners[row] = column
            before[row] = tails[low]
            tails[low + 1] = row
            count = max(count, low + 1)
    row, last_row, last_column = tails[count], len(own), len(theirs)
    while True:
        column, earlier = partners[row] if row >= 0 else 0, before[row] if row >= 0 else -1
        while earlier >= 0 and row - earlier < size:
            earlier = before[earlier]
        if row < 0 or (earlier >= 0 and abs(row - column - earlier + partners[earlier]) <= _NEAR):
            first_row = max(row, 0)
            diagonals = column - first_row, last_column - last_row
            slack = int(drift * (last_row - first_row))
            for between in range(first_row, last_row + 1):
                start = max(column, between + min(diagonals) - slack)
                stop = min(last_column, between + max(diagonals) + slack)
                band[between, 0] = max(0, start - _MARGIN)
                if between < last_row or last_row == len(own):
                    band[between, 1] = min(len(theirs), stop + _MARGIN)
            last_row, last_column = row, column
        if row < 0:
            return
        row = before[row]
