"""Two trees face to face, with the splits that only one has marked."""

import math

import numpy as np
from matplotlib.figure import Figure

from phylomds.data.arrays import Flags
from phylomds.errors import DataError
from phylomds.options.figures import DEFAULT_STYLE, FigureStyle
from phylomds.plots.canvas import (
    MARK,
    Groups,
    Palette,
    draw_marks,
    page_of,
    sheet,
    styled,
    text_size,
    text_width,
)
from phylomds.plots.frames import fitted_rows, margin_of, require_room
from phylomds.plots.labels import write
from phylomds.plots.layout import Arranged, arrange
from phylomds.plots.legends import Key, Legend
from phylomds.plots.shapes import draw_lines
from phylomds.runtime.messages import counted
from phylomds.tree.rooting import root_on_outgroup
from phylomds.tree.splits import on_shared_leaves, split_keys, warn_left_out
from phylomds.tree.tree import Tree

_WIDTH = 490.0
# The share of that width, the trees' and the links' together, that each tree takes.
_TREE_SHARE = 0.4
_UNTANGLINGS = 4


@styled
def plot_tanglegram(
    one: Tree, other: Tree, groups: Groups | None = None, *, style: FigureStyle = DEFAULT_STYLE
) -> Figure:
    """Two trees face to face, without lengths, so that even the shortest edge that differs shows.

    Args:
        one: The tree on the left.
        other: That on the right. Only the leaves that both have are drawn.
        groups: The group of each name, which colours it.
        style: The page and the lettering.
    """
    trees, left_out = on_shared_leaves([one, other])
    warn_left_out(left_out)
    names = trees[0].names
    if len(names) < 3:
        raise DataError("the two trees share fewer than 3 leaves")
    sides = _untangled(*_rooted_alike(*trees))
    (width, height), margin, size = page_of(style), margin_of(style), text_size(style)
    palette = Palette(names, groups)
    legend = Legend([Key("", palette.key)], size, height - 2 * margin if height else 400)
    name_width = max(map(text_width, names)) + 1 + palette.needs_symbols
    top, foot = margin + 2 * size * bool(one.title and other.title), 2 * size
    across, room = width - 2 * margin - legend.width, height - top - foot - margin
    require_room(across if width else math.inf, "width")
    require_room(room if height else math.inf, "height")
    widest = (0.42 if style.font_size else 0.3) * across / name_width if width else math.inf
    row, font = fitted_rows(len(names), style, room, widest=widest)
    across = across if width else _WIDTH + 2 * font * name_width
    reach, bottom = _TREE_SHARE * (across - 2 * font * name_width), top + row * len(names) + foot
    height = height or max(bottom, margin + legend.height) + margin
    figure, axes = sheet(across + legend.width + 2 * margin, height, style)
    ends = []
    for side, rival, title, direction in zip(sides, sides[::-1], (one.title, other.title), (1, -1)):
        start, step = margin + across * (direction < 0), np.array([direction * font, 0])
        lines = side.elbows() * [direction * reach, row] + [start, top + row / 2]
        draw_lines(axes, lines, row)
        draw_lines(axes, lines[_differing(side.tree, rival.tree), 1:], row, MARK, 3)
        tips = lines[: len(names), 2]
        if palette.key and (palette.needs_symbols or not font):
            draw_marks(axes, tips + 0.7 * step, palette.marks, 0.75 * font or max(2, row / 2))
        if font:
            at, is_right = tips + (0.35 + palette.needs_symbols) * step, direction < 0
            write(axes, at, names, font, palette.colours, ends=is_right, italic=style.italic)
        if one.title and other.title:
            write(axes, np.array([[start, margin + size / 2]]), [title], size, ends=direction < 0)
        ends.append(tips + name_width * step)
    draw_lines(axes, np.stack(ends, axis=1), row, "#999999", 0.6)
    count = len(np.setxor1d(split_keys(trees[0]), split_keys(trees[1])))
    remark = f"{counted(count, 'split')} in only one tree (orange); unrooted, without lengths"
    size = min(0.9 * size, across / text_width(remark))
    write(axes, np.array([[margin, bottom - size / 2]]), [remark], size)
    legend.draw(axes, margin + across, margin)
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
