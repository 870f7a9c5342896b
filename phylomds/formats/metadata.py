"""Tables that say something of each taxon: its group, a new name, or any other metadata."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import zip_longest

from phylomds.data.names import find_names
from phylomds.errors import DataError
from phylomds.formats.cells import SEPARATORS, unguarded
from phylomds.formats.measures import measures
from phylomds.formats.streams import Location, error_context, reading
from phylomds.runtime.messages import log, some, suggestion
lazy from phylomds.formats.table import NAME_HEADING

Values = dict[str, str] | dict[str, float] | dict[str, date]

_AS_CATEGORIES = ":categories"
_SAMPLE_LINES = 5000
# Control characters, and the lone surrogates that stand for bytes which are not UTF-8.
_UNFIT = re.compile("[\x00-\x1f\udc80-\udcff]")


class MetadataTable:
    """The rows of a table that hold the given names, in whichever column those are."""

    def __init__(self, source: Location, names: Sequence[str]) -> None:
        self._source, self._names = source, names
        with reading(source) as text:
            lines, known = [line for _, line in text.lines()], set(map(_plain, names))
            separator, self._key = _layout(lines, known, names)
            rows = _rows(lines, separator, strictly=True)
        keys = [_plain(_cell(row, self._key)) for row in rows]
        self._body = [row for row, key in zip(rows, keys) if key in known]
        self._above = rows[: rows.index(self._body[0])]
        self._header = self._header_among(self._above)
        if separator == " " and self._key == 0:
            self._mend_blanks()
        cells = zip_longest(self._header, *self._body, fillvalue="")
        self._columns = [at for at, own in enumerate(cells) if any(own) and at != self._key]

    def _header_among(self, rows: list[list[str]]) -> list[str]:
        """The first of the fullest rows, as titles are shorter."""
        rows = [row for row in rows[:50] if not row[0].startswith(("# ", "##"))] or rows[-1:]
        width = max(map(_filled, self._body))
        full = [row for row in rows if _filled(row) >= max(2, width - 1)]
        header = full[0] if full else max(rows, key=_filled, default=[])
        # A row that heads groups of columns has gaps, where the next has words.
        is_gappy = any(not _cell(header, at) for at in range(1, width) if at != self._key)
        if is_gappy and full[1:] and not any(cell[:1].isdigit() for cell in full[1]):
            header = max(full[:2], key=_filled)
        # R leaves out the heading of the row names.
        is_short = all(len(row) == len(header) + 1 for row in self._body)
        if header and is_short and any(row[-1] for row in self._body):
            return header if NAME_HEADING.fullmatch(header[0]) else ["", *header]
        return header

    def _mend_blanks(self) -> None:
        """Where blanks set the cells apart, a second and last column may still hold some."""
        widths = {len(row) for row in self._body} - {1}
        if len(self._header) == 2 or (len(widths) > 1 and not self._header):
            self._body = [[row[0], " ".join(row[1:])] for row in self._body]
        elif self._header and widths - {len(self._header)}:
            with error_context(self._source):
                raise DataError("the rows differ in their number of words; use tabs or commas")

    def column(self, heading: str | None, what: str) -> dict[str, str]:
        """The cells under a heading, or else beside the names. Messages call it `what`."""
        cells: dict[str, str] = {}
        with error_context(self._source):
            place = self._place(heading)
            for row in self._body:
                name, cell = _composed(row[self._key]), _cell(row, place)
                if _UNFIT.search(cell):
                    raise DataError(
                        f'the {what} of "{name}" is not plain text; save the file in UTF-8,'
                        " without control characters"
                    )
                if cell and cells.setdefault(name, cell) != cell:
                    raise DataError(f'"{name}" has two {what}s: {cells[name]} and {cell}')
        found, places = [*cells.values()], find_names([*map(_composed, self._names)], [*cells])
        own = {name: found[at] for name, at in zip(self._names, places.tolist()) if at >= 0}
        if absent := [name for name in self._names if name not in own]:
            log.warning(f"no {what} is given for {some(absent)}")
        return own

    def groups(self, heading: str | None = None, what: str = "group") -> dict[str, str]:
        """Groups that differ only in letter case are one, in its commonest spelling."""
        cells = self.column(heading, what)
        by_rarity = Counter(cells.values()).most_common()[::-1]
        spelling = {_composed(group).casefold(): group for group, _ in by_rarity}
        return {name: spelling[_composed(group).casefold()] for name, group in cells.items()}

    def values(self, headings: Sequence[str] | None = None) -> dict[str, Values]:
        """Those columns, or all, as `read_metadata` gives them."""
        if headings is None:
            used = [at for at in self._columns if any(_cell(row, at) for row in self._body)]
            headings = [x for at in used if (x := _cell(self._header, at))]
            if not headings or len(set(headings)) < len(headings):
                with error_context(self._source):
                    raise DataError("the columns need a first row of headings, which all differ")
        found: dict[str, Values] = {}
        for given in headings:
            heading = given.removesuffix(_AS_CATEGORIES)
            cells = self.groups(heading, f'"{heading}" value')
            with error_context(self._source):
                own = _cell(self._header, self._place(heading)) or heading
                found[own] = (given == heading and measures(cells, own)) or cells
        return found

    def _place(self, heading: str | None) -> int:
        if not heading:
            if not self._columns:
                raise DataError("the table has nothing beside the names")
            return next((at for at in self._columns if at > self._key), self._columns[-1])
        for row in [self._header, *self._above[:10], self._body[0]]:
            for spelling in (str, lambda text: _plain(text).casefold()):
                if spelling(heading) in (cells := [*map(spelling, row)]):
                    if cells.count(spelling(heading)) > 1:
                        raise DataError(f'two columns are headed "{heading}"; rename one')
                    return cells.index(spelling(heading))
        known = [cell for cell in self._header or self._body[0] if cell]
        hint = suggestion(heading, known)
        raise DataError(
            f'there is no column "{heading}"; the first row has {some(known)}{hint and "."}{hint}'
        )


def read_metadata(
    source: Location, names: Sequence[str], columns: Sequence[str] | None = None
) -> dict[str, Values]:
    """Read a table with a row for each taxon, as the `metadata` of a figure.

    Returns, for each heading, the value of each name that has one. A column of only numbers,
    or only dates such as 2020-03-31, is read as those.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
        names: The taxa, which may stand in any column. Other rows are passed over.
        columns: The headings to read; by default all. "ST:categories" keeps ST's numbers as text.

    Example:
        >>> read_metadata("examples/orders.csv", ["cat", "rat"])
        {'order': {'cat': 'Carnivora', 'rat': 'Rodentia'}}
    """
    return MetadataTable(source, names).values([columns] if isinstance(columns, str) else columns)


def read_groups(
    source: Location, names: Sequence[str], column: str | None = None
) -> dict[str, str]:
    return MetadataTable(source, names).groups(column)


def read_names(source: Location, names: Sequence[str]) -> list[str]:
    """A list of names: one on each line, all on one line, or in one column of a table."""
    with reading(source) as text:
        lines, spelling = [line for _, line in text.lines()], {_plain(x): x for x in names}

        def hits(cells: Sequence[str]) -> set[str]:
            return {_plain(cell) for cell in cells} & spelling.keys()

        lists = [[line.strip() for line in lines], [line.strip(" \t\n,;\"'") for line in lines]]
        # A name with the separator in it, as on a line of its own, wins over a part of it.
        if len(hits(lists[0])) < len(lines):
            for rows in (_rows(lines, separator) for separator in SEPARATORS):
                columns = list(zip_longest(*rows, fillvalue=""))
                best = list(max(columns, key=lambda cells: len(hits(cells)), default=()))
                cells = [cell for row in rows for cell in row]
                # Names may fill the lines, as in a list that was wrapped.
                lists += [best, cells if len(hits(cells)) == _filled(cells) else []]
                if len(rows) == 1:
                    lists.append(cells)
    known = set(names)
    listed = filter(None, max(lists, key=lambda cells: len(hits(cells))))
    return [name if name in known else spelling.get(_plain(name), name) for name in listed]


def _layout(lines: list[str], known: set[str], names: Sequence[str]) -> tuple[str, int]:
    """The separator and the column under which most of the names stand."""
    for sample in (lines[:_SAMPLE_LINES], lines):
        found = []
        for rank, separator in enumerate(SEPARATORS):
            if any(separator in line for line in sample):
                rows = [row for row in _rows(sample, separator) if len(row) > 1]
                for place, cells in enumerate(zip_longest(*rows, fillvalue="")):
                    count = len(known.intersection(map(_plain, cells)))
                    found.append((-count, rank, place))
        if found and (best := min(found))[0]:
            return SEPARATORS[best[1]], best[2]
    raise DataError(f"no column holds names such as {some(names, most=3)}, with anything beside")


def _rows(lines: list[str], separator: str, *, strictly: bool = False) -> list[list[str]]:
    """Those that are not empty. A quoted cell may run over several lines."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell of over 128 kB
        rows = [["\n"]]
    if strictly and rows[-1][-1:] and rows[-1][-1].endswith("\n"):
        raise DataError("a quotation mark opens a cell, but none closes it")
    rows = [
        [unguarded(cell.strip().replace("\n", " ").replace("\t", " ")) for cell in row]
        for row in rows
    ]
    return [row for row in rows if any(row)]


def _composed(text: str) -> str:
    """Programs differ in how they write accents and blanks."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _plain(name: str) -> str:
    return _composed(name).replace(" ", "_")


def _cell(row: Sequence[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))
