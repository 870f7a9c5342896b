"""Numbers to and from text, many at a time: Python's own conversions are 30 times too slow."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.errors import DataError
from phylomds.runtime.jit import inlined, kernel, subroutine
from phylomds.runtime.threads import blocks, parallel_map

BLANK, TAB, NEWLINE, QUOTE, COMMA = b' \t\n",'
_PLUS, _MINUS, _POINT, _ZERO, _E, _N, _A = b"+-.0eNA"
_POWERS = np.array([float(f"1e{power}") for power in range(309)])
_FOUR_DIGITS = (np.arange(10000)[:, None] // [1000, 100, 10, 1] % 10 + _ZERO).astype(np.uint8)

# What the decimal marks of a file have looked like, as bits.
_POINTS, _COMMAS, _THOUSANDS = 1, 2, 4

#: A cell that is a number, or says that one is missing.
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)|#?n/?a|\?|-", re.I)


def as_bytes(text: str) -> Bytes:
    return np.frombuffer(text.encode(errors="surrogateescape"), dtype=np.uint8)


def parse_numbers(text: str, values: Floats) -> tuple[int, int]:
    """Read blank-separated cells, which end with a newline, into `values`; a word gives NaN.

    Returns the number of cells, which may exceed the room for them, and their decimal marks.
    """
    return _parse_blank_separated(as_bytes(text), values)


def check_decimal_marks(marks: int, separator: int) -> None:
    """Refuse a file in which 1,234 or 1.234 could be either of two numbers."""
    has_commas = marks & (_COMMAS | _THOUSANDS)
    if has_commas and (marks & _POINTS or not (marks & _COMMAS or separator == ord(";"))):
        raise DataError(
            "a comma in a number such as 1,234 could mark decimals or thousands here;"
            " write numbers with decimal points and no thousands separator"
        )


@inlined
def _digit(text: Bytes, place: int) -> np.uint64:
    """The value of a digit; more than 9 for any other character."""
    return np.uint64(text[np.uint64(place)]) - np.uint64(_ZERO)


@inlined
def number_at(text: Bytes, start: int, comma_is_decimal: bool) -> tuple[float, int, int]:
    """The number that starts here (or NaN), where it ends, and its decimal mark.

    Correctly rounded up to 15 digits, and within two units of the last place beyond.
    """
    negative = text[start] == _MINUS
    place = first = start + (negative or text[start] == _PLUS)
    mantissa, exponent, mark = np.uint64(0), 0, 0
    ten, full = np.uint64(10), np.uint64(10**18)
    while _digit(text, place) < ten:
        if mantissa < full:
            mantissa = mantissa * ten + _digit(text, place)
        else:
            exponent += 1
        place += 1
    whole = digits = place - first
    if text[place] == _POINT or (comma_is_decimal and text[place] == COMMA):
        mark = _POINTS if text[place] == _POINT else _COMMAS
        place += 1
        while _digit(text, place) < ten:
            if mantissa < full:
                mantissa = mantissa * ten + _digit(text, place)
                exponent -= 1
            place += 1
        digits = place - first - 1
        if mark == _COMMAS and digits - whole == 3 and 0 < whole <= 3 and text[first] != _ZERO:
            mark = _THOUSANDS
    if digits == 0:
        return np.nan, start, 0
    if text[place] | 32 == _E:
        after = place + 1 + (text[place + 1] == _MINUS or text[place + 1] == _PLUS)
        power, sign = 0, -1 if text[place + 1] == _MINUS else 1
        while _digit(text, after) < ten:
            power = min(9999, 10 * power + int(text[after]) - _ZERO)
            place = after = after + 1
        exponent += sign * power
    value = float(mantissa)
    if exponent < 0:
        value = value / _POWERS[-exponent] if exponent > -309 else 0.0
    elif mantissa:
        value = value * _POWERS[exponent] if exponent < 309 else np.inf
    return -value if negative else value, place, mark


@kernel
def _parse_blank_separated(text: Bytes, values: Floats) -> tuple[int, int]:
    place, count, marks = 0, 0, 0
    while place < len(text):
        if text[place] <= BLANK:
            place += 1
            continue
        value, place, mark = number_at(text, place, True)
        while text[place] > BLANK:
            value, place, mark = np.nan, place + 1, 0
        if count < len(values):
            values[count] = value
        count, place, marks = count + 1, place + 1, marks | mark
    return count, marks


def format_rows(
    labels: Sequence[str],
    values: Floats,
    decimals: Sequence[int],
    separator: str,
    widths: Ints | None = None,
) -> Iterator[memoryview]:
    """Lines of a label and a row of fixed-point numbers; with `widths`, only so many of each.

    `decimals` are for the columns in turn, the last also for all further ones.
    """

    def format_part(rows: slice) -> memoryview:
        own_widths = None if widths is None else widths[rows]
        return format_block("\n".join(labels[rows]), values[rows], decimals, separator, own_widths)

    return parallel_map(format_part, blocks(len(values), (1 << 16) // max(1, values.shape[1])))


def format_block(
    labels: str, values: Floats, decimals: Sequence[int], separator: str, widths: Ints | None = None
) -> memoryview:
    """`format_rows` in one piece, for labels that are joined by newlines."""
    values, prefixes = np.ascontiguousarray(values), as_bytes(labels + "\n")
    counts = np.full(len(values), values.shape[1]) if widths is None else widths
    largest = max(np.nanmax(values, initial=1.0), -np.nanmin(values, initial=0.0))
    width = len(f" -{largest:.0f}0.") + max(0, *decimals)
    text = np.empty(len(prefixes) + width * values.size, dtype=np.uint8)
    end = _format_block(prefixes, values, counts, np.array(decimals), ord(separator), text)
    return text[:end].data


@kernel
def _format_block(
    prefixes: Bytes, values: Floats, counts: Ints, decimals: Ints, separator: int, text: Bytes
) -> int:
    end, read = 0, 0
    for row in range(len(values)):
        while prefixes[read] != NEWLINE:
            text[end] = prefixes[read]
            end, read = end + 1, read + 1
        for column in range(counts[row]):
            text[end] = separator
            places = decimals[min(column, len(decimals) - 1)]
            end = _put_number(text, end + 1, values[row, column], places)
        text[end] = NEWLINE
        end, read = end + 1, read + 1
    return end


@subroutine
def _put_digits(text: Bytes, start: int, number: np.uint64, width: int) -> int:
    """Write exactly `width` digits, with leading zeros, and return where they end."""
    end = start + width
    place, four, ten = np.uint64(end), np.uint64(4), np.uint64(10)
    for _ in range(width >> 2):
        place -= four
        rest = number // np.uint64(10000)
        last_four = number - rest * np.uint64(10000)
        for digit in range(4):
            text[place + np.uint64(digit)] = _FOUR_DIGITS[last_four, digit]
        number = rest
    for _ in range(width & 3):
        place -= np.uint64(1)
        text[place] = np.uint64(_ZERO) + number % ten
        number //= ten
    return end


@inlined
def _put_number(text: Bytes, end: int, value: float, decimals: int) -> int:
    """Write a number of at most 18 digits, or NA, and return where it ends."""
    if np.isnan(value):
        text[end], text[end + 1] = _N, _A
        return end + 2
    size = abs(value)
    scaled = np.rint(size * _POWERS[decimals] if decimals >= 0 else size / _POWERS[-decimals])
    if value < 0 and scaled:
        text[end] = _MINUS
        end += 1
    fraction = max(0, decimals)
    if scaled < _POWERS[fraction]:
        text[end] = _ZERO
        end += 1
    else:
        whole, width = np.floor(scaled / _POWERS[fraction]), 1
        while whole >= _POWERS[width]:
            width += 1
        end = _put_digits(text, end, np.uint64(whole), width)
        scaled -= whole * _POWERS[fraction]
    if decimals > 0:
        text[end] = _POINT
        end += 1
    return _put_digits(text, end, np.uint64(scaled), abs(decimals))
