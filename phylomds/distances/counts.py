"""What the models need to know about a block of pairs.

The pairs come from one alignment, or each from an alignment of its own; the models cannot tell.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from phylomds.data.alphabets import DNA, Alphabet
from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.pairs import Alignments
from phylomds.distances.by_class import distances_by_class
from phylomds.distances.ml import Gradients, ml_distances
from phylomds.distances.packed import Packed, Planes, count_pairs
from phylomds.runtime.jit import kernel


class PackedCounts:
    """Rows against columns of a packed alignment."""

    def __init__(self, packed: Packed, rows: slice, columns: slice) -> None:
        self._packed, self._block = packed, (rows, columns)

    @cached_property
    def _totals(self) -> Sequence[Floats]:
        return count_pairs(self._packed.planes, *self._block)

    @cached_property
    def shared(self) -> Floats:
        return self._totals[0]

    @property
    def differing(self) -> Floats:
        return self._totals[1]

    @cached_property
    def transversions(self) -> Floats:
        known, (is_pyrimidine, _) = self._packed.planes
        return count_pairs(Planes(known, (is_pyrimidine,)), *self._block)[1]

    @cached_property
    def purine_transitions(self) -> Floats:
        purines = Planes(self._packed.purines, self._packed.planes.bits[1:])
        return count_pairs(purines, *self._block)[1]

    def joint(self, state: int, other: int) -> Floats:
        """The sites with `state` in the first of a pair and `other` in the second."""
        sites, bits = self._packed.sites_by_state, self._packed.planes.bits[:1]
        return count_pairs(Planes(sites[state], bits), *self._block, Planes(sites[other], bits))[0]

    def ml_distances(self, gradients: Gradients) -> Floats:
        packed = self._packed
        if packed.states == len(DNA.states):
            self.shared, distances = distances_by_class(packed, gradients, *self._block)
            return distances
        starts = np.mgrid[self._block].reshape(2, -1) * packed.sites
        spans = np.column_stack([*starts, np.full(self.shared.size, packed.sites)])
        distances = ml_distances(
            gradients, packed.classed_codes.ravel(), packed.codes.ravel(), spans
        )
        return distances.reshape(self.shared.shape)


class TableCounts:
    """A batch of pairwise alignments, each reduced to its table of states against states."""

    def __init__(self, batch: Alignments, alphabet: Alphabet) -> None:
        size = len(alphabet.states) + 1
        upper, lower = self._rows = alphabet.encode(batch.upper), alphabet.encode(batch.lower)
        self._bounds = batch.bounds
        tables, self.shared = np.zeros((len(batch.others), size, size)), np.empty(len(batch.others))
        _tabulate(upper, lower, batch.bounds, tables, self.shared)
        self._known = tables[:, :-1, :-1]
        self.differing = self.shared - self._known.trace(axis1=1, axis2=2)

    @cached_property
    def transversions(self) -> Floats:
        return (self._known[:, ::2, 1::2] + self._known[:, 1::2, ::2]).sum(axis=(1, 2))

    @cached_property
    def purine_transitions(self) -> Floats:
        return self.joint(0, 2) + self.joint(2, 0)

    def joint(self, state: int, other: int) -> Floats:
        return self._known[:, state, other]

    def ml_distances(self, gradients: Gradients) -> Floats:
        starts, sites = self._bounds[:-1], np.diff(self._bounds)
        return ml_distances(gradients, *self._rows, np.column_stack([starts, starts, sites]))


class WithConstantSites:
    """Counts, plus the sites at which a pair agrees.

    `constant` gives a state's, or all for None.
    """

    def __init__(self, counts: Counts, constant: Callable[[int | None], Floats | float]) -> None:
        self._counts, self._constant = counts, constant
        self.shared: Floats = counts.shared + constant(None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._counts, name)

    def joint(self, state: int, other: int) -> Floats:
        return self._counts.joint(state, other) + (self._constant(state) if state == other else 0)


Counts = PackedCounts | TableCounts | WithConstantSites


@kernel
def _tabulate(upper: Bytes, lower: Bytes, bounds: Ints, tables: Floats, shared: Floats) -> None:
    for pair in range(len(tables)):
        table, unknown, known = tables[pair], tables.shape[1] - 1, 0
        for column in range(np.uint64(bounds[pair]), np.uint64(bounds[pair + 1])):
            table[upper[column], lower[column]] += 1
            known += max(upper[column], lower[column]) < unknown
        shared[pair] = known
