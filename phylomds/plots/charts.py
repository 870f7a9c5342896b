"""Matrices, eigenvalues, traces, and how well a tree fits its distances."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phylomds.data.arrays import Floats
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import find_all_names
from phylomds.plots.canvas import (
    COLOURS,
    INK,
    MARK,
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
from phylomds.plots.layout import arrange, upright
from phylomds.plots.trees import FONT, MARGIN, draw_lines
from phylomds.runtime.messages import silenced
from phylomds.steiner.brownian import brownian_tree
from phylomds.tree.tree import Tree

_MOST_NAMED = 500
_MOST_CELLS = 2500
_MOST_TRACES = 8
_MOST_DOTS = 4000


@styled
def plot_matrix(
    matrix: DistanceMatrix, tree: Tree | None = None, groups: Groups | None = None
) -> Figure:
    """A heat map in the order of a tree: that one, or else the matrix's own."""
    with silenced():
        tree = tree or brownian_tree(matrix.names, matrix.values)
    arranged = arrange(
        upright(tree.pruned(find_all_names(matrix.names, tree.names, "the tree")))[0]
    )
    size, palette = len(matrix), Palette(matrix.names, groups)
    side = float(np.clip(12 * size, 300, 1500 if size <= _MOST_NAMED else 700))
    row, entries = side / size, palette.entries()
    font = min(9.6, FONT * row)
    names = font * (1 + max(map(text_width, matrix.names))) if size <= _MOST_NAMED else 12
    left = MARGIN + side / 5
    width, height = left + side + names + 80 + legend_width(entries), side + names + 2 * MARGIN
    figure, axes = sheet(width, height)
    order = np.argsort(arranged.rows[:size])[:: 1 + size // _MOST_CELLS]
    extent = left, left + side, MARGIN + side, MARGIN
    cells = matrix.values[np.ix_(order, order)]
    image = axes.imshow(cells, "viridis_r", aspect="auto", interpolation="none", extent=extent)
    axes.set(xlim=(0, width), ylim=(height, 0))
    draw_lines(axes, arranged.elbows() * [side / 5 - 4, row] + [MARGIN, MARGIN + row / 2], row)
    middles, beyond = (arranged.rows[:size] + 0.5) * row, np.full(size, side + 4)
    if size <= _MOST_NAMED:
        write(
            axes,
            np.column_stack([left + beyond, MARGIN + middles]),
            matrix.names,
            font,
            palette.colours,
        )
        below = np.column_stack([left + middles, MARGIN + beyond])
        write(axes, below, matrix.names, font, palette.colours, np.full(size, -90.0))
    elif entries:
        axes.scatter(
            left + beyond, MARGIN + middles, 30, palette.colours, marker="_", linewidths=row
        )
    bar = (left + side + names + 10) / width, 1 - (MARGIN + 200) / height, 10 / width, 200 / height
    figure.colorbar(image, figure.add_axes(bar), label="distance")
    add_legend(figure, entries)
    return figure


@styled
def plot_eigenvalues(eigenvalues: Floats) -> Figure:
    """A scree plot, above the share of the positive eigenvalues that the first axes explain."""
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    sizes, shares = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    numbers, positive = np.arange(1, len(eigenvalues) + 1), np.maximum(eigenvalues, 0)
    colours = np.where(eigenvalues < 0, MARK, COLOURS[0])
    sizes.vlines(numbers, 0, eigenvalues, colours.tolist(), linewidth=0.8)
    sizes.scatter(numbers, eigenvalues, 14, colours.tolist(), linewidths=0)
    sizes.axhline(0, color=INK, linewidth=0.5)
    sizes.set(ylabel="eigenvalue")
    shares.plot(numbers, positive.cumsum() / (positive.sum() or 1), color=COLOURS[0])
    shares.set(xlabel="axis", ylabel="share explained", ylim=(0, 1.05))
    shares.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@styled
def plot_trace(trace: Mapping[str, Floats]) -> Figure:
    """Each parameter's course and histogram, by chain. The arrays are (chains, draws)."""
    names = [name for name in trace if name != "iteration"]
    figure = Figure(figsize=(9, 0.6 + 1.5 * min(len(names), _MOST_TRACES)), layout="constrained")
    grid = figure.subplots(
        min(len(names), _MOST_TRACES), 2, sharey="row", squeeze=False, width_ratios=(4, 1)
    )
    colours = np.resize(COLOURS, len(trace["iteration"])).tolist()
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
            f"the first {_MOST_TRACES} of {len(names)} parameters", loc="left", size=9
        )
    entries = [(dot(colour), f"chain {number}") for number, colour in enumerate(colours, 1)]
    add_legend(figure, entries, "outside right upper")
    return figure


@styled
def plot_fit(tree: Tree, matrix: DistanceMatrix) -> Figure:
    """Lengths along the tree against the distances, for all pairs or a sample of them."""
    pairs = np.triu_indices(len(matrix), 1)
    paths = tree.pruned(find_all_names(matrix.names, tree.names, "the tree")).path_lengths()[pairs]
    distances, figure = matrix.values[pairs], Figure(figsize=(6, 5.5), layout="constrained")
    axes = figure.add_subplot(xlabel="distance", ylabel="length of the path in the tree")
    shown = np.random.default_rng(0).permutation(len(paths))[:_MOST_DOTS]
    axes.plot(
        distances[shown],
        paths[shown],
        ".",
        color=COLOURS[0],
        alpha=0.5,
        markersize=4,
        markeredgewidth=0,
    )
    axes.axline((0, 0), slope=1, color=INK, linewidth=0.6)
    error = np.sqrt(np.square(paths - distances).sum() / max(1, len(paths)))
    title = f"{len(shown):,} of {len(paths):,} pairs; root mean square difference {error:.3g}"
    axes.set_title(title, loc="left", size=9)
    return figure
