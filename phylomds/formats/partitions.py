"""Partitions of an alignment, in RAxML's form or in NEXUS."""

import re

import numpy as np

from phylomds.data.arrays import Flags
from phylomds.errors import DataError, OptionError
from phylomds.formats.nexus import Command, commands, is_nexus
from phylomds.formats.nexus_sets import definition, members
from phylomds.formats.streams import Location, reading
from phylomds.models.registry import find_family
from phylomds.options.likelihood import Partition
from phylomds.options.model import Model

_RAXML_LINE = re.compile(r"\s*(?:((?:[^,{=]|\{[^}]*\})+),)?\s*([^=,]+?)\s*=\s*([\d\s,\\/.-]+);?\s*")
# What names a kind of data, and no model.
_DATA_TYPES = ("", "dna", "dnax", "nt", "aa", "prot", "protein")
# A label, then sets; commas stand between the entries, but also inside a model's braces.
_ENTRY = re.compile(
    r"\s*((?:[^:{,]|\{[^}]*\})+):([^:{]*?)(?:\{([^}]*)\})?\s*(?:,(?=(?:[^:{,]|\{[^}]*\})+:)|$)"
)


def read_partitions(source: Location, sites: int) -> list[Partition]:
    """Read partitions: lines such as `DNA, rbcL1 = 1-1398\\3`, or NEXUS character sets.

    Args:
        source: A file, which may be the NEXUS alignment itself.
        sites: The width of the alignment.
    """
    with reading(source) as text:
        if is_nexus(text):
            found = _from_nexus(list(commands(text.whole())), sites)
        else:
            lines = ((number, line) for number, line in text.lines() if line.lstrip()[0] != "#")
            found = [_from_line(number, line, sites) for number, line in lines]
        if not found:
            raise DataError("the file defines no partition")
        return found


def _partition(name: str, chosen: Flags, model: Model | None = None) -> Partition:
    return Partition(name, np.flatnonzero(chosen).tolist(), model)


def _model(text: str) -> Model | None:
    """RAxML writes LG+F as LGF, and RAxML-NG +G as +G4m."""
    if (text := text.strip()).lower() in _DATA_TYPES:
        return None
    try:
        if text[-1] in "Ff" and find_family(text[:-1]):
            return Model(text[:-1], frequency_kind="counted")
        return Model(re.sub(r"(?<=\+G\d)m", "", text, flags=re.I))
    except OptionError as error:
        raise DataError(str(error)) from None


def _from_line(number: int, line: str, sites: int) -> Partition:
    if not (parts := _RAXML_LINE.fullmatch(line)):
        raise DataError(f'line {number} is not a partition such as "DNA, gene1 = 1-500"')
    return _partition(parts[2], members(parts[3], sites, {}), _model(parts[1] or ""))


def _from_nexus(every: list[Command], sites: int) -> list[Partition]:
    """The last CHARPARTITION, or PARTITION of MrBayes; or else every CHARSET."""
    named, charsets, chosen = dict[str, Flags](), list[Partition](), list[Partition]()
    for command in every:
        body = command.text.partition("=")[2] if "partition" in command.keyword else ""
        if command.keyword == "charset":
            name, columns = definition(command, sites, named)
            named[name.casefold()] = columns
            charsets.append(_partition(name, columns))
        elif command.keyword == "partition":
            lists = body.partition(":")[2].split(",")
            chosen = [_partition(own.strip(), members(own, sites, named)) for own in lists]
        elif command.keyword == "charpartition":
            entries = _ENTRY.findall(body.strip())
            chosen = [_from_entry(label, sets, rate, named, sites) for label, sets, rate in entries]
    return chosen or charsets


def _from_entry(label: str, sets: str, rate: str, named: dict[str, Flags], sites: int) -> Partition:
    """IQ-TREE labels a set with its model, and other programs with a name."""
    columns = members(sets, sites, named)
    if not find_family(re.split("[+{]", label.strip())[0]):
        return _partition(label.strip(), columns)
    model = _model(label)
    if model and re.fullmatch(r"\d*\.?\d+", rate):
        model = model.filled(rate=float(rate) or None)
    return _partition("+".join(sets.split()), columns, model)
