"""The options of each stage, shared between its own command and `run`."""

import click

from phylomds.cli.common import Decorator, seed_option, together
from phylomds.cli.values import INPUT, OUTPUT, POSITIVE, TREE_INPUT, Number, WordOr, one_of

SCORING = ("match", "mismatch", "matrix", "gap_open", "gap_extend", "end_gaps")
align_options = together(
    click.option(
        "--reference",
        type=INPUT,
        metavar="NAME|FILE",
        help="Align each sequence to this one, not all pairs.",
    ),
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
    click.option(
        "--end-gaps", type=one_of("free", "scored"), default="free", help="Gaps at the two ends."
    ),
)

_DNA_MODELS = ("jc69", "k80", "f81", "f84", "tn93", "logdet")
_PROTEIN_MODELS = ("poisson", "lg", "wag", "jtt")
sequence_distance_options = together(
    click.option(
        "--model",
        type=one_of("raw", "snp", *_DNA_MODELS, *_PROTEIN_MODELS),
        help="Model of the distances.  [default: by likelihood, with each site's rate]",
    ),
    click.option(
        "--gamma", type=WordOr(POSITIVE, "auto"), help="Shape (alpha) of the sites' gamma rates."
    ),
    click.option(
        "--gaps",
        type=one_of("pairwise", "complete"),
        default="pairwise",
        help="Skip an unknown site for that pair, or for all.",
    ),
)
distance_options = together(
    sequence_distance_options,
    click.option("--scale/--no-scale", default=True, help="Whether to standardise each trait."),
    click.option(
        "--zeros",
        type=one_of("smooth", "contml"),
        default="smooth",
        help="Treat a frequency of 0 as the limit of small ones, or as contml does.",
    ),
)


def transform_option(default: str) -> Decorator:
    return click.option(
        "--transform",
        type=one_of("sqrt", "none"),
        default=default,
        help="Embed the square roots of the distances, or the distances themselves.",
    )


mds_options = together(
    transform_option("sqrt"),
    click.option(
        "--dims",
        type=WordOr(click.IntRange(1), "auto", "all"),
        default="all",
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
    click.option(
        "--objective",
        type=one_of("brownian", "length"),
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
