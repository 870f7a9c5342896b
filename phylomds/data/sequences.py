"""Named DNA or protein sequences, aligned or not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.names import Names, checked_names
from phylomds.data.packed_rows import PackedRows
from phylomds.errors import DataError
from phylomds.runtime.messages import log, some

GAP = b"-"
_BLANK = ord(" ")
# Aligned DNA that is this long is kept packed.
_GENOME = 200_000


@dataclass(frozen=True)
class Alphabet:
    """The symbols of one kind of sequence."""

    name: str
    states: bytes
    ambiguous: bytes

    def __reduce__(self) -> str:
        """Unpickle as the module's own object, so that `is DNA` holds in another process."""
        return self.name.upper()

    @cached_property
    def codes(self) -> bytes:
        """A `bytes.translate` table from symbol to state; all else becomes len(states)."""
        unknown = len(self.states)
        return bytes(self.states.find(symbol) % (unknown + 1) for symbol in range(256))

    @cached_property
    def tidy(self) -> bytes:
        """A `bytes.translate` table to our own symbols. White space becomes a blank, strays 0."""
        table = bytes.maketrans(b".~\t\r\v\f", b"--    ").upper()
        table = table.replace(b"U", b"T") if self is DNA else table
        return bytes(symbol if symbol in self.symbols + b" " else 0 for symbol in table)

    def encode(self, letters: bytes | Bytes) -> Bytes:
        """Letters as a read-only array of states."""
        return np.frombuffer(bytes(letters).translate(self.codes), dtype=np.uint8)

    @cached_property
    def symbols(self) -> bytes:
        return self.states + self.ambiguous + b"-?*"


DNA = Alphabet("dna", b"ACGT", b"RYSWKMBDHVNX")
PROTEIN = Alphabet("protein", b"ARNDCQEGHILKMFPSTWYV", b"BZJXUO")
_ALPHABETS = {alphabet.name: alphabet for alphabet in (DNA, PROTEIN)}


@dataclass(frozen=True)
class Sequences:
    """Sequences in upper case, with T for U and `-` for every gap. Build with `from_records`."""

    names: Names
    rows: Sequence[bytes]
    alphabet: Alphabet

    @classmethod
    def from_records(
        cls, records: Iterable[tuple[str, str | bytes]], kind: str | None = None
    ) -> "Sequences":
        """Check and tidy (name, sequence) pairs. `kind` is "dna", "protein" or recognised."""
        names: list[str] = []

        def raw_rows() -> Iterator[bytes]:
            for name, text in records:
                if not text.isascii():
                    raise DataError(f'record "{name}" holds a symbol that is not ASCII; remove it')
                names.append(name)
                yield text.encode() if isinstance(text, str) else text

        # A genome alone shows its alphabet, so the rest can be packed as they are read.
        raws = raw_rows()
        seen = list(islice(raws, 1))
        is_genome = bool(seen) and len(seen[0]) >= _GENOME
        seen += () if is_genome else raws
        alphabet = _ALPHABETS[kind] if kind else _recognise(seen)
        seen.reverse()
        unread = chain((seen.pop() for _ in range(len(seen))), raws)
        tidied = (_tidied(raw, names[index], alphabet) for index, raw in enumerate(unread))
        rows = _packed(tidied) if is_genome and alphabet is DNA else list(tidied)
        if alphabet is PROTEIN and len(set(map(len, rows))) > 1:
            # Only some records may spell out their stop.
            rows = [row.removesuffix(b"*") or row for row in rows]
        if len(set(names)) < len(names):
            names, rows = _without_repeats(names, rows)
        stored = rows if isinstance(rows, PackedRows) else tuple(rows)
        return cls(checked_names(names, "records"), stored, alphabet)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def lengths(self) -> Ints:
        if isinstance(self.rows, PackedRows):
            return np.full(len(self), self.rows.sites)
        return np.array([len(row) for row in self.rows], dtype=np.int64)

    def composition(self) -> Floats:
        """(taxa, states): how often each state occurs in each sequence."""
        states = list(self.alphabet.states)
        counts = (np.bincount(np.frombuffer(row, np.uint8), minlength=256) for row in self.rows)
        return np.array([count[states] for count in counts], dtype=np.float64)

    def has_gaps(self) -> bool:
        if isinstance(self.rows, PackedRows):
            return self.rows.has_gaps
        # A * stands for a gap in DNA, but for a stop in a protein.
        symbols = (GAP, b"*") if self.alphabet is DNA else (GAP,)
        return any(symbol in row for row in self.rows for symbol in symbols)

    def ungapped(self) -> "Sequences":
        """The residues alone, without gaps or stops."""
        rows = tuple(row.translate(None, b"-*") for row in self.rows)
        if not all(rows):
            blank = self.names[rows.index(b"")]
            raise DataError(f'record "{blank}" has only gaps; remove it')
        return replace(self, rows=rows)

    def site_count(self) -> int:
        """The width of the alignment, or an error if this is not one."""
        usual = Counter(self.lengths.tolist()).most_common(1)[0][0]
        for name, length in zip(self.names, self.lengths.tolist()):
            if length != usual:
                raise DataError(
                    f'record "{name}" has {length:,} columns where others have {usual:,};'
                    " the alignment is damaged: mend it, or realign with `run --align`"
                )
        return usual

    def window(self, row: int, sites: slice) -> bytes:
        rows = self.rows
        return rows.window(row, sites) if isinstance(rows, PackedRows) else rows[row][sites]

    def of_sites(self, sites: Ints) -> "Sequences":
        """The alignment of these columns, which may repeat."""
        return replace(
            self, rows=tuple(np.frombuffer(row, np.uint8)[sites].tobytes() for row in self.rows)
        )

    def encoded(self, rows: slice = slice(None)) -> Bytes:
        """Rows of an alignment as (taxa, sites) states; unknown is len(alphabet.states)."""
        chosen = self.rows[rows]
        return self.alphabet.encode(b"".join(chosen)).reshape(len(chosen), -1)


