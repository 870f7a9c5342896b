"""Coordinates as CSV. The header tells the geometry: sqrt1, ..., isqrt1, ... or anything else."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.data.precision import COORDINATE_DIGITS, decimals_for
from phylomds.errors import DataError
from phylomds.formats.cells import guarded
from phylomds.formats.numbers import format_rows
from phylomds.formats.streams import Location, Text, reading, write
from phylomds.formats.table import NAME_HEADING, Table
from phylomds.runtime.messages import log, some

_SUMMARY_ROW = re.compile(r"(grand )?totals?:?|sum|mean|average", re.I)
_AXIS_HEADING = re.compile(r"[xyzw]|.*\d|(lat|lon|east|north).*|[xyz][ _.].*|.*[ _.][xyz]", re.I)
_SHARES = "# share explained: "


def shares_line(shares: Mapping[str, str]) -> str:
    """A comment to stand above a header, with the share that some of its columns explain."""
    return _SHARES + "; ".join(f"{heading} {share}" for heading, share in shares.items()) + "\n"


def parse_shares(text: Text) -> dict[str, str]:
    """What `shares_line` wrote, if the text begins with it."""
    (line,) = text.first_lines(1)
    return dict(re.findall(r"(\w+) ((?:about )?[\d.]+%)", line)) if _SHARES in line else {}


def axis_headings(coordinates: Coordinates) -> list[str]:
    kind = "sqrt" if coordinates.transform == "sqrt" else "dim"
    positive = [f"{kind}{axis + 1}" for axis in range(coordinates.positive_axes)]
    return positive + [f"isqrt{axis + 1}" for axis in range(coordinates.negative_axes)]


def refuse_summary_row(names: list[str] | None) -> None:
    if names and _SUMMARY_ROW.fullmatch(names[-1]):
        raise DataError(f'the last row, "{names[-1]}", looks like a summary; remove or rename it')


def labelled_rows(table: Table) -> tuple[list[str] | None, list[str], Floats, list[str]]:
    """A table's names if it has any, its numbers with their headings, and any `draw` column."""
    headings = [heading.lower() for heading in table.header or [""] * table.width]
    draw_columns = [0] if headings[0] == "draw" else []
    name_columns = _name_columns(table, headings, len(draw_columns))
    blocks = list(table.blocks(draw_columns + name_columns))
    values = np.vstack([block.values for block in blocks])
    if not len(values):
        raise DataError("there is no row of numbers; is this the right kind of file?")
    axes = _axis_columns(table, headings, values, draw_columns + name_columns)

    def labels(which: int) -> list[str]:
        return list(chain.from_iterable(block.labels(which) for block in blocks))

    names = labels(len(draw_columns)) if name_columns else None
    refuse_summary_row(names)
    return (
        names,
        [headings[axis] for axis in axes],
        values.take(axes, 1),
        labels(0) if draw_columns else [],
    )


def read_point_sets(source: Location) -> list[Coordinates]:
    """Read a set of points for each value of a table's leading `draw` column, or else one.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
    """
    with reading(source) as text:
        return parse_point_sets(Table(text))


def parse_point_sets(table: Table) -> list[Coordinates]:
    return headed_point_sets(table)[0]


def headed_point_sets(table: Table) -> tuple[list[Coordinates], list[str]]:
    """The sets of points, and their axes' headings in lower case."""
    names, headings, values, draws = labelled_rows(table)
    if _is_distance_matrix(values, table.header, names):
        raise DataError("this is a distance matrix; run `phylomds mds` on it first")
    rows_of: dict[str, list[int]] = {}
    for row, draw in enumerate(draws):
        rows_of.setdefault(draw, []).append(row)
    kinds = [heading.rstrip("0123456789") for heading in headings]
    if len(is_root := {kind in ("sqrt", "isqrt") for kind in kinds}) > 1:
        raise DataError("the header mixes sqrt axes with other columns; remove the others")
    axes = np.argsort([kind == "isqrt" for kind in kinds], kind="stable")
    sets = [
        Coordinates.from_array(
            [names[row] for row in rows] if names else map(str, range(1, len(rows) + 1)),
            values[rows].take(axes, 1),
            "sqrt" if is_root == {True} else "none",
            kinds.count("isqrt"),
        )
        for rows in list(rows_of.values()) or [list(range(len(values)))]
    ]
    return sets, [headings[axis] for axis in axes]


