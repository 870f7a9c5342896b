import click

from phylomds.cli.common import INPUT, ListOf, one_of, output_option, source_argument, subcommand


@subcommand
@click.argument("first", metavar="TREES", type=INPUT)
@source_argument("OTHER_TREES")
@click.option(
    "--metric", type=ListOf(one_of("rf", "nrf")), default="rf,nrf", help="Any of rf and nrf."
)
@output_option
def command(first: str, source: str, metric: list[str], output: str) -> None:
    """Measure the distances between trees.

    Example: phylomds run examples/mammals.fasta | phylomds compare examples/mammals.nwk
    """
    from phylomds.formats.streams import write
    from phylomds.formats.trees import read_trees
    from phylomds.treespace.compare import compare_trees, paired

    ones, others = read_trees(first), read_trees(source)
    rows = [
        {"tree1": one + 1, "tree2": other + 1} | compare_trees(ones[one], others[other], metric)
        for one, other in paired(len(ones), len(others))
    ]
    lines = [rows[0], *([f"{value:.12g}" for value in row.values()] for row in rows)]
    write(output, ("\t".join(line) + "\n" for line in lines))
