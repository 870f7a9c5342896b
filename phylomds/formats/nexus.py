"""NEXUS as commands, words and settings; and the trees of its TREES blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from phylomds.errors import DataError
from phylomds.formats.newick import parse_newick, unquoted
from phylomds.formats.streams import Text
from phylomds.tree.tree import Tree

NEXUS = re.compile(r"\s*#NEXUS", re.I)

_QUOTED = r"(?<![^\s(),;=\]])'(?:[^'\n]|'')*+'"
# Comments may hold one level of other comments.
_COMMENT = r"\[(?:[^][]++|\[[^]]*+\])*+\]"
_COMMAND = re.compile(
    rf"(?:\s|\ufeff|#(?i:nexus)|{_COMMENT})*+(\w*)((?:[^;'\[]++|{_QUOTED}|{_COMMENT}|')*+)(;?)"
)
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|{_COMMENT}")
_WORD = re.compile(r"'(?:[^']|'')*+'|[^\s,]+")
_SETTING = re.compile(r"""(\w+)(?:\s*=\s*("[^"]*"|\w+\s*\([^)]*\)|\S+))?""")
_TREE_NAME = re.compile(rf"(?:[^='\[]++|{_QUOTED}|{_COMMENT})*+=")
_WEIGHT = re.compile(r"\[&[Ww]\s[^]]*\]")


class Command(NamedTuple):
    """`block` and `keyword` are in lower case. `raw` is the rest, with its comments."""

    block: str
    keyword: str
    raw: str

    @property
    def text(self) -> str:
        return without_comments(self.raw)

    @property
    def words(self) -> list[str]:
        return [*map(unquoted, _WORD.findall(self.text))]

    @property
    def settings(self) -> dict[str, str]:
        """KEY=VALUE pairs, with the keys in lower case. A key alone has the value ""."""
        return {key.lower(): value for key, value in _SETTING.findall(self.text)}


def is_nexus(text: Text) -> bool:
    return any(map(NEXUS.match, text.first_lines(3)))


def commands(text: str) -> Iterator[Command]:
    """Every command, BEGIN included. Files that were joined with cat read on."""
    block, opening = "", re.search("#NEXUS", text[:10_000], re.I)
    for match in _COMMAND.finditer(text, opening.start() if opening else 0):
        keyword, rest = match[1].lower(), match[2]
        if not match[3] and keyword not in ("", "end"):
            raise DataError(
                f'the last command, "{keyword}", has no semicolon; the file may be truncated'
            )
        if keyword in ("begin", "end", "endblock"):
            block = without_comments(rest).strip().lower()
        yield Command(block, keyword, rest)


def without_comments(text: str) -> str:
    return _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", text) if "[" in text else text


def split_name(line: str) -> tuple[str, str]:
    """A line's first word, which may be quoted, and the rest."""
    quoted = _WORD.match(line) if line.startswith("'") else None
    name = quoted[0] if quoted else line.split(None, 1)[0]
    return unquoted(name), line[len(name) :].lstrip()


def nexus_runs(text: str) -> list[list[Tree]]:
    """The trees of each TREES block, with their leaves translated."""
    translation: dict[str, str] = {}
    runs: list[list[Tree]] = []
    number = 0
    for command in commands(text):
        if command[:2] == ("trees", "begin"):
            runs.append([])
        elif command.keyword == "translate":
            translation = dict(zip((words := command.words)[::2], words[1::2]))
        elif command.keyword == "taxlabels":
            # Leaves may be given by their numbers in this list.
            translation = {str(i): name for i, name in enumerate(command.words, 1)}
            translation |= dict(zip(command.words, command.words))
        elif command.block == "trees" and command.keyword in ("tree", "utree"):
            number += 1
            if not (name := _TREE_NAME.match(command.raw)):
                raise DataError(f'tree {number} has no "=" after its name')
            newick = "".join(_WEIGHT.findall(name[0])) + command.raw[name.end() :] + ";"
            title = unquoted(without_comments(name[0][:-1]).strip().removeprefix("*"))
            runs[-1] += (replace(t, title=title) for t in parse_newick(newick, translation, number))
    return [run for run in runs if run]
