"""Trees, in whichever format the file has."""

import re
from collections.abc import Iterable
from itertools import chain, groupby

from phylomds.errors import DataError
from phylomds.formats.newick import format_newick, parse_newick
from phylomds.formats.nexus import is_nexus, nexus_runs
from phylomds.formats.streams import Location, Text, error_context, reading, write
from phylomds.tree.tree import Tree

_NEWICK = re.compile(r"\s*(\[[^\]]*\]\s*)*\(")
_TREE_CELL = re.compile(r"^[^(\n]*\t(\(.*\)[^\t\n]*)", re.M)


def read_trees(source: Location) -> list[Tree]:
    """Read every tree of a Newick or NEXUS file, or of a RevBayes table.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
    """
    return [*chain.from_iterable(read_runs(source))]


def read_runs(source: Location) -> list[list[Tree]]:
    """The trees of a file, run by run: the files of several runs may have been joined."""
    with reading(source) as text:
        return parse_runs(text)


def holds_trees(text: Text) -> bool:
    return bool(_NEWICK.match("".join(text.first_lines(3)))) or _is_table(text) or is_nexus(text)


def _is_table(text: Text) -> bool:
    lines = text.first_lines(2)
    return bool(_TREE_CELL.match(lines[-1])) and not _NEWICK.match(lines[0])


def parse_runs(text: Text) -> list[list[Tree]]:
    if is_nexus(text):
        runs = nexus_runs(text.whole())
    elif _is_table(text):
        runs = _table_runs(text.whole())
    else:
        runs = [list(parse_newick(text.whole()))]
    if not any(runs):
        raise DataError("the input is empty: it has no trees")
    return runs


def _table_runs(text: str) -> list[list[Tree]]:
    """A table with a tree in each row, as RevBayes writes. Each replicate is a run."""
    runs, column = list[list[Tree]](), None
    for has_trees, group in groupby(filter(str.strip, text.split("\n")), lambda line: "(" in line):
        if not has_trees:
            headings = [*group][-1].split("\t")
            column = headings.index("Replicate_ID") if "Replicate_ID" in headings else None
            continue
        replicates: dict[str, list[str]] = {}
        for line in group:
            if not (cell := _TREE_CELL.match(line)):
                raise DataError(f'the row "{line[:30]}" has no whole tree; is the file cut short?')
            replicate = "" if column is None else line.split("\t")[column]
            replicates.setdefault(replicate, []).append(cell[1] + ";")
        runs += (list(parse_newick("".join(cells))) for cells in replicates.values())
    return runs


def read_tree(source: Location) -> Tree:
    """Read the one tree of a Newick or NEXUS file.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
    """
    first, *others = read_trees(source)
    if others:
        with error_context(source):
            raise DataError(f"there are {1 + len(others):,} trees, where one is needed")
    return first


def write_trees(target: Location, trees: Iterable[Tree] | Tree) -> None:
    """Write Newick, one tree per line.

    Args:
        target: A file, or "-" for standard output. Its suffix may ask for compression.
        trees: Any number, or one.
    """
    write(target, map(format_newick, [trees] if isinstance(trees, Tree) else trees))
