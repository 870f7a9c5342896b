from dataclasses import replace
from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import (
    files_argument,
    output_option,
    refuse_unless,
    report_option,
    seed_option,
    subcommand,
)
from phylomds.cli.filter_options import Filters, filters_option
from phylomds.cli.model_options import (
    announce_likelihood,
    model_options,
    parameter_options,
    search_options,
    take_constraint,
    take_model,
)
from phylomds.cli.reading_options import reading_options
from phylomds.cli.sampler_options import checkpoint_at, checkpoint_option
from phylomds.cli.stage_options import constant_sites_option
from phylomds.cli.tree_options import error_context_of, for_each, read_sample
from phylomds.cli.values import INPUT, TREE_INPUT, ListOf, Number, one_of
from phylomds.options.likelihood import PenaltyKind
from phylomds.options.reading import OF_SEQUENCES, Reading
lazy from phylomds.cli.genes import as_given, read_filtered
lazy from phylomds.cli.report import Report
lazy from phylomds.formats.trees import read_tree, write_trees
lazy from phylomds.likelihood.refine import refine
lazy from phylomds.likelihood.shrink import shrink
lazy from phylomds.options.likelihood import Effort, Penalty, Refinement


@subcommand
@files_argument(kind=TREE_INPUT)
@click.option(
    "--alignment",
    type=INPUT,
    required=True,
    multiple=True,
    metavar="FILE",
    help="The sequences; or several genes, or a folder.",
)
@reading_options(*OF_SEQUENCES)
@filters_option
@model_options()
@parameter_options
@search_options
@click.option("--add", is_flag=True, help="Place the sequences that the tree lacks.")
@click.option("--keep-topology", is_flag=True, help="Fit only the lengths and the model.")
@click.option("--score-only", is_flag=True, help="Leave the tree as it is.")
@click.option(
    "--penalty",
    type=one_of(*choices_of(PenaltyKind)),
    help="Shrink toward a guide tree, or shrink edges to 0.",
)
@click.option(
    "--strength",
    "strengths",
    type=ListOf(Number(0)),
    metavar="C,...",
    help="Of the penalty; each gives a tree.  [default: chosen]",
)
@click.option("--guide", type=INPUT, metavar="TREE", help="The ridge's guide tree.")
@click.option("--guide-lengths", is_flag=True, help="Keep the guide's lengths; do not refit them.")
@constant_sites_option
@checkpoint_option
@seed_option
@report_option
@output_option
def command(
    files: tuple[str, ...],
    alignment: tuple[str, ...],
    partitions: str | None,
    checkpoint: str | None,
    reading: Reading,
    filters: Filters,
    thorough: bool,
    keep_topology: bool,
    score_only: bool,
    penalty: Any,
    strengths: list[float] | None,
    guide: str | None,
    guide_lengths: bool,
    report: str | None,
    output: str,
    **options: Any,
) -> None:
    """Improve trees by maximum likelihood.

    The model's parameters are estimated, unless they are given.

    Example: phylomds nj examples/mammals.phy | phylomds refine --alignment examples/mammals.fasta
    """
    if thorough + keep_topology + score_only > 1:
        raise click.UsageError("give only one of --thorough, --keep-topology and --score-only.")
    if "-" in alignment and "-" in files:
        raise click.UsageError("the trees and the alignment cannot both be standard input.")
    effort: Effort = "lengths" if keep_topology else "thorough" if thorough else "search"
    model, constraint = take_model(options), take_constraint(options)
    refinement = Refinement(
        model, "score" if score_only else effort, constraint=constraint, **options
    )
    refuse_unless(penalty, "--penalty", "strengths", "guide", "guide_lengths")
    refuse_unless(not penalty, "a search, not --penalty", "add")
    if penalty:
        penalty = Penalty(
            penalty, strengths or (), read_tree(guide) if guide else None, guide_lengths
        )
    with Report(report) as record:
        sequences, parts, pruned = read_filtered(
            alignment, reading, as_given, filters, partitions, model
        )
        trees, _ = read_sample(files)
        refuse_unless(len(trees) == 1 and not penalty, "one tree and no penalty", "checkpoint")
        trees = [*map(pruned, trees)]
        refinement = replace(
            refinement, partitions=parts, constraint=constraint and pruned(constraint)
        )
        if guide:
            penalty = replace(penalty, guide=pruned(penalty.guide))
        record.finished("read")
        with error_context_of(files):
            if penalty:
                shrunk = for_each(trees, lambda tree: shrink(sequences, tree, penalty, refinement))
                results = [result for own in shrunk for result in own]
            else:
                results = for_each(
                    trees,
                    lambda tree: refine(sequences, tree, refinement, checkpoint_at(checkpoint)),
                )
        record.finished("refine")
        record.add_likelihoods(results)
        write_trees(output, [result.tree for result in results])
    for result in results:
        announce_likelihood(result.log_likelihood)
