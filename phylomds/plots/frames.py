"""How a tree's rows, names and legend share a page. Lengths are in points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phylomds.data.arrays import Floats
from phylomds.errors import OptionError
from phylomds.options.figures import FigureStyle
from phylomds.plots.canvas import LONGEST_SIDE, POINTS_PER_MM, page_of, text_size
from phylomds.plots.layout import on_circle
from phylomds.plots.legends import Key, Legend
from phylomds.plots.shapes import rectangle
from phylomds.runtime.messages import log

#: A larger tree is drawn without names.
MOST_NAMES = 20_000
#: The least and the usual height of a row, in units of the font's size.
TIGHT, USUAL = 1.05, 1.3
# On a page of a given size, smaller names would be of no use.
_SMALLEST_FONT = 2.5
_TREE_WIDTH, _UNNAMED_HEIGHT = 420.0, 700.0


def margin_of(style: FigureStyle) -> float:
    return 4.0 if any(page_of(style)) else 15.0


def fitted_font(count: int, style: FigureStyle, largest: float) -> float:
    """The size of `count` names, where `largest` is the most that fits; 0 to leave them out."""
    if style.hide_names:
        return 0
    if count > MOST_NAMES:
        log.warning(f"over {MOST_NAMES:,} taxa are drawn without names")
        return 0
    if style.font_size and style.font_size > largest:
        raise OptionError(
            f"{count:,} names fit on this page only at {math.floor(10 * largest) / 10:g} points;"
            " lower `font_size`, enlarge the page, or give `hide_names`"
        )
    if any(page_of(style)) and largest < _SMALLEST_FONT and not style.font_size:
        log.warning(f"{count:,} names do not fit on this page, and are left out")
        return 0
    return min(text_size(style), largest)


def fitted_rows(
    count: int, style: FigureStyle, room: float, spacing: float = USUAL, widest: float = math.inf
) -> tuple[float, float]:
    """A row's height and the names' size, with `room` for the rows if the page has a height.

    `widest` is the size of font that the page's width allows.
    """
    most = (room if style.height else LONGEST_SIDE) / count
    font = fitted_font(count, style, min(widest, most / (TIGHT if style.font_size else spacing)))
    if style.height:
        return most, font
    return min(most, spacing * font) if font else min(12, _UNNAMED_HEIGHT / count), font


def require_room(room: float, side: str) -> None:
    """`room` is what is left for the tree itself."""
    if room < 20:
        raise OptionError(
            "the names, strips and legends leave no room on this page;"
            f" raise `{side}` by {math.ceil((40 - room) / POINTS_PER_MM)} or more,"
            " or lower `font_size`"
        )


@dataclass(frozen=True)
class Needs:
    """What stands around a tree. Widths are in units of the font's size.

    Attributes:
        rows: The number of leaves that are drawn.
        spacing: The height of a row, if there is room.
        name_width: Of the longest name.
        strips: How many.
        heading_width: Of their longest heading.
        keys: For the legend.
    """

    rows: int
    spacing: float
    name_width: float
    strips: int
    heading_width: float
    keys: Sequence[Key]

    def strips_width(self, size: float) -> float:
        return size * (STRIP * self.strips + 0.5) if self.strips else 0


#: From one strip to the next, in units of the font's size.
STRIP = 1.4


@dataclass(frozen=True)
class Frame:
    """A page with the place of a tree on it.

    Attributes:
        width: Of the page.
        height: Of the page.
        origin: Where the first row starts, or the centre of a circle.
        reach: From the root to the farthest tip.
        row: The height of a row, where the names start.
        font: The size of the names; 0 if there are none.
        size: That of the other text.
        foot: The height of the line with the scale bar.
        legend: With its top left corner in `corner`.
        angle: Between the rows of a circle; 0 if they are parallel.
        gap: The angle that a circle leaves open for the strips' headings.
    """

    width: float
    height: float
    origin: tuple[float, float]
    reach: float
    row: float
    font: float
    size: float
    foot: float
    legend: Legend
    corner: tuple[float, float]
    angle: float = 0.0
    gap: float = 0.0

    def angles(self, rows: ArrayLike) -> Floats:
        """Clockwise on the page, from the right."""
        return self.gap / 2 + self.angle * (np.asarray(rows) + 0.5)

    def place(self, reaches: ArrayLike, rows: ArrayLike) -> Floats:
        """The points that are so far from the root, in those rows."""
        along, across = np.broadcast_arrays(np.atleast_1d(reaches), rows)
        if self.angle:
            return on_circle(self.angles(across)) * along[:, None] + self.origin
        return np.column_stack([along, (across + 0.5) * self.row]) + self.origin

    def band(self, start: float, end: float, first: float, last: float) -> Floats:
        """The outline of the rows from `first` to `last`, between two distances from the root."""
        if not self.angle:
            return rectangle(start, end, first * self.row, (last + 1) * self.row) + self.origin
        rows = np.linspace(first - 0.5, last + 0.5, 2 + int(40 * self.angle * (last - first + 1)))
        return np.vstack([self.place(start, rows), self.place(end, rows[::-1])])


def rectangular_frame(needs: Needs, style: FigureStyle) -> Frame:
    (width, height), margin, size = page_of(style), margin_of(style), text_size(style)
    top, foot = margin + size * needs.heading_width, 2.4 * size
    rows_height = min(needs.rows * needs.spacing * size, _UNNAMED_HEIGHT)
    legend = Legend(needs.keys, size, height - 2 * margin if height else max(300, rows_height))
    beside, below = legend.width, 0.0
    if width and legend.width > 0.3 * width:
        legend = legend.widened(width - margin)
        beside, below = 0, legend.height
    across = width - 2 * margin - beside - needs.strips_width(size)
    room = height - top - foot - below - margin
    if height:
        require_room(room, "height")
    widest = (0.85 if style.font_size else 0.6) * across / needs.name_width if width else math.inf
    require_room(across if width else math.inf, "width")
    row, font = fitted_rows(needs.rows, style, room, needs.spacing, widest)
    reach = across - font * needs.name_width if width else _TREE_WIDTH
    width = width or reach + font * needs.name_width - across
    bottom = top + row * needs.rows + foot
    height = height or max(bottom + below, margin + legend.height) + margin
    corner = (margin - 1.5 * size, bottom) if below else (width - margin - beside, margin)
    return Frame(
        width, height, (margin, top), reach, row, font, size, bottom - size, legend, corner
    )


def round_frame(needs: Needs, style: FigureStyle) -> Frame:
    """The names stand on a ring."""
    (width, height), margin, size = page_of(style), margin_of(style), text_size(style)
    # The headings of the strips take up to this much of the circle.
    turn = 2 * math.pi * (0.88 if needs.strips else 1)
    if not (width or height):
        row, font = fitted_rows(needs.rows, style, 0)
        ring = max(min(260.0, 130.0 + 2 * needs.rows), row * needs.rows / turn)
        # A large circle is looked at from further away.
        size = style.font_size or max(size, ring / 35)
        radius = ring + needs.strips_width(size) + font * needs.name_width
    foot = 2.4 * size
    legend = Legend(needs.keys, size, (height or width or 2 * radius) - 2 * margin)
    beside, below = legend.width, 0.0
    if width and not 0 < height < width:
        legend = legend.widened(width - margin)
        beside, below = 0, legend.height
    if width or height:
        rooms = {"width": width and width - beside, "height": height and height - below - foot}
        side = min((x for x in rooms if getattr(style, x)), key=rooms.__getitem__)
        radius = rooms[side] / 2 - margin
        require_room(radius - needs.strips_width(size), side)
        per_radius = turn / needs.rows / TIGHT
        largest = min(
            per_radius * radius / (1 + per_radius * needs.name_width),
            (0.8 if style.font_size else 0.5)
            * (radius - needs.strips_width(size))
            / needs.name_width,
        )
        font = fitted_font(needs.rows, style, largest)
    names = radius - font * needs.name_width
    reach = names - needs.strips_width(size)
    gap = min(2 * math.pi - turn, 2 * math.atan(size * (needs.heading_width + 1) / 2 / reach))
    angle = (2 * math.pi - gap) / needs.rows
    bottom = margin + 2 * radius + foot
    width = width or 2 * (radius + margin) + beside
    height = height or bottom + below + margin
    corner = (margin - 1.5 * size, bottom) if below else (width - margin - beside, margin)
    centre = (width - beside) / 2, margin + radius
    return Frame(
        width,
        height,
        centre,
        reach,
        angle * names,
        font,
        size,
        bottom - size,
        legend,
        corner,
        angle,
        gap,
    )
