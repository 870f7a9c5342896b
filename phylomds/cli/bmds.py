from typing import Any

import click

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import (
    field_option,
    refuse_unless,
    report_option,
    seed_option,
    source_argument,
    subcommand,
)
from phylomds.cli.reading_options import reading_options
from phylomds.cli.sampler_options import (
    checkpoint_at,
    checkpoint_option,
    landmarks_option,
    schedule_options,
    take_schedule,
    trace_option,
)
from phylomds.cli.stage_options import transform_option
from phylomds.cli.values import OUTPUT, POSITIVE, ListOf, WordOr
from phylomds.options.mcmc import Bayes
from phylomds.options.reading import OF_MATRICES, Reading
lazy from phylomds.cli.report import Report
lazy from phylomds.formats.coordinates import format_coordinates, write_coordinates
lazy from phylomds.formats.matrix import read_matrix, read_partial_matrix
lazy from phylomds.formats.posterior import write_intervals, write_trace
lazy from phylomds.formats.streams import error_context, write
lazy from phylomds.mds.bayesian.solve import bayesian_mds


@subcommand
@cluster_options
@source_argument("MATRIX")
@reading_options(*OF_MATRICES)
@transform_option("none")
@click.option(
    "--dims",
    type=WordOr(click.IntRange(1), "auto"),
    default="auto",
    help="Axes; auto chooses by MDSIC.",
)
@landmarks_option
@click.option("--allow-missing", is_flag=True, help="Accept unknown distances, and predict them.")
@click.option(
    "--noise-prior",
    type=ListOf(POSITIVE),
    metavar="SHAPE,SCALE",
    help="Inverse gamma prior on the noise variance.  [default: scaled to the data]",
)
@click.option(
    "--axis-prior",
    type=ListOf(POSITIVE),
    metavar="SHAPE,SCALE",
    help="The same, on the variance along each axis.",
)
@field_option(
    Bayes,
    "sampler",
    help="Hamiltonian Monte Carlo, or Zhang's particle sampler for a few points.",
)
@click.option("--particles", type=click.IntRange(2), metavar="N", help="For pmmh.  [default: 2000]")
@click.option("--step-size", type=POSITIVE, help="Of pmmh's proposals.  [default: tuned]")
@schedule_options()
@checkpoint_option
@seed_option
@click.option("--draws", type=OUTPUT, metavar="FILE", help="Write draws of the points (CSV).")
@click.option("--draw-count", type=click.IntRange(1), default=200, metavar="N", help="How many.")
@click.option(
    "--intervals", type=OUTPUT, metavar="FILE", help="Write each distance's 95% interval (TSV)."
)
@trace_option
@report_option
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    metavar="FILE",
    help="Write the mean here.  [default: stdout, unless another output takes it]",
)
def command(
    source: str,
    reading: Reading,
    transform: Any,
    dims: Any,
    allow_missing: bool,
    checkpoint: str | None,
    seed: int,
    draws: str | None,
    draw_count: int,
    intervals: str | None,
    trace: str | None,
    report: str | None,
    output: str | None,
    **options: Any,
) -> None:
    """Turn distances into coordinates with uncertainty, by Bayesian scaling.

    Writes the posterior mean of the points.

    Example: phylomds bmds examples/mammals.phy --transform sqrt --dims 8 --draws - |
    phylomds steiner | phylomds consensus
    """
    refuse_unless(draws, "--draws", "draw_count")
    bayes = Bayes(schedule=take_schedule(options, seed), **options)
    with Report(report) as record:
        read = read_partial_matrix if allow_missing else read_matrix
        matrix = read(source, column=reading.column, values=reading.values)
        with error_context(source):
            posterior = bayesian_mds(matrix, transform, dims, bayes, checkpoint_at(checkpoint))
        record.finished("bmds")
        record.add_diagnosis(posterior.diagnosis)
        if output or "-" not in (draws, intervals, trace):
            write_coordinates(output or "-", posterior.mean())
        if trace:
            write_trace(trace, posterior.trace)
        if draws:
            write(draws, format_coordinates(posterior.draws(draw_count), draws=True))
        if intervals:
            write_intervals(intervals, posterior, matrix)
