"""From sequences as files spell them to rows in our own symbols."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from phylomds.checks import require_choice
from phylomds.data.alphabets import ALPHABETS, DNA, PROTEIN, Alphabet, recognise
from phylomds.data.arrays import Bytes
from phylomds.data.packed_rows import PackedRows
from phylomds.data.sparse_rows import LEAST_SITES, SparseBuilder
from phylomds.errors import DataError
from phylomds.models.registry import AlphabetName
from phylomds.options.reading import Dots
from phylomds.runtime.messages import log

#: Aligned DNA that is this long is kept packed.
GENOME = 200_000

_CONSENSUS_ROWS = 8
_BLANK, _DOT = b" ."
# Where dots stand for matches, no more than this share of the letters are matches spelt out.
_SPELT_MATCHES = 0.02


def tidied_records(
    records: Iterable[tuple[str, str | bytes]], kind: str | None, dots: Dots | None
) -> tuple[list[str], Sequence[bytes], Alphabet]:
    """The names as they are, the rows, and their alphabet. What is None is recognised."""
    require_choice("alphabet", kind, AlphabetName | None)
    names: list[str] = []

    def raw_rows() -> Iterator[bytes]:
        for name, text in records:
            if not text.isascii():
                raise DataError(f'record "{name}" holds a symbol that is not ASCII; remove it')
            names.append(name)
            yield text.encode() if isinstance(text, str) else text

    # A few genomes show their alphabet, so the rest can be stored compactly as they are read.
    raws = raw_rows()
    seen = list(islice(raws, 2))
    length = len(seen[0]) if seen else 0
    if length < GENOME:
        seen += islice(raws, 200 if length >= LEAST_SITES else None)
    alphabet = ALPHABETS[kind] if kind else recognise(seen)
    has_matches = dots == "matches" or (not dots and _dots_are_matches(seen, alphabet))
    first = _letters(seen[0]) if has_matches and seen else None
    seen.reverse()  # so that each raw row is freed as it is taken
    unread = chain((seen.pop() for _ in range(len(seen))), raws)
    if first is not None:
        unread = chain(_spelt_out(raw, first) for raw in unread)
    tidied = (_tidied(raw, names[index], alphabet) for index, raw in enumerate(unread))
    rows = compact(tidied) if length >= LEAST_SITES and alphabet is DNA else list(tidied)
    if alphabet is PROTEIN and len(set(map(len, rows))) > 1:
        # Only some records may spell out their stop.
        rows = [row.removesuffix(b"*") or row for row in rows]
    return names, rows, alphabet


def _letters(raw: bytes) -> Bytes:
    return np.frombuffer(b"".join(raw.upper().split()), np.uint8)


def _dots_are_matches(raws: list[bytes], alphabet: Alphabet) -> bool:
    """Rows in which dots are gaps mostly repeat the first row's letters; the others never do."""
    dotted = [*islice((raw for raw in raws if _DOT in raw), 200)]
    if not dotted or _DOT in raws[0]:
        return False
    first, spelt, repeated = _letters(raws[0]), 0, 0
    for row in map(_letters, dotted):
        if len(row) != len(first):
            return False
        is_state = alphabet.encode(row) < len(alphabet.states)
        spelt += int(is_state.sum())
        repeated += int((is_state & (row == first)).sum())
    if repeated > _SPELT_MATCHES * spelt or (not spelt and len(dotted) < len(raws) - 1):
        return False
    log.info('a dot stands for the letter of the first sequence (`dots="gaps"` overrides that)')
    return True


def _spelt_out(raw: bytes, first: Bytes) -> bytes:
    row = _letters(raw)
    return np.where(row == _DOT, first, row).tobytes() if len(row) == len(first) else raw


def _tidied(raw: bytes, name: str, alphabet: Alphabet) -> bytes:
    row = raw.replace(b"\n", b"").translate(alphabet.tidy)
    if _BLANK in row:
        row = row.replace(b" ", b"")
    if 0 in row:
        stray = chr(b"".join(raw.split())[row.index(0)])
        raise DataError(
            f'record "{name}" has {stray!r} at position {row.index(0) + 1},'
            f" which is no {alphabet.name} symbol; correct it, or write ? for unknown"
        )
    return row


def compact(rows: Iterator[bytes]) -> Sequence[bytes]:
    """DNA as differences from a reference, if those are few."""
    sample = list(islice(rows, _CONSENSUS_ROWS))
    if len(set(map(len, sample))) > 1 or len(sample[0]) < LEAST_SITES:
        return [*sample, *rows]
    builder, rows = SparseBuilder(sample), chain(sample, rows)
    for row in rows:
        if not builder.append(row):
            return packed(chain(builder.rows(), [row], rows))
    return builder.rows()


def packed(rows: Iterator[bytes]) -> Sequence[bytes]:
    """Whole genomes at three bits a site, unless they turn out to differ in length."""
    if len(first := next(rows)) < GENOME:
        return [first, *rows]
    found = PackedRows(len(first))
    for row in chain([first], rows):
        if len(row) != found.sites:
            return [*found, row, *rows]
        found.append(row)
    return found
