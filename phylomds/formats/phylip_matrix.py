"""PHYLIP distance matrices: square or triangular, wrapped or not, with relaxed or strict names."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.matrix import empty_square, mirror_lower
from phylomds.errors import DataError
from phylomds.formats.numbers import BLANK, NUMBER, check_decimal_marks, parse_numbers
from phylomds.formats.streams import Text
from phylomds.runtime.threads import parallel_map

_COUNT = re.compile(r"\s*(\d{1,18})(\s+\1)?\s*")
_FIRST_WORD = re.compile(r"\s*\S+")
_WORD = re.compile(r"\S+")
_DECIMALS = re.compile(r"\d[.,]\d")
_STRICT_WIDTH = 10

Row = tuple[int, str]
"""A row's line number, and its text."""
Shape = Callable[[int, int], slice]
"""The columns that row i of n has."""

_SQUARE: Shape = lambda i, n: slice(0, n)  # noqa: E731
_LOWER: Shape = lambda i, n: slice(0, i)  # noqa: E731
_UPPER: Shape = lambda i, n: slice(i + 1, n)  # noqa: E731
_LOWER_WITH_DIAGONAL: Shape = lambda i, n: slice(0, i + 1)  # noqa: E731
_UPPER_WITH_DIAGONAL: Shape = lambda i, n: slice(i, n)  # noqa: E731
_SHAPES = (_SQUARE, _LOWER, _UPPER, _LOWER_WITH_DIAGONAL, _UPPER_WITH_DIAGONAL)


def is_phylip_matrix(text: Text) -> bool:
    """Whether the number of taxa stands alone above the rows, below a title at most."""
    for line in text.first_lines(4):
        if _COUNT.fullmatch(line):
            return True
        if _DECIMALS.search(line) and NUMBER.fullmatch(re.split(r"[\s,;]", line.strip())[-1]):
            break
    return False


def parse_phylip_matrix(text: Text) -> tuple[list[str], Floats]:
    lines = dropwhile(lambda line: not _COUNT.fullmatch(line[1]), text.lines())
    size = int(next(lines)[1].split()[0])
    square, rows = empty_square(size), _unwrapped(lines)
    opening = list(islice(rows, 2))
    shape = _shape_of(opening, size)
    numbered = enumerate(chain(opening, rows))

    def parse_batch(batch: list[tuple[int, Row]]) -> list[tuple[str, int]]:
        return [_parse_row(row, square[i, shape(i, size)]) for i, row in batch]

    expected = islice(numbered, size)
    batches = iter(lambda: list(islice(expected, 1 + (1 << 16) // max(1, size))), [])
    parsed = list(chain.from_iterable(parallel_map(parse_batch, batches)))
    if len(parsed) < size:
        raise DataError(f"the first line says {size} taxa, but only {len(parsed)} rows follow")
    for _, (line, _) in numbered:
        raise DataError(f"line {line}: text follows the {size} rows; give one matrix per file")
    check_decimal_marks(np.bitwise_or.reduce([0, *(marks for _, marks in parsed)]), BLANK)
    if shape in (_LOWER, _UPPER):
        np.fill_diagonal(square, np.nan)
    if shape in (_UPPER, _UPPER_WITH_DIAGONAL):
        mirror_lower(square.T)
    elif shape is not _SQUARE:
        mirror_lower(square)
    return [name for name, _ in parsed], square


def _unwrapped(lines: Iterable[Row]) -> Iterator[Row]:
    """Join to each row the lines that continue it: numbers, indented further than the first row."""
    number, margin, parts = 0, -1, []
    for line_number, line in lines:
        start, end = _WORD.search(line).span()  # type: ignore[union-attr]
        if margin < 0:
            margin = start
        if start > margin and NUMBER.fullmatch(line, start, end):
            parts.append(line)
            continue
        if parts:
            yield number, "".join(parts)
        number, parts = line_number, [line]
    if parts:
        yield number, "".join(parts)


def _shape_of(opening: list[Row], size: int) -> Shape:
    """The shape that fits the first rows; of several, one with zeros on its diagonal."""
    fitting: list[tuple[bool, int, int, Shape]] = []
    for shape in _SHAPES:
        whole = np.zeros((len(opening), size))
        try:
            names = [_parse_row(row, whole[i, shape(i, size)])[0] for i, row in enumerate(opening)]
        except DataError:
            continue
        words = sum(len(name.split()) for name in names)
        fitting.append((bool(np.nan_to_num(whole.diagonal()).any()), words, len(fitting), shape))
    if fitting:
        return min(fitting)[-1]
    first_row = len(opening[0][1].split()) - 1
    if first_row not in (0, 1, size - 1, size):
        raise DataError(
            f"the first line says {size} taxa, but line {opening[0][0]} has {first_row} values"
        )
    return {size - 1: _UPPER, 1: _LOWER_WITH_DIAGONAL, 0: _LOWER}.get(first_row, _SQUARE)


def _parse_row(row: Row, values: Floats) -> tuple[str, int]:
    """Fill `values`, and return the row's name and decimal marks."""
    number, line = row
    for end in name_ends(line):
        count, marks = parse_numbers(line[end:], values)
        if count == len(values) and not _stray_words(line, end, values):
            return line[:end].strip(), marks
    relaxed = next(name_ends(line))
    where = f'line {number}: "{line[:relaxed].strip()}" has'
    count, _ = parse_numbers(line[relaxed:], values)
    if count == len(values):
        raise DataError(f'{where} "{_stray_words(line, relaxed, values)[0]}" for a distance')
    raise DataError(f"{where} {count} values, where {len(values)} are expected")


def name_ends(line: str) -> Iterator[int]:
    """A name ends at the first blank, after ten columns, at a tab, or with its last word."""
    yield (relaxed := _FIRST_WORD.match(line).end())  # type: ignore[union-attr]
    # Words in the name must not look like distances, or a row with one too many would pass.
    for end in (_STRICT_WIDTH, line.find("\t", relaxed), _after_last_word(line)):
        if 0 < end < len(line) and not _DECIMALS.search(line, relaxed, end + 1):
            cuts_a_word = line[end - 1] > " " and line[end] > " "
            if cuts_a_word and line[relaxed:end].strip().isdigit():
                continue
            yield end


def _after_last_word(line: str) -> int:
    words = islice(_WORD.finditer(line), 20)
    return max((word.end() for word in words if not NUMBER.fullmatch(word[0])), default=0)


def _stray_words(line: str, start: int, values: Floats) -> list[str]:
    if not np.isnan(values.sum()):
        return []
    return [word for word in line[start:].split() if not NUMBER.fullmatch(word)]
