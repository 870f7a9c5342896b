"""Figures: their style, their colours, and their bytes."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from typing import Any, Literal, ParamSpec, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D

from phylomds.runtime.messages import log

Format = Literal["svg", "pdf", "png"]
#: The group of each name that has one.
Groups = Mapping[str, str]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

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
#: PDF readers refuse a page that is longer than 14,400 points.
LONGEST_SIDE = 14_000

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "phylomds",
    "pdf.fonttype": 42,
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MOST_PIXELS = 1.2e8


def styled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Use our style, in which a $ is not the start of a formula, and leave the caller's alone."""

    @wraps(function)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with matplotlib.rc_context(_STYLE):
            return function(*args, **kwargs)

    return in_style


def sheet(width: float, height: float) -> tuple[Figure, Axes]:
    """A bare figure whose coordinates are points, from the top left."""
    figure = Figure(figsize=(width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


@cache
def _advance(letter: str) -> float:
    font = get_font(findfont(FontProperties()))
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100 if letter.isascii() else 1.0


def text_width(text: str) -> float:
    """In units of the font's size."""
    return sum(map(_advance, text))


class Palette:
    """A colour for each name, and the legend that explains them."""

    def __init__(self, names: Sequence[str], groups: Groups | None, plain: str = INK) -> None:
        own = [(groups or {}).get(name) for name in names]
        common = Counter(sorted(filter(None, own))).most_common()
        self._keys = dict(zip(sorted(group for group, _ in common[: len(COLOURS)]), COLOURS))
        rest = "#888888" if common else plain
        self.colours = [self._keys.get(group or "", rest) for group in own]
        if common and rest in self.colours:
            self._keys["(others)"] = rest

    def entries(self) -> list[tuple[Line2D, str]]:
        return [(dot(colour), group) for group, colour in self._keys.items()]


def dot(fill: str, edge: str | None = None) -> Line2D:
    return Line2D([], [], ls="", marker="o", markerfacecolor=fill, markeredgecolor=edge or fill)


def legend_width(entries: Sequence[tuple[Line2D, str]]) -> float:
    return max((45 + 9 * text_width(text) for _, text in entries), default=0)


def add_legend(
    figure: Figure, entries: Sequence[tuple[Line2D, str]], where: Any = "upper right"
) -> None:
    if entries:
        legend = figure.legend([mark for mark, _ in entries], ["x"] * len(entries), loc=where)
        # A label that begins with an underscore would have been left out.
        for label, (_, text) in zip(legend.get_texts(), entries):
            label.set_text(text)


@styled
def render(figure: Figure, kind: Format) -> bytes:
    """The file's contents, which hold no date and so are the same every time."""
    width, height = figure.get_size_inches()
    dpi = min(150 if max(width, height) < 30 else 250, (_MOST_PIXELS / (width * height)) ** 0.5)
    metadata = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
    with io.BytesIO() as stream, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(stream, format=kind, dpi=dpi, metadata=metadata[kind])
        if kind != "svg" and any("Glyph" in str(each.message) for each in caught):
            log.warning("the font lacks some of the names' letters; an SVG uses the viewer's fonts")
        return stream.getvalue()
