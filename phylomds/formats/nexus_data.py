"""The matrices of NEXUS: sequences in DATA and CHARACTERS blocks, or a DISTANCES block."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from phylomds.data.arrays import Bytes, Flags, Floats
from phylomds.data.matrix import empty_square
from phylomds.errors import DataError
from phylomds.formats.alignments import Records, joined_parts
from phylomds.formats.newick import unquoted
from phylomds.formats.nexus import Command, commands, split_name
from phylomds.formats.nexus_sets import deleted_taxa, excluded_columns, members
from phylomds.formats.numbers import NUMBER, parse_numbers
from phylomds.runtime.messages import counted, log, some

_SET_OF_STATES = re.compile(r"\{[^}]*\}|\([^)]*\)")
_MIXED_PART = re.compile(r"(\w+)\s*:([^:]*?)(?=,\s*\w+\s*:|\))")
_EQUATE = re.compile(r"(\S)\s*=\s*(\{[^}]*\}|\([^)]*\)|[^\s\"])")
_ALPHABETS = {"": "", "dna": "dna", "rna": "dna", "nucleotide": "dna", "protein": "protein"}


@dataclass
class _Block:
    """One block's matrix, with its DIMENSIONS and FORMAT."""

    labels: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    matrix: str = ""
    eliminated: str = ""

    def says(self, option: str, default: bool = False) -> bool:
        if f"no{option}" in self.settings:
            return False
        return self.settings[option].lower() != "no" if option in self.settings else default

    def size(self, dimension: str) -> int:
        if not re.fullmatch(r"\d{1,18}", value := self.settings.get(dimension, "")):
            raise DataError(f"DIMENSIONS does not give {dimension.upper()}")
        return int(value)

    def lines(self) -> Iterator[str]:
        return filter(None, (line.strip() for line in self.matrix.split("\n")))


def _blocks(every: Sequence[Command], *kinds: str) -> list[_Block]:
    blocks, labels = list[_Block](), list[str]()
    for command in every:
        if command.keyword == "taxlabels":
            labels = command.words
        if command.block not in kinds:
            continue
        if command.keyword == "begin":
            blocks.append(_Block(labels, {"ntax": str(len(labels))} if labels else {}))
        blocks[-1].labels = labels
        if command.keyword in ("dimensions", "format"):
            blocks[-1].settings |= command.settings
        elif command.keyword == "matrix":
            blocks[-1].matrix = command.text
        elif command.keyword == "eliminate":
            blocks[-1].eliminated += " " + command.text
    return [block for block in blocks if block.matrix]


def nexus_records(text: str) -> tuple[Records, str]:
    """The sequences without what the file excludes, and their alphabet if it is stated."""
    every = list(commands(text))
    if not (blocks := _blocks(every, "data", "characters")):
        raise DataError("the file has no DATA or CHARACTERS block with a matrix")
    types = [_column_types(block) for block in blocks]
    found = [_ALPHABETS[name] for own in types for name in own if name in _ALPHABETS]
    if not found:
        raise DataError("only DNA and protein matrices can be read")
    kept = [_columns_of(found[0], own) for own in types]
    others = {name for own in types for name in own if _ALPHABETS.get(name) != found[0]}
    if others:
        log.warning(f"left out the columns of another data type: {some(sorted(others))}")
    readable = [(block, own) for block, own in zip(blocks, kept) if own.any()]
    names, letters = _side_by_side([_letters(block) for block, _ in readable])
    excluded = np.concatenate([members(b.eliminated, len(own), {}) for b, own in readable])
    is_kept = np.concatenate([own for _, own in readable])
    if (by_commands := excluded_columns(every, len(is_kept))).any() and len(blocks) > 1:
        raise DataError("columns are excluded, but from which of the matrices? Keep only one")
    if (excluded := (excluded | by_commands) & is_kept).any():
        log.info(f"left out the {counted(excluded.sum(), 'column')} that the file excludes")
    if (deleted := deleted_taxa(every, names)).any():
        log.info(f"left out what the file deletes: {some(np.array(names)[deleted].tolist())}")
    rows = letters.compress(is_kept & ~excluded, axis=1)
    records = ((name, row.tobytes().decode()) for name, row in zip(names, rows))
    return list(compress(records, ~deleted)), found[0]


def _column_types(block: _Block) -> dict[str, Flags]:
    datatype, sites = block.settings.get("datatype", "").lower(), block.size("nchar")
    if not 0 < sites <= len(block.matrix):
        raise DataError(f"NCHAR is {sites}, which the matrix cannot have")
    types: dict[str, Flags] = {}
    for name, ranges in _MIXED_PART.findall(datatype) or [(datatype, "all")]:
        types[name] = types.get(name, False) | members(ranges, sites, {})
    return types


def _columns_of(alphabet: str, types: dict[str, Flags]) -> Flags:
    return np.any([own & (_ALPHABETS.get(name) == alphabet) for name, own in types.items()], axis=0)


def _side_by_side(parts: list[tuple[list[str], Bytes]]) -> tuple[list[str], Bytes]:
    if len(parts) == 1:
        return parts[0]
    log.info(f"joined the file's {len(parts)} matrices side by side")
    rows = {name: row for row, name in enumerate(dict.fromkeys(n for own, _ in parts for n in own))}
    padded = [np.full((len(rows), letters.shape[1]), ord("?"), np.uint8) for _, letters in parts]
    for whole, (names, letters) in zip(padded, parts):
        whole[[rows[name] for name in names]] = letters
    return list(rows), np.hstack(padded)


