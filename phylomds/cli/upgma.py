from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.reading_options import reading_options
from phylomds.options.reading import OF_MATRICES, Reading
lazy from phylomds.formats.matrix import read_matrix_as
lazy from phylomds.formats.trees import write_trees
lazy from phylomds.joining.upgma import upgma


@subcommand
@source_argument("MATRIX")
@reading_options(*OF_MATRICES)
@output_option
def command(source: str, reading: Reading, output: str) -> None:
    """Build the rooted UPGMA tree, which assumes a clock.

    Example: phylomds upgma examples/mammals.phy
    """
    write_trees(output, [upgma(read_matrix_as(source, reading))])
