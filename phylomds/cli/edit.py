import os
from collections.abc import Sequence

import click

from phylomds.cli.common import files_argument, output_option, refuse_unless, subcommand
from phylomds.cli.tree_options import burn_in_option, error_context_of, for_each, read_sample
from phylomds.cli.values import INPUT, TREE_INPUT, Number
from phylomds.runtime.messages import log, some
lazy from phylomds.data.names import find_all_names, find_names
lazy from phylomds.formats.metadata import MetadataTable, read_names
lazy from phylomds.formats.trees import write_trees
lazy from phylomds.tree.editing import edit_tree


@subcommand
@files_argument(kind=TREE_INPUT)
@click.option("--keep", "kept", type=INPUT, metavar="A,B|FILE", help="Keep only these leaves.")
@click.option("--drop", type=INPUT, metavar="A,B|FILE", help="Remove these leaves.")
@click.option("--min-support", type=Number(0), help="Collapse the edges with less: 0.7, or 70.")
@click.option("--min-length", type=Number(0), help="Collapse the inner edges that are shorter.")
@click.option("--rename", type=INPUT, metavar="FILE", help="A table of old and new names.")
@click.option("--rename-column", metavar="HEADING", help="Of the new.  [default: beside the old]")
@burn_in_option
@output_option
def command(
    files: tuple[str, ...],
    kept: str | None,
    drop: str | None,
    rename: str | None,
    rename_column: str | None,
    burn_in: float,
    output: str,
    **limits: float | None,
) -> None:
    """Prune trees, collapse their weak edges, or rename their leaves.

    With no option, it writes any file of trees as Newick.

    Example: phylomds edit examples/mammals.nwk --drop mouse,rat
    """
    refuse_unless(rename, "--rename", "rename_column")
    with error_context_of(files):
        trees, _ = read_sample(files, burn_in)
        names, new_names = list(dict.fromkeys(x for tree in trees for x in tree.names)), None
        keep, dropped = (_names_in(given, names) if given else None for given in (kept, drop))
        if rename:
            new_names = MetadataTable(rename, names).column(rename_column, "new name")
        edited = for_each(
            trees, lambda x: edit_tree(x, keep=keep, drop=dropped or (), rename=new_names, **limits)
        )
    write_trees(output, edited)


def _names_in(given: str, names: Sequence[str]) -> list[str]:
    """A name, those in a file, or a list with commas."""
    listed = [given] if given in names else given.split(",")
    if given not in names and (given == "-" or os.path.exists(given)):
        listed = read_names(given, names)
    known = set(names)
    listed = [x if x in known else x.strip(" \t,;\"'") for x in map(str.strip, listed)]
    listed = list(dict.fromkeys(filter(None, listed)))
    absent = [name for name, place in zip(listed, find_names(listed, names)) if place < 0]
    if len(absent) == len(listed):
        find_all_names(listed, names, "every tree")
    if absent:
        log.warning(f"no tree has {some(absent)}")
    return listed
