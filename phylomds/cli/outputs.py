"""No output may replace an input, or another output."""

import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

import click

from phylomds.cli.values import INPUT, OUTPUT, TREE_INPUT

#: What `run --keep` may write.
KEPT_FILES = ("alignment.fasta", "distances.phy", "coordinates.csv", "eigenvalues.tsv", "tree.nwk")


def identity(path: str | os.PathLike[str], standard: int = 0) -> Hashable:
    """The same for every name of one file. "-" is the descriptor `standard`."""
    with suppress(OSError):
        found = os.stat(standard if path == "-" else path)
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino
    return (path, standard) if path == "-" else os.path.realpath(path)


def refuse_clashes(ctx: click.Context, listed: Iterable[str] = ()) -> None:
    """A tree may be rewritten in place; nothing else. `listed` are inputs that no option names."""
    outputs = {}
    for name, path in _outputs(ctx):
        key = identity(path, 1)
        if key in outputs and path != os.devnull:
            raise click.UsageError("two outputs go to the same place; give each its own file.", ctx)
        outputs[key] = name
    inputs = [
        (param.type, path) for kind in (INPUT, TREE_INPUT) for param, path in _paths(ctx, kind)
    ]
    for kind, path in [*inputs, *((INPUT, path) for path in listed)]:
        output = outputs.get(identity(path))
        is_rewritten = kind is TREE_INPUT and output == _tree_output(ctx)
        if output and not is_rewritten and (path == "-" or os.path.isfile(path)):
            shown = "standard input" if path == "-" else path
            raise click.UsageError(f"an output would replace the input {shown}; name another.", ctx)


def _tree_output(ctx: click.Context) -> str:
    return "tree_out" if "tree_out" in ctx.params else "output"


def _outputs(ctx: click.Context) -> Iterator[tuple[str, str]]:
    yield from ((param.name or "", path) for param, path in _paths(ctx, OUTPUT))
    if folder := ctx.params.get("keep"):
        source, tree = identity((*ctx.params["files"], "-")[0]), identity(ctx.params["output"], 1)
        for name in KEPT_FILES:
            # A run from a kept file leaves that file as it is, and both trees are the same.
            if identity(folder / name) not in (source, tree if name == "tree.nwk" else None):
                yield "output" if name == "tree.nwk" else "keep", str(folder / name)


def _paths(ctx: click.Context, kind: object) -> Iterator[tuple[click.Parameter, str]]:
    for param in ctx.command.params:
        value = ctx.params.get(param.name or "")
        if param.name == "files" and not (value or ctx.params.get("listing")):
            value = "-"
        if param.type is kind and value:
            yield from ((param, path) for path in ([value] if isinstance(value, str) else value))
