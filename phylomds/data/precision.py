"""How many digits the pipe carries.

`run` has to give the tree of `distance | mds | steiner`, although text rounds and an
eigendecomposition adds noise. So distances are rounded to a decimal grid, coordinates are written
far more finely, and `steiner` rounds the squared distances to a grid between the two. That undoes
the noise, and both routes search the very same numbers.
"""

import math

import numpy as np

from phylomds.data.arrays import Floats

#: Distances and lengths beyond this, or all below its inverse, would overflow when squared.
LARGEST_VALUE = 1e60

# Significant digits of the largest value.
DISTANCE_DIGITS = 10
SEARCH_DIGITS = 12
COORDINATE_DIGITS = 15


def decimals_for(largest: float, digits: int) -> int:
    """The decimal places that give `largest` that many significant digits."""
    if not largest:
        return 0
    # The nudge keeps noise from moving a power of ten to the other side.
    return digits - 1 - math.floor(math.log10(largest) + 1e-9)


def round_in_place(values: Floats, decimals: int) -> None:
    """Make each value the one that its text, with that many decimals, would be read as."""
    np.round(values, decimals, out=values)
