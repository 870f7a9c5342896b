import click

from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.reading_options import reading_options
from phylomds.options.reading import OF_MATRICES, Reading
lazy from phylomds.formats.matrix import read_matrix_as
lazy from phylomds.formats.trees import write_trees
lazy from phylomds.joining.neighbour import neighbour_joining


@subcommand
@source_argument("MATRIX")
@click.option("--bionj", is_flag=True, help="Weight the joins by their variances (BIONJ).")
@click.option("--negative-lengths", is_flag=True, help="Keep negative lengths; do not write 0.")
@reading_options(*OF_MATRICES)
@output_option
def command(source: str, reading: Reading, output: str, **options: bool) -> None:
    """Build the neighbour-joining tree.

    Example: phylomds nj examples/mammals.phy --bionj
    """
    write_trees(output, [neighbour_joining(read_matrix_as(source, reading), **options)])
