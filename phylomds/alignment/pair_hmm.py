"""The posterior chances that residues are homologous, for one sequence against LANES witnesses.

The pair HMM has a match state, and a short and a long gap state on either side. It works in odds
against unrelated sequences. Rows are scaled by powers of two, and the backward pass by the same.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Bytes, Ints
from phylomds.data.bits import lowest_bit
from phylomds.runtime.jit import inlined, kernel
from phylomds.runtime.simd import (
    Vector,
    aligned_zeros,
    binary_exponent,
    greater,
    load,
    maximum,
    power_of_two,
    splat,
    store,
)

LANES = 16
#: For each residue of a witness, only so many likeliest columns are kept.
SLOTS = 4
Singles = NDArray[np.float32]
Columns = NDArray[np.int32]

_LEAST_CHANCE = 0.02
_FLOOR = 1e-30


class Transitions(NamedTuple):
    """The chances of opening and of extending each kind of gap; and the odds of the ends.

    An alignment begins or ends at both sequences' ends with odds of 1, at one's with `at_border`,
    and elsewhere with `inside`.
    """

    short_open: float
    short_extend: float
    long_open: float
    long_extend: float
    at_border: float
    inside: float


class Witnesses(NamedTuple):
    odds: Singles  # (symbols, longest, LANES): of each symbol against each residue
    exits: Singles  # (2, longest, LANES): the odds of ending there, before the last row and in it


class Homologies(NamedTuple):
    """(residues of all witnesses, SLOTS): columns of a profile, and the chance of each."""

    columns: Columns
    chances: Singles


def witnesses_of(rows: list[Bytes], odds: NDArray[np.float64], moves: Transitions) -> Witnesses:
    longest = max(map(len, rows))
    found = Witnesses(*(aligned_zeros((n, longest, LANES), np.float32) for n in (len(odds), 2)))
    for lane, row in enumerate(rows):
        found.odds[:, : len(row), lane] = odds[:, row]
        found.exits[:, : len(row), lane] = [[moves.inside], [moves.at_border]]
        found.exits[:, len(row) - 1, lane] = moves.at_border, 1
    return found


@inlined
def _power(exponent: Vector) -> Vector:
    return power_of_two(maximum(exponent, splat(exponent, -120)))


@kernel
def add_posteriors(
    query: Bytes,
    witnesses: Witnesses,
    moves: Transitions,
    band: Ints,
    scratch: Singles,
    found: Homologies,
) -> None:
    """`scratch` is (query + 6, longest + 1, LANES). Row j x LANES + lane of `found` is filled.

    `band` has, for each row, the first column and that after the last. Neither ever falls.
    """
    odds, exits, width = witnesses.odds, witnesses.exits, witnesses.odds.shape[1]
    rows, stride = len(query), (width + 1) * LANES
    stay, short_close = 1 - 2 * (moves.short_open + moves.long_open), 1 - moves.short_extend
    long_close, zero = 1 - moves.long_extend, splat(load(odds, 0, LANES), 0)
    # After the match state's rows come three for the sums that the next row needs. Each row's
    # last column holds its exponent.
    arrivals, shorts, longs = rows * stride, (rows + 1) * stride, (rows + 2) * stride
    for cell in range(arrivals, longs + stride, LANES):
        store(scratch, cell, zero)
    shift, total, scale = zero, zero, zero + 1
    for row in range(rows):
        own, ends = query[row] * width * LANES, (row == rows - 1) * width * LANES
        entry = maximum(
            _power(zero - shift) * (moves.inside if row else moves.at_border), zero + _FLOOR
        )
        diagonal = _power(zero - shift) * (
            moves.at_border - moves.inside if row else 1 - moves.at_border
        )
        short = long = largest = zero
        total *= scale
        diagonal = zero if band[row, 0] else diagonal
        for at in range(band[row, 0] * LANES, band[row, 1] * LANES, LANES):
            match = load(odds, own + at, LANES) * (diagonal + entry)
            down_short = load(scratch, shorts + at, LANES) * scale
            down_long = load(scratch, longs + at, LANES) * scale
            diagonal = load(scratch, arrivals + at, LANES) * scale
            closing = (down_short + short) * short_close + (down_long + long) * long_close
            store(scratch, arrivals + at, match * stay + closing)
            store(scratch, row * stride + at, match)
            opened_short, opened_long = match * moves.short_open, match * moves.long_open
            store(scratch, shorts + at, down_short * moves.short_extend + opened_short)
            store(scratch, longs + at, down_long * moves.long_extend + opened_long)
            short = short * moves.short_extend + opened_short
            long = long * moves.long_extend + opened_long
            total, largest = total + match * load(exits, ends + at, LANES), maximum(largest, match)
        store(scratch, row * stride + width * LANES, shift)
        exponent = binary_exponent(largest + 1)
        shift, scale = shift + exponent, _power(zero - exponent)
    final = later = load(scratch, (rows - 1) * stride + width * LANES, LANES)
    inverse, spare = 1 / (total + _FLOOR), (rows + 3) * stride
    for cell in range(arrivals, longs + stride, LANES):
        store(scratch, cell, zero)
    for row in range(rows - 1, -1, -1):
        own, ends = query[row] * width * LANES, (row == rows - 1) * width * LANES
        shift = load(scratch, row * stride + width * LANES, LANES)
        scale, leaving, later = _power(shift - later), _power(shift - final) * inverse, shift
        onward = short = long = zero
        for at in range((band[row, 1] - 1) * LANES, band[row, 0] * LANES - 1, -LANES):
            down_short = load(scratch, shorts + at, LANES) * scale
            down_long = load(scratch, longs + at, LANES) * scale
            opening = (down_short + short) * moves.short_open + (down_long + long) * moves.long_open
            back = onward * stay + opening + (leaving * load(exits, ends + at, LANES) + _FLOOR)
            closed_short, closed_long = onward * short_close, onward * long_close
            store(scratch, shorts + at, down_short * moves.short_extend + closed_short)
            store(scratch, longs + at, down_long * moves.long_extend + closed_long)
            short = short * moves.short_extend + closed_short
            long = long * moves.long_extend + closed_long
            onward = load(scratch, arrivals + at, LANES) * scale
            store(scratch, arrivals + at, back * load(odds, own + at, LANES))
            posterior = back * load(scratch, row * stride + at, LANES)
            lanes = greater(posterior, zero + _LEAST_CHANCE)
            if lanes:
                store(scratch, spare, posterior)
                while lanes:
                    lane = lowest_bit(lanes)
                    keep_likeliest(found, at + lane, row, scratch.flat[spare + lane])
                    lanes &= lanes - np.uint64(1)


@inlined
def keep_likeliest(found: Homologies, residue: int, column: int, chance: float) -> None:
    """Insert into a residue's slots, which are in falling order."""
    place, (columns, chances) = SLOTS - 1, found
    if chance > chances[residue, place]:
        while place and chance > chances[residue, place - 1]:
            chances[residue, place] = chances[residue, place - 1]
            columns[residue, place], place = columns[residue, place - 1], place - 1
        columns[residue, place], chances[residue, place] = column, chance
