"""The inputs of `run` and `distance`, whose kind is told from their content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.formats.matrix import parse_matrix
from phylomds.formats.pairs import holds_pairs, parse_pairs
from phylomds.formats.sequences import parse_sequences, read_sequences, sequence_format
from phylomds.formats.streams import Location, Text, reading

Input = Sequences | AlignedPairs | DistanceMatrix


def parse_sequences_or_pairs(text: Text, alphabet: str | None) -> Sequences | AlignedPairs:
    return (parse_pairs if holds_pairs(text) else parse_sequences)(text, alphabet)


@contextmanager
def reading_input(source: Location, alphabet: str | None) -> Iterator[Input]:
    """The file stays open inside the block, because pairs are read as they are used."""
    with reading(source) as text:
        yield (
            parse_sequences_or_pairs(text, alphabet)
            if sequence_format(text)
            else parse_matrix(text)
        )


def read_reference(reference: str | None, data: Input) -> str | Sequences | None:
    """`--reference` names a record if there is one of that name, and otherwise a file."""
    if not reference or not isinstance(data, Sequences) or reference in data.names:
        return reference
    return read_sequences(reference, data.alphabet.name) if os.path.exists(reference) else reference
