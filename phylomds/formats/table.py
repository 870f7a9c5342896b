"""Delimited tables, as programs and spreadsheets save them.

The first lines show the separator, the header and any title. The body is then scanned by a
kernel, block by block.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.errors import DataError
from phylomds.formats.cells import SEPARATORS, split_cells, unguarded
from phylomds.formats.numbers import (
    BLANK,
    COMMA,
    NEWLINE,
    NUMBER,
    QUOTE,
    TAB,
    as_bytes,
    check_decimal_marks,
    number_at,
)
from phylomds.formats.streams import Text
from phylomds.runtime.jit import inlined, kernel
from phylomds.runtime.threads import parallel_map

#: Headings that announce a column of names.
NAME_HEADING = re.compile(
    r"((row|sample|seq(uence)?|taxon|point|tip)[ _.]?)?(names?|id|label)|tax(on|a)|sample|species"
    r"|strain|isolate|point|otu|draw|index",
    re.I,
)

_SAMPLE_LINES = 30
_HASH = ord("#")


@dataclass(frozen=True)
class Block:
    """Consecutive rows. `values` has NaN for empty cells and text; `widths` ignores empty ends."""

    text: Bytes
    values: Floats
    widths: Ints
    lines: Ints
    spans: Ints  # (rows, label columns, [start, end, hash])
    marks: int

    def labels(self, which: int = 0, rows: Ints | slice = slice(None)) -> list[str]:
        """The text in one of the label columns."""
        spans, text = self.spans[rows, which, :2].tolist(), self.text.tobytes()
        cells = [text[start:end].decode("utf-8", "surrogateescape") for start, end in spans]
        return [_unescaped(cell) if cell[:1] in "'\"" else cell for cell in cells]


def _unescaped(cell: str) -> str:
    return unguarded(cell[1:-1].replace('""', '"').strip() if cell[:1] == '"' == cell[-1] else cell)


class Table:
    """`header` is None when there is none. `sample` holds the first rows of the body."""

    def __init__(self, text: Text) -> None:
        self._text = text
        lines = text.numbered_first_lines(_SAMPLE_LINES)
        separator = _separator([line for _, line in lines[-5:]])
        rows = [(number, split_cells(line, separator)) for number, line in lines]
        rows = [(number, cells) for number, cells in rows if cells and cells[0][:2] != "# "]
        start = _first_of_body([cells for _, cells in rows])
        for number, line in lines:
            if line.startswith('"') and line.count('"') % 2:
                raise DataError(f"line {number}: a quotation does not end; names must be one line")
        if start == len(rows):
            raise DataError("there is no row of numbers; is this the right kind of file?")
        # Under a header, the first row of a lower triangle is only a name.
        if (
            start > 1
            and len(rows[start - 1][1]) == 1
            and rows[start - 1][1][0] in rows[start - 2][1][:2]
        ):
            start -= len(rows[start - 2][1]) > 1
        self.separator = ord(separator)
        self._first_line = rows[start][0]
        self.sample = [cells for _, cells in rows[start:]]
        self.header, self.width = None, max(map(len, self.sample))
        above = [unguarded(cell) for cell in rows[start - 1][1]] if start else []
        if len(above) >= max(1, len(self.sample[0]) - 1):
            # R leaves out the heading of the row names.
            self.header = [""] * (len(above) < len(self.sample[0])) + above
            self.width = len(self.header)
        self._drop_blank_columns()

    def _drop_blank_columns(self) -> None:
        """Spreadsheets keep a margin, or a gap between groups of columns."""
        rows = [self.header or [], *self.sample]
        self._full_width = self.width
        self._columns = [c for c in range(self.width) if any(c < len(r) and r[c] for r in rows)]
        if len(self._columns) < self.width:
            header, *self.sample = ([r[c] for c in self._columns if c < len(r)] for r in rows)
            self.header, self.width = header or None, len(self._columns)

    def has_text(self, column: int) -> bool:
        """Whether the sample has anything but numbers in that column."""
        cells = (row[column] for row in self.sample if column < len(row))
        return any(cell and not NUMBER.fullmatch(cell) for cell in cells)

    def has_numbers(self, column: int) -> bool:
        return any(NUMBER.fullmatch(row[column]) for row in self.sample if column < len(row))

    def blocks(self, label_columns: Sequence[int]) -> Iterator[Block]:
        """The body. Rows that are empty, or begin with "# ", are left out."""
        labelled = np.array([self._columns[c] for c in label_columns], dtype=np.int64)

        def scan(piece: str) -> tuple[Block, int]:
            text = as_bytes(piece)
            count = int(np.count_nonzero(text == NEWLINE))
            values = np.full((count, self._full_width), np.nan)
            widths, lines = np.empty((2, count), dtype=np.int64)
            spans = np.zeros((count, len(labelled), 3), dtype=np.int64)
            rows, marks = _scan(text, self.separator, labelled, values, widths, lines, spans)
            block = Block(text, values[:rows], widths[:rows], lines[:rows], spans[:rows], marks)
            return block, count

        line, marks = self._first_line, 0
        for block, count in parallel_map(scan, self._text.blocks(self._first_line)):
            block.lines[:] += line
            line, marks = line + count, marks | block.marks
            for row in np.flatnonzero(block.widths > block.values.shape[1]):
                raise DataError(
                    f"line {block.lines[row]} has {block.widths[row]} cells, where others have"
                    f" {block.values.shape[1]}; a name that holds the separator needs quotes"
                )
            if self.width < self._full_width:
                if not np.isnan(np.delete(block.values, self._columns, axis=1)).all():
                    raise DataError(
                        "a column that begins empty has numbers later; give it a heading"
                    )
                block = replace(block, values=block.values[:, self._columns])
            yield block
        check_decimal_marks(marks, self.separator)


def _separator(lines: list[str]) -> str:
    """The one that sets off most numbers. Blanks that only add some are inside the cells."""
    found = {separator: _numbers_found(lines, separator) for separator in SEPARATORS}
    best = max(SEPARATORS[:-1], key=found.__getitem__)
    is_regular = len({len(split_cells(line, best)) for line in lines}) == 1 and best != ","
    return " " if found[" "] > found[best] and not (found[best] and is_regular) else best


def _numbers_found(lines: list[str], separator: str) -> int:
    rows = (split_cells(line[:2000], separator)[1:] for line in lines)
    return sum(bool(NUMBER.fullmatch(cell)) for row in rows for cell in row)


def _first_of_body(rows: list[list[str]]) -> int:
    """The first row that is neither a title nor the header."""
    for place, row in enumerate(rows):
        following = rows[place + 1 :]
        if not any(map(NUMBER.fullmatch, row[1:])):
            continue
        if (
            following
            and len(following[0]) > len(row)
            and not any(map(NUMBER.fullmatch, following[0]))
        ):
            continue  # a title that ends in a number, above the header
        return place + bool(following and _is_header_with_numbers(row, following))
    return len(rows)


def _is_header_with_numbers(row: list[str], following: list[list[str]]) -> bool:
    """Columns may be numbered, or named after the rows, whose names may look like numbers."""
    words = list(takewhile(lambda cell: not cell or NAME_HEADING.fullmatch(cell), row))
    numbered = row[len(words) :]
    if words and numbered[:1] in (["0"], ["1"]):
        first = int(numbered[0])
        if numbered == [str(number) for number in range(first, first + len(numbered))]:
            return True
    if not row[0]:
        return bool(following[0][0])
    names = [cells[0] for cells in following]
    if len(row) < len(following[0]):
        return row[: len(names)] == names
    return row[1 : 1 + len(names)] == names and not NUMBER.fullmatch(row[0])


@inlined
def _is_padding(character: int, separator: int) -> bool:
    return character == BLANK or (character == TAB and separator != TAB)


@inlined
def _cell_end(text: Bytes, start: int, separator: int) -> int:
    """Where the cell that begins at `start` meets its separator, outside any quotes."""
    place, quoted = start, False
    while text[place] != NEWLINE:
        if text[place] == QUOTE and text[start] == QUOTE:
            quoted = not quoted
        elif not quoted and (
            text[place] == separator or (separator == BLANK and text[place] == TAB)
        ):
            break
        place += 1
    return place


@kernel
def _scan(
    text: Bytes,
    separator: int,
    label_columns: Ints,
    values: Floats,
    widths: Ints,
    lines: Ints,
    spans: Ints,
) -> tuple[int, int]:
    """Fill the arrays of a Block, and return its number of rows and its decimal marks."""
    place, row, marks = 0, 0, 0
    for line in range(len(lines)):
        column, widths[row], lines[row] = 0, 0, line
        is_comment = text[place] == _HASH and text[place + 1] == BLANK
        while text[place] != NEWLINE:
            if is_comment or _is_padding(text[place], separator):
                place += 1
                continue
            start, quoted = place, text[place] == QUOTE
            value, stop, mark = number_at(text, start + quoted, quoted or separator != COMMA)
            end = place = stop
            if quoted or (text[stop] != separator and text[stop] != NEWLINE):
                end = place = _cell_end(text, start, separator)
                while _is_padding(text[end - 1], separator):
                    end -= 1
                if stop + quoted != end:
                    value, mark = np.nan, 0
            if end - start > 2 * quoted:
                widths[row] = column + 1
                for which in range(len(label_columns)):
                    if column == label_columns[which]:
                        key = np.uint64(14695981039346656037)  # FNV-1a
                        for index in range(start + quoted, end - quoted):
                            key = (key ^ np.uint64(text[index])) * np.uint64(1099511628211)
                        spans[row, which, 0], spans[row, which, 1] = start, end
                        spans[row, which, 2], mark = key, 0
                if column < values.shape[1]:
                    values[row, column] = value
                marks |= mark
            column += 1
            place += text[place] != NEWLINE
        place += 1
        row += widths[row] > 0
    return row, marks
