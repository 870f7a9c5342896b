"""Many lines or polygons as one path, which is far smaller and faster than one for each."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from phylomds.data.arrays import Floats
from phylomds.plots.canvas import FAINT, INK


def draw_lines(
    axes: Axes, lines: Sequence[Floats] | Floats, row: float, colour: str = INK, weight: float = 1
) -> None:
    """They are thinner when a leaf's `row` is lower. Faint ones lie behind the others."""
    if len(lines):
        gap = np.full((1, 2), np.nan)
        points = np.concatenate([part for line in lines for part in (line, gap)])
        width = weight * float(np.clip(row / 12, 0.25, 1))
        line = Line2D(*points.T, color=colour, linewidth=width, solid_joinstyle="miter", snap=False)
        line.set_zorder(1.5 if colour == FAINT else 2)
        axes.add_line(line)


def draw_polygons(
    axes: Axes, polygons: Sequence[Floats], colours: Sequence[str], opacity: float = 1
) -> None:
    """Behind the lines and the text."""
    by_colour: dict[str, list[Floats]] = {}
    for polygon, colour in zip(polygons, colours):
        by_colour.setdefault(colour, []).append(polygon)
    for colour, own in by_colour.items():
        codes = np.full(sum(map(len, own)), Path.LINETO)
        codes[np.cumsum([0, *map(len, own[:-1])])] = Path.MOVETO
        path = Path(np.concatenate(own), codes)
        axes.add_artist(PathPatch(path, color=colour, alpha=opacity, linewidth=0, snap=False))


def rectangle(left: float, right: float, top: float, bottom: float) -> Floats:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
