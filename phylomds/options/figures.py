"""How a figure looks."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from phylomds.checks import require_positive
from phylomds.errors import OptionError

#: The options that need named taxa, and those that need one tree. The others suit any figure.
OF_NAMES = ("italic", "hide_names")
OF_TREES = ("cladogram", "min_support", "collapse", "shade")

_SIDES_MM = 30, 4900
_FONT_SIZES = 1, 72


@dataclass(frozen=True)
class FigureStyle:
    """The page and the lettering of a figure, and how it shows a tree.

    Args:
        width: Of the page, in millimetres. By default it suits the content.
        height: The same. A tree's page otherwise grows with its leaves.
        font_size: In points. By default the names are as large as fits.
        italic: Whether to set Latin names in italics, with blanks for underscores.
        hide_names: Whether to leave the names out.
        cladogram: Whether to ignore the branch lengths, and line up the tips.
        min_support: Only supports of this much or more are shown. 0.7 and 70 mean the same.
        collapse: The groups whose clades are drawn as triangles, or "all".
        shade: The groups whose clades get a background in their colour, or "all".
    """

    width: float | None = None
    height: float | None = None
    font_size: float | None = None
    italic: bool = False
    hide_names: bool = False
    cladogram: bool = False
    min_support: float | None = None
    collapse: str | Sequence[str] = ()
    shade: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, (least, most), unit in (
            ("width", _SIDES_MM, "millimetres"),
            ("height", _SIDES_MM, "millimetres"),
            ("font_size", _FONT_SIZES, "points"),
        ):
            require_positive(name, value := getattr(self, name))
            if value and not least <= value <= most:
                raise OptionError(f"`{name}` is in {unit}, from {least} to {most:,}, not {value:g}")
        support = self.min_support
        if support is not None and not (isinstance(support, Real) and 0 <= support <= 100):
            raise OptionError("`min_support` must be a share such as 0.7, or a percentage")


DEFAULT_STYLE = FigureStyle()
