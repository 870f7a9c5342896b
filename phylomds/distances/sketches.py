"""A genome's sketch: a sample of its windows, chosen so that its relatives choose the same ones.

A window is 32 bases between two short flanks, which hold its key. The key's hash picks a slot, and
each slot keeps the least hash (one-permutation hashing). So sketches line up without a search.
"""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Bytes, Words
from phylomds.data.genomes import Keys
from phylomds.runtime.jit import copy_cells, inlined, kernel, signed, subroutine

MIDDLE = 32
_BATCH = 1000
_EMPTY = 0xFFFFFFFF
_UNKNOWN, _BLANK = 4, 5
_CODES = np.full(256, _UNKNOWN, np.uint8)
_CODES[list(b"ACGTUacgtu")] = (0, 1, 2, 3, 3) * 2
_CODES[list(b" \t\r\n0123456789")] = _BLANK


class Sketch(NamedTuple):
    length: int
    key_length: int
    keys: Keys
    middles: Words


def key_length_for(length: int) -> int:
    """Short keys survive more substitutions, but few may recur in one genome by chance."""
    return next((bases for bases in (10, 12, 14) if length <= 4**bases // 16), 16)


def key_places(key_length: int) -> list[int]:
    """The key's bases in each flank, counted outwards from the middle.

    Every third base is skipped, in one frame across the window, as codons change most in those.
    """
    return [place for place in range(key_length) if place % 3][: key_length // 2]


def slots_for(genomes: int, key_length: int = 16) -> int:
    """Fewer for many genomes, whose pairs take the time and whose sketches fill the memory."""
    halvings = sum(genomes > most for most in (250, 1000, 12_000, 25_000))
    return min(1 << 17 >> halvings, 1 << 15 if key_length == 10 else 1 << 17)


def sketch(letters: bytes, key_length: int, slots: int) -> Sketch:
    """No window spans a character that is neither a base nor a blank. `slots` is a power of 2."""
    keys, middles = np.full(slots, _EMPTY, np.uint32), np.zeros(slots, np.uint64)
    places = key_places(key_length)
    flank = places[-1] + 1
    strands, work = np.zeros((2, _BATCH), np.uint64), np.empty((2, _BATCH), np.uint32)
    left = sum(3 << 2 * (flank + place) for place in places)
    right = sum(3 << 2 * (flank - 1 - place) for place in places)
    masks = np.array([left, right], np.uint64)
    length = _fill_slots(
        np.frombuffer(letters, np.uint8), _CODES, flank, masks, strands, work, keys, middles
    )
    # Which copy of a repeat came first depends on the contigs' order.
    middles[keys & 1 == 1] = 0
    return Sketch(length, key_length, keys, middles)


def folded(whole: Sketch, slots: int) -> Sketch:
    """The sketch that fewer slots would have given."""
    if slots == len(whole.keys):
        return whole
    kept = whole.keys.reshape(-1, slots).argmin(axis=0) * slots + np.arange(slots)
    return whole._replace(keys=whole.keys[kept], middles=whole.middles[kept])


@inlined
def _hashed(key: np.uint64) -> np.uint64:
    half = np.uint64(32)
    key = ~key * np.uint64(0x9E3779B97F4A7C15)
    return (key ^ key >> half) * np.uint64(0xD6E8FEB86659FD93) >> half


@inlined
def _keys_at(
    strands: Words, start: int, bits: np.uint64, left: np.uint64, right: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """A window's key on each strand. A flank has so many `bits`, and those masks."""
    rest = np.uint64(64) - bits - bits
    old = np.uint64(start) + bits - np.uint64(1)
    new = old + np.uint64(MIDDLE)
    key = strands[0, old] & left | strands[0, new] & right
    return key, strands[1, new] >> rest & left | strands[1, old] >> rest & right


@subroutine
def _keep_least(
    strands: Words, count: int, flank: int, masks: Words, work: Keys, keys: Keys, middles: Words
) -> None:
    """Offer `count` windows to their slots. The first two loops are apart to need no branches."""
    one, bits = np.uint64(1), np.uint64(2 * flank)
    left, right, last_slot, hashes, chosen = (
        masks[0],
        masks[1],
        np.uint64(len(keys) - 1),
        work[0],
        work[1],
    )
    for start in range(count):
        key, other_key = _keys_at(strands, start, bits, left, right)
        hashes[start] = _hashed(min(key, other_key))
    found = np.uint64(0)
    for start in range(count):
        chosen[found] = start
        found += np.uint64(hashes[start] <= keys[hashes[start] & last_slot] | one)
    for start in chosen[:found]:
        key, other_key = _keys_at(strands, start, bits, left, right)
        # A key that is the same on both strands could not tell which way to read its middle.
        if key == other_key:
            continue
        last = np.uint64(start + flank + MIDDLE - 1)
        middle, other_middle = strands[0, last], strands[1, last]
        middle ^= (middle ^ other_middle) * np.uint64(other_key < key)
        # The slot implies a hash's last bit, so that bit is free to mark a repeat.
        hashed, slot = hashes[start], hashes[start] & last_slot
        if hashed | one < keys[slot]:
            keys[slot], middles[slot] = hashed & ~one, middle
        elif hashed & ~one == keys[slot] and middle != middles[slot]:
            keys[slot] = hashed | one


@subroutine
def _extend(
    letters: Bytes, place: int, codes: Bytes, strands: Words, count: int
) -> tuple[int, int, bool]:
    """Add a column to `strands` for each base: it and the 31 before it, on each strand.

    Stops when they are full, or at a break. Returns the new place and count, and which it was.
    """
    two, forward, backward = np.uint64(2), strands[0], strands[1]
    word, other_word = forward[count - 1], backward[count - 1]
    for at in range(np.uint64(place), np.uint64(len(letters))):
        code = np.uint64(codes[letters[at]])
        if code < np.uint64(_UNKNOWN):
            word, other_word = word << two | code, other_word >> two | ~code << np.uint64(62)
            forward[np.uint64(count)], backward[np.uint64(count)] = word, other_word
            count += 1
            if count == len(forward):
                return signed(at) + 1, count, False
        elif code == np.uint64(_UNKNOWN):
            return signed(at) + 1, count, True
    return len(letters), count, True


@kernel
def _fill_slots(
    letters: Bytes,
    codes: Bytes,
    flank: int,
    masks: Words,
    strands: Words,
    work: Keys,
    keys: Keys,
    middles: Words,
) -> int:
    """Returns the number of bases."""
    overlap = MIDDLE + 2 * flank - 1
    place = length = count = 0
    while place < len(letters):
        length -= count
        place, count, is_break = _extend(letters, place, codes, strands, count)
        length += count
        if count > overlap:
            _keep_least(strands, count - overlap, flank, masks, work, keys, middles)
        if not is_break:
            copy_cells(strands[:, count - overlap :], strands[:, :overlap])
        count = 0 if is_break else overlap
    return length
