"""Distances that the sites cannot give, estimated from those that they can.

If k is close to a, and l to b, then on a tree d(a, b) = d(a, l) + d(k, b) - d(k, l). The estimate
is the median of that over the nearest few k and l for which the three terms are known.
"""

import numpy as np

from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.data.names import Names, name_order
from phylomds.errors import DataError
from phylomds.runtime.jit import kernel, subroutine
from phylomds.runtime.messages import counted, log, some
from phylomds.runtime.threads import blocks, parallel_each

#: A pair that shares less than this share of the shorter sequence is estimated, not measured.
LEAST_OVERLAP = 0.15
_WITNESSES = 3


def repair(
    names: Names,
    square: Floats,
    pairs: Ints,
    saturated: Flags,
    known_sites: Floats,
    unit: float,
    *,
    lenient: bool = False,
) -> None:
    """Replace the cells of (2, pairs) taxa that are saturated or else overlap too little.

    No estimate is below `unit`, the distance that one differing site makes. If `lenient`, pairs
    that nothing links get the mean distance.
    """
    measured = square[*pairs]
    _put(square, pairs, np.nan)
    largest = np.fmax.reduce(square, axis=None)
    # About the distance at one standard error from saturation: the sites can show no more.
    far = 0.5 * np.log(max(3, known_sites.max()))
    order = name_order(names)
    unsolved = _estimate(square, pairs, order, known_sites, unit)
    last_resort = np.where(saturated, max(largest, far), np.maximum(measured, unit))
    _put(square, pairs[:, unsolved], last_resort[unsolved])
    _put(square, pairs[:, saturated], np.maximum(square[*pairs[:, saturated]], far))
    # Barely overlapping pairs now count as known, and may link the rest.
    pairs_left = pairs[:, np.isnan(square[*pairs])]
    unsolved = _estimate(square, pairs_left, order, known_sites, unit)
    if lenient:
        _put(square, pairs_left[:, unsolved], max(unit, float(np.nanmean(square))))
    elif len(unsolved):
        a, b = (names[taxon] for taxon in pairs_left[:, unsolved[0]])
        raise DataError(
            f'"{a}" and "{b}" do not overlap, and no chain of overlapping sequences links them;'
            " add sequences that span both, or build a tree for each group"
        )
    _warn(names, pairs[:, saturated], "saturated, and given a large finite distance")
    _warn(names, pairs[:, ~saturated], "with few or no sites in common, estimated from the others")


def _put(square: Floats, pairs: Ints, values: Floats | float) -> None:
    square[*pairs] = square[*pairs[::-1]] = values


def _warn(names: Names, pairs: Ints, what: str) -> None:
    if total := pairs.shape[1]:
        shown = [f"{names[b]} / {names[a]}" for a, b in pairs[:, :10].T]
        log.warning(f"{counted(total, 'pair')} {what}: {some(shown, total)}")


def _estimate(square: Floats, pairs: Ints, order: Ints, known_sites: Floats, unit: float) -> Ints:
    """Fill in the pairs' cells, each round from the last. Returns the pairs out of reach."""
    unsolved, width = np.arange(pairs.shape[1]), 16
    while len(unsolved):
        estimates = _round(square, pairs[:, unsolved], order, known_sites, min(width, len(order)))
        solved = ~np.isnan(estimates)
        _put(square, pairs[:, unsolved[solved]], np.maximum(estimates[solved], unit))
        unsolved = unsolved[~solved]
        if not solved.any():
            if width >= len(order):
                break
            width *= 8
    return unsolved


def _round(square: Floats, pairs: Ints, order: Ints, known_sites: Floats, width: int) -> Floats:
    nearest = np.full((len(square), width), -1)
    # A short sequence makes a noisy witness, so it counts as further away.
    handicap = known_sites.max() / known_sites[order]
    noise = 1 / known_sites.max()

    def find_nearest(taxa: Ints) -> None:
        for taxon in taxa:
            remoteness = np.nan_to_num((square[taxon, order] + noise) * handicap, nan=np.inf)
            near = np.flatnonzero(remoteness <= np.partition(remoteness, width - 1)[width - 1])
            nearest[taxon] = order[near[np.argsort(remoteness[near], kind="stable")[:width]]]

    involved = np.flatnonzero(np.bincount(pairs.ravel()))
    parallel_each(find_nearest, (involved[part] for part in blocks(len(involved), 64)))
    estimates = np.empty(pairs.shape[1])

    def estimate(part: slice) -> None:
        witnesses, values = np.empty((2, _WITNESSES), np.int64), np.empty(_WITNESSES**2)
        ones, others = pairs[0, part].copy(), pairs[1, part].copy()
        _estimate_pairs(square, nearest, ones, others, witnesses, values, estimates[part])

    parallel_each(estimate, blocks(len(estimates), 1 << 16))
    return estimates


@subroutine
def _find_witnesses(square: Floats, candidates: Ints, a: int, b: int, found: Ints) -> int:
    count = 0
    for taxon in candidates:
        if not np.isnan(square[a, taxon] + square[b, taxon]):
            found[count] = taxon
            count += 1
            if count == len(found):
                break
    return count


@kernel
def _estimate_pairs(
    square: Floats,
    nearest: Ints,
    ones: Ints,
    others: Ints,
    witnesses: Ints,
    values: Floats,
    estimates: Floats,
) -> None:
    for pair in range(len(estimates)):
        a, b, count = ones[pair], others[pair], 0
        near_a = witnesses[0, : _find_witnesses(square, nearest[a], a, b, witnesses[0])]
        near_b = witnesses[1, : _find_witnesses(square, nearest[b], a, b, witnesses[1])]
        for one in near_a if len(near_a) else near_b:
            for other in near_b if len(near_b) else near_a:
                value = square[a, other] + square[b, one] - square[one, other]
                if not np.isnan(value):
                    place = count
                    while place and values[place - 1] > value:
                        values[place] = values[place - 1]
                        place -= 1
                    values[place] = value
                    count += 1
        estimates[pair] = (values[(count - 1) // 2] + values[count // 2]) / 2 if count else np.nan
