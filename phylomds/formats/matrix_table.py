"""Distance matrices in tables: with a row per taxon, or in long form with a row per pair."""

import re

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import empty_square
from phylomds.data.names import checked_names, find_all_names
from phylomds.errors import DataError
from phylomds.formats.similarities import SIMILARITY_HEADING
from phylomds.formats.table import Block, Table
from phylomds.options.reading import Reading, Values
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import log, some

# Headings of the distances, from the surest down; and those that are never taken unasked.
_DISTANCE_HEADINGS = ("dist", "dist|snp|value|fst|dxy|diverg|dissim|" + SIMILARITY_HEADING.pattern)
_OTHER_HEADING = re.compile(
    r"^(no?|nb|num\w*)[ _.]|count|sites|shared|^[pq]([ _.-]?(val|adj)\w*)?$|[pqe][ _.-]?value"
    r"|pos|start|end$|length|chrom|frag|fraction|cover|^s[ed]$|lower|upper",
    re.I,
)
# Long-form tables may have more columns, such as the number of sites.
_USUAL_LONG_FORM, _WIDEST_LONG_FORM = 8, 30
# Far more than the names of any matrix that fits in memory, and of one more block of text.
_SLOTS = 1 << 21


def parse_matrix_table(table: Table, how: Reading) -> tuple[list[str], Floats, Values | None]:
    """The names, the cells with NaN for those not given, and what they hold if that is said."""
    if (first := _first_of_pair(table)) is None:
        how.allow_only(("values",), "a matrix with a row for each taxon")
        return *_by_rows(table), how.values
    column = _distance_column(table, first + 2, how.column)
    is_similarity = table.header and SIMILARITY_HEADING.search(table.header[column])
    values = how.values or ("similarities" if is_similarity else None)
    return *_long_form(table, first, column), values


def looks_like_matrix(table: Table) -> bool:
    """Whether it is in long form, names its rows along the top, or has 0, 1 or 100 as diagonal."""
    rows = table.sample[: table.width - 1]
    if _first_of_pair(table) is not None or rows[0][0] in (table.header or [])[1:]:
        return True
    for shift in (0, 1):
        cells = ("".join(row[i + shift : i + shift + 1]) for i, row in enumerate(rows))
        if {cell.strip("0.,-NAan") for cell in cells} in ({""}, {"1"} if len(rows) > 2 else {""}):
            return True
    return False


def _first_of_pair(table: Table) -> int | None:
    """In long form, the first of the two columns of names. Row numbers may come before them."""
    if not 3 <= table.width <= _WIDEST_LONG_FORM:
        return None
    if table.width > 3 and table.header and not table.header[0] and table.has_text(2):
        return 1
    firsts = [row[0] for row in table.sample]
    repeats = len(firsts) > table.width and len(set(firsts)) < len(firsts)
    if table.width > _USUAL_LONG_FORM:
        return 0 if repeats else None
    return 0 if repeats or (table.has_text(1) and not table.has_numbers(1)) else None


def _by_rows(table: Table) -> tuple[list[str], Floats]:
    header, corner = table.header, table.sample[0][0]
    # A first column of numbers is distances, unless the header shows that they are names.
    is_labelled = table.has_text(0) or corner.strip("0.,") != ""
    if not header and not table.has_text(0):
        # Or the diagonal of similarities shows that they are values.
        is_labelled &= any(row[i : i + 1] != [corner] for i, row in enumerate(table.sample))
    if header and not is_labelled:
        is_labelled = not header[0] or corner in header[1:2]
    size = table.width - is_labelled
    square, names, filled = empty_square(size), [], 0
    for block in table.blocks([0] if is_labelled else []):
        if filled + len(block.values) > size:
            line = block.lines[size - filled]
            raise DataError(
                f"line {line}: there are more rows than the {size} columns of distances"
            )
        square[filled : filled + len(block.values)] = block.values[:, int(is_labelled) :]
        names += block.labels() if is_labelled else []
        filled += len(block.values)
    if filled < size:
        raise DataError(f"there are {size} columns of distances, but only {filled} rows")
    if not header:
        return names or [str(row + 1) for row in range(size)], square
    columns = header[int(is_labelled) :]
    if not names or _stand_for(columns, names):
        return names or columns, square
    order = find_all_names(checked_names(names, "rows"), columns, "the header")
    return names, np.ascontiguousarray(square[:, order])


