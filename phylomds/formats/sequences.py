"""Sequences, in whichever format the file has."""

import re
from collections.abc import Iterable

from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.formats.alignments import (
    CLUSTAL,
    PHYLIP,
    STOCKHOLM,
    clustal_records,
    phylip_records,
    stockholm_records,
)
from phylomds.formats.fasta import fasta_records, format_fasta
from phylomds.formats.nexus import NEXUS, nexus_records
from phylomds.formats.streams import Location, Text, reading, write

_OPENINGS = {
    "fasta": re.compile(r"\s*>"),
    "nexus": NEXUS,
    "stockholm": STOCKHOLM,
    "clustal": CLUSTAL,
    "phylip": PHYLIP,
}
_OPENING_LINES = 10
# In a matrix, a name may begin with > too.
_MATRIX_ROW = re.compile(r"\S+\s+(0\s|0?\.\d)|>\S*\t\S+\t\d")


def read_sequences(source: Location, alphabet: str | None = None) -> Sequences:
    """FASTA, PHYLIP, NEXUS, Clustal or Stockholm. `alphabet` is "dna", "protein" or recognised."""
    with reading(source) as text:
        return parse_sequences(text, alphabet)


def sequence_format(text: Text) -> str | None:
    """The format that the first lines show, if they are sequences. A title may come first."""
    lines = text.first_lines(_OPENING_LINES)
    if lines[0].strip().isdigit():
        return None
    for line, following in zip(lines, [*lines[1:], ""]):
        if _MATRIX_ROW.match(line) and line is not lines[0]:
            break
        for name, opening in _OPENINGS.items():
            # A PHYLIP matrix may state its size twice.
            if opening.match(line) and not (name == "phylip" and following.rstrip()[-1:].isdigit()):
                return name
    return None


def parse_sequences(text: Text, alphabet: str | None = None) -> Sequences:
    records: Iterable[tuple[str, str]]
    match sequence_format(text):
        case "fasta":
            records = ((name, sequence) for name, _, sequence in fasta_records(text))
        case "nexus":
            records, datatype = nexus_records(text.whole())
            alphabet = alphabet or (datatype if datatype == "protein" else None)
        case "phylip":
            records = phylip_records(text)
        case "clustal":
            records = clustal_records(text)
        case "stockholm":
            records = stockholm_records(text)
        case _:
            raise DataError("this is not FASTA, PHYLIP, NEXUS, Clustal or Stockholm; convert it")
    return Sequences.from_records(records, alphabet)


def write_sequences(target: Location, sequences: Sequences) -> None:
    """FASTA."""
    write(target, format_fasta(sequences))
