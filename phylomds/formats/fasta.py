"""FASTA, and the formats that look like it: PIR and A3M."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from string import ascii_lowercase
from typing import NamedTuple

from phylomds.data.records import GENOME
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.formats.streams import Text
from phylomds.options.reading import Naming
from phylomds.runtime.messages import log

_PIR_TYPE = re.compile(r"(P1|F1|[DR][LC]|D1|N[13]|XX);")
_A3M_ANNOTATIONS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp")
_WITHOUT_INSERTIONS = str.maketrans("", "", ascii_lowercase + ". \t\n")
# A blank inside one of the fields that / or | separate, as in "virus/South Isle/12".
_CUT_FIELD = re.compile(r"\S*([/|])[^\s/|]*[^\W\d](?: [^\s/|=]+){1,4}\1")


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


def headed_rows(text: Text) -> Iterable[tuple[str, str]]:
    """Each record's whole header, and its sequence."""
    records = fasta_records(text)
    first = next(records)
    records = chain([first], records)
    if _PIR_TYPE.match(first.name):
        log.info("reading PIR, in which a title follows each header")
        return (
            (f"{name[3:]} {rest}".strip(), body.partition("\n")[2].rstrip().removesuffix("*"))
            for name, rest, body in records
        )
    rows = ((" ".join([name, *rest.split()]), body) for name, rest, body in records)
    return rows if len(first.sequence) >= GENOME else _without_insertions(list(rows))


def _without_insertions(rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """In A3M the rows differ in length, but only by their lower-case insertions."""
    sequences = [row for row in rows if row[0].partition(" ")[0] not in _A3M_ANNOTATIONS]
    matched = (len(body.translate(_WITHOUT_INSERTIONS)) for _, body in sequences)
    if len({len(body) for _, body in sequences}) < 2 or not (width := next(matched)):
        return sequences or rows
    if any(length != width for length in matched):
        return rows
    if len({len("".join(body.split())) for _, body in sequences}) < 2:
        return sequences
    log.info("reading A3M: the lower-case insertions are left out")
    return [(header, body.translate(_WITHOUT_INSERTIONS)) for header, body in sequences]


def names_from(headers: list[str], naming: Naming | None) -> list[str]:
    """The headers' first words, unless those are clearly not the whole names."""
    words = [header.partition(" ")[0] for header in headers]
    if naming or words == headers:
        return headers if naming == "header" else words
    if len(set(words)) < len(set(headers)):
        reason = "some begin with the same word"
    elif cut := next(filter(_CUT_FIELD.match, headers), None):
        reason = f'"{cut}" has a blank inside a field'
    else:
        return words
    log.info(f'the names are the whole headers, as {reason} (`names="word"` overrides that)')
    return headers


def fasta_name(name: str) -> bytes:
    """Blanks become underscores, or they would end the name."""
    return "_".join(name.split()).encode()


def format_fasta(sequences: Sequences) -> Iterator[bytes]:
    """One line per sequence."""
    for name, row in zip(sequences.names, sequences.rows):
        yield b">%s\n%s\n" % (fasta_name(name), row)
