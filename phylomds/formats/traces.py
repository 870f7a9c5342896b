"""The traces of samplers: ours, and those of MrBayes, BEAST and RevBayes."""

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.errors import DataError
from phylomds.formats.streams import Text

_COUNTERS = ("gen", "state", "iteration", "sample")


def _cells(text: Text) -> list[list[str]]:
    """The first rows that are not comments, in lower case."""
    lines = [line for line in text.first_lines(200) if line.lstrip()[0] not in "#["]
    return [line.lower().replace(",", " ").split() for line in lines[:3]]


def holds_trace(text: Text) -> bool:
    headings = [*_cells(text), []][0]
    if headings[:2] == ["chain", "iteration"]:
        return len(headings) > 2
    has_likelihood = any(word in cell for cell in headings for word in ("lnl", "likel", "poster"))
    return has_likelihood and headings[0] in _COUNTERS


def parse_trace(text: Text) -> dict[str, Floats]:
    """(chains, draws) for "iteration" and each parameter. A chain starts where the count does."""
    lines = [line for _, line in text.lines() if line.lstrip()[0] not in "#["]
    separator = "\t" if "\t" in lines[0] else "," if "," in lines[0] else None
    headings = lines[0].strip().split(separator)
    try:
        rows = [line.strip().split(separator) for line in lines if line != lines[0]]
        values = np.array(rows, dtype=np.float64).reshape(len(rows), len(headings))
    except ValueError:
        raise DataError("a cell is empty, or not a number; is the file whole?") from None
    if not len(values) or not np.isfinite(values).all():
        raise DataError("a cell is empty, or not a number")
    if headings[0].lower() == "chain":
        headings, values = headings[1:], values[np.argsort(values[:, 0], kind="stable"), 1:]
    chains = np.split(values, np.flatnonzero(np.diff(values[:, 0]) <= 0) + 1)
    if len(set(map(len, chains))) > 1:
        raise DataError("the chains differ in length; is the file whole?")
    return dict(zip(["iteration", *headings[1:]], np.transpose(chains, (2, 0, 1))))
