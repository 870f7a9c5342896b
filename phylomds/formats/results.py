"""Any of our outputs, told from its content; and the groups that colour a picture of it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import find_names
from phylomds.errors import DataError
from phylomds.formats.coordinates import parse_point_sets
from phylomds.formats.matrix import has_own_layout, parse_matrix
from phylomds.formats.matrix_table import looks_like_matrix
from phylomds.formats.nexus import NEXUS
from phylomds.formats.sequences import sequence_format
from phylomds.formats.streams import Location, reading, write
from phylomds.formats.table import SEPARATORS, Table, guarded, split_cells, unguarded
from phylomds.formats.traces import holds_trace, parse_trace
from phylomds.formats.trees import holds_trees, parse_runs
from phylomds.options.reading import Reading
from phylomds.runtime.messages import log, some
from phylomds.tree.tree import Tree

_TREES_BLOCK = re.compile(r"\bbegin\s+trees\b", re.I)


@dataclass(frozen=True, eq=False)
class Points:
    draws: list[Coordinates]
    axis_names: Sequence[str]


#: An array is eigenvalues, and a dict a trace.
Result = list[Tree] | DistanceMatrix | Points | Floats | dict[str, Floats]


def read_result(source: Location, how: Reading) -> Result:
    with reading(source) as text:
        if holds_trace(text) and not holds_trees(text):
            return parse_trace(text)
        is_nexus_matrix = any(map(NEXUS.match, text.first_lines(3))) and not _TREES_BLOCK.search(
            text.peek_whole()
        )
        if holds_trees(text) and not is_nexus_matrix:
            return [tree for run in parse_runs(text) for tree in run]
        if sequence_format(text):
            raise DataError(
                "these are sequences; plot what `phylomds run` or another stage makes of them"
            )
        if has_own_layout(text):
            return parse_matrix(text, how)
        table = Table(text)
        headings = [heading.lower() for heading in table.header or ()]
        if headings == ["axis", "eigenvalue"]:
            return _numbers(table)[:, 1]
        if headings[:1] != ["draw"] and looks_like_matrix(table):
            return parse_matrix(text, how)
        is_pca = headings == ["tree", "score", "residual"]
        return Points(parse_point_sets(table), headings[1:] if is_pca else ("axis 1", "axis 2"))


def _numbers(table: Table) -> Floats:
    values = np.vstack([block.values for block in table.blocks([])])
    if not np.isfinite(values).all():
        raise DataError("a cell is empty, or not a number")
    return values


def write_clusters(
    target: Location, clusters: Mapping[str, Sequence[int]], thresholds: Sequence[float]
) -> None:
    header = ["name", *(f"threshold_{each:.15g}" for each in thresholds)]
    rows = ([guarded(name, "\t"), *map(str, own)] for name, own in clusters.items())
    write(target, ("\t".join(row) + "\n" for row in chain([header], rows)))


def read_groups(
    source: Location, names: Sequence[str], column: str | None = None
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
                f"no column holds names such as {some(names, most=3)}, with a group beside"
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
                raise DataError(f'"{name}" is in two groups: {cells[name]} and {group}')
    # Groups that differ only in letter case are one, in its commonest spelling.
    spelling = {group.casefold(): group for group, _ in Counter(cells.values()).most_common()[::-1]}
    cells = {name: spelling[group.casefold()] for name, group in cells.items()}
    groups, places = [*cells.values(), ""], find_names(names, list(cells)).tolist()
    found = {name: groups[place] for name, place in zip(names, places) if groups[place]}
    if absent := [name for name in names if name not in found]:
        log.warning(f"no group is given for {some(absent)}")
    return found


def _column(rows: list[list[str]], heading: str) -> int:
    for row in rows[:10]:
        if heading.casefold() in (folded := [cell.casefold() for cell in row]):
            return folded.index(heading.casefold())
    raise DataError(f'there is no column "{heading}"; the first row has {some(rows[0])}')
