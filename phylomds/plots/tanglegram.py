"""Two trees face to face, with the splits that only one has marked."""

import numpy as np
from matplotlib.figure import Figure

from phylomds.data.arrays import Flags
from phylomds.errors import DataError
from phylomds.plots.canvas import (
    INK,
    MARK,
    Groups,
    Palette,
    add_legend,
    legend_width,
    sheet,
    styled,
    text_width,
)
from phylomds.plots.labels import write
from phylomds.plots.layout import Arranged, arrange
from phylomds.plots.trees import FONT, MARGIN, TOP, draw_lines, row_height
from phylomds.runtime.messages import counted
from phylomds.tree.rooting import root_on_outgroup
from phylomds.tree.splits import on_shared_leaves, split_keys, warn_left_out
from phylomds.tree.tree import Tree

_WIDTH, _GAP = 200.0, 90.0
_UNTANGLINGS = 4


@styled
def plot_tanglegram(one: Tree, other: Tree, groups: Groups | None = None) -> Figure:
    """Lengths are left out, so that even the shortest edge that differs can be seen."""
    trees, left_out = on_shared_leaves([one, other])
    warn_left_out(left_out)
    names = trees[0].names
    if len(names) < 3:
        raise DataError("the two trees share fewer than 3 leaves")
    sides = _untangled(*_rooted_alike(*trees))
    palette, row = Palette(names, groups), row_height(len(names))
    font, entries = FONT * row, palette.entries()
    half = MARGIN + _WIDTH + font * (max(map(text_width, names)) + 1)
    figure, axes = sheet(2 * half + _GAP + legend_width(entries), TOP + row * len(names) + MARGIN)
    ends = []
    for side, rival, direction in zip(sides, sides[::-1], (1, -1)):
        start = MARGIN if direction > 0 else 2 * half + _GAP - MARGIN
        lines = side.elbows() * [direction * _WIDTH, row] + [start, TOP]
        draw_lines(axes, lines, row)
        draw_lines(axes, lines[_differing(side.tree, rival.tree), 1:], row, MARK, 3)
        tips = lines[: len(names), 2] + [direction * font / 3, 0]
        write(axes, tips, names, font, palette.colours, ends=direction < 0)
        ends.append(
            np.column_stack([np.full(len(names), half + _GAP * (direction < 0)), tips[:, 1]])
        )
    draw_lines(axes, np.stack(ends, axis=1), row, "#999999", 0.6)
    count = len(np.setxor1d(split_keys(trees[0]), split_keys(trees[1])))
    remark = f"{counted(count, 'split')} in only one tree (orange); unrooted, without lengths"
    if one.title and other.title:
        remark = f"{one.title} (left) and {other.title} (right): {remark}"
    axes.text(MARGIN, 18, remark, va="center", color=INK)
    add_legend(figure, entries)
    return figure


def _differing(tree: Tree, rival: Tree) -> Flags:
    return ~np.isin(split_keys(tree), split_keys(rival))


def _rooted_alike(one: Tree, other: Tree) -> list[Tree]:
    """On the split that both have and that is most even, so that rooting adds no crossings."""
    smaller = np.minimum(one.leaf_counts, len(one) - one.leaf_counts)[:-1]
    node = int(np.argmax(smaller * ~_differing(one, other)))
    places = one.leaf_starts[: len(one)] - one.leaf_starts[node]
    group = [
        one.names[leaf] for leaf in np.flatnonzero((places >= 0) & (places < one.leaf_counts[node]))
    ]
    return [root_on_outgroup(tree, group) for tree in (one, other)]


def _untangled(one: Tree, other: Tree) -> list[Arranged]:
    """Each in turn orders its sisters by the mean row of their leaves in the other."""
    sides = [arrange(tree, lengths=False) for tree in (one, other)]
    for turn in range(1, 1 + _UNTANGLINGS):
        tree, rows = sides[turn % 2].tree, sides[1 - turn % 2].rows[: len(one)]
        means = np.array(tree.sums_below(rows.astype(int).tolist())) / tree.leaf_counts
        sides[turn % 2] = arrange(tree, means, lengths=False)
    return sides
