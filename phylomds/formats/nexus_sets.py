"""The sets of columns and taxa that NEXUS commands name, and those that they leave out."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from phylomds.data.arrays import Flags
from phylomds.data.names import find_names
from phylomds.errors import DataError
from phylomds.formats.newick import unquoted
from phylomds.formats.nexus import Command

_DEFINITION = re.compile(r"\s*(\*?)\s*('[^']*'|[^\s=(]*)\s*(\([^)]*\))?\s*=(.*)", re.S)
_ITEM = re.compile(r"(\d+|\.)(?:\s*-\s*(\d+|\.))?(?:\s*[\\/]\s*(\d+))?(?![^\s,])|('[^']*'|[^\s,]+)")
_ONLY = re.compile(r"/\s*only\s*$", re.I)


def members(text: str, size: int, named: Mapping[str, Flags]) -> Flags:
    """The set that a list such as `1-60\\3 75 100-. intron` stands for."""
    chosen = np.zeros(size, dtype=bool)
    for first, last, stride, word in _ITEM.findall(text):
        if word:
            if (name := unquoted(word).casefold()) not in named and name != "all":
                raise DataError(f'"{word}" is neither a range nor a set that the file defines')
            chosen |= named.get(name, True)
            continue
        start, stop = (size if end == "." else int(end[:18]) for end in (first, last or first))
        if not 1 <= start <= stop <= size:
            raise DataError(f"the range {start}-{stop} lies outside 1-{size}")
        chosen[start - 1 : stop : int(stride[:18] or 1) or 1] = True
    return chosen


def definition(command: Command, size: int, named: Mapping[str, Flags]) -> tuple[str, Flags]:
    """The name and the members of a CHARSET, EXSET or TAXSET."""
    if not (parts := _DEFINITION.match(command.text)):
        raise DataError(f'{command.keyword.upper()} has no "=" after its name')
    name, digits = unquoted(parts[2]), "".join(parts[4].split())
    if "vector" not in (parts[3] or "").lower():
        return name, members(parts[4], size, named)
    if len(digits) != size:
        raise DataError(f'the vector "{name}" has {len(digits)} digits, not {size}')
    return name, np.array([digit == "1" for digit in digits])


def excluded_columns(commands: Sequence[Command], sites: int) -> Flags:
    """By a default EXSET, and by the EXCLUDE, INCLUDE and ASSUME of PAUP* and MrBayes."""
    excluded, named = np.zeros(sites, dtype=bool), dict[str, Flags]()
    kinds = {command.keyword for command in commands}
    for command in commands:
        keyword, is_default = command.keyword, command.text.lstrip().startswith("*")
        if keyword == "exset" or (keyword == "charset" and kinds & {"exset", "exclude"}):
            name, chosen = definition(command, sites, named)
            named[name.casefold()] = chosen
            excluded = chosen if keyword == "exset" and is_default else excluded
        elif keyword == "assume" and "exset" in command.settings:
            excluded = members(command.settings["exset"], sites, named)
        elif keyword in ("exclude", "include"):
            excluded = _changed(excluded, command, keyword == "exclude", named)
        elif keyword == "weights" or (keyword == "wtset" and is_default):
            _refuse_unequal_weights(command)
    return excluded


def deleted_taxa(commands: Sequence[Command], names: Sequence[str]) -> Flags:
    """By the DELETE, UNDELETE and RESTORE of PAUP* and MrBayes."""
    deleted, named = np.zeros(len(names), dtype=bool), dict[str, Flags]()
    if not any(command.keyword == "delete" for command in commands):
        return deleted
    folded = [name.casefold() for name in names]
    for command in commands:
        if command.keyword in ("taxset", "delete", "undelete", "restore"):
            words = [word.casefold() for word in command.words]
            for word, row in zip(words, find_names(words, folded)):
                if row >= 0:
                    named[word] = np.arange(len(names)) == row
            if command.keyword == "taxset":
                name, chosen = definition(command, len(names), named)
                named[name.casefold()] = chosen
            else:
                deleted = _changed(deleted, command, command.keyword == "delete", named)
    return deleted


def _changed(left_out: Flags, command: Command, drops: bool, named: Mapping[str, Flags]) -> Flags:
    chosen = members(_ONLY.sub("", command.text), len(left_out), named)
    if _ONLY.search(command.text):
        return chosen == drops
    return np.where(chosen, drops, left_out)


def _refuse_unequal_weights(command: Command) -> None:
    weights = command.text.rpartition("=")[2]
    if {*(re.findall(r"([\d.]+)\s*:", weights) or weights.split())} - {"1"}:
        raise DataError(
            f"{command.keyword.upper()} gives the columns weights, which cannot be honoured;"
            " remove that command"
        )
