from typing import Any

import click

from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.tree_options import burn_in_option, read_sample
from phylomds.cli.values import INPUT, one_of


@subcommand
@source_argument("TREES")
@click.option(
    "--method",
    type=one_of("majority", "strict", "greedy"),
    help="Keep the splits of over half, of all, or all that fit.  [default: majority]",
)
@click.option("--onto", type=INPUT, metavar="TREE", help="Put the supports on this tree instead.")
@click.option("--transfer", is_flag=True, help="With --onto, give transfer supports.")
@burn_in_option
@output_option
def command(
    source: str, method: Any, onto: str | None, transfer: bool, burn_in: float, output: str
) -> None:
    """Summarise trees by their shared splits.

    Supports run from 0 to 1. Weights in NEXUS files are honoured.

    Example: phylomds consensus examples/genes.nwk
    """
    from phylomds.formats.streams import about
    from phylomds.formats.trees import read_tree, write_trees
    from phylomds.treespace.consensus import consensus, with_supports

    if (onto and method) or (transfer and not onto):
        raise click.UsageError("--transfer needs --onto, which excludes --method.")
    with about(source):
        trees, _ = read_sample(source, burn_in)
        if onto:
            summary = with_supports(read_tree(onto), trees, transfer=transfer)
        else:
            summary = consensus(trees, method or "majority")
    write_trees(output, [summary])
