from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import (
    output_option,
    refuse_unless,
    report_option,
    subcommand,
)
from phylomds.cli.genome_options import GenomeFiles, files_or_genomes
from phylomds.cli.model_options import announce_likelihood
from phylomds.cli.reading_options import reading_options
from phylomds.cli.run_options import run_options, take_settings, with_partitions
from phylomds.cli.sampler_options import checkpoint_at, checkpoint_option
from phylomds.cli.stage_options import eigenvalues_option, points_option
from phylomds.cli.tree_options import rooter
from phylomds.cli.values import OUTPUT
from phylomds.options.likelihood import Partition
from phylomds.options.reading import Reading
from phylomds.options.settings import Settings
from phylomds.options.stages import Scoring
lazy from phylomds.cli.first_run import compiling_likelihood
lazy from phylomds.cli.genes import are_genes, read_genes
lazy from phylomds.cli.report import Report
lazy from phylomds.cli.stage_files import StageFiles
lazy from phylomds.data.genomes import GenomeSketches
lazy from phylomds.formats.inputs import read_reference, reading_input
lazy from phylomds.formats.trees import write_trees
lazy from phylomds.pipeline.analysis import Analysis
lazy from phylomds.pipeline.checks import check_options
lazy from phylomds.pipeline.run import one_alignment, stages


@subcommand
@cluster_options
@files_or_genomes
@reading_options()
@run_options
@checkpoint_option
@eigenvalues_option
@points_option
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save every stage's file in this folder.",
)
@click.option(
    "--replicates", type=OUTPUT, metavar="FILE", help="Write the trees behind the supports."
)
@click.option("--html", type=OUTPUT, metavar="FILE", help="Write a web page about the run.")
@report_option
@output_option
def command(
    files: tuple[str, ...],
    genomes: GenomeFiles | None,
    partitions: str | None,
    reading: Reading,
    reference: str | None,
    eigenvalues: str | None,
    points: str | None,
    midpoint: bool,
    outgroup: str | None,
    checkpoint: str | None,
    keep: Path | None,
    replicates: str | None,
    html: str | None,
    report: str | None,
    output: str,
    **options: Any,
) -> None:
    """Build a tree from sequences, genomes, variants, distances or alleles.

    The tree is that of `align | distance | mds | steiner`, without the files between them.
    Sequences are aligned only if they need it. Several files, or a folder, are joined as genes;
    with --genomes, each is one taxon.

    Example: phylomds run examples/mammals.fasta
    """
    refuse_unless(not options["bayes"], "classical scaling, not --bayes", "eigenvalues", "points")
    refuse_unless(options["bootstrap"] or options["bayes"], "--bootstrap", "replicates")
    source = files[0]
    side_files = StageFiles(source, keep, eigenvalues, points, replicates)

    with Report(report) as record:
        settings = replace(
            take_settings(options),
            embed=bool(keep or eigenvalues or points),
            all_eigenvalues=bool(eigenvalues),
            checkpoint=checkpoint_at(checkpoint),
        )
        with _reading(files, genomes, reading, settings) as (data, genes, settings):
            record.finished("read")
            record.facts["taxa"] = len(data)
            rooted = rooter(midpoint, outgroup, data.names)
            settings = replace(settings, reference=read_reference(reference, data))
            settings = with_partitions(settings, data, partitions, genes)
            with compiling_likelihood(data, settings):
                for stage in stages(data, settings, found := Analysis()):
                    side_files.save(stage, found)
                    record.finished(stage)
                    if html and found.distances:
                        record.keep_distances(found.distances)
                    found.distances = None
            found.tree = rooted(found.tree)
        if found.coverage:
            record.facts["coverage"] = found.coverage
        if found.posterior:
            record.add_diagnosis(found.posterior.diagnosis)
        if found.refined:
            record.add_likelihoods([found.refined])
        elif found.log_likelihood is not None:
            record.facts["log_likelihood"] = found.log_likelihood
        side_files.save("write", found)
        write_trees(output, [found.tree])
        if html:
            record.write_page(html, source, data, settings, found)
        record.finished("write")
    if "log_likelihood" in record.facts:
        announce_likelihood(record.facts["log_likelihood"])


@contextmanager
def _reading(
    files: tuple[str, ...], genomes: GenomeFiles | None, reading: Reading, settings: Settings
) -> Iterator[tuple[Any, list[Partition], Settings]]:
    """The data, any genes that they were joined from, and the settings that are left to apply."""
    if genomes:
        check_options(GenomeSketches, settings)
        yield genomes.read(), [], settings
    elif are_genes(files):
        refuse_unless(False, "one file", "pairs", "reference")
        alignment, genes = read_genes(files, reading, lambda gene: one_alignment(gene, settings))
        yield (
            alignment,
            genes,
            replace(settings, align=False, scoring=Scoring(), effort=None, trim=False),
        )
    else:
        with reading_input(files[0], reading) as data:
            yield data, [], settings
