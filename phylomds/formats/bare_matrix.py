"""Triangles of numbers with no names and no count, as PLINK writes them."""

import os
from contextlib import suppress
from itertools import pairwise

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.matrix import empty_square
from phylomds.errors import DataError
from phylomds.formats.numbers import BLANK, NUMBER, check_decimal_marks, parse_numbers
from phylomds.formats.streams import Text
from phylomds.runtime.messages import log


def is_bare_triangle(text: Text) -> bool:
    """Whether each of the first lines has one number more than the last, from one; or one less."""
    rows = [line.split() for line in text.first_lines(4)]
    steps = {len(later) - len(row) for row, later in pairwise(rows)}
    if steps not in ({1}, {-1}) or (steps == {1} and len(rows[0]) > 1):
        return False
    if not all(NUMBER.fullmatch(cell) for row in rows for cell in row[:5]):
        return False
    # Names may be numbers too: counted from 1, or under PHYLIP's count and before a diagonal of 0.
    firsts, ends = [row[0] for row in rows], [not row[-1].strip("0.") for row in rows]
    is_numbered = firsts == [str(number + 1) for number in range(len(rows))]
    return not is_numbered and not (firsts[0].isdigit() and not ends[0] and all(ends[1:]))


def parse_bare_triangle(text: Text) -> tuple[list[str], Floats]:
    """The rows are numbered from 1. The other half is NaN."""
    rows, all_marks = list[Floats](), 0
    for _, line in text.lines():
        count, marks = parse_numbers(line, row := np.empty(len(line) // 2 + 1))
        rows.append(row[:count].copy())
        all_marks |= marks
    check_decimal_marks(all_marks, BLANK)
    is_lower = len(rows[0]) == 1
    if [len(row) for row in rows[:: 1 if is_lower else -1]] != [*range(1, len(rows) + 1)]:
        raise DataError("the rows do not form a triangle; is the file whole?")
    edge = {row[-1 if is_lower else 0] for row in rows}
    skip = edge not in ({0}, {1}, {100})
    square = empty_square(size := len(rows) + skip)
    square.fill(np.nan)
    for number, row in enumerate(rows):
        cells = square[number + skip, : len(row)] if is_lower else square[number, -len(row) :]
        cells[:] = row
    log.info(f"reading a triangle {'without' if skip else 'with'} its diagonal, of {size:,} taxa")
    return [str(number + 1) for number in range(size)], square


def plink_names(matrix: str, size: int) -> list[str] | None:
    """The individuals in the .id file that PLINK writes beside a matrix, if there is one."""
    with suppress(OSError), open(path := matrix.removesuffix(".gz") + ".id") as lines:
        rows = [line.split() for line in lines if line.strip() and not line.startswith("#")]
        if len(rows) != size:
            raise DataError(f"{path} names {len(rows):,} individuals, not {size:,}")
        log.info(f"the names are those of {os.path.basename(path)}")
        names = [row[-1] for row in rows]
        return names if len(set(names)) == size else ["_".join(row) for row in rows]
    return None
