"""The errors that are the user's to fix. Anything else is a bug, and keeps its traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class DataError(ValueError):
    """Input that cannot be used. The message is one line: place, cause, remedy."""

    #: The file at fault, once a reader has named it.
    source: str | None = None

    def __str__(self) -> str:
        message = super().__str__()
        return f"{self.source}: {message}" if self.source else message


class OptionError(ValueError):
    """Options that are unknown, or cannot be used together.

    Every message names options as Python spells them, in backticks; commands show their flags.
    """


class MissingExtra(ImportError):
    """An optional part that is not installed. The message says how to get it."""


@contextmanager
def extra(name: str, purpose: str) -> Iterator[None]:
    """Turn the failed import of an optional package into a hint."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"{purpose} needs phylomds[{name}]; in a clone, run: pip install '.[{name}]'"
        ) from error
