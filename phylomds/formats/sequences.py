"""Sequences, in whichever format the file has."""

from collections.abc import Iterable, Iterator

from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.formats.fasta import fasta_records, format_fasta
from phylomds.formats.streams import Location, Text, reading, write
from phylomds.runtime.messages import log, some


def read_sequences(source: Location) -> Sequences:
    with reading(source) as text:
        return parse_sequences(text)


def holds_sequences(text: Text) -> bool:
    return any(line.lstrip().startswith(">") for line in text.first_lines(10))


def parse_sequences(text: Text) -> Sequences:
    if not holds_sequences(text):
        raise DataError("these are not sequences in FASTA format")
    records = ((record.name, record.sequence) for record in fasta_records(text))
    return Sequences.from_records(_without_repeats(records))


def _without_repeats(records: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Drop a record that repeats both the name and the sequence of an earlier one."""
    seen: dict[str, int] = {}
    repeated = []
    for name, sequence in records:
        content = hash(sequence.replace("\n", "").replace(" ", "").upper())
        if seen.get(name) == content:
            repeated.append(name)
        else:
            seen[name] = content
            yield name, sequence
    if repeated:
        log.warning(f"kept one copy of each repeated record: {some(repeated)}")


def write_sequences(target: Location, sequences: Sequences) -> None:
    """FASTA."""
    write(target, format_fasta(sequences))
