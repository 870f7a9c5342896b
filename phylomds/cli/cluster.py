import click

from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.filter_options import Filters, filters_option
from phylomds.cli.reading_options import reading_options
from phylomds.cli.values import ListOf, Number
from phylomds.errors import DataError
from phylomds.options.reading import Reading
lazy from phylomds.data.matrix import DistanceMatrix
lazy from phylomds.data.profiles import Profiles
lazy from phylomds.data.sequences import Sequences
lazy from phylomds.formats.inputs import reading_input
lazy from phylomds.formats.results import write_clusters
lazy from phylomds.pipeline.clusters import single_linkage


@subcommand
@source_argument("INPUT")
@click.option(
    "--threshold",
    "thresholds",
    type=ListOf(Number(0)),
    required=True,
    metavar="D,...",
    help="The greatest distance that links two samples; each gives a column.",
)
@reading_options()
@filters_option
@click.option("--no-align", is_flag=True, help="Take gapless sequences of one length as aligned.")
@output_option
def command(
    source: str,
    thresholds: list[float],
    reading: Reading,
    filters: Filters,
    no_align: bool,
    output: str,
) -> None:
    """Group samples into single-linkage clusters.

    Reads a matrix; an alignment, VCF or MAPLE file, whose SNPs are counted; or allele profiles.

    Example: phylomds cluster examples/mammals.fasta --threshold 5,12
    """
    with reading_input(source, reading) as data:
        if not isinstance(data, DistanceMatrix | Sequences | Profiles):
            raise DataError("this cannot be clustered as it is; put `phylomds distance` in front")
        clusters = single_linkage(filters.of_input(data, is_aligned=no_align), thresholds)
    write_clusters(output, clusters, thresholds)
