import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import output_option, piped_input, refuse_unless, subcommand
from phylomds.cli.reading_options import reading_options
from phylomds.cli.values import INPUT, one_of
from phylomds.errors import DataError
from phylomds.formats.folders import stem_of
from phylomds.options.reading import OF_MATRICES, Reading
from phylomds.options.stages import TreeLayout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phylomds.formats.results import Result

_FORMATS: dict[str, Any] = {".svg": "svg", ".pdf": "pdf", ".png": "png", ".txt": "text"}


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
    from phylomds.formats.results import read_result
    from phylomds.formats.streams import error_context, write
    from phylomds.formats.trees import read_tree
    from phylomds.plots.text import text_lines

    first, *others = files or [piped_input()]
    kind = kind or ("text" if output == "-" else _FORMATS.get(Path(output).suffix.lower()))
    if not kind:
        raise click.UsageError(f"end the name of -o in {', '.join(_FORMATS)}, or give --format.")
    refuse_unless(options["groups"], "--groups", "group_column")
    refuse_unless(kind != "text", "a picture, such as -o tree.svg", *options, *OF_MATRICES)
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
        if kind != "text":
            from phylomds.plots.canvas import render

            write(output, [render(_figure(result, **options), kind)])
        elif isinstance(result, list) and len(result) == 1:
            write(output, text_lines(result[0], shutil.get_terminal_size().columns))
        else:
            raise click.UsageError("only one tree can be drawn as text; add -o picture.svg.")


def _figure(
    result: "Result", layout: Any, tree: str | None, groups: str | None, group_column: str | None
) -> "Figure":
    from phylomds.data.matrix import DistanceMatrix
    from phylomds.formats.metadata import read_groups
    from phylomds.formats.results import Points
    from phylomds.formats.trees import read_tree
    from phylomds.plots.charts import plot_eigenvalues, plot_matrix, plot_trace
    from phylomds.plots.points import plot_points
    from phylomds.plots.tanglegram import plot_tanglegram
    from phylomds.plots.trees import plot_tree

    def groups_of(names: tuple[str, ...]) -> dict[str, str] | None:
        return read_groups(groups, names, group_column) if groups else None

    refuse_unless(isinstance(result, list) and len(result) == 1, "one tree", "layout")
    refuse_unless(isinstance(result, Points | DistanceMatrix), "coordinates or a matrix", "tree")
    refuse_unless(isinstance(result, DistanceMatrix), "a matrix", *OF_MATRICES)
    refuse_unless(isinstance(result, list | Points | DistanceMatrix), "named taxa", "groups")
    overlay = read_tree(tree) if tree else None
    if isinstance(result, list):
        colours = groups_of(result[0].names)
        if len(result) == 2:
            return plot_tanglegram(result[0], result[1], colours)
        return plot_tree(result[0], layout, colours)
    if isinstance(result, Points):
        return plot_points(
            result.draws, overlay, groups_of(result.draws[0].names), result.axis_names
        )
    if isinstance(result, DistanceMatrix):
        return plot_matrix(result, overlay, groups_of(result.names))
    return plot_trace(result) if isinstance(result, dict) else plot_eigenvalues(result)
