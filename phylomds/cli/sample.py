from typing import Any

import click

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import (
    count_option,
    output_option,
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
from phylomds.options.reading import OF_SEQUENCES, Reading


@subcommand
@cluster_options
@source_argument("ALIGNMENT")
@count_option("--trees", 1, 1000, "Trees to write.")
@reading_options(*OF_SEQUENCES)
@model_options()
@parameter_options
@click.option("--prior-mean", type=POSITIVE, default=0.1, help="Of a branch's exponential prior.")
@count_option("--temperatures", 1, 2, "Tempered trees in each chain.")
@start_option
@schedule_options(burn_in=300)
@checkpoint_option
@seed_option
@trace_option
@output_option
def command(
    source: str,
    reading: Reading,
    start: str | None,
    checkpoint: str | None,
    seed: int,
    trace: str | None,
    output: str,
    **options: Any,
) -> None:
    """Sample trees from their posterior.

    The burn-in is left out, so the trees are ready to be summarised.

    Example: phylomds sample examples/mammals.fasta --model jc69 --rates none | phylomds consensus
    """
    from phylomds.alignment.diagnosis import require_aligned
    from phylomds.formats.posterior import write_trace
    from phylomds.formats.sequences import read_sequences_as
    from phylomds.formats.streams import about
    from phylomds.formats.trees import read_tree, write_trees
    from phylomds.likelihood.posterior.solve import Sampling, sample_trees
    from phylomds.pipeline.run import start_tree

    sampling = Sampling(take_model(options), schedule=take_schedule(options, seed), **options)
    alignment = read_sequences_as(source, reading)
    with about(source):
        require_aligned(alignment, "a likelihood")
        tree = read_tree(start) if start else start_tree(alignment, seed)
        found = sample_trees(alignment, tree, sampling, checkpoint_at(checkpoint))
    write_trees(output, found.trees)
    if trace:
        write_trace(trace, found.trace)