def _stand_for(columns: list[str], names: list[str]) -> bool:
    """Whether the columns are the rows in order: by name, as R mangles it, or just numbered."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name).casefold().removeprefix("x")

    if columns == names or set(columns) == set(names):
        return columns == names
    numbers = [column.removeprefix("V") for column in columns]
    numbered = any(numbers == [str(first + i) for i in range(len(names))] for first in (0, 1))
    return numbered or [*map(plain, columns)] == [*map(plain, names)]


def _distance_column(table: Table, start: int, asked: str | None) -> int:
    """The column that was asked for, or the only one that can be meant."""
    headings = table.header or [str(column + 1) for column in range(table.width)]
    columns = [c for c in range(start, table.width) if table.has_numbers(c)] or [start]
    listed = some([headings[column] for column in columns], most=_WIDEST_LONG_FORM)
    if asked:
        for column in columns:
            if str(asked).casefold() in (headings[column].casefold(), str(column + 1)):
                return column
        raise DataError(f'there is no column of numbers "{asked}"; choose from {listed}')
    likely = columns[:1]
    if table.header:
        likely = [column for column in columns if not _OTHER_HEADING.search(headings[column])]
        for pattern in _DISTANCE_HEADINGS[::-1]:
            likely = [c for c in likely if re.search(pattern, headings[c], re.I)] or likely
    if len(likely) != 1:
        raise DataError(f"which column holds the distances? Set `column` to one of {listed}")
    log.info(
        f"reading column {headings[likely[0]]}" + " (`column` takes another)" * (len(columns) > 1)
    )
    return likely[0]


def _long_form(table: Table, first: int, column: int) -> tuple[list[str], Floats]:
    taxa = _Taxa()
    square = np.empty((0, 0))
    for block in table.blocks([first, first + 1]):
        pairs = taxa.numbers(block)
        if len(taxa.names) > len(square):
            grown = empty_square(max(len(taxa.names), int(1.2 * len(square))))
            grown.fill(np.nan)
            grown[: len(square), : len(square)] = square
            square = grown
        row = _enter(square, pairs, np.ascontiguousarray(block.values[:, column]))
        if row >= 0:
            one, other = (taxa.names[taxon] for taxon in pairs[row])
            raise DataError(
                f'line {block.lines[row]}: "{one}" to "{other}" has a second, different value'
            )
    return taxa.names, np.ascontiguousarray(square[: len(taxa.names), : len(taxa.names)])


class _Taxa:
    """Numbers for the names of a long table, found by hash, as each occurs thousands of times."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._slots = np.full((_SLOTS, 2), -1)

    def numbers(self, block: Block) -> Ints:
        """(rows, 2) for the two label columns."""
        numbers = np.empty((len(block.spans), 2), dtype=np.int64)
        _number_hashes(self._slots, len(self.names), block.spans, numbers)
        if numbers.max(initial=-1) >= len(self.names):
            distinct, firsts = np.unique(numbers, return_index=True)
            rows, columns = np.divmod(firsts[distinct >= len(self.names)], 2)
            labels = block.labels(0, rows), block.labels(1, rows)
            self.names += [labels[column][index] for index, column in enumerate(columns)]
        return numbers


@kernel
def _number_hashes(slots: Ints, count: int, spans: Ints, numbers: Ints) -> None:
    """Look each hash up in an open-addressed table of (hash, number), adding those that are new."""
    for row in range(len(spans)):
        for which in range(2):
            key = spans[row, which, 2]
            slot = (key ^ (key >> 32)) & (_SLOTS - 1)
            while slots[slot, 1] >= 0 and slots[slot, 0] != key:
                slot = (slot + 1) & (_SLOTS - 1)
            if slots[slot, 1] < 0:
                slots[slot, 0], slots[slot, 1] = key, count
                count += 1
            numbers[row, which] = slots[slot, 1]


@kernel
def _enter(square: Floats, pairs: Ints, values: Floats) -> int:
    """Fill cells, and return a row that contradicts an earlier one, or -1."""
    for row in range(len(values)):
        if abs(square[pairs[row, 0], pairs[row, 1]] - values[row]) > 0:
            return row
        square[pairs[row, 0], pairs[row, 1]] = values[row]
    return -1
