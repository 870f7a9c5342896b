import click

from phylomds.cli.common import output_option, source_argument, subcommand


@subcommand
@source_argument("MATRIX")
@click.option("--bionj", is_flag=True, help="Weight the joins by their variances (BIONJ).")
@click.option("--negative-lengths", is_flag=True, help="Keep negative lengths; do not write 0.")
@output_option
def command(source: str, output: str, **options: bool) -> None:
    """Build the neighbour-joining tree.

    Example: phylomds nj examples/mammals.phy --bionj
    """
    from phylomds.formats.matrix import read_matrix
    from phylomds.formats.trees import write_trees
    from phylomds.joining.neighbour import neighbour_joining

    write_trees(output, [neighbour_joining(read_matrix(source), **options)])
