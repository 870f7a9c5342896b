from phylomds.cli.common import output_option, source_argument, subcommand


@subcommand
@source_argument("MATRIX")
@output_option
def command(source: str, output: str) -> None:
    """Build the rooted UPGMA tree, which assumes a clock.

    Example: phylomds upgma examples/mammals.phy
    """
    from phylomds.formats.matrix import read_matrix
    from phylomds.formats.trees import write_trees
    from phylomds.joining.upgma import upgma

    write_trees(output, [upgma(read_matrix(source))])
