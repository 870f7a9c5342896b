"""Notes, warnings and progress. Notes and warnings go through the `phylomds` logger."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("phylomds")


def some(items: Sequence[str], total: int | None = None, most: int = 10) -> str:
    """The first few items of a list that may be very long, for a one-line message."""
    shown = items[:most]
    rest = (len(items) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun: "1 pair", "2 pairs"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


@contextmanager
def silenced() -> Iterator[None]:
    """Hold back the messages of a side job, apart from the one about compiling."""

    def is_about_compiling(record: logging.LogRecord) -> bool:
        return record.module == "kernel_cache"

    log.addFilter(is_about_compiling)
    try:
        yield
    finally:
        log.removeFilter(is_about_compiling)


@contextmanager
def progress(what: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar, drawn only on a terminal and after a second."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=what, total=total, delay=1, leave=False, unit="", unit_scale=True) as bar:
        yield bar.update


def tracked(what: str, total: int, items: Iterable[Item]) -> Iterator[Item]:
    """The items, each of which advances a bar."""
    with progress(what, total) as advance:
        for item in items:
            yield item
            advance(1)
