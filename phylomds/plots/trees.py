"""Trees, alone or face to face. The page grows with the leaves, so that no two names overlap."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from phylomds.data.arrays import Floats
from phylomds.errors import OptionError
from phylomds.options.stages import TreeLayout
from phylomds.plots.canvas import (
    FAINT,
    INK,
    LONGEST_SIDE,
    Groups,
    Palette,
    add_legend,
    dot,
    legend_width,
    sheet,
    styled,
    text_width,
)
from phylomds.plots.labels import write
from phylomds.plots.layout import Arranged, arrange, on_circle, round_length, support_text, upright
from phylomds.runtime.messages import log
from phylomds.tree.tree import Tree

MARGIN, TOP = 15.0, 40.0
#: A larger tree is drawn without names.
MOST_NAMES = 20_000
#: The font's size, as a share of a row's height.
FONT = 0.8
_WIDTH = 420.0
_SUPPORT_BANDS = {0.95: INK, 0.7: "#aaaaaa", 0: "white"}


def row_height(leaves: int) -> float:
    return min(12.0, LONGEST_SIDE / leaves)


def draw_lines(
    axes: Axes, lines: Sequence[Floats] | Floats, row: float, colour: str = INK, weight: float = 1
) -> None:
    """As one path, which is far smaller and faster than one for each."""
    if len(lines):
        gap = np.full((1, 2), np.nan)
        points = np.concatenate([part for line in lines for part in (line, gap)])
        width = weight * float(np.clip(row / 12, 0.15, 1))
        axes.add_line(
            Line2D(*points.T, color=colour, linewidth=width, solid_joinstyle="miter", snap=False)
        )


@styled
def plot_tree(
    tree: Tree, layout: TreeLayout = "rectangular", groups: Groups | None = None
) -> Figure:
    """The tree with its names, its supports and a scale bar."""
    if layout not in ("rectangular", "circular", "unrooted"):
        raise OptionError(f"there is no layout {layout!r}")
    tree, remark = upright(tree)
    arranged, palette, row = arrange(tree), Palette(tree.names, groups), row_height(len(tree))
    if len(tree) > MOST_NAMES:
        log.warning(f"a tree of over {MOST_NAMES:,} leaves is drawn without names or supports")
    if layout == "rectangular":
        axes, scale = _rectangular(arranged, palette, row)
    else:
        axes, scale = _round(arranged, palette, row, layout)
    start = MARGIN
    if arranged.span:
        bar = round_length(arranged.span)
        start += bar / arranged.span * scale
        axes.plot([MARGIN, start], [18, 18], color=INK, linewidth=1, marker="|")
        remark = f"{bar:g}" + f" ({remark})" * (bool(remark) and layout != "unrooted")
    axes.text(start + 5, 18, remark, va="center", size=8, color=INK)
    return axes.figure  # type: ignore[return-value]


def _rectangular(arranged: Arranged, palette: Palette, row: float) -> tuple[Axes, float]:
    tree, font, entries = arranged.tree, FONT * row, palette.entries()
    if any(tree.labels or ()):
        # Wider gaps between the leaves hold the supports.
        row = min(1.4 * row, LONGEST_SIDE / len(tree))
        arranged, font = arranged.with_forks_in_gaps(), 0.57 * row
    width = (
        MARGIN
        + _WIDTH
        + 5
        + font * max(map(text_width, tree.names))
        + MARGIN
        + legend_width(entries)
    )
    figure, axes = sheet(width, max(TOP + row * len(tree), 15 * len(entries)) + MARGIN)
    scale, origin = np.array([_WIDTH, row]), np.array([MARGIN, TOP])
    draw_lines(axes, arranged.elbows() * scale + origin, row)
    points = np.column_stack([arranged.depths, arranged.rows]) * scale + origin
    if len(tree) <= MOST_NAMES:
        write(
            axes,
            points[: len(tree)] + np.array([font / 3, 0]),
            tree.names,
            font,
            palette.colours,
            group="names",
        )
        supports = [*map(support_text, (tree.labels or ())[len(tree) :])]
        beside = points[len(tree) :][: len(supports)] + np.array([font / 6, 0])
        write(axes, beside, supports, 0.7 * font, ["#666666"] * len(supports))
    add_legend(figure, entries)
    return axes, _WIDTH


def _round(
    arranged: Arranged, palette: Palette, row: float, layout: TreeLayout
) -> tuple[Axes, float]:
    """Names stand on a ring, each at the end of a faint line from its leaf."""
    tree, font, size = arranged.tree, FONT * row, len(arranged.tree)
    points, lines = arranged.circular() if layout == "circular" else arranged.unrooted()
    fills = _support_fills(tree)
    entries = palette.entries()
    if fills:
        texts = ("support 0.95 or more", "0.7 to 0.95", "under 0.7")
        entries += [(dot(fill, INK), text) for fill, text in zip(_SUPPORT_BANDS.values(), texts)]
    ring = max(min(260.0, 130.0 + 2 * size), row * size / (2 * np.pi))
    reach = ring + font * max(map(text_width, tree.names)) + MARGIN
    figure, axes = sheet(2 * reach + legend_width(entries), 2 * reach + TOP)
    scale = 0.97 * ring / max(1e-9, np.linalg.norm(points, axis=1).max())
    centre, angles = np.array([reach, reach + TOP]), arranged.angles[:size]
    points, ends = points * scale + centre, on_circle(angles) * ring + centre
    draw_lines(axes, np.stack([points[:size], ends], axis=1), row, FAINT, 0.4)
    draw_lines(axes, [line * scale + centre for line in lines], row, weight=1 + (size > 500))
    if size <= MOST_NAMES:
        places = ends + on_circle(angles) * font / 3
        write(axes, places, tree.names, font, palette.colours, -np.degrees(angles), group="names")
        at = points[list(fills)]
        axes.scatter(
            at[:, 0],
            at[:, 1],
            (0.4 * row) ** 2,
            list(fills.values()),
            edgecolors=INK,
            linewidths=row / 25,
            zorder=3,
        )
    add_legend(figure, entries)
    return axes, scale


def _support_fills(tree: Tree) -> dict[int, str]:
    """A shade for each node whose label begins with a number. Percentages are recognised."""
    numbers = (re.match(r"\d*\.?\d+(e-\d+)?", label) for label in (tree.labels or ())[len(tree) :])
    supports = {node: float(number[0]) for node, number in enumerate(numbers, len(tree)) if number}
    whole = 100 if max(supports.values(), default=0) > 1 else 1
    return {
        node: next(fill for least, fill in _SUPPORT_BANDS.items() if support / whole >= least)
        for node, support in supports.items()
    }
