"""MEGA's format, for sequences and for distances."""

import re

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.matrix import empty_square
from phylomds.errors import DataError
from phylomds.formats.alignments import Records
from phylomds.formats.numbers import parse_numbers

MEGA = re.compile(r"\s*#MEGA\b", re.I)

_COMMENT = re.compile(r'\[[^]]*\]|"[^"]*"|^\s*TITLE\b.*', re.I | re.M)
_COMMAND = re.compile(r"![^;]*;")
_SETTING = re.compile(r"(\w+)\s*=\s*([^\s;]+)")
# A name may end in its group: #name_{group}.
_RECORD = re.compile(r"#\s*([^\s#{]+?)(?:_?\s*\{[^}]*\}|(?=\s))([^#]*)")


def _parse(text: str) -> tuple[dict[str, str], Records]:
    """The settings of !Format in lower case, and each name with the text that follows it."""
    text = _COMMENT.sub(" ", re.split(r"#MEGA\b", text, maxsplit=1, flags=re.I)[1])
    formats = (each for each in _COMMAND.findall(text) if each[1:7].lower() == "format")
    settings = dict(_SETTING.findall(" ".join(formats).lower()))
    return settings, _RECORD.findall(_COMMAND.sub(" ", text))


def holds_distances(opening: str) -> bool:
    return bool(re.search(r"DataType\s*=\s*Dist", opening, re.I))


def mega_records(text: str) -> Records:
    settings, pieces = _parse(text)
    parts: dict[str, list[str]] = {}
    for name, letters in pieces:
        parts.setdefault(name, []).extend(letters.split())
    usual = {"identical": ".", "matchchar": ".", "indel": "-", "gap": "-", "missing": "?"}
    table = {
        ord(case(settings[key][0])[0]): symbol
        for key, symbol in usual.items()
        for case in (str.lower, str.upper)
        if key in settings
    }
    if settings.get("nseqs", settings.get("ntaxa", str(len(parts)))) != str(len(parts)):
        raise DataError(f"!Format gives another number of sequences than the {len(parts)} found")
    return [(name, "".join(own).translate(table)) for name, own in parts.items()]


def mega_distances(text: str) -> tuple[list[str], Floats]:
    """The names, and a square that is NaN outside the file's triangle."""
    settings, pieces = _parse(text)
    size, square = len(pieces), empty_square(len(pieces))
    is_given = np.tri(size, k=-1, dtype=bool)
    values = np.empty(is_given.sum())
    count, _ = parse_numbers(" ".join(rest for _, rest in pieces) + "\n", values)
    if count != len(values):
        raise DataError(f"{size} taxa need {len(values):,} distances, but there are {count:,}")
    square.fill(np.nan)
    square[is_given.T if settings.get("dataformat", "").startswith("upper") else is_given] = values
    return [name for name, _ in pieces], square
