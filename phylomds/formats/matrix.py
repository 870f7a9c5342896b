"""Distance matrices, in whichever layout the file has."""

from collections.abc import Callable, Iterator

import numpy as np

from phylomds.checks import require_choice, require_type
from phylomds.data.arrays import Floats
from phylomds.data.matrix import DistanceMatrix, PartialMatrix, largest_value, mirror_lower
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for
from phylomds.errors import DataError
from phylomds.formats.bare_matrix import is_bare_triangle, parse_bare_triangle, plink_names
from phylomds.formats.cells import guarded
from phylomds.formats.matrix_table import looks_like_matrix, parse_matrix_table
from phylomds.formats.mega import MEGA, mega_distances
from phylomds.formats.nexus import is_nexus
from phylomds.formats.nexus_data import nexus_distances
from phylomds.formats.numbers import format_block, format_rows
from phylomds.formats.phylip_matrix import is_phylip_matrix, parse_phylip_matrix
from phylomds.formats.profiles import holds_profiles
from phylomds.formats.sequences import sequence_format
from phylomds.formats.similarities import as_distances
from phylomds.formats.streams import Location, Text, reading, write
from phylomds.formats.table import Table
from phylomds.options.reading import Reading, Values
from phylomds.options.stages import MatrixLayout
from phylomds.runtime.threads import blocks, parallel_map


def read_matrix(
    source: Location, *, column: str | None = None, values: Values | None = None
) -> DistanceMatrix:
    """Read distances: PHYLIP, NEXUS, MEGA, PLINK, or a table of rows or of pairs.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
        column: In a table of pairs, the heading or number of the distances' column.
        values: "distances" or "similarities", where the file cannot tell.
    """
    return read_matrix_as(source, Reading(column=column, values=values))


def read_matrix_as(source: Location, how: Reading) -> DistanceMatrix:
    with reading(source) as text:
        return parse_matrix(text, how)


def read_partial_matrix(
    source: Location, *, column: str | None = None, values: Values | None = None
) -> PartialMatrix:
    """Read distances of which some may be empty, NA, NaN or -1.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
        column: In a table of pairs, the heading or number of the distances' column.
        values: "distances" or "similarities", where the file cannot tell.
    """
    with reading(source) as text:
        return PartialMatrix.from_array(*_parse_cells(text, Reading(column=column, values=values)))


def holds_matrix(text: Text) -> bool:
    """For a text that is not sequences."""
    return has_own_layout(text) or looks_like_matrix(Table(text))


def has_own_layout(text: Text) -> bool:
    """Whether this is a matrix in a format of its own, and not in a table."""
    return _whole_file_parser(text) is not None


def parse_matrix(text: Text, how: Reading) -> DistanceMatrix:
    return DistanceMatrix.from_array(*_parse_cells(text, how), copy=False)


def _whole_file_parser(text: Text) -> Callable[[Text], tuple[list[str], Floats]] | None:
    """The reader of any layout but a table's."""
    if is_nexus(text):
        return lambda text: nexus_distances(text.whole())
    if any(map(MEGA.match, text.first_lines(3))):
        return lambda text: mega_distances(text.whole())
    if is_bare_triangle(text):
        return parse_bare_triangle
    return parse_phylip_matrix if is_phylip_matrix(text) else None


def _parse_cells(text: Text, how: Reading) -> tuple[list[str], Floats]:
    if sequence_format(text):
        raise DataError("these are sequences, not a matrix; run `phylomds distance` on them first")
    if not (how.column or how.values) and holds_profiles(text):
        raise DataError("these are allele profiles; run `phylomds distance` on them first")
    if parse := _whole_file_parser(text):
        how.allow_only(("values",), "a matrix with a row for each taxon")
        (names, square), values = parse(text), how.values
    else:
        names, square, values = parse_matrix_table(Table(text), how)
    if names == [str(row + 1) for row in range(len(names))]:
        names = plink_names(text.source, len(names)) or names
    if parse is not parse_phylip_matrix:
        _fill_other_half(square)
    return names, as_distances(square, values)


def _fill_other_half(square: Floats) -> None:
    """What is given one way round holds both ways. PLINK's square0 has zeros in the other half."""
    if square[:, 0].any() and not any(row[place + 1 :].any() for place, row in enumerate(square)):
        mirror_lower(square)
    for rows in blocks(len(square), 256):
        if np.isnan(square[rows].sum()):
            np.copyto(square[rows], square[:, rows].T, where=np.isnan(square[rows]))


def write_matrix(
    target: Location, matrix: DistanceMatrix | PartialMatrix, layout: MatrixLayout = "phylip"
) -> None:
    """Write ten digits of the largest distance, or whole numbers if all are.

    Args:
        target: A file, or "-" for standard output. Its suffix may ask for compression.
        matrix: The distances.
        layout: "phylip", "lower", "tsv", or "pairs" for a row per pair.
    """
    require_type("matrix", matrix, DistanceMatrix, PartialMatrix)
    require_choice("layout", layout, MatrixLayout)
    write(target, _format_pairs(matrix) if layout == "pairs" else _format_rows(matrix, layout))


def _format_rows(
    matrix: DistanceMatrix | PartialMatrix, layout: MatrixLayout
) -> Iterator[str | memoryview]:
    if layout == "tsv":
        labels = [guarded(name, "\t") for name in matrix.names]
        yield "\t".join(["name", *labels]) + "\n"
    else:
        labels = [name.ljust(10) for name in matrix.names]
        yield f"{len(matrix)}\n"
    widths = np.arange(len(matrix)) if layout == "lower" else None
    separator = "\t" if layout == "tsv" else " "
    yield from format_rows(labels, matrix.values, [_decimals(matrix)], separator, widths)


def _format_pairs(matrix: DistanceMatrix | PartialMatrix) -> Iterator[str | memoryview]:
    labels, decimals = [guarded(name, "\t") for name in matrix.names], [_decimals(matrix), 0]
    sites = matrix.sites if isinstance(matrix, DistanceMatrix) else None
    columns = [matrix.values] if sites is None else [matrix.values, sites]
    yield "\t".join(["a", "b", "distance", "sites"][: 2 + len(columns)]) + "\n"

    def format_row(row: int) -> memoryview:
        values = np.column_stack([column[row, row + 1 :] for column in columns])
        return format_block(pair_labels(labels, row), values, decimals, "\t")

    yield from parallel_map(format_row, range(len(matrix) - 1))


def pair_labels(labels: list[str], row: int) -> str:
    """The first two cells of the pairs of one taxon with each later one, a pair per line."""
    return f"{labels[row]}\t" + f"\n{labels[row]}\t".join(labels[row + 1 :])


def _decimals(matrix: DistanceMatrix | PartialMatrix) -> int:
    is_whole = isinstance(matrix, DistanceMatrix)
    largest = largest_value(matrix.values) if is_whole else float(np.nanmax(matrix.values))
    decimals = decimals_for(largest, DISTANCE_DIGITS)
    are_counts = not any((row % 1 > 0).any() for row in matrix.values)
    return min(0, decimals) if are_counts else decimals
