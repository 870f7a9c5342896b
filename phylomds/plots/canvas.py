"""Figures: their style, their colours, and their bytes."""

import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from itertools import cycle
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.lines import Line2D

from phylomds.checks import require_type
from phylomds.data.arrays import Floats
from phylomds.data.names import find_names
from phylomds.errors import OptionError
from phylomds.options.figures import FigureStyle
from phylomds.runtime.messages import log

Format = Literal["svg", "pdf", "png"]
#: The group of each name that has one.
Groups = Mapping[str, str]

INK, FAINT, MARK = "#222222", "#cccccc", "#d55e00"
#: Okabe and Ito's colours, which the colour-blind can tell apart, and three more.
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#7f3c8d",
    "#8c613c",
    "#6b8e23",
)
#: For more groups than that. All are dark enough for text.
ALL_COLOURS = (
    *COLOURS,
    "#e7298a",
    "#1a237e",
    "#b2182b",
    "#00bcc4",
    "#9d7bff",
    "#14532d",
    "#b5b500",
    "#ff8a73",
    "#43c843",
    "#4a2c12",
    "#d500f9",
)
GREY = "#888888"
# Their number shares no factor with that of the colours, so no two groups have both in common.
_SYMBOLS = "os^DvPX"
_MOST_GROUPS = 60
#: PDF readers refuse a page that is longer than 14,400 points.
LONGEST_SIDE = 14_000
POINTS_PER_MM = 72 / 25.4

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    # Hinting would change the widths by which names are placed.
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "svg.hashsalt": "phylomds",
    "pdf.fonttype": 42,
    "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
    "font.size": 9,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MOST_PIXELS = 1.2e8
_PRINT_DPI = 300


@cache
def _font_families() -> list[str]:
    """Journals ask for Arial, whose widths Liberation Sans shares. DejaVu is always there."""
    installed = {font.name for font in fontManager.ttflist}
    first = next((name for name in ("Arial", "Liberation Sans") if name in installed), None)
    return [first, "sans-serif"] if first else ["DejaVu Sans", "sans-serif"]


