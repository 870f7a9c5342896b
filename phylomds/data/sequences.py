"""Named DNA or protein sequences, aligned or not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from phylomds.data.alphabets import DNA, GAP, Alphabet
from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.names import Names, checked_names
from phylomds.data.packed_rows import PackedRows
from phylomds.data.records import compact, packed, tidied_records
from phylomds.data.sparse_rows import UNKNOWN, SparseRows
from phylomds.errors import DataError
from phylomds.runtime.messages import log, some

_Compact = PackedRows | SparseRows


@dataclass(frozen=True)
class Sequences:
    """DNA or proteins, aligned or not. Build with `Sequences.from_records(pairs)`.

    Attributes:
        names: Of the records.
        rows: Each one's letters, in upper case, with T for U and `-` for every gap.
        alphabet: Its `name` is "dna" or "protein".
        is_whole_genome: Whether its file gave the genome's length, as MAPLE's format does.
    """

    names: Names
    rows: Sequence[bytes]
    alphabet: Alphabet
    is_whole_genome: bool = field(default=False, compare=False, repr=False)

    @classmethod
    def from_records(
        cls, records: Iterable[tuple[str, str | bytes]], kind: str | None = None
    ) -> Sequences:
        """Check and tidy (name, sequence) pairs. `kind` is "dna", "protein" or recognised."""
        return cls.from_rows(*tidied_records(records, kind, "gaps"))

    @classmethod
    def from_rows(cls, names: list[str], rows: Sequence[bytes], alphabet: Alphabet) -> Sequences:
        """The same for rows that are tidy already."""
        if not isinstance(rows, _Compact) and not all(lengths := [*map(len, rows)]):
            _warn_empty([name for name, length in zip(names, lengths) if not length], len(names))
            names, rows = [*compress(names, lengths)], [*filter(None, rows)]
        if len(set(names)) < len(names):
            names, rows = _without_repeats(names, rows)
        return cls(checked_names(names, "records"), _stored(rows), alphabet)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def lengths(self) -> Ints:
        if isinstance(self.rows, _Compact):
            return np.full(len(self), self.rows.sites)
        return np.array([len(row) for row in self.rows], dtype=np.int64)

    def composition(self) -> Floats:
        """(taxa, states): how often each state occurs in each sequence."""
        states = list(self.alphabet.states)
        counts = (np.bincount(np.frombuffer(row, np.uint8), minlength=256) for row in self.rows)
        return np.array([count[states] for count in counts], dtype=np.float64)

    def has_gaps(self) -> bool:
        if isinstance(self.rows, _Compact):
            return self.rows.has_gaps
        # A * stands for a gap in DNA, but for a stop in a protein.
        symbols = (GAP, b"*") if self.alphabet is DNA else (GAP,)
        return any(symbol in row for row in self.rows for symbol in symbols)

    def ungapped(self) -> Sequences:
        """The residues alone, without gaps or stops."""
        kept = self.without_empty()
        return replace(kept, rows=tuple(row.translate(None, b"-*") for row in kept.rows))

    def without_empty(self) -> Sequences:
        """The records of which anything is known, with a warning about the others."""
        if isinstance(self.rows, PackedRows):
            has_data = [planes[0].any() for planes in self.rows.planes]
        elif isinstance(self.rows, SparseRows):
            has_data = (self.rows.known_counts() > 0).tolist()
        else:
            has_data = [bool(row.lstrip(self.alphabet.ambiguous + b"-?*")) for row in self.rows]
        if all(has_data):
            return self
        _warn_empty([name for name, own in zip(self.names, has_data) if not own], len(self))
        return self.of_taxa([*compress(range(len(self)), has_data)])

    def of_taxa(self, rows: Iterable[int]) -> Sequences:
        """These records, in this order."""
        names = tuple(map(self.names.__getitem__, chosen := list(rows)))
        if isinstance(self.rows, SparseRows):
            return replace(self, names=names, rows=self.rows.of_taxa(np.array(chosen, np.int64)))
        return replace(self, names=names, rows=tuple(map(self.rows.__getitem__, chosen)))

    @cached_property
    def for_analysis(self) -> Sequences:
        """The alignment in a form that depends on its data alone, and not on its file's format.

        That is sparse if it is nearly constant, or if its constant bases are only counted.
        """
        rows = self.rows
        if self.alphabet is DNA and not isinstance(rows, _Compact):
            rows = compact(iter(rows))
        if not isinstance(rows, SparseRows):
            return self
        if rows.is_nearly_constant or UNKNOWN in rows.reference:
            return replace(self, rows=rows.from_consensus)
        if rows is not self.rows:
            return self
        return replace(self, rows=_stored(packed(iter(rows.from_consensus))))

    def site_count(self) -> int:
        """The width of the alignment, or an error if this is not one."""
        usual = Counter(self.lengths.tolist()).most_common(1)[0][0]
        for name, length in zip(self.names, self.lengths.tolist()):
            if length != usual:
                raise DataError(
                    f'record "{name}" has {length:,} columns where others have {usual:,};'
                    " the alignment is damaged: mend it, or realign with `align=True`"
                )
        return usual

    def window(self, row: int, sites: slice) -> bytes:
        rows = self.rows
        return rows.window(row, sites) if isinstance(rows, _Compact) else rows[row][sites]

    def of_sites(self, sites: Ints) -> Sequences:
        """The alignment of these columns, which may repeat."""
        if isinstance(self.rows, SparseRows) and (np.diff(sites) >= 0).all():
            return replace(self, rows=self.rows.of_sites(sites))
        return replace(
            self, rows=tuple(np.frombuffer(row, np.uint8)[sites].tobytes() for row in self.rows)
        )

    def encoded(self, rows: slice = slice(None)) -> Bytes:
        """Rows of an alignment as (taxa, sites) states; unknown is len(alphabet.states)."""
        chosen = self.rows[rows]
        return self.alphabet.encode(b"".join(chosen)).reshape(len(chosen), -1)


def _stored(rows: Sequence[bytes]) -> Sequence[bytes]:
    return rows if isinstance(rows, _Compact) else tuple(rows)


def _warn_empty(names: list[str], total: int) -> None:
    if len(names) == total:
        raise DataError(f"nothing but gaps and unknown sites in {some(names)}")
    log.warning(f"left out, as nothing is known of their sequences: {some(names)}")


def _without_repeats(names: list[str], rows: Sequence[bytes]) -> tuple[list[str], Sequence[bytes]]:
    """Drop the records that repeat both the name and the sequence of an earlier one."""
    counts = Counter(zip(names, rows))
    distinct = [name for name, _ in counts]
    if len(set(distinct)) < len(distinct):
        return names, rows  # a real clash, to be reported at its own places
    repeated = [name for (name, _), count in counts.items() if count > 1]
    log.warning(f"kept one copy of each repeated record: {some(repeated)}")
    return distinct, [row for _, row in counts]
