import click

from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.tree_options import root_options, rooter


@subcommand
@source_argument("TREES")
@root_options
@output_option
def command(source: str, midpoint: bool, outgroup: str | None, output: str) -> None:
    """Root trees at their midpoint, or on an outgroup.

    Supports stay on their splits.

    Example: phylomds root examples/mammals.nwk --outgroup mouse,rat
    """
    from phylomds.formats.streams import about
    from phylomds.formats.trees import read_trees, write_trees

    if not (midpoint or outgroup):
        raise click.UsageError("give either --midpoint or --outgroup.")
    with about(source):
        rooted = [rooter(midpoint, outgroup, tree.names)(tree) for tree in read_trees(source)]
    write_trees(output, rooted)