def styled[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Use our style, in which a $ is not the start of a formula, and leave the caller's alone."""

    @wraps(function)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with matplotlib.rc_context(_STYLE | {"font.family": _font_families()}):
            return function(*args, **kwargs)

    return in_style


def page_of(style: FigureStyle) -> tuple[float, float]:
    """The width and height in points, each 0 if it is free."""
    require_type("style", style, FigureStyle)
    return (style.width or 0) * POINTS_PER_MM, (style.height or 0) * POINTS_PER_MM


def text_size(style: FigureStyle) -> float:
    """Of legends and axes. Journals set figures in smaller type than suits a screen."""
    return style.font_size or (7.0 if any(page_of(style)) else 9.0)


def _figure(width: float, height: float, style: FigureStyle) -> Figure:
    dpi = _PRINT_DPI if any(page_of(style)) else 100
    return Figure(figsize=(width / 72, height / 72), dpi=dpi)


def sheet(width: float, height: float, style: FigureStyle) -> tuple[Figure, Axes]:
    """A bare figure whose coordinates are points, from the top left."""
    figure = _figure(width, height, style)
    matplotlib.rcParams["font.size"] = text_size(style)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def chart(width: float, height: float, style: FigureStyle) -> Figure:
    """A figure for axes, of so many points unless the style says otherwise. Needs `styled`."""
    given_width, given_height = page_of(style)
    scale = given_width / width or given_height / height or 1
    figure = _figure(scale * width, given_height or scale * height, style)
    figure.set_layout_engine("constrained")
    matplotlib.rcParams["font.size"] = text_size(style)
    return figure


@cache
def _advance(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    font = get_font(findfont(FontProperties(family=_font_families()[:1])))
    font.set_size(100, 72)
    is_known = font.get_char_index(ord(letter))
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100 if is_known else 1.0


def text_width(text: str) -> float:
    """In units of the font's size."""
    return sum(map(_advance, text))


@dataclass(frozen=True)
class Mark:
    """What stands for a group: a colour, and one of matplotlib's markers."""

    colour: str
    symbol: str = "o"
    edge: str | None = None

    def line(self, points: Floats | None = None, size: float | None = None) -> Line2D:
        """The mark at each of the points, or for a legend at none."""
        return Line2D(
            *(([], []) if points is None else points.T),
            linestyle="",
            marker=self.symbol,
            markersize=size and size * (0.8 if self.symbol in "sD" else 1),
            markerfacecolor=self.colour,
            markeredgecolor=self.edge or self.colour,
            markeredgewidth=(size or 6) / 8 if self.edge else 0,
            zorder=3,
        )


def largest_groups(values: Iterable[str], most: int) -> tuple[list[str], str]:
    """So many of the commonest values, in their order for colours; and a label for any others.

    The first colours are the clearest, so if those do not suffice they go to the largest groups.
    """
    counts = Counter(filter(None, values))
    kept = sorted(sorted(counts), key=natural_order)
    if len(kept) > len(COLOURS):
        kept.sort(key=lambda group: -counts[group])
    return kept[:most], f"({len(counts) - most:,} more)" if len(counts) > most else ""


def natural_order(text: str) -> list[Any]:
    """A key by which ST2 comes before ST10."""
    parts = re.split(r"(\d+(?:\.\d+)?)", text.casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]


class Palette:
    """A mark for each name, and the legend that explains them."""

    def __init__(self, names: Sequence[str], groups: Groups | None, plain: str = INK) -> None:
        #: Each name's group, or "".
        self.groups = [str(each or "") for each in looked_up(names, groups or {})]
        kept, others = largest_groups(self.groups, _MOST_GROUPS)
        if others:
            log.warning(f"only the {_MOST_GROUPS} largest groups are told apart; the rest are grey")
        #: Whether there are too many groups for colour alone.
        self.needs_symbols = len(kept) > len(COLOURS)
        symbols = cycle(_SYMBOLS if self.needs_symbols else "o")
        # Past the last colour the symbols are open, and anything else in those groups is grey.
        marks = {
            group: Mark(hue, symbol) if rank < len(ALL_COLOURS) else Mark("white", symbol, hue)
            for (rank, group), hue, symbol in zip(enumerate(kept), cycle(ALL_COLOURS), symbols)
        }
        self.key = {group: marks[group] for group in sorted(kept, key=natural_order)}
        rest = Mark(GREY if kept else plain)
        self.marks = [marks.get(group, rest) for group in self.groups]
        self.colours = [GREY if mark.edge else mark.colour for mark in self.marks]
        if kept and rest in self.marks:
            self.key[others or "(no group)"] = rest


def looked_up[Result](names: Sequence[str], values: Mapping[str, Result]) -> list[Result | None]:
    """Each name's value, if it has one. Blanks match underscores."""
    found = [*values.values(), None]
    return [found[place] for place in find_names(names, list(values)).tolist()]


def draw_marks(axes: Axes, points: Floats, marks: Sequence[Mark], size: float) -> None:
    """Rare marks are drawn last, so that the common ones do not hide them."""
    places: dict[Mark, list[int]] = {}
    for place, mark in enumerate(marks):
        places.setdefault(mark, []).append(place)
    for mark in sorted(places, key=lambda each: -len(places[each])):
        axes.add_line(mark.line(points[places[mark]], size))


def add_legend(figure: Figure, key: Mapping[str, Mark], style: FigureStyle) -> None:
    """To the right of a `chart`, in as many columns as its height asks."""
    if key:
        size = text_size(style)
        rows = max(1, int(figure.get_figheight() * 72 / (1.4 * size)) - 2)
        columns = -(-len(key) // rows)
        needed = columns * size * (2 + max(map(text_width, key))) / 72
        if not (style.width or style.height):
            figure.set_figwidth(max(figure.get_figwidth(), needed / 0.3))
        elif needed > 0.6 * figure.get_figwidth():
            raise OptionError("the legend leaves no room; raise `width`, or lower `font_size`")
        legend = figure.legend(
            [mark.line(size=0.75 * size) for mark in key.values()],
            ["x"] * len(key),
            loc="outside right upper",
            ncols=columns,
            labelspacing=0.35,
            handlelength=1,
            handletextpad=0.3,
            columnspacing=0.8,
        )
        # A label that begins with an underscore would have been left out.
        for label, text in zip(legend.get_texts(), key):
            label.set_text(text)


@styled
def render(figure: Figure, kind: Format) -> bytes:
    """The file's contents, which hold no date and so are the same every time."""
    width, height = figure.get_size_inches()
    dpi = max(figure.dpi, 150 if max(width, height) < 30 else 250)
    dpi = min(dpi, (_MOST_PIXELS / (width * height)) ** 0.5)
    metadata = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
    with io.BytesIO() as stream, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(stream, format=kind, dpi=dpi, metadata=metadata[kind])
        if kind != "svg" and any("Glyph" in str(each.message) for each in caught):
            log.warning("the font lacks some of the names' letters; an SVG uses the viewer's fonts")
        return stream.getvalue()
