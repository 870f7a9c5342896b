"""How rates vary between sites."""

from functools import lru_cache

import numpy as np
lazy from scipy.special import gammainc, gammaincinv

from phylomds.models.substitution import Floats

# A rate of next to 0 would leave a mismatch with no likelihood at all.
_SLOWEST = 1e-9


@lru_cache(maxsize=1024)
def gamma_rates(shape: float, categories: int) -> Floats:
    """The means of equally likely parts of a gamma distribution with mean 1 (Yang 1994)."""
    below = gammainc(shape + 1, gammaincinv(shape, np.arange(categories + 1) / categories))
    return np.maximum((below[1:] - below[:-1]) * categories, _SLOWEST)
