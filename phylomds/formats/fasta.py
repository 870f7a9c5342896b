"""FASTA. A name is the header up to its first white space."""

from collections.abc import Iterator
from typing import NamedTuple

from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.formats.streams import Text


class Record(NamedTuple):
    name: str
    description: str
    sequence: str  # as it stands in the file, line breaks and all


def fasta_records(text: Text) -> Iterator[Record]:
    """The records, one at a time. Whatever precedes the first header is passed over."""
    header: list[str] = []
    body: list[str] = []
    line = 1
    for block in text.blocks():
        start = position = 0
        while (mark := block.find(">", position)) >= 0:
            line_start, position = block.rfind("\n", 0, mark) + 1, block.find("\n", mark) + 1
            # Files that were joined with cat may have a byte order mark before any header.
            if block[line_start:mark].strip(" \t\ufeff"):
                continue
            if header:
                yield Record(
                    header[0], header[1].strip(), "".join([*body, block[start:line_start]])
                )
            words = block[mark + 1 : position].split(None, 1)
            if not words:
                line += block.count("\n", 0, mark)
                raise DataError(f"line {line}: the header has no name; add one after the >")
            header, body, start = [*words, ""], [], position
        body.append(block[start:])
        line += block.count("\n")
    if header:
        yield Record(header[0], header[1].strip(), "".join(body))


def fasta_name(name: str) -> bytes:
    """Blanks become underscores, or they would end the name."""
    return "_".join(name.split()).encode()


def format_fasta(sequences: Sequences) -> Iterator[bytes]:
    """One line per sequence."""
    for name, row in zip(sequences.names, sequences.rows):
        yield b">%s\n%s\n" % (fasta_name(name), row)
