"""Whole genomes, each reduced to a sample of short windows of its sequence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Ints, Words
from phylomds.data.names import Names

Keys = NDArray[np.uint32]


@dataclass(frozen=True, eq=False)
class GenomeSketches:
    """The sketches of genomes, which can be compared slot by slot. Build with `read_genomes`.

    Attributes:
        names: Of the genomes.
        lengths: The known bases of each.
        key_length: How many bases of a window's two flanks must match, as its key.
        keys: (genomes, slots), hashes of those. An odd one marks a slot with nothing to use.
        middles: (genomes, slots), the 32 bases between the flanks, at two bits each.
    """

    names: Names
    lengths: Ints
    key_length: int
    keys: Keys
    middles: Words

    def __len__(self) -> int:
        return len(self.names)
