from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import files_argument, output_option, subcommand
from phylomds.cli.tree_options import burn_in_option, error_context_of, read_sample
from phylomds.cli.values import TREE_INPUT, one_of
from phylomds.options.stages import ConsensusMethod
lazy from phylomds.formats.trees import read_tree, write_trees
lazy from phylomds.treespace.consensus import consensus
lazy from phylomds.treespace.supports import with_supports


@subcommand
@files_argument()
@click.option(
    "--method",
    type=one_of(*choices_of(ConsensusMethod)),
    help="Which splits to keep; mcc is the most credible tree.  [default: majority]",
)
@click.option(
    "--onto", type=TREE_INPUT, metavar="TREE", help="Put the supports on this tree instead."
)
@click.option("--transfer", is_flag=True, help="With --onto, give transfer supports.")
@click.option(
    "--rooted/--unrooted",
    default=None,
    help="Count clades, or splits.  [default: as the trees are]",
)
@burn_in_option
@output_option
def command(
    files: tuple[str, ...],
    method: Any,
    onto: str | None,
    transfer: bool,
    rooted: bool | None,
    burn_in: float,
    output: str,
) -> None:
    """Summarise trees by their shared splits.

    Supports run from 0 to 1. The trees' weights are honoured.

    Example: phylomds consensus examples/genes.nwk
    """
    if (onto and (method or rooted is not None)) or (transfer and not onto):
        raise click.UsageError("--transfer needs --onto, which excludes --method and --rooted.")
    with error_context_of(files):
        trees, _ = read_sample(files, burn_in)
        if onto:
            summary = with_supports(read_tree(onto), trees, transfer=transfer)
        else:
            summary = consensus(trees, method or "majority", rooted=rooted)
    write_trees(output, [summary])
