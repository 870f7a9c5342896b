"""The options of each stage, shared between its own command and `run`."""

import click

from phylomds.cli.common import INPUT, OUTPUT, WordOr, one_of, seed_option, together

distance_options = together(
    click.option(
        "--model",
        type=one_of("raw", "jc69", "k80", "f81"),
        help="Model of the distances.  [default: jc69]",
    ),
)

mds_options = together(
    click.option(
        "--transform",
        type=one_of("sqrt", "none"),
        default="sqrt",
        help="Embed the square roots of the distances, or the distances themselves.",
    ),
    click.option(
        "--dims",
        type=WordOr(click.IntRange(1), "auto", "all"),
        default="all",
        help="Axes to keep; auto takes the fewest that fit well.",
    ),
    click.option("--eigenvalues", type=OUTPUT, metavar="FILE", help="Write all eigenvalues (TSV)."),
)

steiner_options = together(
    click.option(
        "--objective",
        type=one_of("brownian", "length"),
        help="What to minimise.  [default: brownian for sqrt coordinates, otherwise length]",
    ),
    click.option("--start", type=INPUT, metavar="TREE", help="Start the search from this tree."),
    click.option("--points", type=OUTPUT, metavar="FILE", help="Write the Steiner points (CSV)."),
    seed_option,
)
