"""Whole genomes, at three bits a site."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Bytes, Ints, Words

# A site's three bits are its place here: whether it is a base, then two more. ! is any other.
_SYMBOLS = b"-N?!ACGT"
_OTHER = _SYMBOLS.index(b"!")
_CODES = bytes(_SYMBOLS.find(symbol) if symbol in _SYMBOLS else _OTHER for symbol in range(256))
_PLANE_BITS = (4, 1, 2)


def pack_bits(flags: NDArray[np.integer | np.bool_]) -> Words:
    """The last axis as words of 64 sites, with a bit for each that is not 0."""
    words = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64)), np.uint64)
    words.view(np.uint8)[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, -1, "little")
    return words


class PackedRows(Sequence[bytes]):
    """Rows of DNA of one length. A row is unpacked whenever it is asked for."""

    def __init__(self, sites: int) -> None:
        self.sites, self.has_gaps = sites, False
        self._bits = bytearray()
        self._others: list[tuple[Ints, Bytes]] = []

    def append(self, row: bytes) -> None:
        codes = np.frombuffer(row.translate(_CODES), np.uint8)
        for bit in _PLANE_BITS:
            self._bits += pack_bits(codes & bit).data
        places = np.flatnonzero(codes == _OTHER)
        self._others.append((places, np.frombuffer(row, np.uint8)[places]))
        self.has_gaps |= b"-" in row or b"*" in row

    @property
    def planes(self) -> Words:
        """(taxa, 3, words): which sites are bases, and the low and high bits of their states."""
        return np.frombuffer(self._bits, np.uint64).reshape(len(self), 3, -1)

    def window(self, row: int, sites: slice) -> bytes:
        start, stop, _ = sites.indices(self.sites)
        bits = np.unpackbits(
            self.planes[row].view(np.uint8)[:, start // 8 : -(-stop // 8)], 1, bitorder="little"
        )
        codes = (bits[0] * 4 + bits[1] + bits[2] * 2)[start % 8 :][: stop - start]
        letters = bytearray(codes).translate(_SYMBOLS.ljust(256))
        places, symbols = self._others[row]
        is_inside = (start <= places) & (places < stop)
        np.frombuffer(letters, np.uint8)[places[is_inside] - start] = symbols[is_inside]
        return bytes(letters)

    def __len__(self) -> int:
        return len(self._others)

    def __getitem__(self, rows: int | slice) -> Any:
        chosen = range(len(self))[rows]
        if isinstance(chosen, range):
            return [self[row] for row in chosen]
        return self.window(chosen, slice(None))
