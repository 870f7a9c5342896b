"""Notes, warnings and progress. Notes and warnings go through the `phylomds` logger."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import current_thread, main_thread
from typing import SupportsInt
lazy from difflib import get_close_matches

lazy from tqdm import tqdm

log = logging.getLogger("phylomds")
_held: ContextVar[list[logging.LogRecord] | None] = ContextVar("held", default=None)
_recorded: ContextVar[list[str] | None] = ContextVar("recorded", default=None)


def some(items: Sequence[str], total: int | None = None, most: int = 10) -> str:
    """The first few items of a list that may be very long, for a one-line message."""
    shown = items[:most]
    rest = (len(items) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice which a mistyped word is closest to, if any is close."""
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), folded, 1)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""


def counted(number: SupportsInt, noun: str, plural: str | None = None) -> str:
    """A number with its noun: "1 pair", "2 pairs"."""
    return f"{int(number):,} {noun if number == 1 else plural or noun + 's'}"


@contextmanager
def silenced() -> Iterator[list[logging.LogRecord]]:
    """Hold back the messages of a side job, apart from the one about compiling, and list them."""
    held: list[logging.LogRecord] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """List this job's warnings as they are shown."""
    token = _recorded.set(warnings := list[str]())
    try:
        yield warnings
    finally:
        _recorded.reset(token)


def are_notes_shown() -> bool:
    """Whether a note would reach anyone, and so is worth any work."""
    return _held.get() is None and log.isEnabledFor(logging.INFO)


def _is_shown(record: logging.LogRecord) -> bool:
    if (held := _held.get()) is None or record.module == "kernel_cache":
        if (warnings := _recorded.get()) is not None and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return True
    held.append(record)
    return False


log.addFilter(_is_shown)


@contextmanager
def progress(what: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar, drawn only on a terminal and after a second."""
    is_seen = are_notes_shown() and current_thread() is main_thread() and sys.stderr.isatty()
    if total == 1 or not is_seen:
        yield lambda _: None
        return
    with tqdm(desc=what, total=total, delay=1, leave=False, unit="", unit_scale=True) as bar:
        yield bar.update


def tracked[Item](what: str, total: int | None, items: Iterable[Item]) -> Iterator[Item]:
    """The items, each of which advances a bar."""
    with progress(what, total) as advance:
        for item in items:
            yield item
            advance(1)
