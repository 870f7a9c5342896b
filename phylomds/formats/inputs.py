"""The inputs of `run` and `distance`, whose kind is told from their content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.profiles import Profiles
from phylomds.data.sequences import Sequences
from phylomds.data.traits import Traits
from phylomds.errors import DataError
from phylomds.formats.matrix import holds_matrix, parse_matrix
from phylomds.formats.pairs import holds_pairs, parse_pairs
from phylomds.formats.profiles import holds_profiles, parse_profiles
from phylomds.formats.sequences import parse_sequences, read_sequences, sequence_format
from phylomds.formats.streams import Location, Text, reading
from phylomds.formats.table import Table
from phylomds.formats.traits import is_contml, parse_contml, table_traits
from phylomds.options.reading import OF_MATRICES, OF_SEQUENCES, Reading

Input = Sequences | AlignedPairs | DistanceMatrix | Traits | Profiles


@contextmanager
def reading_input(source: Location, how: Reading) -> Iterator[Input]:
    """The file stays open inside the block, because pairs are read as they are used."""
    with reading(source) as text:
        yield _parse(text, how)


def _parse(text: Text, how: Reading) -> Input:
    if sequence_format(text):
        if how.kind:
            raise DataError(f"these are sequences, not {how.kind}; leave out `kind`")
        how.allow_only(OF_SEQUENCES, "sequences")
        return parse_pairs(text, how.alphabet) if holds_pairs(text) else parse_sequences(text, how)
    if how.kind == "profiles" or (
        not (how.kind or how.column or how.values) and holds_profiles(text)
    ):
        how.allow_only(("kind",), "allele profiles")
        return parse_profiles(text)
    is_traits = is_contml(text, how.kind)
    if not (is_traits or how.kind) and (how.column or how.values or holds_matrix(text)):
        how.allow_only(OF_MATRICES, "a matrix")
        return parse_matrix(text, how)
    how.allow_only(("kind",), "a table of populations")
    if is_traits:
        return parse_contml(text, how.kind)
    return table_traits(Table(text), how.kind, may_be_profiles=True)


def read_matrix_or_sequences(source: Location, how: Reading) -> DistanceMatrix | Sequences:
    with reading(source) as text:
        if sequence_format(text) and not holds_pairs(text):
            how.allow_only(OF_SEQUENCES, "sequences")
            return parse_sequences(text, how)
        how.allow_only(OF_MATRICES, "a matrix")
        return parse_matrix(text, how)


def read_reference(reference: str | None, data: Input) -> str | Sequences | None:
    """A reference names a record if there is one of that name, and otherwise a file."""
    if not reference or not isinstance(data, Sequences) or reference in data.names:
        return reference
    return read_sequences(reference, data.alphabet.name) if os.path.exists(reference) else reference
