"""NEXUS: the MATRIX of a DATA or CHARACTERS block, and the trees of a TREES block."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from phylomds.data.tree import Tree
from phylomds.errors import DataError
from phylomds.formats.alignments import Records, joined_parts
from phylomds.formats.newick import parse_newick, unquoted

NEXUS = re.compile(r"\s*#NEXUS", re.I)

_QUOTED = r"(?<![^\s(),;=\]])'(?:[^'\n]|'')*+'"
# Comments may hold one level of other comments.
_COMMENT = r"\[(?:[^][]++|\[[^]]*+\])*+\]"
_COMMAND = re.compile(rf"(?:\s|{_COMMENT})*+(\w*)((?:[^;'\[]++|{_QUOTED}|{_COMMENT}|')*+)(;?)")
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|{_COMMENT}")
_WORD = re.compile(r"'(?:[^']|'')*+'|[^\s,]+")
_SETTING = re.compile(r"""(\w+)(?:\s*=\s*("[^"]*"|\S+))?""")
_TREE = re.compile(rf"(?:[^='\[]++|{_QUOTED}|{_COMMENT})*+=")
_WEIGHT = re.compile(r"\[&[Ww]\s+([^]]*)\]")
_SET_OF_STATES = re.compile(r"\{[^}]*\}|\([^)]*\)")


def _commands(text: str) -> Iterator[tuple[str, str, str]]:
    """(block, keyword, the rest) for each command, the first two in lower case."""
    block = ""
    for match in _COMMAND.finditer(text, text[:10_000].upper().index("#NEXUS") + 6):
        keyword, rest = match[1].lower(), match[2]
        if not match[3] and keyword not in ("", "end"):
            raise DataError(
                f'the last command, "{keyword}", has no semicolon; the file may be truncated'
            )
        if keyword in ("begin", "end", "endblock"):
            block = _without_comments(rest).strip().lower()
        else:
            yield block, keyword, rest


def _without_comments(text: str) -> str:
    return _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", text) if "[" in text else text


def nexus_trees(text: str) -> Iterator[Tree]:
    """Every tree, with its leaves translated."""
    translation: dict[str, str] = {}
    number = 0
    for block, keyword, rest in _commands(text):
        if keyword == "translate":
            words = [*map(unquoted, _WORD.findall(_without_comments(rest)))]
            translation = dict(zip(words[::2], words[1::2]))
        elif keyword == "taxlabels":
            names = [*map(unquoted, _WORD.findall(_without_comments(rest)))]
            # Leaves may be given by their numbers in this list.
            translation = {str(i): name for i, name in enumerate(names, 1)} | dict(
                zip(names, names)
            )
        elif block == "trees" and keyword in ("tree", "utree"):
            number += 1
            if not (name := _TREE.match(rest)):
                raise DataError(f'tree {number} has no "=" after its name')
            newick = _without_comments(rest[name.end() :]) + ";"
            for tree in parse_newick(newick, translation, number):
                yield replace(tree, weight=_weight(rest, number))


def _weight(command: str, number: int) -> float:
    if not (stated := _WEIGHT.search(command)):
        return 1.0
    with suppress(ValueError, ZeroDivisionError):
        if (weight := Fraction(stated[1].replace(" ", ""))) >= 0:
            return float(weight)
    raise DataError(f'tree {number}: "{stated[1]}" is no weight; give a number of 0 or more')


def nexus_records(text: str) -> tuple[Records, str]:
    """The sequences, and their DATATYPE in lower case if it is stated."""
    settings: dict[str, str] = {}
    matrices = []
    for block, keyword, rest in _commands(text):
        if block in ("data", "characters", "taxa") and keyword in ("dimensions", "format"):
            settings |= {k.lower(): v for k, v in _SETTING.findall(_without_comments(rest))}
        elif block in ("data", "characters") and keyword == "matrix":
            matrices.append(_without_comments(rest))
    if len(matrices) != 1:
        raise DataError(f"the file has {len(matrices)} matrices of sequences, where one is needed")
    datatype = settings.get("datatype", "").lower()
    if datatype not in ("", "dna", "rna", "nucleotide", "protein") or "transpose" in settings:
        raise DataError("only DNA and protein matrices with a row per taxon can be read")
    if not settings.get("nchar", "").isdigit():
        raise DataError("DIMENSIONS does not give NCHAR")
    sites = int(settings["nchar"])
    records = _rows(matrices[0], sites, settings.get("interleave", "no").lower() != "no")
    for name, sequence in records:
        if len(sequence) != sites:
            raise DataError(f'"{name}" has {len(sequence)} sites, but NCHAR is {sites}')
    if settings.get("ntax", str(len(records))).lstrip("0") != str(len(records)):
        raise DataError(f"NTAX is {settings['ntax']}, but the matrix has {len(records)} rows")
    return _in_usual_symbols(records, settings), datatype


def _rows(matrix: str, sites: int, interleaved: bool) -> Records:
    lines = (line.strip() for line in matrix.split("\n"))
    rows: list[tuple[str, str]] = []
    for line in filter(None, lines):
        continues = not interleaved and rows and len(rows[-1][1]) < sites
        name, rest = ("", line) if continues else _split_name(line)
        letters = "".join(rest.split())
        if "{" in letters or "(" in letters:
            letters = _SET_OF_STATES.sub("?", letters)
        if continues and len(rows[-1][1]) + len(letters) <= sites:
            rows[-1] = rows[-1][0], rows[-1][1] + letters
        elif continues:
            break
        else:
            rows.append((name, letters))
    if not interleaved:
        return rows
    parts: dict[str, list[str]] = {}
    for name, letters in rows:
        parts.setdefault(name, []).append(letters)
    return joined_parts(parts)


def _split_name(line: str) -> tuple[str, str]:
    quoted = _WORD.match(line) if line.startswith("'") else None
    name = quoted[0] if quoted else line.split(None, 1)[0]
    return unquoted(name), line[len(name) :]


def _in_usual_symbols(records: Records, settings: dict[str, str]) -> Records:
    """Apply the file's own GAP, MISSING and MATCHCHAR."""
    gap, missing, match = (
        unquoted(settings.get(key, "")) for key in ("gap", "missing", "matchchar")
    )

    def restored(sequence: str) -> str:
        if match and match in sequence:
            own, first = (
                np.frombuffer(s.encode("ascii", "replace"), np.uint8)
                for s in (sequence, records[0][1])
            )
            sequence = np.where(own == ord(match[0]), first, own).tobytes().decode()
        return sequence.replace(gap or "-", "-").replace(missing or "?", "?")

    return [(name, restored(sequence)) for name, sequence in records]
