"""The options of the commands that run Markov chains."""

from typing import TYPE_CHECKING, Any

import click

from phylomds.cli.common import Decorator, count_option, together
from phylomds.cli.values import OUTPUT

if TYPE_CHECKING:
    from phylomds.sampling.chains import Checkpoint, Schedule

SCHEDULE = ("chains", "burn_in", "iterations", "max_iterations")


def schedule_options(burn_in: int = 500) -> Decorator:
    return together(
        count_option("--chains", 1, 4, "Independent chains."),
        count_option("--burn-in", 0, burn_in, "Iterations in which each chain tunes itself."),
        count_option("--iterations", 20, 1000, "Iterations of each chain after that, at least."),
        count_option("--max-iterations", 20, 16_000, "Sample on until converged, up to so many."),
    )


checkpoint_option = click.option(
    "--checkpoint", type=OUTPUT, metavar="FILE", help="Save progress, and resume from it."
)
trace_option = click.option(
    "--trace", type=OUTPUT, metavar="FILE", help="Write the parameters of every draw (TSV)."
)
landmarks_option = count_option(
    "--landmarks", 3, None, "Use only the distances to so many random taxa."
)


def take_schedule(options: dict[str, Any], seed: int) -> "Schedule":
    """Remove the options of `schedule_options` from a command's, and build their values."""
    from phylomds.sampling.chains import Schedule

    return Schedule(**{name: options.pop(name) for name in SCHEDULE}, seed=seed)


def checkpoint_at(path: str | None) -> "Checkpoint | None":
    from phylomds.formats.checkpoint import CheckpointFile

    if path == "-":
        raise click.UsageError("--checkpoint needs a file.")
    return CheckpointFile(path) if path else None
