"""The options that spread a command's work over several machines."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from phylomds.cli.common import Callback, count_option, refuse_unless, together
from phylomds.cli.values import Size
lazy from phylomds.runtime.cluster import existing_cluster
lazy from phylomds.runtime.slurm import slurm_cluster

_options = together(
    click.option("--scheduler", metavar="ADDRESS|FILE", help="Use this Dask cluster."),
    click.option("--slurm", is_flag=True, help="Start a Dask cluster of Slurm jobs."),
    count_option("--slurm-jobs", 1, 4, "How many."),
    count_option("--slurm-cores", 1, 4, "CPUs of each."),
    click.option("--slurm-memory", type=Size(), default="8G", help="Memory of each."),
    click.option(
        "--slurm-option", multiple=True, metavar="TEXT", help="For sbatch, such as --time=2:00:00."
    ),
)
_OF_SLURM = ("slurm_jobs", "slurm_cores", "slurm_memory", "slurm_option")


def cluster_options(callback: Callback) -> Callback:
    """Add the options, and run the command with the cluster that they ask for."""

    @functools.wraps(callback)
    def with_cluster(scheduler: str | None, slurm: bool, **options: Any) -> None:
        refuse_unless(slurm, "--slurm", *_OF_SLURM)
        of_slurm = [options.pop(name) for name in _OF_SLURM]
        if scheduler and slurm:
            raise click.UsageError("give either --scheduler or --slurm.")
        cluster: AbstractContextManager[object] = nullcontext()
        if scheduler:
            cluster = existing_cluster(scheduler)
        elif slurm:
            cluster = slurm_cluster(*of_slurm)
        with cluster:
            callback(**options)

    return _options(with_cluster)
