"""Named DNA or protein sequences, aligned or not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylomds.data.arrays import Bytes, Ints
from phylomds.data.names import Names, checked_names
from phylomds.errors import DataError

GAP = b"-"
_GAP_SYMBOLS = b"-.~"


@dataclass(frozen=True)
class Alphabet:
    """The symbols of one kind of sequence."""

    name: str
    states: bytes
    ambiguous: bytes

    @cached_property
    def codes(self) -> bytes:
        """A `bytes.translate` table from symbol to state; all else becomes len(states)."""
        unknown = len(self.states)
        return bytes(self.states.find(symbol) % (unknown + 1) for symbol in range(256))

    @cached_property
    def symbols(self) -> bytes:
        return self.states + self.ambiguous + b"-?*"


DNA = Alphabet("dna", b"ACGT", b"RYSWKMBDHVNX")
PROTEIN = Alphabet("protein", b"ARNDCQEGHILKMFPSTWYV", b"BZJXUO")
ALPHABETS = {alphabet.name: alphabet for alphabet in (DNA, PROTEIN)}

_UPPER_CASE = bytes.maketrans(_GAP_SYMBOLS, GAP * len(_GAP_SYMBOLS)).upper()


@dataclass(frozen=True)
class Sequences:
    """Sequences in upper case, with T for U and `-` for every gap. Build with `from_records`."""

    names: Names
    rows: tuple[bytes, ...]
    alphabet: Alphabet

    @classmethod
    def from_records(
        cls, records: Iterable[tuple[str, str | bytes]], alphabet: Alphabet | None = None
    ) -> "Sequences":
        """Check and tidy (name, sequence) pairs. The alphabet is recognised unless given."""
        names, rows = [], []
        for name, text in records:
            raw = text.encode("ascii", "replace") if isinstance(text, str) else text
            names.append(name)
            rows.append(raw.translate(_UPPER_CASE, b" \t\r\n"))
            if not rows[-1]:
                raise DataError(f'record "{name}" has no sequence; remove it')
            if not text.isascii():
                raise DataError(f'record "{name}" holds a symbol that is not ASCII; remove it')
        checked = checked_names(names, "records")
        alphabet = alphabet or _recognise(rows)
        for index, name in enumerate(names):
            if alphabet is DNA:
                rows[index] = rows[index].replace(b"U", b"T")
            if strays := rows[index].translate(None, alphabet.symbols):
                raise DataError(
                    f'record "{name}" has {chr(strays[0])!r} at position'
                    f" {rows[index].index(strays[0]) + 1}, which is no {alphabet.name} symbol;"
                    " correct it, or write ? for unknown"
                )
        return cls(checked, tuple(rows), alphabet)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def lengths(self) -> Ints:
        return np.array([len(row) for row in self.rows], dtype=np.int64)

    def site_count(self) -> int:
        """The width of the alignment, or an error if this is not one."""
        usual = Counter(map(len, self.rows)).most_common(1)[0][0]
        for name, row in zip(self.names, self.rows):
            if len(row) != usual:
                raise DataError(
                    f'record "{name}" has {len(row):,} columns where others have {usual:,};'
                    " the sequences must be aligned"
                )
        return usual

    def encoded(self, rows: slice = slice(None)) -> Bytes:
        """Rows of an alignment as (taxa, sites) states; unknown is len(alphabet.states)."""
        chosen = self.rows[rows]
        codes = b"".join(chosen).translate(self.alphabet.codes)
        return np.frombuffer(codes, np.uint8).reshape(len(chosen), -1)


def _recognise(rows: Sequence[bytes]) -> Alphabet:
    """Protein if letters that DNA cannot hold are more than a slip, or bases are too few."""
    sample = b"".join(row.translate(None, b"-?*NX")[:2000] for row in rows[:: 1 + len(rows) // 200])
    others = sample.translate(None, b"ACGTU")
    protein_only = len(others) - len(others.translate(None, b"EFIJLOPQZ"))
    is_protein = protein_only > 0.05 * len(sample) or (
        protein_only > 0 and len(others) > 0.5 * len(sample)
    )
    return PROTEIN if is_protein else DNA
