from typing import Any

import click

from phylomds.cli.common import one_of, output_option, source_argument, subcommand
from phylomds.cli.stage_options import distance_options


@subcommand
@source_argument("ALIGNMENT")
@distance_options
@click.option("--no-align", is_flag=True, help="Take gapless sequences of one length as aligned.")
@click.option(
    "--format",
    "layout",
    type=one_of("phylip", "lower", "tsv", "pairs"),
    default="phylip",
    help="Square or lower PHYLIP, a table, or a row per pair.",
)
@output_option
def command(
    source: str, alphabet: str | None, no_align: bool, layout: Any, output: str, **options: Any
) -> None:
    """Compute the distances between sequences.

    Reads an alignment, or the pairs that `align` writes.

    Example: phylomds distance examples/mammals.fasta --model k80
    """
    from phylomds.alignment.diagnosis import require_aligned
    from phylomds.data.sequences import Sequences
    from phylomds.distances.matrix import distance_matrix
    from phylomds.formats.inputs import parse_sequences_or_pairs
    from phylomds.formats.matrix import write_matrix
    from phylomds.formats.streams import reading

    with reading(source) as text:
        data = parse_sequences_or_pairs(text, alphabet)
        if isinstance(data, Sequences) and not no_align:
            require_aligned(data)
        matrix = distance_matrix(data, count_sites=layout == "pairs", **options)
    write_matrix(output, matrix, layout)
