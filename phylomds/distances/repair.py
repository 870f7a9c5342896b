"""Distances that the sites cannot give, estimated from those that they can.

If k is close to a, and l to b, then on a tree d(a, b) = d(a, l) + d(k, b) - d(k, l). The estimate
is the median of that over the nearest few k and l for which the three terms are known.

Most pairs of fragments may need this, so the work goes row by row and lists no pairs.
"""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.matrix import mirror_lower
from phylomds.data.names import Names, name_order
from phylomds.errors import DataError
from phylomds.joining.triangle import packed_triangle, row_start
from phylomds.runtime.jit import kernel, subroutine
from phylomds.runtime.messages import counted, log, some
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_each, parallel_map

#: A pair that shares less than this share of the shorter sequence is estimated, not measured.
LEAST_OVERLAP = 0.15
#: Why a pair needs an estimate. Pairs that need none have 0.
LITTLE_OVERLAP, SATURATED = 1, 2
_WITNESSES = 3
_STRIP = 1 << 17


class _Neighbours(NamedTuple):
    """(taxa, width): each taxon's nearest, and their distances."""

    taxa: Ints
    distances: Floats


def repair(
    names: Names,
    square: Floats,
    faults: Bytes,
    known_sites: Floats,
    unit: float,
    *,
    lenient: bool = False,
) -> None:
    """Replace the cells that have a fault in the lower triangle of `faults`.

    No estimate is below `unit`, the distance that one differing site makes. If `lenient`, pairs
    that nothing links get the mean distance.
    """
    size, order = len(square), name_order(names)
    require_memory(4.0 * size**2, f"estimating distances among {size:,} taxa")
    strips = blocks(size, _STRIP // size)
    # A pair's measured value until it has an estimate, which waits here for the end of its round.
    pending = packed_triangle(square, np.arange(size))
    for rows in strips:
        square[rows][faults[rows] > 0] = np.nan
    mirror_lower(square)
    largest = np.fmax.reduce(square, axis=None)
    # About the distance at one standard error from saturation: the sites can show no more.
    far = 0.5 * np.log(max(3, known_sites.max()))

    _estimate(square, pending, order, known_sites, unit)
    _use_last_resorts(square, pending, faults, unit, far, max(largest, far))
    mirror_lower(square)
    # Barely overlapping pairs now count as known, and may link the rest.
    if not _estimate(square, pending, order, known_sites, unit):
        if not lenient:
            row = int(np.argmax(np.isnan(square.sum(axis=1))))
            a, b = names[row], names[np.argmax(np.isnan(square[row]))]
            raise DataError(
                f'"{a}" and "{b}" do not overlap, and no chain of overlapping sequences links them;'
                " add sequences that span both, or build a tree for each group"
            )
        np.nan_to_num(square, copy=False, nan=max(unit, float(np.nanmean(square))))
    _warn(names, faults, SATURATED, "saturated, and given a large finite distance")
    _warn(
        names, faults, LITTLE_OVERLAP, "with few or no sites in common, estimated from the others"
    )


def _warn(names: Names, faults: Bytes, fault: int, what: str) -> None:
    total, shown = 0, list[str]()
    for rows in blocks(len(faults), _STRIP // len(faults)):
        has_fault = faults[rows, : rows.stop] == fault
        total += int(np.count_nonzero(has_fault))
        if len(shown) < 10:
            shown += [
                f"{names[b]} / {names[rows.start + a]}" for a, b in np.argwhere(has_fault)[:10]
            ]
    if total:
        log.warning(f"{counted(total, 'pair')} {what}: {some(shown, total)}")


def _estimate(
    square: Floats, pending: Floats, order: Ints, known_sites: Floats, unit: float
) -> bool:
    """Fill in the unknown cells, each round from the last. Returns whether all could be."""
    width = 16
    while len(involved := np.flatnonzero(np.isnan(square.sum(axis=1)))):
        neighbours = _nearest(square, involved, order, known_sites, min(width, len(order)))
        if not _round(square, pending, involved, neighbours, unit):
            if width >= len(order):
                return False
            width *= 8
    return True


def _nearest(
    square: Floats, involved: Ints, order: Ints, known_sites: Floats, width: int
) -> _Neighbours:
    require_memory(16.0 * len(involved) * width, "linking sequences that do not overlap")
    found = _Neighbours(np.empty((len(square), width), np.int64), np.empty((len(square), width)))
    # A short sequence makes a noisy witness, so it counts as further away.
    handicap, noise = known_sites.max() / known_sites[order], 1 / known_sites.max()

    def find(part: slice) -> None:
        taxa = involved[part]
        remoteness = np.fmin((square[taxa].take(order, axis=1) + noise) * handicap, np.inf)
        near = np.sort(np.argpartition(remoteness, width - 1)[:, :width])
        ranks = np.take_along_axis(remoteness, near, axis=1).argsort(kind="stable")
        found.taxa[taxa] = order[np.take_along_axis(near, ranks, axis=1)]
        found.distances[taxa] = square[taxa[:, None], found.taxa[taxa]]

    parallel_each(find, blocks(len(involved), _STRIP // len(square)))
    return found


def _round(
    square: Floats, pending: Floats, involved: Ints, neighbours: _Neighbours, unit: float
) -> int:
    """Estimate what the known cells allow. Returns how many pairs that was."""

    def estimate(part: slice) -> int:
        witnesses, values = np.empty((2, _WITNESSES), np.int64), np.empty(_WITNESSES**2)
        return _estimate_rows(square, neighbours, involved[part], unit, witnesses, values, pending)

    if solved := sum(parallel_map(estimate, blocks(len(involved), 64))):
        _adopt_estimates(square, pending)
        mirror_lower(square)
    return solved


@subroutine
def _find_witnesses(neighbours: _Neighbours, taxon: int, to_partner: Floats, found: Ints) -> int:
    """The first few of a taxon's neighbours that its partner knows too. Returns their number."""
    count = 0
    for place, neighbour in enumerate(neighbours.taxa[taxon]):
        if not np.isnan(neighbours.distances[taxon, place] + to_partner[neighbour]):
            found[count] = neighbour
            count += 1
            if count == len(found):
                break
    return count


@kernel
def _estimate_rows(
    square: Floats,
    neighbours: _Neighbours,
    rows: Ints,
    unit: float,
    witnesses: Ints,
    values: Floats,
    pending: Floats,
) -> int:
    """Estimates go to `pending` as negative numbers, which no measured value is."""
    solved = 0
    for a in rows:
        for b in range(a):
            if not np.isnan(square[a, b]):
                continue
            # Columns stand in for b's row, so that a few rows serve every b and stay in the cache.
            near_a = witnesses[0, : _find_witnesses(neighbours, a, square[:, b], witnesses[0])]
            near_b = witnesses[1, : _find_witnesses(neighbours, b, square[a], witnesses[1])]
            count = 0
            for one in near_a if len(near_a) else near_b:
                for other in near_b if len(near_b) else near_a:
                    value = square[a, other] + square[one, b] - square[one, other]
                    if not np.isnan(value):
                        place = count
                        while place and values[place - 1] > value:
                            values[place] = values[place - 1]
                            place -= 1
                        values[place] = value
                        count += 1
            if count:
                median = (values[(count - 1) // 2] + values[count // 2]) / 2
                pending[row_start(a) + b], solved = -max(median, unit), solved + 1
    return solved


@kernel
def _adopt_estimates(square: Floats, pending: Floats) -> None:
    for row in range(len(square)):
        estimates = pending[row_start(row) :]
        for column in range(row):
            if estimates[column] < 0:
                square[row, column], estimates[column] = -estimates[column], np.nan


@kernel
def _use_last_resorts(
    square: Floats, pending: Floats, faults: Bytes, unit: float, far: float, farthest: float
) -> None:
    """A saturated pair is at least `far`. A pair with no estimate keeps its measured value."""
    for row in range(len(square)):
        for column in range(row):
            value, measured = square[row, column], pending[row_start(row) + column]
            if faults[row, column] == SATURATED:
                square[row, column] = farthest if np.isnan(value) else max(value, far)
            elif np.isnan(value) and not np.isnan(measured):
                square[row, column] = max(measured, unit)
