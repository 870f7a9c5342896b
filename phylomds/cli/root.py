import click

from phylomds.cli.common import files_argument, output_option, subcommand
from phylomds.cli.tree_options import error_context_of, for_each, read_sample, root_options, rooter
from phylomds.cli.values import TREE_INPUT
lazy from phylomds.formats.trees import write_trees


@subcommand
@files_argument(kind=TREE_INPUT)
@root_options
@output_option
def command(files: tuple[str, ...], midpoint: bool, outgroup: str | None, output: str) -> None:
    """Root trees at their midpoint, or on an outgroup.

    Supports stay on their splits.

    Example: phylomds root examples/mammals.nwk --outgroup mouse,rat
    """
    if not (midpoint or outgroup):
        raise click.UsageError("give either --midpoint or --outgroup.")
    with error_context_of(files):
        trees, _ = read_sample(files)
        names = list({name for tree in trees for name in tree.names})
        rooted = for_each(trees, rooter(midpoint, outgroup, names))
    write_trees(output, rooted)
