"""Sparse rows as kernels read them: the variable sites alone, with a bit for each possible base."""

from typing import NamedTuple

import numpy as np

from phylomds.data.alphabets import DNA, state_sets
from phylomds.data.arrays import Bytes, Ints
from phylomds.data.sparse_rows import Sites, SparseRows
from phylomds.runtime.jit import subroutine


class Genomes(NamedTuple):
    reference: Bytes  # states from 0 to 3
    bounds: Ints
    starts: Sites
    stops: Sites
    sets: Bytes

    @classmethod
    def of(cls, rows: SparseRows) -> Genomes:
        """From rows whose reference has only bases."""
        sets = state_sets(DNA).astype(np.uint8)[rows.symbols]
        return cls(DNA.encode(rows.reference).copy(), rows.bounds, rows.starts, rows.stops, sets)


@subroutine
def possible_at(genomes: Genomes, taxon: int, site: int) -> int:
    low, high = genomes.bounds[taxon], genomes.bounds[taxon + 1]
    while low < high:
        middle = (low + high) // 2
        if site < genomes.starts[middle]:
            high = middle
        elif site >= genomes.stops[middle]:
            low = middle + 1
        else:
            return int(genomes.sets[middle])
    return 1 << genomes.reference[site]
