"""Tables that say something of each taxon: its group, or a new name."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from phylomds.data.names import find_names
from phylomds.errors import DataError
from phylomds.formats.cells import SEPARATORS, split_cells, unguarded
from phylomds.formats.streams import Location, reading
from phylomds.runtime.messages import log, some


def read_groups(
    source: Location, names: Sequence[str], column: str | None = None
) -> dict[str, str]:
    """Groups that differ only in letter case are one, in its commonest spelling."""
    cells = read_column(source, names, column, "group")
    spelling = {group.casefold(): group for group, _ in Counter(cells.values()).most_common()[::-1]}
    return {name: spelling[group.casefold()] for name, group in cells.items()}


def read_column(
    source: Location, names: Sequence[str], column: str | None, what: str
) -> dict[str, str]:
    """Each name's cell in a table: under the heading `column`, or else beside the names."""
    with reading(source) as text:
        lines, known = [line for _, line in text.lines()], {n.replace(" ", "_") for n in names}

        def evidence(separator: str) -> tuple[int, int]:
            """The most names in one column, and that column."""
            rows = (split_cells(line, separator) for line in lines[:5000])
            hits = [
                place
                for row in rows
                for place, cell in enumerate(row)
                if len(row) > 1 and unguarded(cell).replace(" ", "_") in known
            ]
            counts = np.bincount(hits, minlength=1)
            return int(counts.max()), -int(counts.argmax())

        separator = max(SEPARATORS, key=evidence)
        count, key = map(abs, evidence(separator))
        if not count:
            raise DataError(
                f"no column holds names such as {some(names, most=3)}, with a {what} beside"
            )
        rows = [row for line in lines if len(row := split_cells(line, separator)) > max(1, key)]
        wanted = (
            _column(rows, column)
            if column
            else key + 1
            if key + 1 < max(map(len, rows))
            else key - 1
        )
        cells: dict[str, str] = {}
        for row in rows:
            name, group = unguarded(row[key]), "".join(row[wanted : wanted + 1])
            if cells.setdefault(name, group) != group and name.replace(" ", "_") in known:
                raise DataError(f'"{name}" has two {what}s: {cells[name]} and {group}')
    groups, places = [*cells.values(), ""], find_names(names, list(cells)).tolist()
    found = {name: groups[place] for name, place in zip(names, places) if groups[place]}
    if absent := [name for name in names if name not in found]:
        log.warning(f"no {what} is given for {some(absent)}")
    return found


def _column(rows: list[list[str]], heading: str) -> int:
    for row in rows[:10]:
        if heading.casefold() in (folded := [cell.casefold() for cell in row]):
            return folded.index(heading.casefold())
    raise DataError(f'there is no column "{heading}"; the first row has {some(rows[0])}')