def read_coordinates(source: Location) -> Coordinates:
    """Read the one set of points in a table.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
    """
    first, *others = read_point_sets(source)
    if others:
        raise DataError(f"{source} holds several draws; read it with read_point_sets")
    return first


def _is_distance_matrix(points: Floats, header: list[str] | None, names: list[str] | None) -> bool:
    if not names or len(names) < 3 or (header and header[1:] != names):
        return False
    return np.array_equal(points, points.T) and not points.diagonal().any() and bool(points.any())


def _name_columns(table: Table, headings: list[str], first: int) -> list[int]:
    """The column of names, if any: by its heading, by its text, or as a first column of ids."""
    columns = range(first, table.width)
    by_heading = [column for column in columns if NAME_HEADING.fullmatch(headings[column])]
    # Text in a column of numbers is a typing error, to be reported as one.
    by_text = (c for c in columns if (c == first or not table.has_numbers(c)) and table.has_text(c))
    for column in chain(filter(table.has_text, by_heading), by_heading, by_text):
        return [column]
    cells = [row[first] for row in table.sample if first < len(row)]
    could_be_ids = all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)
    if table.header:
        is_axis = _AXIS_HEADING.fullmatch(headings[first]) or (headings[first] and not could_be_ids)
        return [] if is_axis else [first]
    others_are_whole = all(cell.lstrip("-").isdigit() for row in table.sample for cell in row)
    if could_be_ids and len(cells) > 3 and table.width > 2 and not others_are_whole:
        raise DataError(
            "the first column could be names or an axis; add a header such as name,x,y or x,y,z"
        )
    return []


def _axis_columns(
    table: Table, headings: list[str], values: Floats, labels: list[int]
) -> list[int]:
    """All other columns with numbers, but for a row index in front of the names."""
    is_empty = np.isnan(np.fmax.reduce(values, axis=0))
    in_front = range(max(labels, default=0))
    index = [c for c in in_front if table.header and NAME_HEADING.fullmatch(headings[c] or "id")]
    others = [column for column in range(table.width) if column not in labels + index]
    if texts := [headings[c] or str(c + 1) for c in others if is_empty[c] and table.has_text(c)]:
        log.warning(f"columns without numbers are left out: {some(texts)}")
    return [column for column in others if not is_empty[column]]


def format_coordinates(sets: Iterable[Coordinates], *, draws: bool) -> Iterator[str | memoryview]:
    """One header for all the sets, which `draws` numbers in a leading column."""
    for draw, coordinates in enumerate(sets, 1):
        if draw == 1:
            yield ",".join(["draw"] * draws + ["name", *axis_headings(coordinates)]) + "\n"
        labels = [f"{draw}," * draws + guarded(name, ",") for name in coordinates.names]
        decimals = decimals_for(abs(coordinates.points).max(initial=0), COORDINATE_DIGITS)
        yield from format_rows(labels, coordinates.points, [decimals], ",")


def write_coordinates(target: Location, coordinates: Coordinates) -> None:
    """Write points as CSV, whose header tells their geometry.

    Args:
        target: A file, or "-" for standard output. Its suffix may ask for compression.
        coordinates: The points.
    """
    require_type("coordinates", coordinates, Coordinates)
    write(target, format_coordinates([coordinates], draws=False))


def write_eigenvalues(target: Location, eigenvalues: Floats) -> None:
    rows = (f"{axis}\t{value:.15g}\n" for axis, value in enumerate(eigenvalues.tolist(), 1))
    write(target, ["axis\teigenvalue\n", *rows])
