import shutil
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import click
lazy from matplotlib.figure import Figure

from phylomds.checks import choices_of
from phylomds.cli.common import (
    Decorator,
    field_option,
    output_option,
    piped_input,
    refuse_unless,
    subcommand,
)
from phylomds.cli.reading_options import reading_options
from phylomds.cli.values import INPUT, POSITIVE, ListOf, Number, one_of
from phylomds.errors import DataError
from phylomds.formats.folders import stem_of
from phylomds.options.figures import OF_NAMES, OF_TREES, FigureStyle
from phylomds.options.reading import OF_MATRICES, Reading
from phylomds.options.stages import TreeLayout
from phylomds.runtime.messages import log
lazy from phylomds.data.matrix import DistanceMatrix
lazy from phylomds.formats.metadata import MetadataTable
lazy from phylomds.formats.results import Points, Result, read_result
lazy from phylomds.formats.streams import error_context, write
lazy from phylomds.formats.trees import read_tree
lazy from phylomds.mds.shares import axis_labels, shares_of_points
lazy from phylomds.plots.canvas import render
lazy from phylomds.plots.charts import plot_eigenvalues, plot_matrix, plot_trace
lazy from phylomds.plots.page import tree_page
lazy from phylomds.plots.points import plot_points
lazy from phylomds.plots.strips import Metadata
lazy from phylomds.plots.tanglegram import plot_tanglegram
lazy from phylomds.plots.text import text_lines
lazy from phylomds.plots.trees import plot_tree
lazy from phylomds.tree.tree import Tree

_FORMATS: dict[str, Any] = {
    ".svg": "svg",
    ".pdf": "pdf",
    ".png": "png",
    ".html": "html",
    ".txt": "text",
}
_STYLE = [field.name for field in fields(FigureStyle)]
_OF_TABLES = ("groups", "group_column", "metadata", "strips")
_WORDS = ListOf(click.STRING)


def _style_option(name: str, help: str, **extra: Any) -> Decorator:
    return field_option(FigureStyle, name, help, **extra)


@subcommand
@click.argument("files", metavar="[FILE] [OTHER_TREE]", type=INPUT, nargs=-1)
@click.option(
    "--layout",
    type=one_of(*choices_of(TreeLayout)),
    default="rectangular",
    help="Of a tree.",
)
@click.option(
    "--tree", type=INPUT, metavar="FILE", help="Lay it over points, or order a matrix by it."
)
@click.option("--groups", type=INPUT, metavar="FILE", help="Colour the names by this table.")
@click.option("--group-column", metavar="HEADING", help="Its column.  [default: beside the names]")
@_style_option(
    "collapse",
    "Draw these groups' clades as triangles.",
    type=_WORDS,
    metavar="A,B|all",
    default=None,
)
@_style_option("shade", "Tint these groups' clades.", type=_WORDS, metavar="A,B|all", default=None)
@click.option("--metadata", type=INPUT, metavar="FILE", help="Draw its columns beside the tips.")
@click.option("--strips", type=_WORDS, metavar="HEADING,...", help="Only these columns.")
@_style_option("cladogram", "Ignore the branch lengths.")
@_style_option("min_support", "Hide the supports below: 0.7, or 70.", type=Number(0, 100))
@_style_option("italic", "Set Latin names in italics.")
@_style_option("hide_names", "Leave the names out.")
@_style_option("width", "Of the page.", type=POSITIVE, metavar="MM")
@_style_option("height", "Of the page.", type=POSITIVE, metavar="MM")
@_style_option("font_size", "[default: what fits]", type=POSITIVE, metavar="POINTS")
@click.option(
    "--format",
    "kind",
    type=one_of(*_FORMATS.values()),
    help="[default: by the suffix of -o, or text]",
)
@reading_options(*OF_MATRICES)
@output_option
def command(
    files: tuple[str, ...], kind: Any, reading: Reading, output: str, **options: Any
) -> None:
    """Draw trees, coordinates, a matrix, eigenvalues or a trace.

    The content tells which. Two trees make a tanglegram. Without -o, a tree is drawn as text.

    Example: phylomds run examples/mammals.fasta --bootstrap 100 | phylomds plot -o tree.svg
    """
    first, *others = files or [piped_input()]
    kind = kind or ("text" if output == "-" else _FORMATS.get(Path(output).suffix.lower()))
    if not kind:
        raise click.UsageError(f"end the name of -o in {', '.join(_FORMATS)}, or give --format.")
    refuse_unless(kind != "text", "a picture, such as -o tree.svg", *options, *OF_MATRICES)
    not_on_page = [name for name in options if name not in ("groups", "group_column")]
    refuse_unless(kind != "html", "SVG, PDF or PNG, not a web page", *not_on_page, *OF_MATRICES)
    tables = _Tables(**{name: options.pop(name) for name in _OF_TABLES})
    tables.refuse_idle_options()
    given = {name: options.pop(name) for name in _STYLE}
    style = FigureStyle(**{name: value for name, value in given.items() if value is not None})
    with error_context(first):
        result = read_result(first, reading)
        if others and not isinstance(result, list):
            raise click.UsageError("only trees can be drawn two at a time; see also --tree.")
        if isinstance(result, list) and len(result := [*result, *map(read_tree, others)]) > 2:
            raise DataError(
                f"there are {len(result):,} trees; pick one or two, or use `phylomds consensus`"
            )
        if others and isinstance(result, list):
            result = [replace(x, title=x.title or stem_of(f)) for x, f in zip(result, files)]
        content: Iterable[str | bytes]
        if kind not in ("text", "html"):
            content = [render(_figure(result, tables, style, **options), kind)]
        elif not isinstance(result, list) or len(result) > 1:
            shown_as = "text" if kind == "text" else "a web page"
            raise click.UsageError(f"only one tree can be drawn as {shown_as}; add -o picture.svg.")
        elif kind == "html":
            content = [_page(result[0], first, tables)]
        else:
            content = text_lines(result[0], shutil.get_terminal_size().columns)
        write(output, content)


