"""The colours of metadata beside a tree's tips: a key for categories, a scale for numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from phylomds.errors import DataError
from phylomds.plots.canvas import (
    ALL_COLOURS,
    Mark,
    Palette,
    largest_groups,
    looked_up,
    natural_order,
)
from phylomds.plots.legends import Key
from phylomds.runtime.messages import log, some

#: For each heading, the value of each name that has one.
Metadata = Mapping[str, Mapping[str, str | float | date]]

_SCALES = ("viridis_r", "Reds", "Blues", "Purples", "Greens")
_STEPS = 64
_OTHERS = "#bbbbbb"


@dataclass(frozen=True)
class Strip:
    """A colour for each name, or "" if it has no value. `key` is None if the groups' serves."""

    heading: str
    colours: list[str]
    key: Key | None


def coloured_strips(names: Sequence[str], metadata: Metadata, palette: Palette) -> list[Strip]:
    """Each strip starts where the last left off in the list of colours, so that few repeat."""
    strips, used, scales = [], len(palette.key), 0
    for heading, column in metadata.items():
        # NaN, which pandas puts in empty cells, is not equal to itself.
        values = [x if x == x and x != "" else None for x in looked_up(names, dict(column))]
        known = [value for value in values if value is not None]
        if not known:
            raise DataError(
                f'"{heading}" has no value for any taxon, such as {some(names, most=3)}'
            )
        is_date = all(isinstance(value, date) for value in known)
        if is_date or all(isinstance(x, Real) and not isinstance(x, bool) for x in known):
            strips.append(_scale(str(heading), values, _SCALES[scales % len(_SCALES)], is_date))
            scales += 1
            continue
        texts = ["" if value is None else str(value) for value in values]
        if texts == palette.groups:
            colours = [colour * bool(text) for colour, text in zip(palette.colours, texts)]
            strips.append(Strip(str(heading), colours, None))
        else:
            strips.append(_categories(str(heading), texts, used))
            used += len(set(texts) - {""})
    return strips


def _categories(heading: str, texts: list[str], first: int) -> Strip:
    kept, others = largest_groups(texts, len(ALL_COLOURS))
    marks = {
        text: Mark(ALL_COLOURS[number % len(ALL_COLOURS)], "s")
        for number, text in enumerate(kept, first)
    }
    colours = [marks[text].colour if text in marks else _OTHERS * bool(text) for text in texts]
    marks = {text: marks[text] for text in sorted(kept, key=natural_order)}
    if others:
        log.warning(f'only the {len(kept)} commonest values of "{heading}" have their own colours')
        marks[others] = Mark(_OTHERS, "s")
    return Strip(heading, colours, Key(heading, marks))


def _scale(heading: str, values: list[Any], name: str, is_date: bool) -> Strip:
    numbers = np.array([math.nan if x is None else x.toordinal() if is_date else x for x in values])
    if np.isinf(numbers).any():
        raise DataError(f'"{heading}" has a value that is infinite')
    low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    key = colour_scale(
        heading, low, high, name, is_date=is_date, is_whole=not np.nansum(numbers % 1)
    )
    places = np.rint((numbers - low) / (high - low or 1) * (len(key.colours) - 1)).tolist()
    return Strip(heading, ["" if math.isnan(x) else key.colours[int(x)] for x in places], key)


def colour_scale(
    title: str,
    low: float,
    high: float,
    name: str = _SCALES[0],
    *,
    is_date: bool = False,
    is_whole: bool = False,
) -> Key:
    """The key of one of matplotlib's colour maps. Dates are given as their ordinals."""
    # The palest end of a scale would look like a missing value.
    shades = np.linspace(0 if name == _SCALES[0] else 0.15, 1, _STEPS if low < high else 1)
    ticks: dict[str, float]
    if is_date:
        ticks = {str(date.fromordinal(int(x))): int(x) for x in (low, (low + high) / 2, high)}
    else:
        round_ones = MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_whole).tick_values(low, high)
        inside = [x for x in round_ones if low <= x <= high and low < high]
        ticks = {f"{x + 0.0:.10g}": x for x in inside or [low]}
    places = {text: (value - low) / (high - low or 1) for text, value in ticks.items()}
    return Key(title, {}, [to_hex(colour) for colour in colormaps[name](shades)], places)
