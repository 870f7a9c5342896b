"""The distance stage: from an alignment to a matrix."""

from collections.abc import Callable

import numpy as np

from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.data.matrix import DistanceMatrix, empty_square, largest_value, mirror_lower
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for, round_in_place
from phylomds.data.sequences import DNA, Sequences
from phylomds.distances import formulas
from phylomds.distances.packed import Packed
from phylomds.distances.repair import LEAST_OVERLAP, repair
from phylomds.errors import DataError, OptionError
from phylomds.runtime.messages import progress, some
from phylomds.runtime.threads import blocks, parallel_each, parallel_map

MODELS: dict[str, Callable[[Packed, float | None], formulas.BlockModel]] = {
    "raw": formulas.raw,
    "jc69": formulas.jc69,
    "k80": formulas.k80,
    "f81": formulas.f81,
}

# Pairs in one block: its arrays stay in the CPU's cache.
_BLOCK = 1 << 15


def distance_matrix(sequences: Sequences, model: str = "jc69") -> DistanceMatrix:
    """The distances between aligned sequences, to ten digits of the largest."""
    if model not in MODELS or sequences.alphabet is not DNA:
        raise OptionError(f"there is no {model!r} distance for {sequences.alphabet.name}")
    square = empty_square(len(sequences))
    packed = Packed(sequences)
    known_sites = packed.known_sites()
    if blank := [sequences.names[taxon] for taxon in np.flatnonzero(known_sites == 0)]:
        raise DataError(f"nothing but gaps and unknown sites in {some(blank)}; remove such records")
    pairs, saturated = _measure(MODELS[model](packed, None), known_sites, square)
    if len(saturated):
        repair(sequences.names, square, pairs, saturated, known_sites, 1 / known_sites.max())
    decimals = decimals_for(largest_value(square), DISTANCE_DIGITS)
    parallel_each(lambda rows: round_in_place(square[rows], decimals), _strips(len(square)))
    return DistanceMatrix(sequences.names, square)


def _strips(size: int) -> list[slice]:
    return blocks(size, max(8, 2 * _BLOCK // size))


def _measure(model: formulas.BlockModel, known_sites: Floats, square: Floats) -> tuple[Ints, Flags]:
    """Fill the matrix. Returns the (2, pairs) that need repair, and which are saturated."""
    least_shared = LEAST_OVERLAP * known_sites

    def measure_strip(rows: slice) -> Ints:
        with np.errstate(all="ignore"):
            shared, distances = model(rows, slice(0, rows.stop))
        # Adding 0 turns -0.0 into 0.0.
        np.add(distances, 0.0, out=square[rows, : rows.stop])
        if shared.min() >= least_shared[rows].max() and np.isfinite(distances.max()):
            return np.empty((3, 0), dtype=np.int64)
        scant = shared < np.minimum.outer(least_shared[rows], least_shared[: rows.stop])
        row, column = np.nonzero(np.tril(scant | ~np.isfinite(distances), rows.start - 1))
        return np.array([row + rows.start, column, ~scant[row, column]])

    doubtful, strips = [], _strips(len(square))
    with progress("distances", len(square) ** 2) as advance:
        for rows, found in zip(strips, parallel_map(measure_strip, strips)):
            doubtful.append(found)
            advance(rows.stop**2 - rows.start**2)
    np.fill_diagonal(square, 0)
    mirror_lower(square)
    found = np.hstack(doubtful)
    return found[:2], found[2] == 1
