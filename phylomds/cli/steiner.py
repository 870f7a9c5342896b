from typing import Any

from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.stage_options import steiner_options


@subcommand
@source_argument("COORDINATES")
@steiner_options
@output_option
def command(
    source: str, start: str | None, points: str | None, output: str, **options: Any
) -> None:
    """Join points by a Steiner tree.

    A leading `draw` column gives one tree per draw.

    Example: phylomds mds examples/mammals.phy | phylomds steiner
    """
    from phylomds.formats.coordinates import format_coordinates, read_point_sets
    from phylomds.formats.streams import about, write
    from phylomds.formats.trees import read_tree, write_trees
    from phylomds.steiner.solve import steiner_points, steiner_tree

    start_tree = read_tree(start) if start else None
    point_sets = read_point_sets(source)
    with about(source):
        trees = [steiner_tree(each, start=start_tree, **options) for each in point_sets]
    if points:
        inner_points = map(steiner_points, trees, point_sets)
        write(points, format_coordinates(inner_points, draws=len(trees) > 1))
    write_trees(output, trees)
