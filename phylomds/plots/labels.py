"""Thousands of names on one sheet. matplotlib would lay out each as a paragraph of its own."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from phylomds.data.arrays import Floats
from phylomds.plots.canvas import INK, text_width

# From a line's middle down to its baseline, in units of the font's size.
_DROP = 0.34
_RANKS = {"sp", "spp", "ssp", "subsp", "var", "cf", "aff", "f", "x", "pv", "bv"}
_STRAIN_WORDS = {"str", "strain", "isolate", "serovar", "clone", "voucher"}
_GENUS = re.compile(r"[^\W\d][^\W\dA-Z]+|[A-Z](\.[a-z]*)?")
_EPITHET = re.compile(r"[a-z]+(-[a-z]+)?")


def italic_runs(name: str) -> list[tuple[str, bool]]:
    """A name in parts, each with whether it is Latin: the genus and epithets, but no strain."""
    words = name.replace("_", " ").split() or [name]
    is_latin = [bool(_GENUS.fullmatch(words[0]))]
    goes_on = is_latin[0]
    for word in words[1:]:
        is_rank = word.rstrip(".") in _RANKS
        goes_on &= is_rank or (word not in _STRAIN_WORDS and bool(_EPITHET.fullmatch(word)))
        is_latin.append(goes_on and not is_rank)
    runs = groupby(zip(words, is_latin), lambda pair: pair[1])
    return [(" ".join(word for word, _ in run), italic) for italic, run in runs]


def write(
    axes: Axes,
    points: Floats,
    texts: Sequence[str],
    size: float,
    colours: str | Sequence[str] = INK,
    degrees: Floats | float = 0.0,
    *,
    ends: bool = False,
    italic: bool = False,
    group: str = "labels",
) -> None:
    """Write each text from its point, or with `ends` up to it; never upside down."""
    colours = [colours] * len(texts) if isinstance(colours, str) else colours
    is_flipped = np.cos(np.radians(np.full(len(texts), degrees))) < 0
    turns = degrees + 180.0 * is_flipped
    # Each run of one slant: its text's number, how far along it starts, its words and its slant.
    runs = []
    for number, (text, is_backward) in enumerate(zip(texts, (is_flipped != ends).tolist())):
        parts = italic_runs(text) if italic else [(text, False)]
        along = -text_width(" ".join(words for words, _ in parts)) if is_backward else 0.0
        for words, is_italic in parts:
            runs.append((number, along, words, is_italic))
            along += text_width(words + " ") if italic else 0
    numbers, alongs = [run[0] for run in runs], np.array([run[1] for run in runs])
    cosines, sines = np.cos(np.radians(turns[numbers])), np.sin(np.radians(turns[numbers]))
    shifts = np.column_stack([_DROP * sines + alongs * cosines, _DROP * cosines - alongs * sines])
    labels = [(words, slant, colours[n], float(turns[n])) for n, _, words, slant in runs]
    axes.add_artist(_Labels(points[numbers], size * shifts, labels, size, group))


class _Labels(Artist):
    zorder = 4

    def __init__(
        self,
        starts: Floats,
        shifts: Floats,
        labels: list[tuple[str, bool, str, float]],
        size: float,
        group: str,
    ) -> None:
        super().__init__()
        self._starts, self._shifts, self._labels, self._group = starts, shifts, labels, group
        self._fonts = FontProperties(size=size), FontProperties(size=size, style="italic")

    def draw(self, renderer: Any) -> None:
        starts, pen = self.get_transform().transform(self._starts), renderer.new_gc()
        starts += renderer.points_to_pixels(1) * self._shifts * (1, -1)
        if renderer.flipy():
            starts[:, 1] = renderer.get_canvas_width_height()[1] - starts[:, 1]
        renderer.open_group("text", self._group)
        for (x, y), (text, is_italic, colour, degrees) in zip(starts.tolist(), self._labels):
            if text:
                pen.set_foreground(colour)
                renderer.draw_text(pen, x, y, text, self._fonts[is_italic], degrees)
        renderer.close_group("text")
        pen.restore()
