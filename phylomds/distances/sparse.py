"""The distances of sparse genomes. Only the sites that vary among the taxa in hand are compared."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.names import Names
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import BASES, SparseRows
from phylomds.distances.builder import DistanceModel
from phylomds.distances.counts import Counts, PackedCounts, WithConstantSites
from phylomds.distances.packed import Packed
from phylomds.distances.sequences import CountedDistances
from phylomds.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class SparseDistances(CountedDistances):
    """The rows' reference has only bases."""

    names: Names
    rows: SparseRows
    model: DistanceModel
    known_sites: Floats
    is_nearly_constant: bool

    @property
    def site_count(self) -> int:
        return self.rows.sites

    def of_taxa(self, taxa: Ints) -> SparseDistances:
        names = tuple(map(self.names.__getitem__, taxa.tolist()))
        return replace(
            self, names=names, rows=self.rows.of_taxa(taxa), known_sites=self.known_sites[taxa]
        )

    def of_sites(self, sites: Ints) -> SparseDistances:
        return replace(self, rows=self.rows.of_sites(np.sort(sites)))

    @cached_property
    def _variable(self) -> Ints:
        return np.union1d(self.rows.variable_sites(), [0])

    @cached_property
    def packed(self) -> Packed:  # type: ignore[override]
        return Packed.of(Sequences(self.names, self.rows.of_sites(self._variable), DNA))

    def _constant_runs(self, bases: Bytes) -> tuple[int, Ints, Ints]:
        """The constant sites that have one of these bases, and the runs that are unknown there."""
        is_counted = np.isin(self.rows.reference, bases)
        is_counted[self._variable] = False
        before = np.append(0, is_counted.cumsum())
        runs = self.rows.only(before[self.rows.stops] > before[self.rows.starts])
        return before[-1], runs.bounds, np.column_stack([before[runs.starts], before[runs.stops]])

    @cached_property
    def _all_runs(self) -> tuple[int, Ints, Ints]:
        return self._constant_runs(BASES)

    @cached_property
    def _runs_by_state(self) -> list[tuple[int, Ints, Ints]]:
        return [*map(self._constant_runs, BASES[:, None])]

    def counts(self, rows: slice, columns: slice) -> Counts:
        def shared(state: int | None) -> Floats:
            sites, bounds, runs = self._all_runs if state is None else self._runs_by_state[state]
            unknown = np.empty((rows.stop - rows.start, columns.stop - columns.start))
            _count_unknown(bounds, runs, rows.start, columns.start, unknown)
            return sites - unknown

        return WithConstantSites(PackedCounts(self.packed, rows, columns), shared)


@kernel
def _count_unknown(bounds: Ints, runs: Ints, top: int, left: int, counts: Floats) -> None:
    """For a block of pairs, the size of the union of their runs."""
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            one, one_end = bounds[top + row], bounds[top + row + 1]
            other, other_end = bounds[left + column], bounds[left + column + 1]
            total = reached = 0
            while one < one_end or other < other_end:
                is_first = other == other_end or (one < one_end and runs[one, 0] < runs[other, 0])
                run, one, other = one if is_first else other, one + is_first, other + (not is_first)
                total += max(0, runs[run, 1] - max(reached, runs[run, 0]))
                reached = max(reached, runs[run, 1])
            counts[row, column] = total
