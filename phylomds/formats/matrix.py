"""Distance matrices, in whichever layout the file has."""

from collections.abc import Iterator

import numpy as np

from phylomds.data.matrix import DistanceMatrix, largest_value
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for
from phylomds.errors import DataError
from phylomds.formats.numbers import format_rows
from phylomds.formats.phylip_matrix import is_phylip_matrix, parse_phylip_matrix
from phylomds.formats.streams import Location, Text, reading, write


def read_matrix(source: Location) -> DistanceMatrix:
    with reading(source) as text:
        return parse_matrix(text)


def parse_matrix(text: Text) -> DistanceMatrix:
    if not is_phylip_matrix(text):
        raise DataError("a PHYLIP matrix begins with its number of taxa")
    return parse_phylip_matrix(text)


def write_matrix(target: Location, matrix: DistanceMatrix) -> None:
    """Square PHYLIP, with ten digits of the largest distance."""
    write(target, _format_phylip(matrix))


def _format_phylip(matrix: DistanceMatrix) -> Iterator[str | memoryview]:
    yield f"{len(matrix)}\n"
    labels = [name.ljust(10) for name in matrix.names]
    yield from format_rows(labels, matrix.values, _decimals(matrix), " ")


def _decimals(matrix: DistanceMatrix) -> int:
    decimals = decimals_for(largest_value(matrix.values), DISTANCE_DIGITS)
    are_counts = all((row == np.rint(row)).all() for row in matrix.values)
    return min(0, decimals) if are_counts else decimals
