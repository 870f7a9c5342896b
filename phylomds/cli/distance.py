from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.stage_options import distance_options


@subcommand
@source_argument("ALIGNMENT")
@distance_options
@output_option
def command(source: str, model: str | None, output: str) -> None:
    """Compute the distances between sequences.

    Gaps and ambiguity codes are skipped pair by pair.

    Example: phylomds distance examples/mammals.fasta --model k80
    """
    from phylomds.distances.matrix import distance_matrix
    from phylomds.formats.matrix import write_matrix
    from phylomds.formats.sequences import read_sequences
    from phylomds.formats.streams import about

    with about(source):
        write_matrix(output, distance_matrix(read_sequences(source), model or "jc69"))
