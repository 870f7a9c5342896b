"""The errors that are the user's to fix. Anything else is a bug, and keeps its traceback."""


class DataError(ValueError):
    """Input that cannot be used. The message is one line: place, cause, remedy."""

    #: The file at fault, once a reader has named it.
    source: str | None = None

    def __str__(self) -> str:
        message = super().__str__()
        return f"{self.source}: {message}" if self.source else message


class OptionError(ValueError):
    """Options that are unknown, or cannot be used together."""
