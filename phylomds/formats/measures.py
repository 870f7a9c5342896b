"""Columns of numbers or dates, as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import cache, partial
from typing import Any

from phylomds.errors import DataError
from phylomds.runtime.messages import log

_MISSING = re.compile(r"n/?a|nan|nd|null|none|unknown|missing|[?.-]|#[a-z/0]+[!?]?", re.I)
_TIME = re.compile(r"[ T]\d\d?:[\d:.]+Z?$")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y")


def _number(text: str, point: str, thousands: str) -> float:
    grouped = rf"[1-9]\d{{0,2}}([{thousands} ]\d{{3}})+"
    if not re.fullmatch(rf"[-+]?({grouped}|\d*)([{point}]\d*)?([eE][-+]?\d+)? ?%?", text):
        raise ValueError(text)
    number = float(re.sub(f"[{thousands} %]", "", text).replace(point, "."))
    if not math.isfinite(number):
        raise ValueError(text)
    return number


def _date(text: str, pattern: str) -> date:
    return datetime.strptime(_TIME.sub("", text), pattern).date()


_CONVENTIONS: list[Callable[[str], Any]] = [
    partial(_number, point=".", thousands=","),
    partial(_number, point=",", thousands="."),
    *(partial(_date, pattern=pattern) for pattern in _DATES),
]


def measures(cells: Mapping[str, str], heading: str) -> dict[str, float] | dict[str, date]:
    """The cells as numbers or dates if all but the missing ones are; or else nothing."""
    plain = cache(lambda cell: unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-"))
    texts = {name: plain(cell) for name, cell in cells.items() if not _MISSING.fullmatch(cell)}
    distinct = list(dict.fromkeys(texts.values()))
    readings = [_converted(distinct, convention) for convention in _CONVENTIONS]
    if not (whole := [reading for reading in readings if len(reading) == len(distinct)]):
        if 2 * len(best := max(readings, key=len)) > len(distinct):
            odd = next(text for text in distinct if text not in best)
            log.warning(f'"{heading}" is read as categories: {odd} is not a number or a whole date')
        return {}
    for text in distinct:
        # With no comma to say otherwise, a point marks decimals.
        if whole[0][text] != whole[-1][text] and ("," in text or "/" in text):
            raise DataError(
                f'"{heading}" holds {text}, which may mean {whole[0][text]} or {whole[-1][text]};'
                " write it as one of those"
            )
    return {name: whole[0][text] for name, text in texts.items()}


def _converted(texts: list[str], convention: Callable[[str], Any]) -> dict[str, Any]:
    """Those that follow the convention, unless it soon proves to be the wrong one."""
    found = {}
    for count, text in enumerate(texts):
        with suppress(ValueError):
            found[text] = convention(text)
        if count > 20 and not found:
            break
    return found
