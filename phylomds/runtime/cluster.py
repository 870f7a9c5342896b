"""Spreading work over a Dask cluster. Without one, the same tasks run on threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

lazy import dask
lazy from distributed import KilledWorker, get_worker

from phylomds import __version__
from phylomds.errors import DataError, extra
from phylomds.runtime.messages import counted, log
from phylomds.runtime.resources import use_memory
from phylomds.runtime.threads import in_order, parallel_map, use_threads

_client: ContextVar[Any] = ContextVar("client", default=None)
_CONNECTION_SECONDS = 15
_WORKER_HEADROOM = 0.9

WORKERS_DIED = "every worker that took this on died; give the workers more memory"


@contextmanager
def use_cluster(client: Any) -> Iterator[None]:
    """Inside a `with` block, spread the wide jobs over a Dask cluster.

    Args:
        client: A `distributed.Client`.
    """
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)


@contextmanager
def distributing[Item, Result](
    work: Callable[[Item], Result], lost: Callable[[Item], Result] | None = None
) -> Iterator[Callable[[Iterable[Item]], Iterator[Result]]]:
    """Yield a `map` of this work, which is sent once. It must pickle, and return its effects.

    An item on which worker after worker dies gets the result `lost(item)`, or is an error.
    """
    if not (client := _client.get()):
        yield partial(parallel_map, work)
        return
    # As a task's result, and not as scattered data, it can be made again if its worker dies.
    with_work = client.submit(_Parcel(work).open, pure=False)

    def submit(item: Item) -> Callable[[], Result]:
        future = client.submit(_perform, __version__, with_work, _Parcel(item), pure=False)
        return partial(_result, future, lost and partial(lost, item))

    yield lambda items: in_order(submit, items, 16 + 4 * sum(client.nthreads().values()))


def _result[Result](future: Any, lost: Callable[[], Result] | None) -> Result:
    try:
        return future.result()
    except KilledWorker as error:
        if lost:
            return lost()
        raise DataError(WORKERS_DIED) from error


def distributed_map[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    lost: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """`parallel_map`, on the cluster if there is one."""
    with distributing(work, lost) as apply:
        yield from apply(items)


class _Parcel:
    """Keeps Dask from reading a value as part of its task graph."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents

    def open(self) -> Any:
        return self.contents


def _perform[Result](version: str, work: Callable[[Any], Result], item: _Parcel) -> Result:
    if version != __version__:
        raise DataError(f"a worker has phylomds {__version__}, not {version}; install the same")
    # A worker has only its share of its job's memory, and Dask stops it just short of that.
    share = _WORKER_HEADROOM * (get_worker().memory_manager.memory_limit or 0)
    with use_threads(1), use_memory(share), use_cluster(None):
        return work(item.open())


@contextmanager
def use_client(client: Any) -> Iterator[Any]:
    """`use_cluster` for a client of our own, which is closed afterwards."""
    quiet = {"distributed.admin.large-graph-warning-threshold": "1TB"}
    with client, use_cluster(client), dask.config.set(quiet):
        yield client


@contextmanager
def existing_cluster(scheduler: str) -> Iterator[None]:
    """Use the scheduler at an address, or the one that a scheduler file names."""
    with extra("cluster", "a Dask cluster"):
        from distributed import Client
    if ":" not in scheduler and not os.path.exists(scheduler):
        raise DataError(f"{scheduler} is neither a scheduler file nor an address such as host:8786")
    where = {"scheduler_file" if os.path.exists(scheduler) else "address": scheduler}
    try:
        client = Client(**where, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError, KeyError) as error:
        raise DataError(f"no Dask scheduler answers at {scheduler} ({error})") from error
    with use_client(client):
        log.info(f"using a cluster of {counted(len(client.nthreads()), 'worker')}")
        yield
