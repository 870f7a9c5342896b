"""What every command has: its input, -o, --threads and so on. Loads neither numpy nor numba."""

import dataclasses
import functools
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from click.core import ParameterSource

from phylomds.checks import choices_of
from phylomds.cli.outputs import refuse_clashes
from phylomds.cli.values import INPUT, OUTPUT, Size, one_of
from phylomds.cli.wording import with_flags
from phylomds.options.stages import Search
from phylomds.runtime.messages import log
from phylomds.runtime.resources import use_memory
from phylomds.runtime.threads import use_threads

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda callback: functools.reduce(lambda f, add: add(f), decorators[::-1], callback)


def refuse_unless(condition: object, flag: str, *names: str) -> None:
    """Refuse options that were given, but would do nothing without `flag`."""
    ctx = click.get_current_context()
    for param in ctx.command.params:
        is_given = ctx.get_parameter_source(param.name or "") is ParameterSource.COMMANDLINE
        if param.name in names and is_given and not condition:
            raise click.UsageError(f"{(param.secondary_opts or param.opts)[-1]} needs {flag}.", ctx)


def piped_input() -> str:
    """Standard input, unless that would mean waiting at a terminal."""
    if not sys.stdin or sys.stdin.isatty():
        raise click.UsageError("no input: name a file, or pipe one in.")
    return "-"


def _named_or_piped(ctx: click.Context, _: click.Parameter, source: str | None) -> str | None:
    return source if source or ctx.resilient_parsing else piped_input()


def source_argument(metavar: str) -> Decorator:
    return click.argument(
        "source", metavar=f"[{metavar}]", type=INPUT, required=False, callback=_named_or_piped
    )


def _several_or_piped(
    ctx: click.Context, _: click.Parameter, files: tuple[str, ...]
) -> tuple[str, ...]:
    return files if files or ctx.resilient_parsing else (piped_input(),)


def files_argument(metavar: str = "TREES", kind: click.ParamType[Any] = INPUT) -> Decorator:
    """Any number of files, or folders of them."""
    return click.argument(
        "files", metavar=f"[{metavar}]...", type=kind, nargs=-1, callback=_several_or_piped
    )


def field_option(options: type, name: str, help: str, **extra: Any) -> Decorator:
    """The option for a field of a dataclass, with its default and any words that it allows."""
    (field,) = (each for each in dataclasses.fields(options) if each.name == name)
    flag, words = f"--{name.replace('_', '-')}", choices_of(field.type)
    known: dict[str, Any] = {"is_flag": True} if field.type is bool else {"default": field.default}
    if words:
        known["type"] = one_of(*words)
    elif field.type in (int, int | None):
        known |= {"type": click.IntRange(extra.pop("least", 0)), "metavar": "N"}
    return click.option(flag, help=help, **(known | extra))


def count_option(name: str, least: int, default: int | None, help: str) -> Decorator:
    return click.option(name, type=click.IntRange(least), default=default, metavar="N", help=help)


output_option = click.option(
    "-o", "--output", type=OUTPUT, default="-", metavar="FILE", help="Write here, not to stdout."
)
report_option = click.option(
    "--report", type=OUTPUT, metavar="FILE", help="Write versions, options and timings (JSON)."
)
seed_option = field_option(Search, "seed", "Seed for random choices.")


def subcommand(callback: Callback) -> click.Command:
    """Make a command of a function, adding --threads, --memory and --quiet."""

    @functools.wraps(callback)
    def with_runtime(
        threads: int | None, memory: float | None, quiet: bool, **options: Any
    ) -> None:
        refuse_clashes(click.get_current_context())
        with _messages_on_stderr(quiet), use_threads(threads), use_memory(memory):
            callback(**options)

    # The example ends the help, unwrapped, so that it can be copied.
    text, _, example = (callback.__doc__ or "").partition("Example:")
    epilog = "\b\nExample:\n  " + " ".join(example.split()).replace(" | ", " |\n    ")
    settings = {"show_default": True, "max_content_width": 100}
    command = click.command(help=text, epilog=epilog, context_settings=settings)(with_runtime)
    command.params += [
        click.Option(
            ["-t", "--threads"],
            type=click.IntRange(1),
            metavar="N",
            help="Threads to use.  [default: the job's CPUs]",
        ),
        click.Option(
            ["--memory"], type=Size(), help="Refuse work past this.  [default: the job's]"
        ),
        click.Option(["-q", "--quiet"], is_flag=True, help="Show only warnings and errors."),
    ]
    return command


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        kind = "warning: " if record.levelno >= logging.WARNING else ""
        prefix = "" if hasattr(record, "bare") else f"phylomds: {kind}"
        return prefix + with_flags(record.getMessage())


def _is_new(message: str, said: set[str]) -> bool:
    is_new = message not in said
    said.add(message)
    return is_new


@contextmanager
def _messages_on_stderr(quiet: bool) -> Iterator[None]:
    handler, level = logging.StreamHandler(), log.level
    handler.setFormatter(_Formatter())
    # A warning that holds for every tree of a file is said once.
    said: set[str] = set()
    handler.addFilter(lambda record: hasattr(record, "bare") or _is_new(record.getMessage(), said))
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
