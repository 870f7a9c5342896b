"""Points on their first two axes, with the tree through them and their uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.data.names import find_all_names
from phylomds.plots.canvas import COLOURS, INK, Groups, Palette, add_legend, styled, text_width
from phylomds.plots.trees import draw_lines
from phylomds.steiner.balance import node_positions
from phylomds.tree.tree import Tree

_FONT = 7.5
# With more points than this, names would hide them.
_MOST_NAMED = 300
# A two-dimensional normal holds 95% within so many standard deviations.
_RADIUS_95 = math.sqrt(-2 * math.log(0.05))


@styled
def plot_points(
    draws: Coordinates | Sequence[Coordinates],
    tree: Tree | None = None,
    groups: Groups | None = None,
    axis_names: Sequence[str] = ("axis 1", "axis 2"),
) -> Figure:
    """One set of points; or several draws, as their means and 95% ellipses."""
    draws = [draws] if isinstance(draws, Coordinates) else draws
    names, shown = draws[0].names, min(2, draws[0].positive_axes)
    planes = np.zeros((len(draws), len(names), 2))
    for plane, draw in zip(planes, draws):
        plane[:, :shown] = draw.points[find_all_names(names, draw.names, "a draw"), :shown]
    points, palette = planes.mean(axis=0), Palette(names, groups, COLOURS[0])

    figure = Figure(figsize=(8, 6.5), layout="constrained")
    axes = figure.add_subplot(xlabel=axis_names[0], ylabel=axis_names[1] if shown > 1 else "")
    remarks = [f"2 of {draws[0].points.shape[1]:,} axes"] * (draws[0].points.shape[1] > 2)
    if len(draws) > 2:
        _add_ellipses(axes, planes, palette.colours)
        remarks.append(f"means and 95% ellipses of {len(draws):,} draws")
    if tree:
        draw_lines(
            axes, _edges_through(tree, names, points), 12 if len(names) < 500 else 4, "#777777", 0.8
        )
    axes.scatter(
        points[:, 0],
        points[:, 1],
        float(np.clip(4000 / len(names), 2, 22)),
        palette.colours,
        linewidths=0,
        zorder=3,
    )
    axes.set_aspect("equal", "datalim")
    axes.margins(0.1)
    add_legend(figure, palette.entries(), "outside right upper")
    axes.set_title(" ", loc="left", size=9)
    if (named := _add_names(figure, axes, names, points)) < len(names):
        remarks.append(f"{named:,} of {len(names):,} names fit")
    axes.set_title("; ".join(remarks), loc="left", size=9)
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
    placement = {"units": "xy", "offsets": centres, "offset_transform": axes.transData}
    axes.add_collection(
        EllipseCollection(major, minor, degrees, color=colours, alpha=0.2, **placement)
    )
    reach = _RADIUS_95 * planes.std(axis=0)
    axes.update_datalim(np.vstack([centres - reach, centres + reach]))


def _add_names(figure: Figure, axes: Axes, names: Sequence[str], points: Floats) -> int:
    """Name the points beside which there is room, the outermost first. Returns how many."""
    if len(names) > _MOST_NAMED:
        return 0
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    places = axes.transData.transform(points) * 72 / figure.dpi
    frame = np.array(axes.bbox.extents) * 72 / figure.dpi
    boxes = np.hstack([places - 2, places + 2])
    for point in np.argsort(-np.linalg.norm(places - places.mean(axis=0), axis=1)).tolist():
        width = _FONT * text_width(names[point])
        beside = [(x, y) for y in (-0.5, 0.3, -1.3) for x in (4, -4 - width)]
        for x, y in [*beside, (-width / 2, 0.5), (-width / 2, -1.5)]:
            corner = places[point] + (x, y * _FONT)
            box = np.array([*corner, *(corner + np.array([width, _FONT]))])
            is_inside = (box[:2] > frame[:2]).all() and (box[2:] < frame[2:]).all()
            if (
                is_inside
                and not ((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1).any()
            ):
                offset = x, (y + 0.2) * _FONT
                axes.annotate(
                    names[point],
                    points[point],
                    offset,
                    textcoords="offset points",
                    size=_FONT,
                    color=INK,
                )
                boxes = np.vstack([boxes, box])
                break
    return len(boxes) - len(names)
