from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import output_option, refuse_unless, subcommand
from phylomds.cli.filter_options import Filters, filters_option
from phylomds.cli.genome_options import GenomeFiles, files_or_genomes
from phylomds.cli.reading_options import reading_options
from phylomds.cli.stage_options import distance_options
from phylomds.cli.values import one_of
from phylomds.errors import DataError
from phylomds.options.reading import OF_SEQUENCES, Reading
from phylomds.options.stages import MatrixLayout
lazy from phylomds.data.matrix import DistanceMatrix
lazy from phylomds.data.profiles import Profiles
lazy from phylomds.data.traits import Traits
lazy from phylomds.distances.brownian import drift
lazy from phylomds.distances.genomes import genome_distances
lazy from phylomds.distances.matrix import distance_matrix
lazy from phylomds.distances.profiles import profile_distances
lazy from phylomds.formats.inputs import reading_input
lazy from phylomds.formats.matrix import write_matrix


@subcommand
@files_or_genomes
@reading_options(*OF_SEQUENCES, "kind")
@filters_option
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
    files: tuple[str, ...],
    genomes: GenomeFiles | None,
    reading: Reading,
    filters: Filters,
    no_align: bool,
    layout: Any,
    output: str,
    **options: Any,
) -> None:
    """Compute the distances between sequences, genomes or populations.

    Reads an alignment (also VCF or MAPLE), the pairs that `align` writes, allele profiles, or a
    table of frequencies or traits. With --genomes, each file is one assembly.

    Example: phylomds distance examples/mammals.fasta --model k80
    """
    if genomes:
        refuse_unless(False, "another kind of input than genomes", *options, "mask", "max_missing")
        write_matrix(
            output, genome_distances(genomes.read(), count_sites=layout == "pairs"), layout
        )
        return
    if len(files) > 1:
        raise click.UsageError("several files need --genomes; otherwise name one.")
    of_tables = {name: options.pop(name) for name in ("scale", "zeros")}
    with reading_input(files[0], reading) as data:
        if isinstance(data, DistanceMatrix):
            raise DataError("this is a distance matrix already")
        refuse_unless(isinstance(data, Traits), "a table of populations", *of_tables)
        refuse_unless(not isinstance(data, Traits | Profiles), "sequences", *options)
        data = filters.of_input(data, is_aligned=no_align)
        if isinstance(data, Traits):
            matrix = drift(data, **of_tables).matrix
        elif isinstance(data, Profiles):
            matrix = profile_distances(data, count_sites=layout == "pairs")
        else:
            matrix = distance_matrix(data, count_sites=layout == "pairs", **options)
    write_matrix(output, matrix, layout)
