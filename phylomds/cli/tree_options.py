"""The options of commands that read a sample of trees, or root one."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from phylomds.cli.common import together
from phylomds.cli.values import Number
from phylomds.errors import DataError

if TYPE_CHECKING:
    from phylomds.data.tree import Tree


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
    help="Skip the first trees: 500, 0.25 or 25%.",
)

root_options = together(
    click.option("--midpoint", is_flag=True, help="Root in the middle of the longest path."),
    click.option("--outgroup", metavar="A,B", help="Root on the edge above these leaves."),
)


def read_sample(source: str, burn_in: float) -> "tuple[list[Tree], int]":
    """The trees after the burn-in, and how many it took."""
    from phylomds.formats.trees import read_trees

    trees = read_trees(source)
    skipped = int(burn_in if burn_in >= 1 else burn_in * len(trees) + 1e-9)
    if skipped >= len(trees):
        raise DataError(f"a burn-in of {skipped:,} leaves none of the {len(trees):,} trees")
    return trees[skipped:], skipped


def rooter(midpoint: bool, outgroup: str | None, names: Sequence[str]) -> "Callable[[Tree], Tree]":
    """What roots a tree as asked, if at all. The names are checked now, before any long work."""
    from phylomds.data.names import find_all_names
    from phylomds.treespace.rooting import root_at_midpoint, root_on_outgroup

    if midpoint and outgroup:
        raise click.UsageError("give either --midpoint or --outgroup.")
    if not outgroup:
        return root_at_midpoint if midpoint else lambda tree: tree
    parts = [outgroup] if outgroup in names else [part.strip() for part in outgroup.split(",")]
    group = list(dict.fromkeys(filter(None, parts)))
    find_all_names(group, names, "the input")
    return lambda tree: root_on_outgroup(tree, group)
