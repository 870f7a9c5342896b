"""Points on their first two axes, with the tree through them and their uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.data.names import find_all_names
from phylomds.mds.classical import Embedding
from phylomds.mds.shares import axis_labels, axis_shares, shares_of_points
from phylomds.options.figures import DEFAULT_STYLE, FigureStyle
from phylomds.plots.canvas import (
    COLOURS,
    Groups,
    Palette,
    add_legend,
    chart,
    draw_marks,
    styled,
    text_size,
    text_width,
)
from phylomds.plots.labels import write
from phylomds.plots.shapes import draw_lines
from phylomds.runtime.messages import log
from phylomds.steiner.balance import node_positions
from phylomds.tree.tree import Tree

# With more points than this, names would hide them.
_MOST_NAMED = 300
# A two-dimensional normal holds 95% within so many standard deviations.
_RADIUS_95 = math.sqrt(-2 * math.log(0.05))


@styled
def plot_points(
    draws: Embedding | Coordinates | Sequence[Coordinates],
    tree: Tree | None = None,
    groups: Groups | None = None,
    axis_names: Sequence[str] | None = None,
    *,
    style: FigureStyle = DEFAULT_STYLE,
) -> Figure:
    """One set of points; or several draws, as their means and 95% ellipses.

    Args:
        draws: The points. The axes of an `Embedding` give their share of the whole variation.
        tree: To lay over the points.
        groups: The group of each name, which colours it.
        axis_names: Labels for the two axes, in place of their numbers and shares.
        style: The page and the lettering.
    """
    shares = axis_shares(draws) if isinstance(draws, Embedding) else []
    draws = draws.coordinates if isinstance(draws, Embedding) else draws
    draws = [draws] if isinstance(draws, Coordinates) else draws
    if not axis_names:
        shares = shares or (shares_of_points(draws[0]) if len(draws) == 1 else [])
        axis_names = axis_labels(("axis 1", "axis 2"), shares)
    names, shown = draws[0].names, min(2, draws[0].positive_axes)
    planes = np.zeros((len(draws), len(names), 2))
    for plane, draw in zip(planes, draws):
        plane[:, :shown] = draw.points[find_all_names(names, draw.names, "a draw"), :shown]
    points, palette = planes.mean(axis=0), Palette(names, groups, COLOURS[0])

    figure = chart(576, 468, style)
    axes = figure.add_subplot(xlabel=axis_names[0], ylabel=axis_names[1] if shown > 1 else "")
    size = text_size(style)
    if len(draws) > 2:
        _add_ellipses(axes, planes, palette.colours)
        axes.set_title(f"means and 95% ellipses of {len(draws):,} draws", loc="left", size=size)
    if tree:
        edges = _edges_through(tree, names, points)
        draw_lines(axes, edges, size if len(names) < 500 else size / 3, "#777777", 0.9)
    diameter = np.clip(80 / math.sqrt(len(names)), 1.5, 5.5) * size / 9
    draw_marks(axes, points, palette.marks, diameter * (1.2 if palette.needs_symbols else 1))
    axes.margins(0.1)
    if axis_names[1] == "residual":  # a distance from the first axis, not a second one
        axes.set_ylim(bottom=0)
    else:
        axes.set_aspect("equal", "datalim")
    add_legend(figure, palette.key, style)
    if not style.hide_names and len(names) <= _MOST_NAMED:
        named = _add_names(figure, axes, names, points, style)
        if named < len(names):
            log.info(f"{named:,} of {len(names):,} names fit beside their points")
    return figure


def _edges_through(tree: Tree, names: Sequence[str], points: Floats) -> Floats:
    tree = tree.pruned(find_all_names(names, tree.names, "the tree"))
    lengths = np.maximum(tree.lengths, 0) if tree.has_lengths else np.ones(len(tree.parents))
    tree = replace(tree, lengths=lengths).binary()
    return node_positions(tree, points)[tree.edges()]


def _add_ellipses(axes: Axes, planes: Floats, colours: list[str]) -> None:
    centres = planes.mean(axis=0)
    offsets = planes - centres
    variances, directions = np.linalg.eigh(
        np.einsum("dna,dnb->nab", offsets, offsets) / (len(planes) - 1)
    )
    minor, major = 2 * _RADIUS_95 * np.sqrt(np.maximum(variances, 0)).T
    degrees = np.degrees(np.arctan2(directions[:, 1, 1], directions[:, 0, 1]))
    placement: dict[str, Any] = {
        "units": "xy",
        "offsets": centres,
        "offset_transform": axes.transData,
    }
    axes.add_collection(
        EllipseCollection(major, minor, degrees, color=colours, alpha=0.2, **placement)
    )
    reach = _RADIUS_95 * planes.std(axis=0)
    axes.update_datalim(np.vstack([centres - reach, centres + reach]))


def _add_names(
    figure: Figure, axes: Axes, names: Sequence[str], points: Floats, style: FigureStyle
) -> int:
    """Name the points beside which there is room, the outermost first. Returns how many."""
    font, starts, texts = style.font_size or 0.85 * text_size(style), [], []
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    places = axes.transData.transform(points) * 72 / figure.dpi
    frame = np.array(axes.bbox.extents) * 72 / figure.dpi
    boxes = np.hstack([places - 2, places + 2])
    for point in np.argsort(-np.linalg.norm(places - places.mean(axis=0), axis=1)).tolist():
        width = font * text_width(names[point])
        beside = [(x, y) for y in (-0.5, 0.3, -1.3) for x in (4, -4 - width)]
        for x, y in [*beside, (-width / 2, 0.5), (-width / 2, -1.5)]:
            corner = places[point] + (x, y * font)
            box = np.array([*corner, *(corner + np.array([width, font]))])
            is_inside = (box[:2] > frame[:2]).all() and (box[2:] < frame[2:]).all()
            if (
                is_inside
                and not ((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1).any()
            ):
                starts.append(np.add(corner, (0, font / 2)))
                texts.append(names[point])
                boxes = np.vstack([boxes, box])
                break
    if texts:
        at = axes.transData.inverted().transform(np.array(starts) * figure.dpi / 72)
        write(axes, at, texts, font, italic=style.italic)
    return len(texts)