@dataclass(frozen=True)
class _Tables:
    """One table serves for both the groups and the strips, unless two are given."""

    groups: str | None
    group_column: str | None
    metadata: str | None
    strips: list[str] | None

    def refuse_idle_options(self) -> None:
        refuse_unless(self.groups or self.metadata, "--groups", "group_column")
        refuse_unless(self.groups or self.metadata, "--metadata", "strips")
        refuse_unless(self.groups or self.group_column, "--groups", "collapse", "shade")

    def read(self, names: tuple[str, ...]) -> tuple[dict[str, str] | None, Metadata | None]:
        # A pipe can be read only once.
        table = cache(lambda source: MetadataTable(source, names))
        groups = strips = None
        if self.groups or self.group_column:
            groups = table(self.groups or self.metadata).groups(self.group_column)
        if self.metadata or self.strips:
            strips = table(self.metadata or self.groups).values(self.strips)
        return groups, strips


def _page(tree: Tree, source: str, tables: _Tables) -> str:
    title = tree.title or ("Tree" if source == "-" else Path(source).name)
    return tree_page(title, tree, tables.read(tree.names)[0])


def _figure(
    result: Result, tables: _Tables, style: FigureStyle, layout: Any, tree: str | None
) -> Figure:
    is_tree = isinstance(result, list) and len(result) == 1
    refuse_unless(is_tree, "one tree", "layout", "metadata", "strips", *OF_TREES)
    refuse_unless(isinstance(result, Points | DistanceMatrix), "coordinates or a matrix", "tree")
    refuse_unless(isinstance(result, DistanceMatrix), "a matrix", *OF_MATRICES)
    is_named = isinstance(result, list | Points | DistanceMatrix)
    refuse_unless(is_named, "named taxa", "groups", *OF_NAMES)
    if isinstance(result, list):
        groups, metadata = tables.read(result[0].names)
        if is_tree:
            return plot_tree(result[0], layout, groups, metadata=metadata, style=style)
        return plot_tanglegram(result[0], result[1], groups, style=style)

    overlay = read_tree(tree) if tree else None
    if isinstance(result, Points):
        groups, _ = tables.read(result.draws[0].names)
        return plot_points(result.draws, overlay, groups, _axis_labels(result), style=style)
    if isinstance(result, DistanceMatrix):
        return plot_matrix(result, overlay, tables.read(result.names)[0], style=style)
    if isinstance(result, dict):
        return plot_trace(result, style=style)
    return plot_eigenvalues(result, style=style)


def _axis_labels(points: Points) -> list[str]:
    shares = points.shares
    if not any(shares) and len(points.draws) == 1:
        shares = shares_of_points(points.draws[0]) if points.is_ordination else []
        is_whole = shares and shares[0].endswith("%")
        if not is_whole and points.axis_names[0] in ("axis 1", "score"):
            log.info("for the axes' shares of the whole variation, give `shares` to mds or pca")
    return axis_labels(points.axis_names, shares)
