from typing import Any

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.reading_options import reading_options
from phylomds.cli.stage_options import align_options
from phylomds.options.reading import OF_SEQUENCES, Reading


@subcommand
@cluster_options
@source_argument("SEQUENCES")
@align_options
@reading_options(*OF_SEQUENCES)
@output_option
def command(
    source: str, reference: str | None, reading: Reading, output: str, **scores: Any
) -> None:
    """Align every pair of sequences, or each to a reference.

    The pairs are written as a FASTA stream that `distance` reads.

    Example: phylomds align examples/mammals.fasta --reference human
    """
    from phylomds.alignment.pairs import align_pairs, align_to_reference
    from phylomds.formats.inputs import read_reference
    from phylomds.formats.pairs import write_pairs
    from phylomds.formats.sequences import read_sequences_as, write_sequences
    from phylomds.formats.streams import error_context
    from phylomds.options.stages import Scoring

    sequences = read_sequences_as(source, reading)
    with error_context(source):
        if chosen := read_reference(reference, sequences):
            write_sequences(output, align_to_reference(sequences, chosen, Scoring(**scores)))
        else:
            write_pairs(output, align_pairs(sequences, Scoring(**scores)))
