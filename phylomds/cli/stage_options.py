"""The options of each stage, shared between its own command and `run`."""

from dataclasses import fields

import click

from phylomds.checks import choices_of
from phylomds.cli.common import Decorator, field_option, seed_option, together
from phylomds.cli.filter_options import reference_option
from phylomds.cli.values import (
    OUTPUT,
    POSITIVE,
    TREE_INPUT,
    ListOf,
    Number,
    Suggested,
    WordOr,
    one_of,
)
from phylomds.models.registry import families
from phylomds.options.settings import Settings
from phylomds.options.stages import AlignmentEffort, Dims, Scoring, Search, Transform

SCORING = tuple(field.name for field in fields(Scoring))
align_options = together(
    reference_option,
    field_option(Settings, "pairs", "Align every pair apart, as Zhang's method does."),
    field_option(Settings, "trim", "Drop the columns that are mostly gaps."),
    click.option("--fast", is_flag=True, help="Align with the least effort."),
    click.option("--match", type=POSITIVE, help="Score of equal residues.  [default for DNA: 5]"),
    click.option("--mismatch", type=Number(), help="Cost of unequal ones.  [default for DNA: 4]"),
    click.option(
        "--matrix", metavar="NAME", help="Table of scores.  [default for protein: BLOSUM62]"
    ),
    click.option("--gap-open", type=Number(), help="Cost of a gap.  [default: DNA 20, protein 10]"),
    click.option(
        "--gap-extend",
        type=Number(),
        help="Cost of each residue in it.  [default: DNA 4, protein 1]",
    ),
    field_option(Scoring, "end_gaps", help="Gaps at the two ends."),
)


def effort_of(fast: bool, thorough: bool) -> AlignmentEffort | None:
    if fast and thorough:
        raise click.UsageError("give either --fast or --thorough.")
    return "fast" if fast else "thorough" if thorough else None


constant_sites_option = click.option(
    "--constant-sites",
    type=ListOf(click.IntRange(0)),
    metavar="A,C,G,T",
    help="The constant columns that an alignment of SNPs leaves out.",
)

sequence_distance_options = together(
    click.option(
        "--model",
        metavar="NAME",
        type=Suggested(*(each.name for each in families("distance"))),
        help="Such as jc69, k80, tn93, snp or lg.  [default: with each site's rate]",
    ),
    click.option(
        "--gamma", type=WordOr(POSITIVE, "auto"), help="Shape (alpha) of the sites' gamma rates."
    ),
    field_option(
        Settings,
        "gaps",
        help="Skip an unknown site for that pair, or for all.",
    ),
    constant_sites_option,
)
distance_options = together(
    sequence_distance_options,
    click.option("--scale/--no-scale", default=True, help="Whether to standardise each trait."),
    field_option(
        Settings,
        "zeros",
        help="Treat a frequency of 0 as the limit of small ones, or as contml does.",
    ),
)


def transform_option(default: str) -> Decorator:
    return click.option(
        "--transform",
        type=one_of(*choices_of(Transform)),
        default=default,
        help="Embed the square roots of the distances, or the distances themselves.",
    )


mds_options = together(
    transform_option(Settings.transform),
    click.option(
        "--dims",
        type=WordOr(click.IntRange(1), *choices_of(Dims)),
        default=Settings.dims,
        help="Axes to keep; auto takes the fewest that fit well.",
    ),
)
eigenvalues_option = click.option(
    "--eigenvalues", type=OUTPUT, metavar="FILE", help="Write all eigenvalues (TSV)."
)

start_option = click.option(
    "--start", type=TREE_INPUT, metavar="TREE", help="Start from this tree."
)

SEARCH = ("objective", "exact", "time_limit", "seed")
steiner_options = together(
    field_option(
        Search,
        "objective",
        help="What to minimise.  [default: brownian for sqrt coordinates, otherwise length]",
    ),
    click.option(
        "--exact/--heuristic",
        default=None,
        help="How to minimise length.  [default: exactly, if that takes seconds]",
    ),
    click.option(
        "--time-limit",
        type=POSITIVE,
        metavar="SECONDS",
        help="End an exact search after this long.",
    ),
    start_option,
    seed_option,
)
points_option = click.option(
    "--points", type=OUTPUT, metavar="FILE", help="Write the Steiner points (CSV)."
)
