"""The options that describe a substitution model."""

from typing import Any

import click

from phylomds.cli.common import Decorator, field_option, together
from phylomds.cli.values import INPUT, POSITIVE, ListOf, one_of
from phylomds.options.likelihood import Refinement
from phylomds.options.model import Model
from phylomds.runtime.messages import log
lazy from phylomds.formats.trees import read_tree
lazy from phylomds.tree.tree import Tree

PARAMETERS = ("kappa", "frequencies", "exchanges", "gamma")
parameter_options = together(
    click.option("--kappa", type=POSITIVE, help="Transition/transversion rate ratio."),
    click.option("--frequencies", type=ListOf(POSITIVE), metavar="A,C,G,T", help="Of the bases."),
    click.option(
        "--exchanges", type=ListOf(POSITIVE), metavar="AC,AG,AT,CG,CT,GT", help="For gtr."
    ),
    click.option(
        "--gamma", type=POSITIVE, metavar="ALPHA", help="Shape of the sites' gamma rates."
    ),
)


def model_options(prefix: str = "") -> Decorator:
    return together(
        click.option(
            f"--{prefix}model",
            metavar="NAME",
            help="Of the likelihood: hky, LG+F+R5, auto...  [default: GTR+G, or LG+G]",
        ),
        click.option(
            f"--{prefix}rates",
            type=one_of("gamma", "none"),
            default=Model.rates,
            help="How rates vary between sites.",
        ),
        click.option("--partitions", type=INPUT, metavar="FILE", help="In RAxML's form, or NEXUS."),
        click.option("--constraint", type=INPUT, metavar="TREE", help="Keep this tree's splits."),
    )


search_options = together(
    click.option("--thorough", is_flag=True, help="Work longer, for a better result."),
    field_option(Refinement, "support", help="Add SH-like local supports."),
    field_option(Refinement, "fast_bootstrap", "Add supports in the manner of UFBoot2."),
)


def take_model(options: dict[str, Any]) -> Model:
    """Remove `model_options` and `parameter_options` from a command's, and build their value."""
    parameters = {name: options.pop(name) for name in PARAMETERS}
    return Model(options.pop("model"), options.pop("rates"), **parameters)


def take_constraint(options: dict[str, Any]) -> Tree | None:
    path = options.pop("constraint")
    return read_tree(path) if path else None


def announce_likelihood(value: float) -> None:
    """The line that scripts look for, so it has no prefix."""
    log.info(f"log-likelihood: {value:.6f}", extra={"bare": True})
