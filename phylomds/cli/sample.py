from dataclasses import replace
from typing import Any

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import (
    field_option,
    files_argument,
    output_option,
    report_option,
    seed_option,
    subcommand,
)
from phylomds.cli.filter_options import Filters, filters_option
from phylomds.cli.model_options import model_options, parameter_options, take_constraint, take_model
from phylomds.cli.reading_options import reading_options
from phylomds.cli.sampler_options import (
    checkpoint_at,
    checkpoint_option,
    schedule_options,
    take_schedule,
    trace_option,
)
from phylomds.cli.stage_options import constant_sites_option, start_option
from phylomds.cli.values import POSITIVE
from phylomds.options.likelihood import Sampling
from phylomds.options.reading import OF_SEQUENCES, Reading
lazy from phylomds.cli.genes import aligned_if_needed, read_filtered
lazy from phylomds.cli.report import Report
lazy from phylomds.formats.posterior import write_trace
lazy from phylomds.formats.streams import error_context
lazy from phylomds.formats.trees import read_tree, write_trees
lazy from phylomds.likelihood.posterior.solve import sample_trees
lazy from phylomds.pipeline.run import start_tree


@subcommand
@cluster_options
@files_argument("SEQUENCES")
@field_option(Sampling, "trees", "Trees to write.", least=1)
@reading_options(*OF_SEQUENCES)
@filters_option
@model_options()
@parameter_options
@field_option(Sampling, "prior_mean", type=POSITIVE, help="Of a branch's exponential prior.")
@field_option(Sampling, "temperatures", "Tempered trees in each chain.", least=1)
@constant_sites_option
@start_option
@schedule_options(Sampling().schedule.burn_in)
@checkpoint_option
@seed_option
@trace_option
@report_option
@output_option
def command(
    files: tuple[str, ...],
    partitions: str | None,
    reading: Reading,
    filters: Filters,
    start: str | None,
    checkpoint: str | None,
    seed: int,
    trace: str | None,
    report: str | None,
    output: str,
    **options: Any,
) -> None:
    """Sample trees from their posterior.

    The burn-in is left out, so the trees are ready to be summarised.

    Example: phylomds sample examples/mammals.fasta --model jc69 --rates none | phylomds consensus
    """
    model, constraint = take_model(options), take_constraint(options)
    sampling = Sampling(
        model, constraint=constraint, schedule=take_schedule(options, seed), **options
    )
    with Report(report) as record:
        alignment, parts, pruned = read_filtered(
            files, reading, aligned_if_needed, filters, partitions, model
        )
        sampling = replace(sampling, partitions=parts, constraint=constraint and pruned(constraint))
        record.finished("read")
        with error_context(files[0]):
            tree = pruned(read_tree(start)) if start else start_tree(alignment, seed)
            found = sample_trees(alignment, tree, sampling, checkpoint_at(checkpoint))
        record.finished("sample")
        record.add_diagnosis(found.diagnosis)
        write_trees(output, found.trees)
        if trace:
            write_trace(trace, found.trace)
