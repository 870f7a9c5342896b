"""The kinds of value that options take."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from phylomds.runtime.messages import suggestion


class _OutputPath(click.Path):
    """Fails before the work, not after it, if the file could not be written."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, allow_dash=True)

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = Path(value)
        with suppress(FileNotFoundError):
            path.stat()  # which fails on a loop of links
        if value != "-" and not path.exists() and not os.access(path.parent, os.W_OK):
            raise OSError(0, "its folder does not exist, or cannot be written", value)
        return super().convert(value, param, ctx)


class Number(click.FloatRange):
    """A finite number in a range. click's own lets nan through."""

    name = "number"

    def _describe_range(self) -> str:
        return "" if self.min is None else super()._describe_range()

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class Size(click.ParamType[float]):
    """An amount of memory as Slurm writes it: 500M, 8G or 1.5TB, in powers of 1024."""

    name = "size"

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        parts = re.fullmatch(r"(\d+\.?\d*) ?([KMGT])I?B?", str(value).strip().upper())
        if not parts or not float(parts[1]):
            self.fail(f"{value!r} is not an amount such as 500M or 8G.", param, ctx)
        return float(parts[1]) * 1024 ** (1 + "KMGT".index(parts[2]))


class WordOr(click.ParamType[Any]):
    """One of a few words, or a value of another type."""

    def __init__(self, other: click.ParamType[Any], *words: str) -> None:
        self.name = "|".join(["N", *words])
        self._other, self._words = other, words

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if str(value).lower() in self._words:
            return value.lower()
        try:
            return self._other.convert(value, param, ctx)
        except click.BadParameter:
            message = f"{value!r} is not a positive number or {' or '.join(self._words)}."
            self.fail(message + suggestion(value, self._words), param, ctx)

    def shell_complete(self, ctx: Any, param: Any, incomplete: str) -> list[Any]:
        return one_of(*self._words).shell_complete(ctx, param, incomplete)


class Suggested(click.ParamType[str]):
    """Any text, in lower case. The shell completes it from a few usual ones."""

    name = "name"

    def __init__(self, *words: str) -> None:
        self._words = words

    def convert(self, value: Any, param: Any, ctx: Any) -> str:
        return str(value).lower()

    def shell_complete(self, ctx: Any, param: Any, incomplete: str) -> list[Any]:
        return one_of(*self._words).shell_complete(ctx, param, incomplete)


class ListOf(click.ParamType[list[Any]]):
    """Comma-separated values."""

    name = "list"

    def __init__(self, item: click.ParamType[Any]) -> None:
        self._item = item

    def convert(self, value: Any, param: Any, ctx: Any) -> list[Any]:
        return [self._item.convert(part.strip(), param, ctx) for part in value.split(",")]

    def shell_complete(self, ctx: Any, param: Any, incomplete: str) -> list[Any]:
        done, comma, last = incomplete.rpartition(",")
        items = self._item.shell_complete(ctx, param, last)
        for item in items:
            item.value = done + comma + item.value
        return items


class _Choice(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return super().get_invalid_choice_message(value, ctx) + suggestion(value, self.choices)


INPUT = click.Path(readable=False, allow_dash=True)
#: Trees that the command's own tree may replace.
TREE_INPUT = click.Path(readable=False, allow_dash=True)
OUTPUT = _OutputPath()
POSITIVE = Number(0, min_open=True)


def one_of(*values: str) -> click.Choice[str]:
    return _Choice(values, case_sensitive=False)
