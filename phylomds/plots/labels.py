"""Thousands of names on one sheet. matplotlib would lay out each as a paragraph of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from phylomds.data.arrays import Floats
from phylomds.plots.canvas import text_width

# From a line's middle down to its baseline, in units of the font's size.
_DROP = 0.34


def write(
    axes: Axes,
    points: Floats,
    texts: Sequence[str],
    size: float,
    colours: Sequence[str],
    degrees: Floats | None = None,
    *,
    ends: bool = False,
    group: str = "labels",
) -> None:
    """Write each text from its point on a `sheet`, or with `ends` up to it; never upside down."""
    degrees = np.zeros(len(texts)) if degrees is None else degrees
    is_flipped = np.cos(np.radians(degrees)) < 0
    degrees = degrees + 180 * is_flipped
    cosines, sines = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    back = size * np.array([*map(text_width, texts)]) * (is_flipped != ends)
    shifts = [size * _DROP * sines - back * cosines, size * _DROP * cosines + back * sines]
    axes.add_artist(
        _Labels(
            points + np.transpose(shifts), list(zip(texts, colours, degrees.tolist())), size, group
        )
    )


class _Labels(Artist):
    zorder = 4

    def __init__(
        self, starts: Floats, labels: list[tuple[str, str, float]], size: float, group: str
    ) -> None:
        super().__init__()
        self._starts, self._labels, self._group = starts, labels, group
        self._font = FontProperties(size=size)

    def draw(self, renderer: Any) -> None:
        starts, pen = self.get_transform().transform(self._starts), renderer.new_gc()
        if renderer.flipy():
            starts[:, 1] = renderer.get_canvas_width_height()[1] - starts[:, 1]
        renderer.open_group("text", self._group)
        for (x, y), (text, colour, degrees) in zip(starts.tolist(), self._labels):
            if text:
                pen.set_foreground(colour)
                renderer.draw_text(pen, x, y, text, self._font, degrees)
        renderer.close_group("text")
        pen.restore()
