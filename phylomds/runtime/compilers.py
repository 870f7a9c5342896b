"""Compiling in other processes, as numba does one kernel at a time in each."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from phylomds.runtime import kernel_cache
from phylomds.runtime.numba_internals import argument_types
from phylomds.runtime.signals import cleaning_up
from phylomds.runtime.threads import thread_count

# Each takes up to a gigabyte.
_MOST_PROCESSES = 4


@contextmanager
def compiler(
    arguments: list[str], environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """A quiet Python process, which ends with the block at the latest."""
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", *arguments]
    # It must find this very package and cache, from any working folder.
    paths = {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "PHYLOMDS_CACHE_DIR": os.path.abspath(kernel_cache.cache_folder().parent),
    }
    environment = {**os.environ, **paths, **environment}
    with (
        subprocess.Popen(
            command, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE, env=environment
        ) as process,
        cleaning_up(process.kill),
    ):
        yield process


@contextmanager
def compiling_ahead(package: str, arguments: list[str]) -> Iterator[None]:
    """If any kernel is missing, that process compiles those of `package` until they are needed."""
    started: list[subprocess.Popen[bytes]] = []

    def on_miss(name: str) -> None:
        if name.startswith(package):
            for process in filter(lambda each: each.returncode is None, started):
                process.communicate()
        elif not started:
            environment = {}
            if not kernel_cache.cache_is_writable():
                environment["PHYLOMDS_CACHE_DIR"] = root = stack.enter_context(TemporaryDirectory())
                kernel_cache.usable_folders().append(Path(root, kernel_cache.cache_folder().name))
            started.append(stack.enter_context(compiler(arguments, environment)))

    with ExitStack() as stack:
        kernel_cache.on_miss.append(on_miss)
        stack.callback(kernel_cache.on_miss.remove, on_miss)
        yield


def compile_in_shares(module: str, jobs: list[str], environment: Mapping[str, str]) -> None:
    """Run a module in several processes, each with its share of the jobs as arguments."""
    count = min(thread_count(), _MOST_PROCESSES)
    with ExitStack() as stack:
        commands = (["-m", module, *jobs[first::count]] for first in range(count))
        for process in [stack.enter_context(compiler(each, environment)) for each in commands]:
            errors = process.communicate()[1].decode(errors="replace")
            if process.returncode:
                raise RuntimeError(f"compiling ended with status {process.returncode}\n{errors}")


def _compile_like(file: Path) -> None:
    """Compile for the present target the kernel that was stored for another."""
    module, _, name = file.name.partition("-")[0].rpartition(".")
    if payload := kernel_cache.intact_payload(file):
        getattr(import_module(module), name).compile(argument_types(payload))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        _compile_like(Path(argument))
