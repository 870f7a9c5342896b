"""DNA distances from each pair's matches, transitions and transversions in each class of sites."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.distances.ml import NODES, Gradients, root_of
from phylomds.distances.packed import Packed, Planes
from phylomds.runtime.jit import kernel, popcount, subroutine
from phylomds.runtime.simd import aligned_zeros, load, splat, store

# A tile of pairs, whose counts stay in the CPU's cache, and the words that it reads at a time.
_ROWS, _COLUMNS, _WORDS = 16, 128, 32
_KINDS = 3
_FIELD = np.uint64(16)


class _Tile(NamedTuple):
    counts: NDArray[np.float32]  # (rows, classes x kinds, columns)
    tally: Words
    curves: Gradients  # (columns, nodes)


def distances_by_class(
    packed: Packed, gradients: Gradients, rows: slice, columns: slice
) -> tuple[Floats, Floats]:
    """For a block of pairs: the sites that both know, and the distances."""
    shared, distances = np.empty((2, rows.stop - rows.start, columns.stop - columns.start))
    # A resample may lack some classes, whose counts then stay 0.
    tile = _Tile(
        aligned_zeros((_ROWS, len(gradients) * _KINDS, _COLUMNS), np.float32),
        aligned_zeros((_COLUMNS,), np.uint64),
        aligned_zeros((_COLUMNS, NODES), np.float32),
    )
    corner = rows.start, columns.start
    _measure(packed.planes, packed.class_starts, gradients, corner, tile, shared, distances)
    return shared, distances


@kernel
def _measure(
    planes: Planes,
    starts: Ints,
    gradients: Gradients,
    corner: tuple[int, int],
    tile: _Tile,
    shared: Floats,
    distances: Floats,
) -> None:
    for left in range(0, shared.shape[1], _COLUMNS):
        columns = corner[1] + left, min(_COLUMNS, shared.shape[1] - left)
        for top in range(0, len(shared), _ROWS):
            height = min(_ROWS, len(shared) - top)
            for number in range(len(starts) - 1):
                for first in range(starts[number], starts[number + 1], _WORDS):
                    words = first, min(first + _WORDS, starts[number + 1])
                    for row in range(height):
                        _tally(planes, corner[0] + top + row, columns, words, tile.tally)
                        counts = tile.counts[row, number * _KINDS :]
                        _add(tile.tally, counts, first > starts[number])
            for row in range(height):
                at = top + row, slice(left, left + columns[1])
                _solve(gradients, tile.counts[row], tile.curves, shared[at], distances[at])


@subroutine
def _tally(
    planes: Planes, taxon: int, columns: tuple[int, int], words: tuple[int, int], tally: Words
) -> None:
    """The shared sites, differences and transversions of a taxon with others, 16 bits for each."""
    known, (pyrimidine, keto) = planes
    first, count, own = np.uint64(columns[0]), columns[1], np.uint64(taxon)
    for lane in range(count):
        tally[lane] = 0
    for word in range(np.uint64(words[0]), np.uint64(words[1])):
        own_known = known[word, own]
        own_pyrimidine = pyrimidine[word, own]
        own_keto = keto[word, own]
        for lane in range(count):
            other = first + np.uint64(lane)
            both = own_known & known[word, other]
            across = both & (own_pyrimidine ^ pyrimidine[word, other])
            unequal = across | both & (own_keto ^ keto[word, other])
            tally[lane] += popcount(both) + (popcount(unequal) << _FIELD)
            tally[lane] += popcount(across) << _FIELD << _FIELD


@subroutine
def _add(tally: Words, counts: NDArray[np.float32], keeps: bool) -> None:
    """Turn a tally into matches, transitions and transversions. If `keeps`, add them up."""
    kept = np.float32(keeps)
    for lane in range(_COLUMNS):
        both = np.float32(np.uint16(tally[lane]))
        unequal = np.float32(np.uint16(tally[lane] >> _FIELD))
        across = np.float32(np.uint16(tally[lane] >> _FIELD >> _FIELD))
        counts[0, lane] = counts[0, lane] * kept + (both - unequal)
        counts[1, lane] = counts[1, lane] * kept + (unequal - across)
        counts[2, lane] = counts[2, lane] * kept + across


@subroutine
def _solve(
    gradients: Gradients,
    counts: NDArray[np.float32],
    curves: Gradients,
    shared: Floats,
    distances: Floats,
) -> None:
    """Sum the curves of four pairs at a time, which keeps the multipliers busy."""
    for lane in range(0, len(shared), 4):
        first = second = third = fourth = splat(load(gradients, 0, NODES), 0)
        for kind in range(len(counts)):
            slope = load(gradients, kind * NODES, NODES)
            first += slope * counts[kind, lane]
            second += slope * counts[kind, lane + 1]
            third += slope * counts[kind, lane + 2]
            fourth += slope * counts[kind, lane + 3]
        for offset, curve in enumerate((first, second, third, fourth)):
            store(curves, (lane + offset) * NODES, curve)
    for lane in range(len(shared)):
        distances[lane], shared[lane] = root_of(curves[lane]), 0
    for kind in range(len(counts)):
        for lane in range(len(shared)):
            shared[lane] += counts[kind, lane]
