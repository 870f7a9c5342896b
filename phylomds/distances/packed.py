"""Alignments as bit planes, and the counting of pairs on them, 64 sites a word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Bytes, Floats, Ints, Words
from phylomds.data.packed_rows import PackedRows, pack_bits
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.runtime.jit import kernel, popcount
from phylomds.runtime.messages import log
from phylomds.runtime.threads import blocks, parallel_each

# Taxa that a row is compared with side by side, in vector lanes.
_LANES = 256
# Words of those taxa that all rows meet in turn, so that they stay in the CPU's cache.
_TILE = 32
# Words of whole genomes that are laid side by side at a time.
_STRETCH = 256
# With more planes than an amino acid has, the compiler no longer vectorises the loop over taxa.
_UNROLLED_PLANES = 5


class Planes(NamedTuple):
    """Sites to compare, as (words, taxa) arrays: where `known`, states differ if any bit does."""

    known: Words
    bits: tuple[Words, ...]


@dataclass(frozen=True, eq=False)
class Packed:
    """An alignment as the bits of each state's number. For DNA, A C G T are 00 01 10 11.

    In memory a word's taxa lie side by side; but whole genomes stay as they were read, one by one.
    If the sites have `classes`, each class fills words of its own.
    """

    planes: Planes
    states: int
    sites: int
    classes: Bytes | None = None

    @classmethod
    def of(cls, sequences: Sequences, *, complete: bool = False) -> Packed:
        """With `complete`, only the sites that every sequence knows count."""
        states, sites = len(sequences.alphabet.states), sequences.site_count()

        def pack(rows: slice) -> None:
            codes = sequences.encoded(rows)
            for index, plane in enumerate(planes):
                flags = codes & (1 << index - 1) if index else (codes < states).view(np.uint8)
                plane[:, rows] = pack_bits(flags).T

        if isinstance(sequences.rows, PackedRows):
            planes = sequences.rows.planes.transpose(1, 2, 0)
        else:
            shape = 1 + (states - 1).bit_length(), -(-sites // 64), len(sequences)
            planes = np.empty(shape, dtype=np.uint64)
            parallel_each(pack, blocks(len(sequences), (1 << 21) // sites))
        known = planes[0]
        if complete:
            in_all = np.bitwise_and.reduce(known, axis=1, keepdims=True)
            report_complete(int(np.bitwise_count(in_all).sum()), sites)
            known = known & in_all
        return cls(Planes(known, tuple(planes[1:])), states, sites)

    def __len__(self) -> int:
        return self.planes.known.shape[1]

    def _with(self, planes: list[Words]) -> Packed:
        return replace(self, planes=Planes(planes[0], tuple(planes[1:])))

    def of_taxa(self, taxa: Ints) -> Packed:
        known, bits = self.planes
        return self._with([np.ascontiguousarray(plane[:, taxa]) for plane in (known, *bits)])

    def of_sites(self, sites: Ints) -> Packed:
        """The alignment of these sites, which may repeat."""
        return self._gathered(sites, None if self.classes is None else self.classes[sites])

    def of_words(self, words: slice) -> Packed:
        planes = [plane[words] for plane in (self.planes.known, *self.planes.bits)]
        return replace(self._with(planes), sites=64 * len(planes[0]))

    def in_classes(self, classes: Bytes) -> Packed:
        """The same alignment, with each class of its sites in words of its own."""
        return self._gathered(np.arange(self.sites), classes)

    def _gathered(self, sites: Ints, classes: Bytes | None) -> Packed:
        result = replace(self, sites=len(sites), classes=classes)
        old, new = self._places()[sites], result._places()
        planes = np.zeros(
            (1 + len(self.planes.bits), result.class_starts[-1], len(self)), np.uint64
        )

        def gather(index: int) -> None:
            source = (self.planes.known, *self.planes.bits)[index]
            for words in blocks(len(source), _STRETCH):
                part = slice(*np.searchsorted(ordered, [64 * words.start, 64 * words.stop]))
                places = ordered[part] - 64 * words.start, new[order[part]]
                _gather_sites(np.ascontiguousarray(source[words]), *places, planes[index])

        ordered = old[order := np.argsort(old, kind="stable")]
        parallel_each(gather, range(len(planes)))
        return result._with(list(planes))

    @cached_property
    def class_starts(self) -> Ints:
        """The first word of each class, and then the number of words."""
        sizes = np.array([self.sites]) if self.classes is None else np.bincount(self.classes)
        return np.append(0, np.cumsum(-(-sizes // 64)))

    def _places(self) -> Ints:
        """The bit that holds each site."""
        places = np.arange(self.sites)
        if self.classes is not None:
            for number, start in enumerate(self.class_starts[:-1]):
                members = self.classes == number
                places[members] = 64 * start + np.arange(members.sum())
        return places

    def where(self, state: int, words: slice = slice(None)) -> Words:
        """The sites that have this state."""
        sites = self.planes.known[words]
        for place, bit in enumerate(self.planes.bits):
            sites = sites & (bit[words] if state >> place & 1 else ~bit[words])
        return sites

    @cached_property
    def sites_by_state(self) -> list[Words]:
        return [self.where(state) for state in range(self.states)]

    @cached_property
    def purines(self) -> Words:
        return self.planes.known & ~self.planes.bits[0]

    @cached_property
    def codes(self) -> Bytes:
        """The same sites, as (taxa, sites) states, class by class."""
        places = np.sort(self._places())
        known, *bits = (
            np.unpackbits(plane.T.copy().view(np.uint8), 1, None, "little").take(places, axis=1)
            for plane in (self.planes.known, *self.planes.bits)
        )
        codes = sum((bit * (1 << place) for place, bit in enumerate(bits)), start=0 * known)
        codes[known == 0] = self.states
        codes.flags.writeable = False  # like aligned pairs, or its kernel would be compiled twice
        return codes

    @cached_property
    def classed_codes(self) -> Bytes:
        """`codes`, plus (states + 1) x each site's class."""
        if self.classes is None:
            return self.codes
        codes = self.codes + np.sort(self.classes) * np.uint8(self.states + 1)
        codes.flags.writeable = False
        return codes

    def fingerprints(self) -> Words:
        """A 64-bit hash of each taxon's known states."""
        rng, sums = np.random.default_rng(0), np.zeros(len(self), np.uint64)
        for known, *bits in zip(self.planes.known, *self.planes.bits):
            for word in (known, *(known & bit for bit in bits)):
                sums = (sums ^ sums >> 29 ^ word) * (rng.integers(1 << 63, dtype=np.uint64) | 1)
                sums = (sums ^ sums >> 32) * 0xD6E8FEB86659FD93
        return sums

    def composition(self) -> Floats:
        """(taxa, states): how often each state occurs at the sites that count."""
        counts = np.zeros((len(self), self.states))
        for words in blocks(len(self.planes.known), (1 << 16) // len(self)):
            for state in range(self.states):
                counts[:, state] += np.bitwise_count(self.where(state, words)).sum(axis=0)
        return counts


def report_complete(kept: int, sites: int) -> None:
    if not kept:
        raise DataError('no site is known in every sequence; use `gaps="pairwise"`')
    if kept < sites:
        log.warning(f"left out {sites - kept:,} of {sites:,} sites, which not every sequence knows")


def count_pairs(
    planes: Planes, rows: slice, columns: slice, against: Planes | None = None
) -> Sequence[Floats]:
    """For a block of pairs: the sites that both know, and those of them that differ."""
    counts = np.zeros((2, rows.stop - rows.start, columns.stop - columns.start))
    spare, against = np.empty((2, _LANES), dtype=np.uint64), against or planes
    if planes.bits[0].flags.c_contiguous:
        _count_block(planes, against, rows.start, columns.start, spare, counts[0], counts[1])
        return counts[0], counts[1]
    for words in blocks(len(planes.known), _STRETCH):
        left, right = _stretch(planes, words, rows), _stretch(against, words, columns)
        _count_block(left, right, 0, 0, spare, counts[0], counts[1])
    return counts[0], counts[1]


def _stretch(planes: Planes, words: slice, taxa: slice) -> Planes:
    known, *bits = (plane[words, taxa].copy() for plane in (planes.known, *planes.bits))
    return Planes(known, tuple(bits))


@kernel
def _gather_sites(source: Words, sites: Ints, places: Ints, target: Words) -> None:
    for site, place in zip(sites, places):
        old, new = source[site >> 6], target[place >> 6]
        for taxon in range(len(old)):
            bit = old[taxon] >> np.uint64(site & 63) & np.uint64(1)
            new[taxon] |= bit << np.uint64(place & 63)


@kernel
def _count_block(
    left: Planes, right: Planes, top: int, first: int, spare: Words, shared: Floats, differ: Floats
) -> None:
    """Add to both counts. They share a word of `tally`: the shared sites are its upper half.

    Planes past the unrolled ones are compared first, one at a time, into `so_far`.
    """
    half, words, tally, so_far = np.uint64(32), len(left.known), spare[0], spare[1]
    unrolled = min(len(left.bits), _UNROLLED_PLANES)
    for start in range(0, shared.shape[1], _LANES):
        lanes, column = min(_LANES, shared.shape[1] - start), np.uint64(first + start)
        for first_word in range(0, words, _TILE):
            for row in range(len(shared)):
                for lane in range(lanes):
                    tally[lane] = 0
                taxon = np.uint64(top + row)
                for word in range(first_word, min(first_word + _TILE, words)):
                    for bit in range(unrolled, len(left.bits)):
                        own, others = left.bits[bit][word, taxon], right.bits[bit][word, column:]
                        for lane in range(lanes):
                            before = so_far[lane] if bit > unrolled else np.uint64(0)
                            so_far[lane] = before | own ^ others[lane]
                    for lane in range(lanes):
                        other = column + np.uint64(lane)
                        unequal = so_far[lane] if len(left.bits) > unrolled else np.uint64(0)
                        for bit in range(unrolled):
                            unequal |= left.bits[bit][word, taxon] ^ right.bits[bit][word, other]
                        both = left.known[word, taxon] & right.known[word, other]
                        tally[lane] += (popcount(both) << half) + popcount(both & unequal)
                shared_row, differ_row = shared[row, start:], differ[row, start:]
                for lane in range(lanes):
                    shared_row[lane] += np.uint32(tally[lane] >> half)
                    differ_row[lane] += np.uint32(tally[lane])
