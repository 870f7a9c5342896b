"""Alignments as bit planes, and the counting of pairs on them, 64 sites a word."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Bytes, Floats, Words
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.runtime.jit import kernel, popcount
from phylomds.runtime.threads import blocks, parallel_each

# Taxa that a row is compared with side by side, in vector lanes.
_LANES = 256


class Planes(NamedTuple):
    """Sites to compare, as (words, taxa) arrays: where `known`, states differ if any bit does."""

    known: Words
    bits: tuple[Words, ...]


class Packed:
    """An alignment as the bits of each state's number. For DNA, A C G T are 00 01 10 11."""

    def __init__(self, sequences: Sequences, *, complete: bool = False) -> None:
        """With `complete`, only the sites that every sequence knows count."""
        self._sequences, self._complete = sequences, complete
        self.states = len(sequences.alphabet.states)
        self.sites = sequences.site_count()
        bit_count, words = (self.states - 1).bit_length(), -(-self.sites // 64)
        planes = np.empty((1 + bit_count, words, len(sequences)), dtype=np.uint64)

        def pack(rows: slice) -> None:
            codes = sequences.encoded(rows)
            padded = np.zeros((len(codes), 8 * words), dtype=np.uint8)
            for index, plane in enumerate(planes):
                bits = codes & (1 << index - 1) if index else codes < self.states
                padded[:, : -(-self.sites // 8)] = np.packbits(bits, axis=1)
                plane[:, rows] = padded.view(np.uint64).T

        parallel_each(pack, blocks(len(sequences), (1 << 21) // self.sites))
        if complete:
            planes[0] = np.bitwise_and.reduce(planes[0], axis=1, keepdims=True)
            if not planes[0].any():
                raise DataError("no site is known in every sequence; use --gaps pairwise")
        self.planes = Planes(planes[0], tuple(planes[1:]))

    def _where(self, state: int) -> Words:
        sites = self.planes.known
        for place, bit in enumerate(self.planes.bits):
            sites = sites & (bit if state >> place & 1 else ~bit)
        return sites

    @cached_property
    def sites_by_state(self) -> list[Words]:
        return [self._where(state) for state in range(self.states)]

    @cached_property
    def purines(self) -> Words:
        return self.planes.known & ~self.planes.bits[0]

    @cached_property
    def codes(self) -> Bytes:
        """The same sites, as (taxa, sites) states."""
        codes = self._sequences.encoded()
        if self._complete:
            codes = codes[:, (codes < self.states).all(axis=0)].copy()
            codes.flags.writeable = False  # like the other, or its kernel would be compiled twice
        return codes

    def composition(self) -> Floats:
        """(taxa, states): how often each state occurs at the sites that count."""
        counts = (np.bitwise_count(self._where(state)) for state in range(self.states))
        return np.column_stack([count.sum(axis=0, dtype=np.float64) for count in counts])


def count_pairs(
    planes: Planes, rows: slice, columns: slice, against: Planes | None = None
) -> Sequence[Floats]:
    """For a block of pairs: the sites that both know, and those of them that differ."""
    counts = np.empty((2, rows.stop - rows.start, columns.stop - columns.start))
    tally = np.empty(_LANES, dtype=np.uint64)
    _count_block(planes, against or planes, rows.start, columns.start, tally, counts[0], counts[1])
    return counts[0], counts[1]


@kernel
def _count_block(
    left: Planes, right: Planes, top: int, first: int, tally: Words, shared: Floats, differ: Floats
) -> None:
    """Both counts of a pair share a word of `tally`: the shared sites are its upper half."""
    half = np.uint64(32)
    for start in range(0, shared.shape[1], _LANES):
        lanes, column = min(_LANES, shared.shape[1] - start), np.uint64(first + start)
        for row in range(len(shared)):
            for lane in range(lanes):
                tally[lane] = 0
            taxon = np.uint64(top + row)
            for word in range(len(left.known)):
                for lane in range(lanes):
                    other = column + np.uint64(lane)
                    unequal = np.uint64(0)
                    for bit in range(len(left.bits)):
                        unequal |= left.bits[bit][word, taxon] ^ right.bits[bit][word, other]
                    both = left.known[word, taxon] & right.known[word, other]
                    tally[lane] += (popcount(both) << half) + popcount(both & unequal)
            shared_row, differ_row = shared[row, start:], differ[row, start:]
            for lane in range(lanes):
                shared_row[lane] = np.uint32(tally[lane] >> half)
                differ_row[lane] = np.uint32(tally[lane])
