from typing import Any

import click

from phylomds.cli.common import (
    INPUT,
    output_option,
    report_option,
    seed_option,
    source_argument,
    subcommand,
)
from phylomds.cli.model_options import (
    announce_likelihood,
    model_options,
    parameter_options,
    search_options,
    take_model,
)
from phylomds.cli.stage_options import alphabet_option


@subcommand
@source_argument("TREES")
@click.option("--alignment", type=INPUT, required=True, metavar="FILE", help="The sequences.")
@alphabet_option
@model_options()
@parameter_options
@search_options
@click.option("--keep-topology", is_flag=True, help="Fit only the lengths and the model.")
@click.option("--score-only", is_flag=True, help="Leave the tree as it is.")
@seed_option
@report_option
@output_option
def command(
    source: str,
    alignment: str,
    alphabet: str | None,
    thorough: bool,
    keep_topology: bool,
    score_only: bool,
    report: str | None,
    output: str,
    **options: Any,
) -> None:
    """Improve trees by maximum likelihood.

    The model's parameters are estimated, unless they are given.

    Example: phylomds nj examples/mammals.phy | phylomds refine --alignment examples/mammals.fasta
    """
    from phylomds.alignment.diagnosis import require_alignment
    from phylomds.cli.report import Report
    from phylomds.formats.sequences import read_sequences
    from phylomds.formats.streams import about
    from phylomds.formats.trees import read_trees, write_trees
    from phylomds.likelihood.refine import Effort, Refinement, refine

    if thorough + keep_topology + score_only > 1:
        raise click.UsageError("give only one of --thorough, --keep-topology and --score-only.")
    if source == alignment == "-":
        raise click.UsageError("the trees and the alignment cannot both be standard input.")
    effort: Effort = "lengths" if keep_topology else "thorough" if thorough else "search"
    refinement = Refinement(take_model(options), "score" if score_only else effort, **options)
    with Report(report) as record:
        sequences, trees = read_sequences(alignment, alphabet), read_trees(source)
        with about(alignment):
            require_alignment(sequences, "a likelihood")
        record.finished("read")
        with about(source):
            results = [refine(sequences, tree, refinement) for tree in trees]
        record.finished("refine")
        record.add_likelihoods(results)
        write_trees(output, [result.tree for result in results])
    for result in results:
        announce_likelihood(result.log_likelihood)
