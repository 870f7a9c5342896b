"""Matrices, eigenvalues and traces."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from phylomds.data.arrays import Floats
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import find_all_names
from phylomds.options.figures import DEFAULT_STYLE, FigureStyle
from phylomds.plots.canvas import (
    ALL_COLOURS,
    COLOURS,
    INK,
    LONGEST_SIDE,
    MARK,
    Groups,
    Mark,
    Palette,
    add_legend,
    chart,
    draw_marks,
    page_of,
    sheet,
    styled,
    text_size,
    text_width,
)
from phylomds.plots.frames import TIGHT, USUAL, fitted_font, margin_of, require_room
from phylomds.plots.labels import write
from phylomds.plots.layout import arrange, upright
from phylomds.plots.legends import Key, Legend
from phylomds.plots.shapes import draw_lines
from phylomds.plots.strips import colour_scale
from phylomds.runtime.messages import silenced
from phylomds.steiner.brownian import brownian_tree
from phylomds.tree.tree import Tree
lazy from phylomds.plots.fit import Fit, scatter_of

_MOST_NAMED = 500
_MOST_CELLS = 2500
_MOST_TRACES = 8
# The tree beside a heat map is this share of its side.
_TREE_SHARE = 0.2


@styled
def plot_matrix(
    matrix: DistanceMatrix,
    tree: Tree | None = None,
    groups: Groups | None = None,
    *,
    style: FigureStyle = DEFAULT_STYLE,
) -> Figure:
    """A heat map in the order of a tree.

    Args:
        matrix: The distances.
        tree: By default, the matrix's own.
        groups: The group of each name, which colours it.
        style: The page and the lettering.
    """
    with silenced():
        tree = tree or brownian_tree(matrix.names, matrix.values)
    arranged = arrange(
        upright(tree.pruned(find_all_names(matrix.names, tree.names, "the tree")))[0]
    )
    count, palette = len(matrix), Palette(matrix.names, groups)
    (width, height), margin, size = page_of(style), margin_of(style), text_size(style)
    order = np.argsort(arranged.rows[:count])[:: 1 + count // _MOST_CELLS]
    cells = matrix.values[np.ix_(order, order)]
    keys = [colour_scale("distance", cells.min(), cells.max()), Key("", palette.key)]
    legend = Legend(keys, size, (height or 0.7 * width or 500) - 2 * margin)
    name_width = max(map(text_width, matrix.names)) + 0.7 + palette.needs_symbols
    side, font = _matrix_side(count, name_width, legend.width, style)
    row, left, names = side / count, margin + _TREE_SHARE * side, font * name_width or size
    width = width or left + side + names + legend.width + margin
    height = height or max(side + names, legend.height) + 2 * margin
    figure, axes = sheet(width, height, style)
    extent = left, left + side, margin + side, margin
    axes.imshow(cells, "viridis_r", aspect="auto", interpolation="none", extent=extent)
    axes.set(xlim=(0, width), ylim=(height, 0))
    draw_lines(axes, arranged.elbows() * [left - margin - 3, row] + [margin, margin + row / 2], row)
    middles, ends = (arranged.rows[:count] + 0.5) * row, np.full(count, side)
    beside, below = (
        np.add(np.column_stack(x), (left, margin)) for x in ([ends, middles], [middles, ends])
    )
    if palette.key and (palette.needs_symbols or not font):
        at = np.add(beside, (0.7 * font or size / 2, 0))
        draw_marks(axes, at, palette.marks, 0.75 * font or np.clip(row, 2.2, 6))
    if font:
        indent = font * (0.35 + palette.needs_symbols)
        for at, degrees in (
            (np.add(beside, (indent, 0)), 0),
            (np.add(below, (0, 0.35 * font)), -90),
        ):
            write(axes, at, matrix.names, font, palette.colours, degrees, italic=style.italic)
    legend.draw(axes, left + side + names, margin)
    return figure


def _matrix_side(
    count: int, name_width: float, legend_width: float, style: FigureStyle
) -> tuple[float, float]:
    """The side of the heat map, and the size of its names or 0."""
    (width, height), margin, size = page_of(style), margin_of(style), text_size(style)
    is_named = count <= _MOST_NAMED and not style.hide_names
    if not (width or height):
        side = max(300, USUAL * size * count) if is_named else 700
        side = min(side, LONGEST_SIDE / 2 if style.font_size else 1500)
        return side, fitted_font(count, style, side / count / TIGHT) if is_named else 0
    # For each side of the page that is given: its room, and how many sides of the map fill it.
    limits = {
        "width": (width - 2 * margin - legend_width, 1 + _TREE_SHARE),
        "height": (height - 2 * margin, 1),
    }
    limits = {name: limit for name, limit in limits.items() if getattr(style, name)}
    for name, (room, _) in limits.items():
        require_room(room - size, name)
    largest = min(room / (sides * count * TIGHT + name_width) for room, sides in limits.values())
    font = fitted_font(count, style, largest) if is_named else 0
    return min(
        (room - (font * name_width or size)) / sides for room, sides in limits.values()
    ), font


@styled
def plot_eigenvalues(eigenvalues: Floats, *, style: FigureStyle = DEFAULT_STYLE) -> Figure:
    """A scree plot, above the share of the positive eigenvalues that the first axes explain.

    Args:
        eigenvalues: All of them, from the largest.
        style: The page and the lettering.
    """
    figure = chart(504, 396, style)
    sizes, shares = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    numbers, positive = np.arange(1, len(eigenvalues) + 1), np.maximum(eigenvalues, 0)
    colours = np.where(eigenvalues < 0, MARK, COLOURS[0])
    sizes.vlines(numbers, 0, eigenvalues, colours.tolist(), linewidth=0.8)
    sizes.scatter(numbers, eigenvalues, 14, colours.tolist(), linewidths=0)
    sizes.axhline(0, color=INK, linewidth=0.5)
    sizes.set(ylabel="eigenvalue")
    shares.plot(numbers, positive.cumsum() / (positive.sum() or 1), color=COLOURS[0])
    shares.set(xlabel="axis", ylabel="cumulative share", ylim=(0, 1.05))
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    shares.set_yticks([0, 0.5, 1])
    figure.align_ylabels()
    shares.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return figure


@styled
def plot_trace(trace: Mapping[str, Floats], *, style: FigureStyle = DEFAULT_STYLE) -> Figure:
    """Each parameter's course and histogram, by chain.

    Args:
        trace: An array of (chains, draws) for "iteration" and for each parameter.
        style: The page and the lettering.
    """
    names = [name for name in trace if name != "iteration"]
    figure = chart(648, 44 + 108 * min(len(names), _MOST_TRACES), style)
    grid = figure.subplots(
        min(len(names), _MOST_TRACES), 2, sharey="row", squeeze=False, width_ratios=(4, 1)
    )
    colours = np.resize(ALL_COLOURS, len(trace["iteration"])).tolist()
    for name, (course, histogram) in zip(names, grid):
        for iterations, values, colour in zip(trace["iteration"], trace[name], colours):
            course.plot(iterations, values, color=colour, linewidth=0.4, alpha=0.7)
            bins = np.histogram_bin_edges(trace[name], 40)
            histogram.stairs(
                np.histogram(values, bins)[0], bins, orientation="horizontal", color=colour
            )
        course.set_ylabel(name.replace("_", " "))
        histogram.set_xticks([])
    grid[-1, 0].set_xlabel("iteration")
    if len(names) > _MOST_TRACES:
        grid[0, 0].set_title(
            f"the first {_MOST_TRACES} of {len(names)} parameters",
            loc="left",
            size=text_size(style),
        )
    figure.align_ylabels()
    if len(colours) > 1:
        key = {f"chain {number}": Mark(colour) for number, colour in enumerate(colours, 1)}
        add_legend(figure, key, style)
    return figure


def plot_fit(tree: Tree, matrix: DistanceMatrix) -> Figure:
    """Lengths along a tree against the distances, for all the pairs or a sample of them.

    Args:
        tree: With its own lengths.
        matrix: Of some or all of the tree's taxa.
    """
    return scatter_of(Fit.of(tree, matrix))
