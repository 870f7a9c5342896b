"""How much of the variation each of an ordination's first two axes explains, in words."""

from collections.abc import Sequence
from itertools import zip_longest

from phylomds.data.coordinates import Coordinates
from phylomds.mds.classical import Embedding


def axis_shares(embedding: Embedding) -> list[str]:
    """Their shares of all the positive eigenvalues, as "45.2%" or "about 45.2%"."""
    kept = embedding.eigenvalues[: embedding.coordinates.positive_axes]
    # A partial solve and landmarks both find fewer eigenvalues than there are taxa.
    about = "about " * (len(embedding.eigenvalues) < len(embedding.coordinates))
    return [f"{about}{embedding.explained * each / kept.sum():.1%}" for each in kept[:2] if each]


def shares_of_points(coordinates: Coordinates) -> list[str]:
    """The same from coordinates alone, which may be only some of the axes and then say so."""
    axes = coordinates.positive_axes
    variances = coordinates.points[:, :axes].var(axis=0)
    # Negative axes are kept only with all the others, and n points span at most n - 1.
    is_whole = coordinates.negative_axes or axes >= len(coordinates) - 1
    if not variances.any() or not (is_whole or axes > 2):
        return []
    of_what = "" if is_whole else f" of the variance in {axes:,} axes"
    return [f"{each / variances.sum():.1%}{of_what}" for each in variances[:2]]


def axis_labels(names: Sequence[str], shares: Sequence[str]) -> list[str]:
    return [f"{name} ({share})" if share else name for name, share in zip_longest(names, shares)]
