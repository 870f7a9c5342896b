"""The options that describe a substitution model."""

from typing import TYPE_CHECKING, Any

import click

from phylomds.cli.common import Decorator, together
from phylomds.cli.values import POSITIVE, ListOf, one_of
from phylomds.runtime.messages import log

if TYPE_CHECKING:
    from phylomds.likelihood.model import Model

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
            type=one_of("jc69", "k80", "hky", "gtr", "lg", "wag", "jtt"),
            help="Model of the likelihood.  [default: gtr for DNA, lg for protein]",
        ),
        click.option(
            f"--{prefix}rates",
            type=one_of("gamma", "none"),
            default="gamma",
            help="How rates vary between sites.",
        ),
    )


search_options = together(
    click.option(
        "--thorough", is_flag=True, help="Perturb and restart the search: slower, better."
    ),
    click.option("--support", is_flag=True, help="Add SH-like local supports."),
)


def take_model(options: dict[str, Any]) -> "Model":
    """Remove `model_options` and `parameter_options` from a command's, and build their value."""
    from phylomds.likelihood.model import Model

    parameters = {name: options.pop(name) for name in PARAMETERS}
    return Model(options.pop("model"), options.pop("rates"), **parameters)


def announce_likelihood(value: float) -> None:
    """The line that scripts look for, so it has no prefix."""
    log.info(f"log-likelihood: {value:.6f}", extra={"bare": True})
