"""Sequences, in whichever format the file has."""

import re
from collections.abc import Iterable

from phylomds.checks import require_type
from phylomds.data.records import tidied_records
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.formats.alignments import (
    CLUSTAL,
    PHYLIP,
    STOCKHOLM,
    clustal_records,
    ends_in_number,
    phylip_records,
    stockholm_records,
)
from phylomds.formats.fasta import format_fasta, headed_rows, names_from
from phylomds.formats.maple import holds_maple, parse_maple
from phylomds.formats.mega import MEGA, holds_distances, mega_records
from phylomds.formats.nexus import NEXUS
from phylomds.formats.nexus_data import nexus_records
from phylomds.formats.streams import Location, Text, reading, write
from phylomds.formats.vcf import VCF, parse_vcf
from phylomds.models.registry import AlphabetName
from phylomds.options.reading import Dots, Naming, Reading

_OPENINGS = {
    "vcf": VCF,
    "fasta": re.compile(r"\s*>"),
    "nexus": NEXUS,
    "mega": MEGA,
    "stockholm": STOCKHOLM,
    "clustal": CLUSTAL,
    "phylip": PHYLIP,
}
_OPENING_LINES = 10
# In a matrix, a name may begin with > too.
_MATRIX_ROW = re.compile(r"\S+\s+(0\s|0?\.\d)|>\S*\t\S+\t\d")
_NEXUS_BLOCK = re.compile(r"\bbegin\s+(data|characters|distances)\b", re.I)


def read_sequences(
    source: Location,
    alphabet: AlphabetName | None = None,
    *,
    names: Naming | None = None,
    dots: Dots | None = None,
) -> Sequences:
    """Read FASTA, PHYLIP, NEXUS, MEGA, Clustal, Stockholm, PIR, A3M, VCF or MAPLE's format.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
        alphabet: "dna" or "protein". Like the next two, by default recognised.
        names: Whether a FASTA name is its header's first "word", or the whole "header".
        dots: Whether dots are "gaps", or "matches" to the first sequence.
    """
    with reading(source) as text:
        return parse_sequences(text, Reading(alphabet, names, dots))


def read_sequences_as(source: Location, how: Reading) -> Sequences:
    return read_sequences(source, how.alphabet, names=how.names, dots=how.dots)


def sequence_format(text: Text) -> str | None:
    """The format that the first lines show, if they are sequences. A title may come first."""
    lines = text.first_lines(_OPENING_LINES)
    if lines[0].strip().isdigit():
        return None
    for place, line in enumerate(lines):
        if place and _MATRIX_ROW.match(line):
            break
        for name, opening in _OPENINGS.items():
            if opening.match(line) and not _holds_numbers(name, text, lines[place + 1 :]):
                return "maple" if name == "fasta" and holds_maple(text) else name
    return None


def _holds_numbers(name: str, text: Text, following: list[str]) -> bool:
    """Whether a file that opens like this format holds distances or traits instead."""
    if name == "nexus":
        return {block.lower() for block in _NEXUS_BLOCK.findall(text.peek_whole())} == {"distances"}
    if name == "mega":
        return holds_distances("".join(text.first_lines(200)))
    return name == "phylip" and any(map(ends_in_number, following[:2]))


def parse_sequences(text: Text, how: Reading) -> Sequences:
    records: Iterable[tuple[str, str]]
    alphabet, dots = how.alphabet, how.dots
    match layout := sequence_format(text):
        case "vcf" | "maple" if alphabet == "protein":
            raise DataError("VCF and MAPLE files hold DNA; leave out `alphabet`")
        case "vcf":
            return parse_vcf(text)
        case "maple":
            return parse_maple(text, how.names)
        case "fasta":
            records = headed_rows(text)
        case "nexus":
            records, datatype = nexus_records(text.whole())
            alphabet = alphabet or ("protein" if datatype == "protein" else None)
        case "mega":
            records, dots = mega_records(text.whole()), dots or "matches"
        case "phylip":
            records = phylip_records(text)
        case "clustal":
            records = clustal_records(text)
        case "stockholm":
            records, dots = stockholm_records(text), dots or "gaps"
        case _:
            raise DataError(
                "this is not FASTA, PHYLIP, NEXUS, MEGA, Clustal, Stockholm, VCF or MAPLE;"
                " convert it"
            )
    names, rows, found = tidied_records(records, alphabet, dots)
    return Sequences.from_rows(
        names_from(names, how.names) if layout == "fasta" else names, rows, found
    )


def write_sequences(target: Location, sequences: Sequences) -> None:
    """Write FASTA, with one line for each sequence.

    Args:
        target: A file, or "-" for standard output. Its suffix may ask for compression.
        sequences: Blanks in their names become underscores.
    """
    require_type("sequences", sequences, Sequences)
    write(target, format_fasta(sequences))
