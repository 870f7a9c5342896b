"""Legends on a `sheet`: keys and colour scales, flowing down as many columns as they need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes

from phylomds.plots.canvas import Mark, draw_marks, text_width
from phylomds.plots.labels import write
from phylomds.plots.shapes import draw_polygons, rectangle

# In units of the font's size.
_LINE, _INDENT, _GAP = 1.35, 1.4, 1.5
_SCALE_LINES = 6


@dataclass(frozen=True)
class Key:
    """A colour scale, if it has `colours`, with each tick's place from 0 to 1; then the marks."""

    title: str
    marks: Mapping[str, Mark]
    colours: Sequence[str] = ()
    ticks: Mapping[str, float] = field(default_factory=dict)

    @property
    def head_lines(self) -> int:
        return bool(self.title) + _SCALE_LINES * bool(self.colours)


class Legend:
    """Keys in columns of up to `room` points in height."""

    def __init__(self, keys: Sequence[Key], size: float, room: float) -> None:
        self._keys, self._size = [key for key in keys if key.marks or key.colours], size
        self._heads: list[tuple[float, float, Key]] = []
        self._entries: list[tuple[float, float, str, Mark]] = []
        most = max(room / size / _LINE, 1 + max((key.head_lines for key in keys), default=0))
        left = right = line = lowest = 0.0
        for key in self._keys:
            # A key that would fit in a column of its own is not split.
            lines = key.head_lines + len(key.marks)
            if line and line + (lines if lines <= most else key.head_lines + 3) > most:
                left, line = right, 0
            self._heads.append((left, line, key))
            widths = [text_width(key.title), *(_INDENT + text_width(x) for x in key.ticks)]
            right, line = max(right, left + max(widths) + _GAP), line + key.head_lines
            for text, mark in key.marks.items():
                if line + 1 > most:
                    left, line = right, bool(key.title)
                self._entries.append((left, line, text, mark))
                right, line = max(right, left + _INDENT + text_width(text) + _GAP), line + 1
                lowest = max(lowest, line)
            lowest, line = max(lowest, line), line + 0.7
        #: In points, with a gap to the left.
        self.width, self.height = right * size, lowest * _LINE * size

    def widened(self, room: float) -> Legend:
        """The lowest arrangement that is no wider than `room`, to stand under a figure."""
        lines = len(self._entries) + sum(key.head_lines + 1 for key in self._keys)
        tries = (Legend(self._keys, self._size, n * _LINE * self._size) for n in range(lines + 1))
        return next((legend for legend in tries if legend.width <= room), self)

    def draw(self, axes: Axes, left: float, top: float) -> None:
        def place(across: float, line: float) -> tuple[float, float]:
            return left + (_GAP + across) * self._size, top + (line + 0.5) * _LINE * self._size

        texts = [(place(x + _INDENT, line), text) for x, line, text, _ in self._entries]
        for x, line, key in self._heads:
            texts.append((place(x, line), key.title))
            if key.colours:
                (start, high), (end, low) = place(x, line + 1), place(x + 1, line + _SCALE_LINES)
                # Each step lies over the one before, so that no seams show.
                steps = np.linspace(low, high, len(key.colours), endpoint=False)
                draw_polygons(axes, [rectangle(start, end, high, y) for y in steps], key.colours)
                beside = place(x + _INDENT, 0)[0]
                texts += [((beside, low + at * (high - low)), t) for t, at in key.ticks.items()]
        if texts:
            write(axes, np.array([at for at, _ in texts]), [text for _, text in texts], self._size)
        centres = np.array([place(x + 0.5, line) for x, line, _, _ in self._entries])
        draw_marks(axes, centres, [mark for *_, mark in self._entries], 0.85 * self._size)
