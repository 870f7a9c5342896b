"""Distance matrices, in whichever layout the file has."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.matrix import DistanceMatrix, PartialMatrix, largest_value
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for
from phylomds.errors import DataError
from phylomds.formats.matrix_table import parse_matrix_table
from phylomds.formats.numbers import format_block, format_rows
from phylomds.formats.phylip_matrix import is_phylip_matrix, parse_phylip_matrix
from phylomds.formats.sequences import sequence_format
from phylomds.formats.streams import Location, Text, reading, write
from phylomds.formats.table import Table, guarded
from phylomds.runtime.threads import parallel_map

Layout = Literal["phylip", "lower", "tsv", "pairs"]


def read_matrix(source: Location) -> DistanceMatrix:
    with reading(source) as text:
        return parse_matrix(text)


def read_partial_matrix(source: Location) -> PartialMatrix:
    """A matrix in which cells may be empty, NA, NaN or -1."""
    with reading(source) as text:
        return PartialMatrix.from_array(*_parse_cells(text))


def parse_matrix(text: Text) -> DistanceMatrix:
    return DistanceMatrix.from_array(*_parse_cells(text), copy=False)


def _parse_cells(text: Text) -> tuple[list[str], Floats]:
    if sequence_format(text):
        raise DataError("these are sequences, not a matrix; run `phylomds distance` on them first")
    return parse_phylip_matrix(text) if is_phylip_matrix(text) else parse_matrix_table(Table(text))


def write_matrix(target: Location, matrix: DistanceMatrix, layout: Layout = "phylip") -> None:
    """Write ten digits of the largest distance, or whole numbers if all are."""
    write(target, _format_pairs(matrix) if layout == "pairs" else _format_rows(matrix, layout))


def _format_rows(matrix: DistanceMatrix, layout: Layout) -> Iterator[str | memoryview]:
    if layout == "tsv":
        labels = [guarded(name, "\t") for name in matrix.names]
        yield "\t".join(["name", *labels]) + "\n"
    else:
        labels = [name.ljust(10) for name in matrix.names]
        yield f"{len(matrix)}\n"
    widths = np.arange(len(matrix)) if layout == "lower" else None
    separator = "\t" if layout == "tsv" else " "
    yield from format_rows(labels, matrix.values, [_decimals(matrix)], separator, widths)


def _format_pairs(matrix: DistanceMatrix) -> Iterator[str | memoryview]:
    labels, decimals = [guarded(name, "\t") for name in matrix.names], [_decimals(matrix), 0]
    columns = [matrix.values] if matrix.sites is None else [matrix.values, matrix.sites]
    yield "\t".join(["a", "b", "distance", "sites"][: 2 + len(columns)]) + "\n"

    def format_row(row: int) -> memoryview:
        values = np.column_stack([column[row, row + 1 :] for column in columns])
        return format_block(pair_labels(labels, row), values, decimals, "\t")

    yield from parallel_map(format_row, range(len(matrix) - 1))


def pair_labels(labels: list[str], row: int) -> str:
    """The first two cells of the pairs of one taxon with each later one, a pair per line."""
    return f"{labels[row]}\t" + f"\n{labels[row]}\t".join(labels[row + 1 :])


def _decimals(matrix: DistanceMatrix) -> int:
    decimals = decimals_for(largest_value(matrix.values), DISTANCE_DIGITS)
    are_counts = all((row == np.rint(row)).all() for row in matrix.values)
    return min(0, decimals) if are_counts else decimals
