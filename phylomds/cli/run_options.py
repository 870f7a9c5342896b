"""The options that `run` and `batch` share, and the settings that they stand for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from phylomds.cli.common import field_option, refuse_unless, together
from phylomds.cli.filter_options import filter_options, mask_at
from phylomds.cli.model_options import model_options, search_options, take_constraint
from phylomds.cli.sampler_options import SCHEDULE, landmarks_option, schedule_options, take_schedule
from phylomds.cli.stage_options import (
    SCORING,
    SEARCH,
    align_options,
    distance_options,
    effort_of,
    mds_options,
    steiner_options,
)
from phylomds.cli.tree_options import root_options
from phylomds.cli.values import Number
from phylomds.options.likelihood import Partition, Refinement
from phylomds.options.mcmc import Bayes
from phylomds.options.model import Model
from phylomds.options.settings import Settings
from phylomds.options.stages import Scoring, Search
lazy from phylomds.cli.genes import partitions_for
lazy from phylomds.data.sequences import Sequences
lazy from phylomds.formats.trees import read_tree

_OF_REFINEMENT = ("support", "fast_bootstrap", "partitions", "constraint")
_OF_SETTINGS = (
    *("align", "pairs", "trim", "model", "gamma", "gaps", "scale", "zeros", "root_value"),
    *("transform", "dims", "refit", "method", "bootstrap", "transfer", "constant_sites"),
    "max_missing",
)

run_options = together(
    click.option(
        "--align/--no-align",
        default=None,
        help="Whether to align first.  [default: if they need it]",
    ),
    align_options,
    filter_options,
    distance_options,
    click.option(
        "--root-value", type=Number(), metavar="X", help="Every trait's value at the root."
    ),
    field_option(
        Settings,
        "method",
        help="With the matrix of all distances, or without.  [default: large above 10,000 taxa]",
    ),
    mds_options,
    steiner_options,
    field_option(Settings, "refit", help="Refit the lengths to the distances (least squares)."),
    click.option("--refine", is_flag=True, help="Improve the tree by maximum likelihood."),
    model_options("ml-"),
    search_options,
    field_option(Settings, "bootstrap", "Add supports from so many replicates."),
    field_option(Settings, "transfer", help="Make them transfer supports."),
    click.option("--bayes", is_flag=True, help="Scale by `bmds`, which gives the tree supports."),
    landmarks_option,
    schedule_options(),
    root_options,
)


def take_settings(options: dict[str, Any]) -> Settings:
    """Remove the stages' options from a command's, and build their value."""

    def take(*names: str) -> dict[str, Any]:
        return {name: options.pop(name) for name in names}

    refines, is_bayesian, start = take("refine", "bayes", "start").values()
    refuse_unless(refines, "--refine", "ml_model", "ml_rates", *_OF_REFINEMENT)
    refuse_unless(is_bayesian, "--bayes", "landmarks", *SCHEDULE)
    search = Search(start=read_tree(start) if start else None, **take(*SEARCH))
    model = Model(*take("ml_model", "ml_rates").values())
    thorough, landmarks = take("thorough", "landmarks").values()
    refinement = Refinement(
        model,
        "thorough" if thorough else "search",
        seed=search.seed,
        constraint=take_constraint(options),
        **take("support", "fast_bootstrap"),
    )
    schedule = take_schedule(options, search.seed)
    return Settings(
        scoring=Scoring(**take(*SCORING)),
        effort=effort_of(options.pop("fast"), thorough),
        mask=mask_at(options.pop("mask")),
        search=search,
        refinement=refinement if refines else None,
        bayes=Bayes(schedule=schedule, landmarks=landmarks) if is_bayesian else None,
        **take(*_OF_SETTINGS),
    )


def with_partitions(
    settings: Settings, data: object, path: str | None, genes: Sequence[Partition] = ()
) -> Settings:
    if not (settings.refinement and isinstance(data, Sequences)):
        return settings
    model = (settings.with_likelihood_model().refinement or settings.refinement).model
    partitions = partitions_for(data, path, model, genes)
    return replace(settings, refinement=replace(settings.refinement, partitions=partitions))
