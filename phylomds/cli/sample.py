from typing import Any

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import (
    field_option,
    output_option,
    report_option,
    seed_option,
    source_argument,
    subcommand,
)
from phylomds.cli.model_options import model_options, parameter_options, take_model
from phylomds.cli.reading_options import reading_options
from phylomds.cli.sampler_options import (
    checkpoint_at,
    checkpoint_option,
    schedule_options,
    take_schedule,
    trace_option,
)
from phylomds.cli.stage_options import start_option
from phylomds.cli.values import POSITIVE
from phylomds.options.likelihood import Sampling
from phylomds.options.reading import OF_SEQUENCES, Reading


@subcommand
@cluster_options
@source_argument("SEQUENCES")
@field_option(Sampling, "trees", "Trees to write.", least=1)
@reading_options(*OF_SEQUENCES)
@model_options()
@parameter_options
@field_option(Sampling, "prior_mean", type=POSITIVE, help="Of a branch's exponential prior.")
@field_option(Sampling, "temperatures", "Tempered trees in each chain.", least=1)
@start_option
@schedule_options(Sampling().schedule.burn_in)
@checkpoint_option
@seed_option
@trace_option
@report_option
@output_option
def command(
    source: str,
    reading: Reading,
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
    from phylomds.alignment.diagnosis import why_unaligned
    from phylomds.alignment.multiple import align
    from phylomds.cli.report import Report
    from phylomds.formats.posterior import write_trace
    from phylomds.formats.sequences import read_sequences_as
    from phylomds.formats.streams import error_context
    from phylomds.formats.trees import read_tree, write_trees
    from phylomds.likelihood.posterior.solve import sample_trees
    from phylomds.pipeline.run import start_tree

    sampling = Sampling(take_model(options), schedule=take_schedule(options, seed), **options)
    with Report(report) as record:
        alignment = read_sequences_as(source, reading)
        record.finished("read")
        with error_context(source):
            alignment = align(alignment) if why_unaligned(alignment) else alignment
            tree = read_tree(start) if start else start_tree(alignment, seed)
            found = sample_trees(alignment, tree, sampling, checkpoint_at(checkpoint))
        record.finished("sample")
        record.add_diagnosis(found.diagnosis)
        write_trees(output, found.trees)
        if trace:
            write_trace(trace, found.trace)
