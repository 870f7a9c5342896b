"""Trees, in whichever format the file has."""

from collections.abc import Iterable

from phylomds.data.tree import Tree
from phylomds.errors import DataError
from phylomds.formats.newick import format_newick, parse_newick
from phylomds.formats.nexus import NEXUS, nexus_trees
from phylomds.formats.streams import Location, Text, about, reading, write


def read_trees(source: Location) -> list[Tree]:
    """Every tree of a file."""
    with reading(source) as text:
        return parse_trees(text)


def parse_trees(text: Text) -> list[Tree]:
    is_nexus = any(map(NEXUS.match, text.first_lines(3)))
    trees = list((nexus_trees if is_nexus else parse_newick)(text.whole()))
    if not trees:
        raise DataError("the input is empty: it has no trees")
    return trees


def read_tree(source: Location) -> Tree:
    """The one tree of a file."""
    first, *others = read_trees(source)
    if others:
        with about(source):
            raise DataError(f"there are {1 + len(others):,} trees, where one is needed")
    return first


def write_trees(target: Location, trees: Iterable[Tree]) -> None:
    """Newick, one tree per line."""
    write(target, map(format_newick, trees))
