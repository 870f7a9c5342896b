"""The options of the commands that run Markov chains."""

from typing import Any

import click

from phylomds.cli.common import Decorator, field_option, together
from phylomds.cli.values import OUTPUT
from phylomds.options.mcmc import Bayes, Schedule
lazy from phylomds.formats.checkpoint import CheckpointFile
lazy from phylomds.mcmc.chains import Checkpoint

SCHEDULE = ("chains", "burn_in", "iterations", "max_iterations")


def schedule_options(burn_in: int = Schedule.burn_in) -> Decorator:
    return together(
        field_option(Schedule, "chains", "Independent chains.", least=1),
        field_option(
            Schedule, "burn_in", "Iterations in which each chain tunes itself.", default=burn_in
        ),
        field_option(
            Schedule, "iterations", "Iterations of each chain after that, at least.", least=20
        ),
        field_option(
            Schedule, "max_iterations", "Sample on until converged, up to so many.", least=20
        ),
    )


checkpoint_option = click.option(
    "--checkpoint", type=OUTPUT, metavar="FILE", help="Save progress, and resume from it."
)
trace_option = click.option(
    "--trace", type=OUTPUT, metavar="FILE", help="Write the parameters of every draw (TSV)."
)
landmarks_option = field_option(
    Bayes, "landmarks", "Use only the distances to so many random taxa.", least=3
)


def take_schedule(options: dict[str, Any], seed: int) -> Schedule:
    """Remove the options of `schedule_options` from a command's, and build their values."""
    return Schedule(**{name: options.pop(name) for name in SCHEDULE}, seed=seed)


def checkpoint_at(path: str | None) -> Checkpoint | None:
    if path == "-":
        raise click.UsageError("--checkpoint needs a file.")
    return CheckpointFile(path) if path else None
