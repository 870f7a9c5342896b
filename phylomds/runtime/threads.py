"""Parallelism: serial kernels that release the GIL, on a pool of threads.

numba's own threading layers are not used: one dies after a fork, the other when two Python
threads enter it. Work is divided in the same way whatever the thread count, so results agree.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

lazy from threadpoolctl import threadpool_limits

from phylomds.checks import require_count
from phylomds.runtime.resources import available_cpus

_chosen: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads that work started from here may use."""
    return _chosen.get() or available_cpus()


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Inside a `with` block, use so many threads.

    Args:
        count: None means all the CPUs that the job was given.
    """
    require_count("count", count, 1)
    token = _chosen.set(count)
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def bounded_blas() -> Iterator[None]:
    """Hold the BLAS libraries that are loaded to our thread count."""
    with threadpool_limits(thread_count()):
        yield


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map` on threads: in order, and only a few items ahead, so that streams stay streams."""
    if (isinstance(items, Sized) and len(items) < 2) or (count := thread_count()) == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(count)

    def submit(item: Item) -> Callable[[], Result]:
        context = copy_context()
        context.run(_chosen.set, 1)
        return pool.submit(context.run, work, item).result

    try:
        yield from in_order(submit, items, 2 * count)
    finally:
        # Waiting here would make an interrupt last as long as the slowest kernel.
        pool.shutdown(wait=False, cancel_futures=True)


def in_order[Result](
    submit: Callable[[Any], Callable[[], Result]], items: Iterable[Any], ahead: int
) -> Iterator[Result]:
    """The results of the items, of which no more than `ahead` wait to be taken.

    `submit` starts an item, and returns the function that waits for it.
    """
    running: deque[Callable[[], Result]] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) > ahead:
            yield running.popleft()()
    while running:
        yield running.popleft()()


def parallel_each[Item](work: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Do `work` on every item for its effect."""
    deque(parallel_map(work, items), maxlen=0)


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(count)."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
