"""A Dask cluster of Slurm jobs that lasts as long as one command."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from phylomds.errors import DataError, extra
from phylomds.runtime.cluster import use_client
from phylomds.runtime.messages import counted, log
from phylomds.runtime.signals import cleaning_up

# Dask serves pages about itself even without a dashboard. Only this machine may see them.
_PRIVATE_PAGES = "127.0.0.1:0"
_DASK_WALLTIME = "00:30:00"


def closed_cluster(cores: int, memory: float, directives: Sequence[str]) -> Any:
    """A cluster without workers yet. Only holders of its temporary TLS key can talk to it."""
    with extra("cluster", "--slurm"):
        import cryptography  # noqa: F401
        import dask
        from dask_jobqueue import SLURMCluster

    def configured(key: str) -> list[str]:
        return list(dask.config.get(f"jobqueue.slurm.{key}") or ())

    # The partition's own time limit suits better than Dask's half hour, unless the user set that.
    has_walltime = dask.config.get("jobqueue.slurm.walltime") != _DASK_WALLTIME or _sets_walltime()
    return SLURMCluster(
        cores=cores,
        processes=cores,
        memory=int(memory),
        job_name="phylomds",
        security=True,
        # The workers read the key from here, in files that only their owner can.
        shared_temp_directory=os.getcwd(),
        scheduler_options={"dashboard": False, "dashboard_address": _PRIVATE_PAGES, "services": {}},
        worker_extra_args=[
            *configured("worker-extra-args"),
            "--no-dashboard",
            "--dashboard-address",
            _PRIVATE_PAGES,
        ],
        job_extra_directives=[*configured("job-extra-directives"), *directives],
        job_directives_skip=configured("job-directives-skip") + ["-t "] * (not has_walltime),
        silence_logs=logging.CRITICAL,
    )


def _sets_walltime() -> bool:
    """Whether the user's own files or environment give one."""
    import dask

    return bool(dask.config.get("jobqueue.slurm.walltime", None, dask.config.collect()))


@contextmanager
def slurm_cluster(
    jobs: int, cores: int, memory: float, directives: Sequence[str]
) -> Iterator[None]:
    """Submit the jobs, and cancel them however the block ends."""
    if not shutil.which("sbatch"):
        raise DataError("--slurm needs sbatch, which is not on PATH; run this on the cluster")
    stack = ExitStack()
    with cleaning_up(stack.close):
        cluster = closed_cluster(cores, memory, directives)
        # The process ends without collecting garbage, which is what would remove the key.
        for name in ("_job_ca_file", "_job_cert", "_job_key"):
            stack.enter_context(getattr(cluster, name))
        stack.enter_context(cluster)
        # Dask would only log a refusal, and then wait for ever.
        script = cluster.job_script()
        trial = subprocess.run(
            ["sbatch", "--test-only"], input=script, capture_output=True, text=True
        )
        if trial.returncode:
            raise DataError(f"Slurm refuses the job: {trial.stderr}")
        cluster.scale(jobs=jobs)
        log.info(f"submitted {counted(jobs, 'Slurm job')}; waiting for the first to start")
        stack.enter_context(use_client(cluster.get_client())).wait_for_workers(1)
        yield
