"""The sites and samples that are left out of an alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from phylomds.checks import require_type
from phylomds.errors import OptionError


@dataclass(frozen=True)
class Mask:
    """Sites to leave out. `read_mask` reads them from a file.

    Args:
        regions: Each is a contig's name or None, a start counted from 0, and a stop that is not
            included, as in BED.
    """

    regions: Sequence[tuple[str | None, int, int]]

    def __post_init__(self) -> None:
        if not all(0 <= start <= stop for _, start, stop in self.regions):
            raise OptionError("a region of `mask` must have 0 <= start <= stop")


def check_filters(mask: Mask | None, max_missing: float | None) -> None:
    require_type("mask", mask, Mask, type(None))
    if max_missing is not None and not (isinstance(max_missing, Real) and 0 <= max_missing <= 1):
        raise OptionError("`max_missing` must be a share from 0 to 1, such as 0.1")