def _tidied(raw: bytes, name: str, alphabet: Alphabet) -> bytes:
    row = raw.replace(b"\n", b"").translate(alphabet.tidy)
    if _BLANK in row:
        row = row.replace(b" ", b"")
    if not row:
        raise DataError(f'record "{name}" has no sequence; remove it')
    if 0 in row:
        stray = chr(b"".join(raw.split())[row.index(0)])
        raise DataError(
            f'record "{name}" has {stray!r} at position {row.index(0) + 1},'
            f" which is no {alphabet.name} symbol; correct it, or write ? for unknown"
        )
    return row


def _packed(rows: Iterator[bytes]) -> Sequence[bytes]:
    """Packed, unless they turn out to differ in length."""
    first = next(rows)
    packed = PackedRows(len(first))
    for row in chain([first], rows):
        if len(row) != packed.sites:
            return [*packed, row, *rows]
        packed.append(row)
    return packed


def _without_repeats(names: list[str], rows: Sequence[bytes]) -> tuple[list[str], Sequence[bytes]]:
    """Drop the records that repeat both the name and the sequence of an earlier one."""
    counts = Counter(zip(names, rows))
    distinct = [name for name, _ in counts]
    if len(set(distinct)) < len(distinct):
        return names, rows  # a real clash, to be reported at its own places
    repeated = [name for (name, _), count in counts.items() if count > 1]
    log.warning(f"kept one copy of each repeated record: {some(repeated)}")
    return distinct, [row for _, row in counts]


def _recognise(rows: Sequence[bytes]) -> Alphabet:
    """Protein if letters that DNA cannot hold are more than a slip, or bases are too few."""
    sample = b"".join(
        row.upper().translate(None, b"-.~?*NX \t\r\n")[:2000]
        for row in rows[:: 1 + len(rows) // 200]
    )
    others = sample.translate(None, b"ACGTU")
    protein_only = len(others) - len(others.translate(None, b"EFIJLOPQZ"))
    is_protein = protein_only > 0.05 * len(sample) or (
        protein_only > 0 and len(others) > 0.5 * len(sample)
    )
    return PROTEIN if is_protein else DNA
