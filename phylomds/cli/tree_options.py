"""The options of commands that read a sample of trees, or root one."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import click

from phylomds.cli.common import together
from phylomds.cli.values import Number
from phylomds.errors import DataError
from phylomds.formats.folders import TREE_FILE, files_in, stem_of
from phylomds.runtime.messages import log, some
lazy from phylomds.data.names import find_all_names, find_names
lazy from phylomds.formats.streams import error_context
lazy from phylomds.formats.trees import read_runs
lazy from phylomds.tree.rooting import root_at_midpoint, root_on_outgroup
lazy from phylomds.tree.tree import Tree, titles_of


def _count_or_share(ctx: click.Context, param: click.Parameter, text: str) -> float:
    amount = Number(0).convert(text.removesuffix("%"), param, ctx)
    amount /= 100 if text.endswith("%") else 1
    if amount >= 1 and (text.endswith("%") or amount != int(amount)):
        raise click.BadParameter("give a whole number of trees, or a share below 1 or 100%.")
    return amount


burn_in_option = click.option(
    "--burn-in",
    default="0",
    metavar="N|SHARE",
    callback=_count_or_share,
    help="Skip the first trees of each run: 500, 0.25 or 25%.",
)

root_options = together(
    click.option("--midpoint", is_flag=True, help="Root in the middle of the longest path."),
    click.option("--outgroup", metavar="A,B", help="Root on the edge above these leaves."),
)


def error_context_of(files: Sequence[str]) -> AbstractContextManager[None]:
    """`error_context` for work on the trees of several files."""
    return error_context(files[0] if len(files) == 1 else f"{files[0]} and {len(files) - 1:,} more")


def read_sample(files: Sequence[str], burn_in: float = 0) -> tuple[list[Tree], list[int]]:
    """The trees after each run's burn-in, and their numbers among all.

    The trees of several files are named after those, unless their own titles tell them apart.
    """
    trees, numbers, titles, total = list["Tree"](), list[int](), list[str](), 0
    stems = Counter(map(stem_of, paths := files_in(files, TREE_FILE)))
    for file in paths:
        runs, first = read_runs(file), total
        stem = stem_of(file) if stems[stem_of(file)] == 1 else file
        for run in runs:
            skipped = int(burn_in if burn_in >= 1 else burn_in * len(run) + 1e-9)
            if skipped >= len(run):
                with error_context(file):
                    raise DataError(
                        f"a burn-in of {skipped:,} leaves none of the {len(run):,} trees"
                    )
            trees += run[skipped:]
            numbers += (own := range(total + skipped + 1, (total := total + len(run)) + 1))
            is_alone = len(runs) == len(run) == 1
            titles += (
                stem if is_alone else f"{stem}_{x.title or n - first}"
                for x, n in zip(run[skipped:], own)
            )
    if len(paths) > 1 and not titles_of(trees):
        trees = [replace(tree, title=title) for tree, title in zip(trees, titles)]
    return trees, numbers


def for_each[Result](trees: Sequence[Tree], work: Callable[[Tree], Result]) -> list[Result]:
    """An error about one tree of many gives its number."""
    results = []
    for number, tree in enumerate(trees, 1):
        try:
            results.append(work(tree))
        except DataError as error:
            raise DataError(f"tree {number}: {error}") if len(trees) > 1 else error from None
    return results


def rooter(midpoint: bool, outgroup: str | None, names: Sequence[str]) -> Callable[[Tree], Tree]:
    """What roots a tree as asked, if at all. The names are checked now, before any long work."""
    if midpoint and outgroup:
        raise click.UsageError("give either --midpoint or --outgroup.")
    if not outgroup:
        return root_at_midpoint if midpoint else lambda tree: tree
    parts = [outgroup] if outgroup in names else [part.strip() for part in outgroup.split(",")]
    group = list(dict.fromkeys(filter(None, parts)))

    def present(names: Sequence[str]) -> list[str]:
        found = [name for name, place in zip(group, find_names(group, names)) if place >= 0]
        if not found:
            find_all_names(group, names, "the input")
        return found

    def root(tree: Tree) -> Tree:
        if absent := sorted({*group} - {*(found := present(tree.names))}):
            log.warning(f"rooted on the rest of the outgroup, where a tree lacks {some(absent)}")
        return root_on_outgroup(tree, found)

    present(names)
    return root
