"""Telling similarities, such as percent identities, from distances."""

import re

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.errors import DataError
from phylomds.options.reading import Values
from phylomds.runtime.messages import log

SIMILARITY_HEADING = re.compile(
    r"(?<![a-z])(a[an]i|pid|ibs|dst)(?![a-z])|ident|(?<!dis)simil", re.I
)

_SAMPLED_TAXA, _QUARTETS = 300, 2000
# A genome against itself may fall a little short of 100%.
_NEARLY = 0.98
# Average nucleotide identities are never lower than this share.
_LEAST_IDENTITY = 0.7


def as_distances(square: Floats, values: Values | None) -> Floats:
    """The square itself; or, if it holds similarities, 1 less each of them as a share."""
    if values == "distances" or not (values or _holds_similarities(square)):
        return square
    largest = np.fmax.reduce(square, axis=None)
    if largest > 100.001:
        raise DataError(f"a similarity is a share of 1 or of 100, and these reach {largest:g}")
    top = 100 if largest > 1.001 else 1
    if _least_above_zero(square) >= _LEAST_IDENTITY * top:
        square[square == 0] = np.nan  # how programs mark the pairs that they could not align
    # An identity depends a little on which of the two was the query.
    square = np.maximum(0, 1 - (np.fmin(square, square.T) + np.fmax(square, square.T)) / (2 * top))
    np.fill_diagonal(square, 0)
    log.info(
        f"these are similarities, so a distance is 1 - value / {top}"
        + ' (`values="distances"` takes them as they are)' * (not values)
    )
    return np.ascontiguousarray(square)


def _least_above_zero(cells: Floats) -> float:
    return float(cells.min(where=cells > 0, initial=np.inf))


def _holds_similarities(square: Floats) -> bool:
    stride = 1 + len(square) // _SAMPLED_TAXA
    sample, diagonal = square[::stride, ::stride], square.diagonal()
    largest = np.fmax.reduce(sample, axis=None, initial=0)
    top = 100 if largest > 1.001 else 1
    if largest > 1.001 * top:
        return False
    if len(known := diagonal[~np.isnan(diagonal)]):
        return bool((known >= _NEARLY * top).all())
    if not top / 2 <= (least := _least_above_zero(sample)) <= top:
        return False
    as_distance, as_similarity = _misfits(np.fmax(sample, sample.T))
    if as_similarity < as_distance / 3:
        return True
    if top == 100 and least >= _LEAST_IDENTITY * top and not as_distance < as_similarity / 3:
        raise DataError(
            "these could be distances or percent identities; say which, with"
            ' `values="distances"` or `values="similarities"`'
        )
    return False


def _misfits(square: Floats) -> tuple[float, float]:
    """Of a quartet's three sums, a tree makes the two largest equal; of similarities, the least."""
    if len(square) < 5:
        return 1.0, 1.0
    a, b, c, d = np.random.default_rng(0).random((_QUARTETS, len(square))).argsort()[:, :4].T
    cells = np.where(square > 0, square, np.nan)
    sums = [cells[a, b] + cells[c, d], cells[a, c] + cells[b, d], cells[a, d] + cells[b, c]]
    low, middle, high = np.sort(sums, axis=0)
    is_known = ~np.isnan(high)
    return float((high - middle)[is_known].sum()), float((middle - low)[is_known].sum())
