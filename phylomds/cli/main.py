"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
from importlib import import_module
from typing import NoReturn

import click

from phylomds import __version__
from phylomds.cli.wording import with_flags
from phylomds.errors import DataError, MissingExtra, OptionError
from phylomds.runtime.messages import suggestion
from phylomds.runtime.signals import exit_on_signals

GROUPS = {
    "Build trees": ("run", "batch", "refine", "sample", "species", "nj", "upgma"),
    "Group samples": ("cluster",),
    "Run one stage": ("align", "distance", "mds", "bmds", "steiner"),
    "Work with trees": ("compare", "consensus", "mean", "pca", "root", "edit"),
    "Draw, simulate and set up": ("plot", "simulate", "compile"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)


class _Commands(click.Group):
    """Imports a command's module only when it is asked for."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return import_module(f"phylomds.cli.{cmd_name}").command
        if not ctx.resilient_parsing:
            hint = suggestion(cmd_name, COMMANDS)
            if not hint and os.path.isfile(cmd_name):
                hint = f" For a tree: phylomds run {cmd_name}"
            ctx.fail(f"No such command {cmd_name!r}.{hint}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            commands = (import_module(f"phylomds.cli.{name}").command for name in names)
            with formatter.section(title):
                rows = [(n.ljust(9), c.get_short_help_str(70)) for n, c in zip(names, commands)]
                formatter.write_dl(rows)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="phylomds")
def phylomds() -> None:
    """Build phylogenies through geometry: distances, scaling, Steiner tree.

    Example: phylomds run seqs.fasta > tree.nwk
    """


def invoke(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    try:
        return phylomds.main(arguments, "phylomds", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort, KeyboardInterrupt:
        return 130
    except OptionError as error:
        return _fail(str(error), 2)
    except (DataError, MissingExtra) as error:
        return _fail(str(error), 1)
    except OSError as error:
        return _fail(f"{error.filename or 'standard output'}: {error.strerror or error}", 1)
    except MemoryError:
        return _fail("out of memory; ask for more, or use fewer taxa", 1)


def _fail(message: str, status: int) -> int:
    click.echo(f"phylomds: error: {with_flags(' '.join(message.splitlines()))}", err=True)
    return status


def main() -> NoReturn:
    # Idle BLAS threads spin while numpy loads; `bounded_blas` asks for more when they can help.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imports make many objects and no garbage.
    gc.set_threshold(200_000)
    exit_on_signals()
    try:
        status = invoke()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    # Every output is flushed by now. Tearing down numba takes a tenth of a small run, and an
    # ordinary exit would wait for kernels that were interrupted.
    os._exit(status)
