"""The options that overrule what a reader would tell from the file."""

import functools
from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import Callback, Decorator, together
from phylomds.cli.values import one_of
from phylomds.models.registry import AlphabetName
from phylomds.options.reading import Dots, Naming, Reading, TableKind, Values

_OPTIONS = {
    "alphabet": click.option(
        "--alphabet",
        type=one_of(*choices_of(AlphabetName)),
        help="Kind of sequence.  [default: recognised]",
    ),
    "names": click.option(
        "--names",
        type=one_of(*choices_of(Naming)),
        help="A FASTA name is its header's first word, or all of it.  [default: recognised]",
    ),
    "dots": click.option(
        "--dots",
        type=one_of(*choices_of(Dots)),
        help="What dots in an alignment stand for.  [default: recognised]",
    ),
    "column": click.option(
        "--column", metavar="HEADING|N", help="Of the distances, in a table of pairs."
    ),
    "values": click.option(
        "--values",
        type=one_of(*choices_of(Values)),
        help="What a matrix holds.  [default: recognised]",
    ),
    "kind": click.option(
        "--data", "kind", type=one_of(*choices_of(TableKind)), help="What a table's columns hold."
    ),
}


def reading_options(*names: str) -> Decorator:
    """Add these options, or all. The command gets them as one argument, `reading`."""
    names = names or tuple(_OPTIONS)

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def with_reading(**options: Any) -> None:
            reading = Reading(**{name: options.pop(name) for name in names})
            callback(reading=reading, **options)

        return together(*(_OPTIONS[name] for name in names))(with_reading)

    return decorate
