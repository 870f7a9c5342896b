"""Frequencies and traits: in the format of PHYLIP's contml, or as a table of populations."""

import re
from collections.abc import Iterator
from itertools import dropwhile, groupby, pairwise

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for
from phylomds.data.traits import SLACK, Traits
from phylomds.errors import DataError
from phylomds.formats.cells import guarded
from phylomds.formats.coordinates import labelled_rows
from phylomds.formats.numbers import BLANK, check_decimal_marks, format_rows, parse_numbers
from phylomds.formats.phylip_matrix import name_ends
from phylomds.formats.streams import Location, Text, reading, write
from phylomds.formats.table import Table
from phylomds.options.reading import Kind
from phylomds.runtime.messages import log

_SIZES = re.compile(r"\s*(\d{1,9})\s+(\d{1,9})\s*")
_ALLELE_COUNTS = re.compile(r"\s*(0{0,9}[1-9]\d{0,8}\s+)+")
_ALLELE_SUFFIX = re.compile(r"[._:-][^._:-]*$")


def read_traits(source: Location, kind: Kind | None = None) -> Traits:
    """Read frequencies or traits: in contml's format, or as a table of populations.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
        kind: "frequencies" or "traits", for a table whose values could be either.
    """
    with reading(source) as text:
        return (
            parse_contml(text, kind) if is_contml(text, kind) else table_traits(Table(text), kind)
        )


def is_contml(text: Text, kind: Kind | None) -> bool:
    """Whether two sizes stand above rows of numbers. A square is a matrix, unless we are told."""
    lines = text.first_lines(3)
    for line, following in pairwise(lines):
        if (sizes := _SIZES.fullmatch(line)) and following.rstrip()[-1].isdigit():
            return bool(kind or sizes[1] != sizes[2] or _ALLELE_COUNTS.fullmatch(following))
    return False


def parse_contml(text: Text, kind: Kind | None) -> Traits:
    (_, sizes), *lines = dropwhile(lambda line: not _SIZES.fullmatch(line[1]), text.lines())
    populations, characters = map(int, sizes.split())
    alleles: list[int] = []
    while (
        kind != "traits"
        and len(alleles) < characters
        and lines
        and _ALLELE_COUNTS.fullmatch(lines[0][1])
    ):
        alleles += map(int, lines.pop(0)[1].split())
    if alleles and len(alleles) != characters:
        raise DataError(f"there are {characters} loci, but {len(alleles)} numbers of alleles")
    errors = []
    for width in (sum(alleles) - characters, sum(alleles)) if alleles else (characters,):
        try:
            names, values = _contml_rows(lines, width)
        except DataError as error:
            errors.append(error)
            continue
        if len(names) == populations:
            if alleles or kind == "frequencies":
                return Traits.frequencies(names, values, alleles or None)
            return Traits.continuous(names, values)
        errors.append(DataError(f"the first line says {populations} populations, not {len(names)}"))
    raise errors[0]


def _contml_rows(lines: list[tuple[int, str]], width: int) -> tuple[list[str], Floats]:
    """Each row begins a line with its name, and may go on over further lines."""
    names: list[str] = []
    rows, all_marks, remaining = [], 0, iter(lines)
    if 2 * width > sum(len(line) for _, line in lines):
        raise DataError(f"the file is too short for rows of {width} values")
    for number, line in remaining:
        row = np.empty(width)
        end = _name_end(line, row)
        filled, marks = parse_numbers(line[end:], row)
        names.append(line[:end].strip())
        while filled < width and (more := next(remaining, None)):
            count, more_marks = parse_numbers(more[1], row[filled:])
            filled, marks = filled + count, marks | more_marks
        if filled != width or np.isnan(row).any():
            raise DataError(
                f'line {number}: "{names[-1]}" does not have the {width} values expected'
            )
        rows.append(row)
        all_marks |= marks
    check_decimal_marks(all_marks, BLANK)
    return names, np.array(rows)


def _name_end(line: str, row: Floats) -> int:
    """The first that leaves a whole row; or, for a row that goes on, the one that leaves least."""
    counts = {}
    for end in name_ends(line):
        count = counts[end] = parse_numbers(line[end:], row)[0]
        if np.isnan(row[:count]).any() or not count:
            counts[end] = len(line)
        elif count == len(row):
            return end
    return min(counts, key=counts.__getitem__)


def table_traits(table: Table, kind: Kind | None, *, may_be_profiles: bool = False) -> Traits:
    names, headings, values, _ = labelled_rows(table)
    is_unsure = may_be_profiles and not kind and not all("trait" in each for each in headings)
    if is_unsure and values.max() > 1 and not (values % 1).any():
        is_square = len(values) == len(headings)
        table_is = (
            "square table is no distance matrix, and" if is_square else "table of whole numbers"
        )
        raise DataError(
            f"this {table_is} could hold alleles or measurements;"
            ' say which: `kind="profiles"`, or `kind="traits"`'
        )
    traits = Traits.continuous(names or map(str, range(1, len(values) + 1)), values)
    if not kind:
        if len(values) == values.shape[1]:
            raise DataError(
                "this square table is not a distance matrix, whose diagonal is 0;"
                ' if its rows are populations, add `kind="frequencies"` or `kind="traits"`'
            )
        if values.min() >= 0 and values.max() <= 1:
            raise DataError('say what this table holds: `kind="frequencies"`, or `kind="traits"`')
        log.info(f"reading the table as {values.shape[1]:,} traits of {len(values):,} populations")
    if kind != "frequencies":
        return traits
    return Traits.frequencies(traits.names, *_by_locus(headings, values))


def _by_locus(headings: list[str], values: Floats) -> tuple[Floats, list[int]]:
    """Columns such as adh.F and adh.S are one locus if they sum to 1; others have one each."""
    columns, alleles, start = [], [], 0
    for _, group in groupby(_ALLELE_SUFFIX.sub("", heading) for heading in headings):
        block = values[:, start : (start := start + len(list(group)))]
        if block.shape[1] > 1 and (abs(block.sum(axis=1) - 1) <= SLACK).all():
            columns.append(block)
            alleles.append(block.shape[1])
        else:
            columns.append(np.dstack([block, 1 - block]).reshape(len(block), -1))
            alleles += [2] * block.shape[1]
    return np.hstack(columns), alleles


def write_traits(target: Location, traits: Traits) -> None:
    """Write frequencies in contml's format, or traits as CSV.

    Args:
        target: A file, or "-" for standard output. Its suffix may ask for compression.
        traits: The populations.
    """
    require_type("traits", traits, Traits)
    write(target, _format_table(traits) if traits.alleles is None else _format_contml(traits))


def _format_table(traits: Traits) -> Iterator[str | memoryview]:
    yield ",".join(["name", *(f"trait{i + 1}" for i in range(traits.values.shape[1]))]) + "\n"
    decimals = decimals_for(abs(traits.values).max(), DISTANCE_DIGITS)
    yield from format_rows(
        [guarded(name, ",") for name in traits.names], traits.values, [decimals], ","
    )


def _format_contml(traits: Traits) -> Iterator[str | memoryview]:
    alleles = np.asarray(traits.alleles)
    yield f"{len(traits)} {len(alleles)}\n{' '.join(map(str, alleles.tolist()))}\n"
    listed = np.delete(traits.values, np.cumsum(alleles) - 1, axis=1)
    yield from format_rows([name.ljust(10) for name in traits.names], listed, [8], " ")
