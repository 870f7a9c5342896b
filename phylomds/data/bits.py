"""Walking through the set bits of a word, in kernels."""

import numpy as np

from phylomds.runtime.jit import inlined, popcount, signed


@inlined
def lowest_bit(word: np.uint64) -> int:
    """The place of the lowest set bit. `word & (word - 1)` clears it."""
    return signed(popcount(~word & (word - np.uint64(1))))
