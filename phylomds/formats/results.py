"""Any of our outputs, told from its content."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.data.matrix import DistanceMatrix
from phylomds.errors import DataError
from phylomds.formats.cells import guarded
from phylomds.formats.coordinates import headed_point_sets, parse_shares
from phylomds.formats.matrix import has_own_layout, parse_matrix
from phylomds.formats.matrix_table import looks_like_matrix
from phylomds.formats.nexus import is_nexus
from phylomds.formats.sequences import sequence_format
from phylomds.formats.streams import Location, reading, write
from phylomds.formats.table import Table
from phylomds.formats.traces import holds_trace, parse_trace
from phylomds.formats.trees import holds_trees, parse_runs
from phylomds.options.reading import Reading
from phylomds.tree.tree import Tree

_TREES_BLOCK = re.compile(r"\bbegin\s+trees\b", re.I)
_OUR_AXIS = re.compile(r"(?:sqrt|dim)(\d+)")
_OTHERS_AXIS = re.compile(r"(pco?a?|axis|mds)[ ._]?\d+")


@dataclass(frozen=True, eq=False)
class Points:
    """`shares` are those that the file states. An ordination's axes are numbered, as PC1 is."""

    draws: list[Coordinates]
    axis_names: Sequence[str]
    shares: Sequence[str]
    is_ordination: bool


#: An array is eigenvalues, and a dict a trace.
Result = list[Tree] | DistanceMatrix | Points | Floats | dict[str, Floats]


def read_result(source: Location, how: Reading) -> Result:
    with reading(source) as text:
        if holds_trace(text) and not holds_trees(text):
            return parse_trace(text)
        is_nexus_matrix = is_nexus(text) and not _TREES_BLOCK.search(text.peek_whole())
        if holds_trees(text) and not is_nexus_matrix:
            return [tree for run in parse_runs(text) for tree in run]
        if sequence_format(text):
            raise DataError(
                "these are sequences; plot what `phylomds run` or another stage makes of them"
            )
        if has_own_layout(text):
            return parse_matrix(text, how)
        table, shares = Table(text), parse_shares(text)
        headings = [heading.lower() for heading in table.header or ()]
        if headings == ["axis", "eigenvalue"]:
            return _numbers(table)[:, 1]
        if headings[:1] != ["draw"] and looks_like_matrix(table):
            return parse_matrix(text, how)
        return _points(table, shares)


def _points(table: Table, shares: Mapping[str, str]) -> Points:
    draws, headings = headed_point_sets(table)
    spelling = {heading.lower(): heading for heading in table.header or ()}
    first_two = [*headings, ""][:2]
    names = [
        f"axis {ours[1]}" if (ours := _OUR_AXIS.fullmatch(x)) else spelling.get(x) or f"axis {n}"
        for n, x in enumerate(first_two, 1)
    ]
    is_ordination = all(_OUR_AXIS.search(x) or _OTHERS_AXIS.fullmatch(x) for x in headings)
    return Points(draws, names, [shares.get(x, "") for x in first_two], is_ordination)


def _numbers(table: Table) -> Floats:
    values = np.vstack([block.values for block in table.blocks([])])
    if not np.isfinite(values).all():
        raise DataError("a cell is empty, or not a number")
    return values


def write_clusters(
    target: Location, clusters: Mapping[str, Sequence[int]], thresholds: Sequence[float]
) -> None:
    header = ["name", *(f"threshold_{each:.15g}" for each in thresholds)]
    rows = ([guarded(name, "\t"), *map(str, own)] for name, own in clusters.items())
    write(target, ("\t".join(row) + "\n" for row in chain([header], rows)))
