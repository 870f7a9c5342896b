"""An alignment with its distance model, which measures any of its pairs on demand."""

from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import Names
from phylomds.distances.counts import PackedCounts
from phylomds.distances.filling import Filling, Formula
from phylomds.distances.packed import Packed
from phylomds.runtime.messages import silenced
from phylomds.runtime.threads import blocks, parallel_each

#: An alignment of more taxa is, by default, done without the matrix.
LARGE_ABOVE = 10_000


@dataclass(frozen=True, eq=False)
class Ruler:
    """A `lenient` ruler guesses where pairs can be neither measured nor linked."""

    names: Names
    packed: Packed
    formula: Formula
    known_sites: Floats
    lenient: bool = False

    def __len__(self) -> int:
        return len(self.names)

    def of_taxa(self, taxa: Ints) -> "Ruler":
        names = tuple(map(self.names.__getitem__, taxa.tolist()))
        return Ruler(
            names, self.packed.of_taxa(taxa), self.formula, self.known_sites[taxa], self.lenient
        )

    def of_sites(self, sites: Ints) -> "Ruler":
        return replace(self, packed=self.packed.of_sites(sites), lenient=True)

    def without_site_rates(self) -> "Ruler":
        """A quicker stand-in for the default distances."""
        if self.formula.slopes is None:
            return self
        name = "jc69" if self.packed.states == len(DNA.states) else "poisson"
        return replace(self, formula=replace(self.formula, name=name, slopes=None))

    def matrix(self, *, count_sites: bool = False) -> DistanceMatrix:
        filling = Filling(self.names, self.formula, self.known_sites, count_sites)
        filling.strips(self.packed)
        return filling.finish(lenient=self.lenient)

    def among(self, taxa: Ints) -> Floats:
        with silenced():
            return replace(self.of_taxa(taxa), lenient=True).matrix().values

    def between(self, taxa: Ints, others: Ints) -> Floats:
        """(taxa, others), with NaN for the pairs that are saturated or overlap too little."""
        both = self.of_taxa(np.concatenate([taxa, others]))
        least, columns = self.formula.least_shared(both.known_sites), slice(len(taxa), len(both))

        values = np.empty((len(taxa), len(others)))

        def measure(rows: slice) -> None:
            counts, cells = PackedCounts(both.packed, rows, columns), values[rows]
            cells[:] = self.formula.distances(counts)
            cells[np.isinf(cells)] = np.nan
            if counts.shared.min() < least[rows].max():
                cells[counts.shared < np.minimum.outer(least[rows], least[columns])] = np.nan

        parallel_each(measure, blocks(len(taxa), (1 << 16) // len(others)))
        return values

    def nearest(self, taxa: Ints, candidates: Ints) -> tuple[Ints, Floats]:
        """For each taxon, the place of the nearest candidate, and roughly how far it is."""
        values = self.without_site_rates().between(taxa, candidates)
        if (is_unknown := np.isnan(values)).any():
            values[is_unknown] = np.fmax.reduce(values, axis=None, initial=0) * 2 + 1
        places = values.argmin(axis=1)
        return places, values[np.arange(len(taxa)), places]
