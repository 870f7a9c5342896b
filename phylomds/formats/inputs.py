"""The inputs of `run` and `distance`, whose kind is told from their content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.data.traits import Traits
from phylomds.errors import DataError
from phylomds.formats.matrix import parse_matrix
from phylomds.formats.matrix_table import looks_like_matrix
from phylomds.formats.pairs import holds_pairs, parse_pairs
from phylomds.formats.phylip_matrix import is_phylip_matrix
from phylomds.formats.sequences import parse_sequences, read_sequences, sequence_format
from phylomds.formats.streams import Location, Text, reading
from phylomds.formats.table import Table
from phylomds.formats.traits import Kind, is_contml, parse_contml, table_traits

Input = Sequences | AlignedPairs | DistanceMatrix | Traits


@contextmanager
def reading_input(
    source: Location, alphabet: str | None = None, kind: Kind | None = None
) -> Iterator[Input]:
    """The file stays open inside the block, because pairs are read as they are used."""
    with reading(source) as text:
        yield _parse(text, alphabet, kind)


def _parse(text: Text, alphabet: str | None, kind: Kind | None) -> Input:
    if sequence_format(text):
        if kind:
            raise DataError(f"these are sequences, not {kind}; leave out --data")
        return (parse_pairs if holds_pairs(text) else parse_sequences)(text, alphabet)
    if is_contml(text, kind):
        return parse_contml(text, kind)
    if not kind and (is_phylip_matrix(text) or looks_like_matrix(Table(text))):
        return parse_matrix(text)
    return table_traits(Table(text), kind)


def read_matrix_or_sequences(source: Location, alphabet: str | None) -> DistanceMatrix | Sequences:
    with reading(source) as text:
        if sequence_format(text) and not holds_pairs(text):
            return parse_sequences(text, alphabet)
        return parse_matrix(text)


def read_reference(reference: str | None, data: Input) -> str | Sequences | None:
    """`--reference` names a record if there is one of that name, and otherwise a file."""
    if not reference or not isinstance(data, Sequences) or reference in data.names:
        return reference
    return read_sequences(reference, data.alphabet.name) if os.path.exists(reference) else reference
