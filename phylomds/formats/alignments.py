"""Alignments in Clustal, Stockholm and PHYLIP format, as (name, sequence) pairs."""

import re
from collections import defaultdict

from phylomds.errors import DataError
from phylomds.formats.streams import Text

Records = list[tuple[str, str]]

CLUSTAL = re.compile(r"\s*(CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign)\b.*alignment)", re.I)
STOCKHOLM = re.compile(r"\s*# ?STOCKHOLM", re.I)
PHYLIP = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})(\s+[A-Za-z]\w*)*\s*$")

_CONSERVATION = re.compile(r"[ \t][\s*:.]*$")
_STRICT_WIDTH = 10


def ends_in_number(line: str) -> bool:
    """Whether a line is a row of numbers, and not a name alone that ends in one."""
    words = line[-200:].split()
    return len(words) > 1 and words[-1][-1].isdigit()


def _lines_after(opening: re.Pattern[str], text: Text) -> tuple[int, list[str]]:
    """The number of the line that opens the format, and the lines from there on."""
    lines = text.whole().split("\n")
    start = next(index for index, line in enumerate(lines) if opening.match(line))
    return start + 1, lines[start:]


def clustal_records(text: Text) -> Records:
    number, lines = _lines_after(CLUSTAL, text)
    return _interleaved(number + 1, lines[1:])


def stockholm_records(text: Text) -> Records:
    number, lines = _lines_after(STOCKHOLM, text)
    lines = ["" if line.startswith("#") else line.strip() for line in lines]
    if "//" not in lines:
        raise DataError("the closing // is missing; the file may be truncated")
    end = lines.index("//")
    if any(lines[end + 1 :]):
        raise DataError(f"line {number + end}: a second alignment follows; give one per file")
    return _interleaved(number, lines[:end])


def _interleaved(first_number: int, lines: list[str]) -> Records:
    """Lines of a name and a stretch of its sequence, and perhaps a count of residues."""
    parts = defaultdict(list)
    for number, line in enumerate(lines, first_number):
        words = line.split()
        if len(words) == 2 and line[0] > " ":
            parts[words[0]].append(words[1])
        elif words and not _CONSERVATION.match(line):
            if len(words) < 2:
                raise DataError(f'line {number}: "{words[0][:30]}" is not a name and a sequence')
            parts[words[0]].append("".join(words[1:]).rstrip("0123456789"))
    return joined_parts(parts)


def joined_parts(parts: dict[str, list[str]]) -> Records:
    """The records of an interleaved file, in which every name must have every block."""
    fewest = min(parts, key=lambda name: len(parts[name]), default="")
    for name, own in parts.items():
        if len(own) != len(parts[fewest]):
            raise DataError(
                f'"{name}" has {len(own)} lines and "{fewest}" has {len(parts[fewest])};'
                " a name is repeated, or the file is truncated"
            )
    return [(name, "".join(own)) for name, own in parts.items()]


def phylip_records(text: Text) -> Records:
    """The one reading, sequential or interleaved, relaxed or strict, that gives the stated size."""
    header, *lines = filter(str.strip, _lines_after(PHYLIP, text)[1])
    taxa, sites = map(int, header.split()[:2])
    if len(lines) < taxa:
        raise DataError(f"the first line says {taxa} taxa, but only {len(lines)} lines follow")
    closest: Records = []
    for strict in (False, True):
        layouts = (_phylip_interleaved, _phylip_sequential)[: 1 + (len(lines) > taxa)]
        readings = [layout(lines, taxa, sites, strict) for layout in layouts]
        fitting = [r for r in readings if len(r) == taxa == _of_length(r, sites)]
        if len(fitting) > 1 and fitting[0] != fitting[1]:
            raise DataError("this could be sequential or interleaved PHYLIP; save it as FASTA")
        if fitting:
            return fitting[0]
        closest = max(closest, *readings, key=lambda reading: _of_length(reading, sites))
    for name, sequence in closest:
        if len(sequence) != sites:
            raise DataError(f'"{name}" has {len(sequence)} sites, but the first line says {sites}')
    raise DataError(f"the sequences are not the {taxa} of {sites} sites that the first line says")


def _of_length(records: Records, sites: int) -> int:
    return sum(len(sequence) == sites for _, sequence in records)


def _letters(text: str) -> str:
    return text.replace(" ", "").replace("\t", "")


def _name_and_letters(line: str, strict: bool) -> tuple[str, str]:
    name, rest = (
        (line[:_STRICT_WIDTH], line[_STRICT_WIDTH:]) if strict else [*line.split(None, 1), ""][:2]
    )
    return name.strip(), _letters(rest)


def _phylip_interleaved(lines: list[str], taxa: int, _: int, strict: bool) -> Records:
    records = []
    for taxon in range(taxa):
        name, letters = _name_and_letters(lines[taxon], strict)
        records.append((name, letters + _letters("".join(lines[taxon + taxa :: taxa]))))
    return records


def _phylip_sequential(lines: list[str], _: int, sites: int, strict: bool) -> Records:
    records, remaining = [], iter(lines)
    for line in remaining:
        name, letters = _name_and_letters(line, strict)
        while len(letters) < sites and (more := next(remaining, "")):
            letters += _letters(more)
        records.append((name, letters))
        if len(letters) != sites:
            break
    return records
