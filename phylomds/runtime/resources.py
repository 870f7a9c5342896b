"""The CPUs and memory that this job was given, which may be far less than the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

lazy import psutil

from phylomds.errors import DataError

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")

# Smaller requests are not worth the time that it takes to look up the limits.
_ALWAYS_FITS = 16 << 20

# Those of Slurm, QuantisedDistances Engine, PBS Pro, Torque and LSF.
_CPU_VARIABLES = (
    *("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS"),
    *("NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC"),
)

_limit: ContextVar[float | None] = ContextVar("memory", default=None)


def available_cpus() -> int:
    """The least of the CPU affinity, the cgroup quota and what a scheduler says."""
    affinity = getattr(os, "sched_getaffinity", None)
    limits = [len(affinity(0)) if affinity else os.cpu_count() or 1, *_counts(*_CPU_VARIABLES)]
    for folder in _cgroup_folders("cpu"):
        quota = _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2:
            limits.append(math.ceil(quota[0] / quota[1]))
    return max(1, min(limits))


@contextmanager
def use_memory(limit: float | None) -> Iterator[None]:
    """Inside the block, refuse jobs that would take the process past so many bytes."""
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)


def available_memory() -> int:
    """Bytes that this process may still take: by the machine, cgroups, Slurm and `ulimit -v`."""
    process = psutil.Process()
    used = process.memory_info()
    left = [psutil.virtual_memory().total - used.rss]
    if limit := _limit.get():
        left.append(int(limit) - used.rss)
    cpus = _counts("SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK")[:1] or [1]
    granted = _counts("SLURM_MEM_PER_NODE") or [m * cpus[0] for m in _counts("SLURM_MEM_PER_CPU")]
    left += [(megabytes << 20) - used.rss for megabytes in granted]
    for folder in _cgroup_folders("memory"):
        left += [cap - used.rss for cap in _numbers(folder, "memory.max", "memory.limit_in_bytes")]
    if hasattr(psutil, "RLIMIT_AS"):
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            left.append(cap - used.vms)
    return max(0, min(left))


def require_memory(needed: float, job: str, remedy: str = "use fewer taxa") -> None:
    """Refuse now a job that the kernel would kill later."""
    if needed > _ALWAYS_FITS and needed > (left := available_memory()):
        raise DataError(
            f"{job} needs {needed / 1e9:,.2f} GB of memory, and this job has {left / 1e9:,.2f} GB"
            f" left; ask for more memory, or {remedy}"
        )


def _counts(*variables: str) -> list[int]:
    """The values of those environment variables that are set to a number above 0."""
    values = (os.environ.get(variable, "").strip() for variable in variables)
    return [int(value) for value in values if value.isdecimal() and int(value)]


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Our cgroup and its ancestors, in version 1 or 2: a limit on any of them binds."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(group.lstrip("/"))
                # "cpuacct,cpu" may be mounted as "cpu,cpuacct", but "cpu" always links to it.
                for mount in {controllers, controllers and controller}:
                    yield from (CGROUP_ROOT / mount / part for part in (own, *own.parents))


def _numbers(folder: Path, *files: str) -> list[int]:
    """The whole numbers in those of the files that exist; "max" and -1 mean no limit."""
    words: list[str] = []
    for name in files:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
