"""The input of `run`, whose kind is told from its content."""

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.sequences import Sequences
from phylomds.formats.matrix import parse_matrix
from phylomds.formats.sequences import holds_sequences, parse_sequences
from phylomds.formats.streams import Location, reading


def read_sequences_or_matrix(source: Location) -> Sequences | DistanceMatrix:
    with reading(source) as text:
        return parse_sequences(text) if holds_sequences(text) else parse_matrix(text)