def _letters(block: _Block) -> tuple[list[str], Bytes]:
    """The names, and (taxa, sites) letters in the usual symbols."""
    is_transposed = block.says("transpose")
    across, down = ("ntax", "nchar") if is_transposed else ("nchar", "ntax")
    records = _rows(block, width := block.size(across), down)
    for name, row in records:
        if len(row) != width:
            raise DataError(f'"{name}" has {len(row)} sites, but {across.upper()} is {width}')
        if not row.isascii():
            raise DataError(f'record "{name}" holds a symbol that is not ASCII; remove it')
    if down in block.settings and block.size(down) != len(records):
        raise DataError(f"{down.upper()} is {block.size(down)}, but there are {len(records)} rows")
    letters = np.frombuffer("".join(row for _, row in records).encode(), np.uint8).reshape(
        -1, width
    )
    letters, has_names = letters.T if is_transposed else letters, block.says("labels", True)
    names = [name for name, _ in records] if has_names and not is_transposed else block.labels
    if len(names) != len(letters):
        raise DataError("a matrix without the taxa's names needs TAXLABELS for them all")
    return names, _in_usual_symbols(letters, block.settings)


def _rows(block: _Block, width: int, down: str) -> Records:
    lines = list(block.lines())
    if not block.says("interleave"):
        return _sequential(lines, width, block.says("labels", True))
    if block.says("labels", True):
        pieces = [*map(split_name, lines)]
    else:
        pieces = [(str(place % max(1, block.size(down)) + 1), x) for place, x in enumerate(lines)]
    parts: dict[str, list[str]] = {}
    for name, rest in pieces:
        parts.setdefault(name, []).append(_states(rest))
    return joined_parts(parts)


def _states(text: str) -> str:
    letters = "".join(text.split())
    return _SET_OF_STATES.sub("?", letters) if "{" in letters or "(" in letters else letters


def _sequential(lines: list[str], width: int, has_labels: bool) -> Records:
    """A row may go on over several lines, and a line may hold several rows."""
    if not has_labels:
        letters = _states("".join(lines))
        return [
            (str(i // width + 1), letters[i : i + width]) for i in range(0, len(letters), width)
        ]
    rows: Records = []
    for rest in lines:
        while rest:
            if not rows or len(rows[-1][1]) >= width:
                name, rest = split_name(rest)
                rows.append((name, ""))
            name, letters = rows[-1]
            more, unread = _states(rest), ""
            if len(letters) + len(more) > width:
                more, unread = _first_words(rest, width - len(letters))
                if letters and len(letters) + len(more) != width:
                    return rows  # this row was short, and the line is the next one's
            rows[-1], rest = (name, letters + more), unread
    return rows


def _first_words(text: str, count: int) -> tuple[str, str]:
    """The words that make exactly `count` states, and the rest; or else all."""
    letters = ""
    for word in re.finditer(r"(?:\{[^}]*\}|\([^)]*\)|\S)+", text):
        if len(letters := letters + _states(word[0])) == count:
            return letters, text[word.end() :].lstrip()
    return letters, ""


def _in_usual_symbols(letters: Bytes, settings: dict[str, str]) -> Bytes:
    """Apply the file's own MATCHCHAR, EQUATE, GAP and MISSING."""
    gap, missing, match = (
        unquoted(settings.get(key, "")) for key in ("gap", "missing", "matchchar")
    )
    if match:
        letters = np.where(letters == ord(match[0]), letters[0], letters)
    table = np.arange(256, dtype=np.uint8)
    for old, new in [*_EQUATE.findall(settings.get("equate", "")), (gap, "-"), (missing, "?")]:
        if len(old) == 1 and (old + new).isascii():
            table[[ord(old.lower()), ord(old.upper())]] = ord(new if len(new) == 1 else "?")
    return table[letters]


def nexus_distances(text: str) -> tuple[list[str], Floats]:
    """The names and cells of the DISTANCES block. Those that it leaves out are NaN."""
    if len(blocks := _blocks(list(commands(text)), "distances")) != 1:
        raise DataError(f"the file has {len(blocks)} DISTANCES blocks, where one is needed")
    block, triangle = blocks[0], blocks[0].settings.get("triangle", "lower").lower()
    size, skip = block.size("ntax"), not block.says("diagonal", True)
    square = empty_square(size)
    lower = np.tri(size, k=-skip, dtype=bool)
    is_given = {"lower": lower, "upper": lower.T}.get(triangle, lower | lower.T)
    names, cells = _distance_rows(block, is_given.sum(axis=1).tolist())
    missing = unquoted(block.settings.get("missing", "?"))
    for cell in cells:
        if cell != missing and not NUMBER.fullmatch(cell):
            raise DataError(f'"{cell[:30]}" stands where a distance should; check FORMAT and NTAX')
    values = np.empty(len(cells))
    parse_numbers(" ".join("?" if cell == missing else cell for cell in cells) + "\n", values)
    if len(values) != is_given.sum() or len(names) != size:
        raise DataError(f"the matrix does not have the names and distances of {size} taxa")
    square.fill(np.nan)
    square[is_given] = values
    return names, square


def _distance_rows(block: _Block, widths: list[int]) -> tuple[list[str], list[str]]:
    if not block.says("labels", True):
        return block.labels, block.matrix.split()
    rows: dict[str, list[str]] = {}
    if block.says("interleave"):
        for name, rest in map(split_name, block.lines()):
            rows.setdefault(name, []).extend(rest.split())
        return list(rows), [cell for row in rows.values() for cell in row]
    words, names, cells = Command("", "", block.matrix).words, list[str](), list[str]()
    for width in widths:
        start = len(names) + len(cells)
        names += words[start : start + 1]
        cells += words[start + 1 : start + 1 + width]
    return names, cells + words[len(names) + len(cells) :]
