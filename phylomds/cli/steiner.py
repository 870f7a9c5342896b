from typing import Any

import click

from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.stage_options import points_option, steiner_options
from phylomds.cli.values import INPUT
lazy from phylomds.data.names import find_all_names
lazy from phylomds.formats.coordinates import format_coordinates, read_point_sets
lazy from phylomds.formats.matrix import read_matrix
lazy from phylomds.formats.streams import error_context, write
lazy from phylomds.formats.trees import read_tree, write_trees
lazy from phylomds.options.stages import Search
lazy from phylomds.steiner.refit import refit
lazy from phylomds.steiner.solve import steiner_networks


@subcommand
@source_argument("COORDINATES")
@steiner_options
@points_option
@click.option(
    "--refit",
    "distances",
    type=INPUT,
    metavar="MATRIX",
    help="Refit the lengths to these distances.",
)
@output_option
def command(
    source: str,
    start: str | None,
    points: str | None,
    distances: str | None,
    output: str,
    **options: Any,
) -> None:
    """Join points by a Steiner tree.

    A leading `draw` column gives one tree per draw.

    Example: phylomds mds examples/mammals.phy | phylomds steiner
    """
    search = Search(start=read_tree(start) if start else None, **options)
    point_sets, matrix = read_point_sets(source), read_matrix(distances) if distances else None
    with error_context(source):
        if matrix:
            find_all_names(point_sets[0].names, matrix.names, "the matrix")
        networks = steiner_networks(point_sets, search)
        trees = [refit(each.tree, matrix) if matrix else each.tree for each in networks]
    if points:
        inner_points = (network.steiner_points() for network in networks)
        write(points, format_coordinates(inner_points, draws=len(trees) > 1))
    write_trees(output, trees)
