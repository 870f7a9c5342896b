from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import output_option, refuse_unless, source_argument, subcommand
from phylomds.cli.reading_options import reading_options
from phylomds.cli.stage_options import distance_options
from phylomds.cli.values import one_of
from phylomds.errors import DataError
from phylomds.options.reading import OF_SEQUENCES, Reading
from phylomds.options.stages import MatrixLayout


@subcommand
@source_argument("ALIGNMENT")
@reading_options(*OF_SEQUENCES, "kind")
@distance_options
@click.option("--no-align", is_flag=True, help="Take gapless sequences of one length as aligned.")
@click.option(
    "--format",
    "layout",
    type=one_of(*choices_of(MatrixLayout)),
    default="phylip",
    help="Square or lower PHYLIP, a table, or a row per pair.",
)
@output_option
def command(
    source: str,
    reading: Reading,
    no_align: bool,
    layout: Any,
    output: str,
    **options: Any,
) -> None:
    """Compute the distances between sequences or populations.

    Reads an alignment, the pairs that `align` writes, or a table of frequencies or traits.

    Example: phylomds distance examples/mammals.fasta --model k80
    """
    from phylomds.alignment.diagnosis import require_aligned
    from phylomds.data.matrix import DistanceMatrix
    from phylomds.data.sequences import Sequences
    from phylomds.data.traits import Traits
    from phylomds.distances.brownian import drift
    from phylomds.distances.matrix import distance_matrix
    from phylomds.formats.inputs import reading_input
    from phylomds.formats.matrix import write_matrix

    of_tables = {name: options.pop(name) for name in ("scale", "zeros")}
    with reading_input(source, reading) as data:
        if isinstance(data, DistanceMatrix):
            raise DataError("this is a distance matrix already")
        refuse_unless(isinstance(data, Traits), "a table of populations", *of_tables)
        refuse_unless(not isinstance(data, Traits), "sequences", *options)
        if isinstance(data, Sequences) and not no_align:
            require_aligned(data)
        if isinstance(data, Traits):
            matrix = drift(data, **of_tables).matrix
        else:
            matrix = distance_matrix(data, count_sites=layout == "pairs", **options)
    write_matrix(output, matrix, layout)
