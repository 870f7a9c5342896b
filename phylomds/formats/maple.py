"""MAPLE's format: a reference in FASTA, and then each sample's differences from it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes, Ints
from phylomds.data.mapped import as_reference
from phylomds.data.names import checked_names
from phylomds.data.records import tidied_records
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import Sites, SparseRows
from phylomds.errors import DataError
from phylomds.formats.fasta import names_from
from phylomds.formats.numbers import BLANK, NEWLINE, TAB, as_bytes
from phylomds.formats.streams import Text
from phylomds.options.reading import Naming
from phylomds.runtime.jit import inlined, kernel
from phylomds.runtime.threads import parallel_map

_DIFFERENCE = re.compile(r"[ \t]*[A-Za-z?-][ \t]+\d+([ \t]+\d+)?[ \t]*\n")
_BODY_LINE = re.compile(r"^[ \t]*[^>\s]", re.M)
_HEADER = re.compile(r"^[ \t]*>(.*)\n", re.M)
_MARK, _ZERO, _NINE, _A, _C, _G, _T = b">09ACGT"
_TIDY = np.frombuffer(DNA.tidy, np.uint8)
_MALFORMED, _OUTSIDE, _NAMELESS = 1, 2, 3


def holds_maple(text: Text) -> bool:
    """For what opens like FASTA: whether the data after the first record are differences."""
    headers = 0
    for block in text.peek_blocks():
        start = 0
        while headers < 2 and (mark := block.find(">", start)) >= 0:
            headers, start = headers + 1, block.find("\n", mark) + 1
        if headers == 2 and (line := _BODY_LINE.search(block, start)):
            return bool(_DIFFERENCE.match(block, line.start()))
    return False


def parse_maple(text: Text, naming: Naming | None) -> Sequences:
    contig, reference, line, blocks = _reference(text.blocks())

    def scan(block: str) -> tuple[list[str], Ints, tuple[Any, ...], int, int]:
        letters = as_bytes(block)
        size = np.count_nonzero(letters == NEWLINE)
        starts, stops = np.empty((2, size), np.int32)
        symbols, headers = np.empty(size, np.uint8), np.empty((size, 3), np.int64)
        count, named, lines, fault = _scan(
            letters, _TIDY, reference, starts, stops, symbols, headers
        )
        raw, spans = letters.tobytes(), headers[:named, :2].tolist()
        names = [" ".join(raw[a:b].decode(errors="surrogateescape").split()) for a, b in spans]
        return (
            names,
            headers[:named, 2],
            (starts[:count], stops[:count], symbols[:count]),
            lines,
            fault,
        )

    names, bounds, columns = [], [], (bytearray(), bytearray(), bytearray())
    for own, firsts, entries, lines, fault in parallel_map(scan, blocks):
        line += lines
        if fault:
            problem = {
                _MALFORMED: "this is not a letter, a position from 1 and, for n or -, a length",
                _OUTSIDE: f"the position is not within the reference's {len(reference):,} bases",
                _NAMELESS: "the header has no name; add one after the >",
            }
            raise DataError(f"line {line}: {problem[fault]}")
        names += own
        bounds.append(firsts + len(columns[2]))
        for column, values in zip(columns, entries):
            column += memoryview(values)
    starts, stops = (np.frombuffer(column, np.int32) for column in columns[:2])
    symbols = np.frombuffer(columns[2], np.uint8)
    ends = np.concatenate([*bounds, [len(symbols)]])
    rows = SparseRows(reference, ends, starts, stops, symbols, {contig: 0})
    if len(_overlaps(rows)):
        order = np.lexsort((starts, rows.owners))
        rows = replace(rows, starts=starts[order], stops=stops[order], symbols=symbols[order])
        for entry in _overlaps(rows):
            name = names[rows.owners[entry]]
            raise DataError(
                f'"{name}" has two rows for position {rows.starts[entry] + 1}; keep one'
            )
    samples = checked_names(names_from(names, naming), "samples")
    return Sequences(samples, rows, DNA, is_whole_genome=True)


def _reference(blocks: Iterator[str]) -> tuple[str, Bytes, int, Iterator[str]]:
    """The first record's name and bases, the number of the next line, and the rest of the text."""
    opening = ""
    while len(headers := [*zip(range(2), _HEADER.finditer(opening))]) < 2:
        if (block := next(blocks, None)) is None:
            raise DataError("no sample follows the reference")
        opening += block
    (_, first), (_, second) = headers
    name, body = [*first[1].split(), "reference"][0], opening[first.end() : second.start()]
    if not body.strip() or _DIFFERENCE.match(body.lstrip()):
        raise DataError("these are differences with no reference; put its FASTA in front of them")
    reference = as_reference(tidied_records([(name, body)], "dna", "gaps")[1][0])
    line = opening.count("\n", 0, second.start()) + 1
    return name, reference, line, chain([opening[second.start() :]], blocks)


def _overlaps(rows: SparseRows) -> Ints:
    """The entries that begin before the one before them in their row ends."""
    is_early = np.zeros(len(rows.starts) + 1, bool)
    is_early[1:-1] = rows.starts[1:] < rows.stops[:-1]
    is_early[rows.bounds] = False
    return np.flatnonzero(is_early)


@inlined
def _past_blanks(text: Bytes, place: int) -> int:
    while text[place] == BLANK or text[place] == TAB:
        place += 1
    return place


@inlined
def _whole_number(text: Bytes, place: int) -> tuple[int, int]:
    """Its value, or -1 if there is none; and where the next cell begins."""
    value = -1
    while _ZERO <= text[place] <= _NINE:
        value, place = min(10 * max(value, 0) + text[place] - _ZERO, 1 << 40), place + 1
    return value, _past_blanks(text, place)


@kernel
def _scan(
    text: Bytes,
    tidy: Bytes,
    reference: Bytes,
    starts: Sites,
    stops: Sites,
    symbols: Bytes,
    headers: Ints,
) -> tuple[int, int, int, int]:
    """Return the entries, headers and lines read, and any fault that stopped it.

    A header is the start and end of its text, and its first entry.
    """
    place, count, named = 0, 0, 0
    for line in range(len(starts)):
        place = _past_blanks(text, place)
        if text[place] == _MARK:
            first = place = _past_blanks(text, place + 1)
            while text[place] != NEWLINE:
                place += 1
            if place == first:
                return count, named, line, _NAMELESS
            headers[named, 0], headers[named, 1], headers[named, 2] = first, place, count
            named += 1
        elif text[place] != NEWLINE:
            symbol = tidy[text[place]]
            position, place = _whole_number(text, _past_blanks(text, place + 1))
            length, place = _whole_number(text, place)
            length = 1 if length < 0 else length
            is_base = symbol in (_A, _C, _G, _T)
            if (
                symbol <= BLANK
                or position < 0
                or text[place] != NEWLINE
                or (is_base and length != 1)
            ):
                return count, named, line, _MALFORMED
            if position < 1 or position - 1 + max(length, 1) > len(reference):
                return count, named, line, _OUTSIDE
            starts[count] = position - 1
            stops[count] = position - 1 + length
            symbols[count] = symbol
            count += length > 0 and not (is_base and symbol == reference[position - 1])
        place += 1
    return count, named, len(starts), 0
