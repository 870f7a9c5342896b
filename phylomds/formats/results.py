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
from phylomds.formats.coordinates import parse_point_sets
from phylomds.formats.matrix import has_own_layout, parse_matrix
from phylomds.formats.matrix_table import looks_like_matrix
from phylomds.formats.nexus import NEXUS
from phylomds.formats.sequences import sequence_format
from phylomds.formats.streams import Location, reading, write
from phylomds.formats.table import Table
from phylomds.formats.traces import holds_trace, parse_trace
from phylomds.formats.trees import holds_trees, parse_runs
from phylomds.options.reading import Reading
from phylomds.tree.tree import Tree

_TREES_BLOCK = re.compile(r"\bbegin\s+trees\b", re.I)


@dataclass(frozen=True, eq=False)
class Points:
    draws: list[Coordinates]
    axis_names: Sequence[str]


#: An array is eigenvalues, and a dict a trace.
Result = list[Tree] | DistanceMatrix | Points | Floats | dict[str, Floats]


def read_result(source: Location, how: Reading) -> Result:
    with reading(source) as text:
        if holds_trace(text) and not holds_trees(text):
            return parse_trace(text)
        is_nexus_matrix = any(map(NEXUS.match, text.first_lines(3))) and not _TREES_BLOCK.search(
            text.peek_whole()
        )
        if holds_trees(text) and not is_nexus_matrix:
            return [tree for run in parse_runs(text) for tree in run]
        if sequence_format(text):
            raise DataError(
                "these are sequences; plot what `phylomds run` or another stage makes of them"
            )
        if has_own_layout(text):
            return parse_matrix(text, how)
        table = Table(text)
        headings = [heading.lower() for heading in table.header or ()]
        if headings == ["axis", "eigenvalue"]:
            return _numbers(table)[:, 1]
        if headings[:1] != ["draw"] and looks_like_matrix(table):
            return parse_matrix(text, how)
        is_pca = headings == ["tree", "score", "residual"]
        return Points(parse_point_sets(table), headings[1:] if is_pca else ("axis 1", "axis 2"))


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
