"""A genome's sketch: a sample of its windows, chosen so that its relatives choose the same ones.

A window is 32 bases between two short flanks, which are its key. The key's hash picks a slot, and
each slot keeps the least hash (one-permutation hashing). So sketches line up without a search.
"""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Bytes, Words
from phylomds.data.genomes import Keys
from phylomds.runtime.jit import inlined, kernel, subroutine

MIDDLE = 32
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
    flank, waiting = places[-1] + 1, np.empty((1024, 2), np.uint64)
    left = sum(3 << 2 * (flank + place) for place in places)
    right = sum(3 << 2 * (flank - 1 - place) for place in places)
    masks = np.array([left, right], np.uint64)
    length = _fill_slots(
        np.frombuffer(letters, np.uint8), _CODES, flank, masks, waiting, keys, middles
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


@subroutine
def _keep_least(waiting: Words, keys: Keys, middles: Words) -> None:
    """The slot implies a hash's last bit, so that bit is free to mark a repeat."""
    one = np.uint64(1)
    for place in range(len(waiting)):
        hashed, middle = waiting[place, 0], waiting[place, 1]
        slot = hashed & np.uint64(len(keys) - 1)
        if hashed | one < keys[slot]:
            keys[slot], middles[slot] = hashed & ~one, middle
        elif hashed & ~one == keys[slot] and middle != middles[slot]:
            keys[slot] = hashed | one


@kernel
def _fill_slots(
    letters: Bytes,
    codes: Bytes,
    flank: int,
    masks: Words,
    waiting: Words,
    keys: Keys,
    middles: Words,
) -> int:
    """Returns the number of bases. Windows wait in a batch, which spares a branch on each."""
    one, two, top = np.uint64(1), np.uint64(2), np.uint64(62)
    bits, rest = np.uint64(2 * flank), np.uint64(64 - 2 * flank)
    left, right, last_slot = masks[0], masks[1], np.uint64(len(keys) - 1)
    # The last 64 bases, on this strand and on the other.
    new = old = other_new = other_old = np.uint64(0)
    length, first_whole, count = 0, MIDDLE + 2 * flank, np.uint64(0)
    for letter in letters:
        code = np.uint64(codes[letter])
        if code >= np.uint64(_UNKNOWN):
            if code == np.uint64(_UNKNOWN):
                first_whole = length + MIDDLE + 2 * flank
            continue
        old, new = old << two | new >> top, new << two | code
        other_old = other_old >> two | other_new << top
        other_new = other_new >> two | ~code << top
        length += 1
        key = old & left | new & right
        other_key = other_new >> (rest - bits) & left | other_old >> (rest - bits) & right
        # A key that is the same on both strands could not tell which way to read its middle.
        if length < first_whole or key == other_key:
            continue
        middle, other_middle = new >> bits | old << rest, other_new << bits | other_old >> rest
        is_turned = np.uint64(0) - np.uint64(other_key < key)
        hashed = _hashed(key ^ (key ^ other_key) & is_turned)
        waiting[count, 0], waiting[count, 1] = hashed, middle ^ (middle ^ other_middle) & is_turned
        count += np.uint64(hashed <= keys[hashed & last_slot] | one)
        if count == np.uint64(len(waiting)):
            _keep_least(waiting, keys, middles)
            count = np.uint64(0)
    _keep_least(waiting[:count], keys, middles)
    return length
