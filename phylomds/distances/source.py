"""What the searches know of any kind of data: its distances, for some pairs or for all."""

from typing import Protocol, Self

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import Names
from phylomds.runtime.messages import silenced


class DistanceSource(Protocol):
    """The full method, the large method, landmarks and the bootstrap need only this."""

    names: Names

    @property
    def site_count(self) -> int:
        """The columns, loci or other units of evidence, which the bootstrap draws."""

    def describe(self) -> str:
        """What is measured, and how, for the line that sums up a run."""

    def of_taxa(self, taxa: Ints) -> Self: ...

    def of_sites(self, sites: Ints) -> Self:
        """The same taxa on these sites, which may repeat."""

    def fingerprints(self) -> Words:
        """A hash of each taxon's data, which is equal for duplicates."""

    def matrix(self, *, lenient: bool = False, count_sites: bool = False) -> DistanceMatrix:
        """All distances.

        If `lenient`, pairs that can be neither measured nor linked are guessed.
        """

    def between(self, taxa: Ints, others: Ints) -> Floats:
        """(taxa, others), with NaN for the pairs that cannot be measured."""

    def __len__(self) -> int:
        return len(self.names)

    def among(self, taxa: Ints) -> Floats:
        with silenced():
            return self.of_taxa(taxa).matrix(lenient=True).values

    def nearest(self, taxa: Ints, candidates: Ints) -> tuple[Ints, Floats]:
        """For each taxon, the place of the nearest candidate, and roughly how far it is."""
        values = self.between(taxa, candidates)
        if (is_unknown := np.isnan(values)).any():
            values[is_unknown] = np.fmax.reduce(values, axis=None, initial=0) * 2 + 1
        places = values.argmin(axis=1)
        return places, values[np.arange(len(taxa)), places]
