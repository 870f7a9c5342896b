"""The distances as the samplers see them: in a unit of their own, in an order of our own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import dijkstra

from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import DistanceMatrix, PartialMatrix
from phylomds.data.names import Names, name_order
from phylomds.errors import DataError
from phylomds.mds.bayesian.model import UNOBSERVED, padded
from phylomds.mds.classical import classical_mds
from phylomds.mds.landmarks import choose_landmarks, triangulate
from phylomds.options.stages import Transform
from phylomds.runtime.messages import counted, log, silenced, some
from phylomds.runtime.simd import aligned_zeros
from phylomds.runtime.threads import bounded_blas

# Chains are chaotic. Rounding makes them see the very same numbers in any unit of distance.
_DECIMALS = 9


@dataclass(frozen=True, eq=False)
class Observations:
    """Point i is the matrix's row `rows[i]`, and the landmarks (or all) come first.

    `table` is what `pair_sums` takes, as multiples of `unit`. `classical` is (points, axes).
    """

    rows: Ints
    table: Floats
    unit: float
    classical: Floats

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def degrees(self) -> Floats:
        """How many distances each point has."""
        known = self.table > UNOBSERVED
        degrees = known.sum(axis=0, dtype=np.float64)
        degrees[: len(known)] += known.sum(axis=1)
        return degrees

    @cached_property
    def pairs(self) -> int:
        return int(self.degrees.sum()) // 2

    def freedom(self, dims: int) -> int:
        """The residual degrees of freedom. Rigid motions use none up."""
        dims = min(dims, len(self.table))
        return self.pairs - len(self) * dims + dims * (dims + 1) // 2


def observe(
    matrix: DistanceMatrix | PartialMatrix,
    transform: Transform,
    dims: int,
    landmarks: int | None,
    seed: int,
) -> Observations:
    """The observations, with a classical scaling in `dims` axes to start from."""
    order = name_order(matrix.names)
    chosen = choose_landmarks(order, landmarks or len(order), seed)
    rows, count = np.concatenate([chosen, order[~np.isin(order, chosen)]]), len(chosen)
    values = matrix.values[chosen[:, None], rows]
    if not (largest := float(np.nanmax(values))):
        raise DataError("every distance is 0 or unknown, so there is nothing to scale")
    values = (values / largest).round(_DECIMALS)
    if transform == "sqrt":
        values, largest = np.sqrt(values), largest**0.5
    names = tuple(matrix.names[row] for row in rows.tolist())
    classical = _classical(_completed(values, names), names, dims)

    # Neighbours in space become neighbours in memory, so whole vectors skip the truncation term.
    by_place = np.lexsort((classical[:, 0], np.arange(len(rows)) >= count))
    table = aligned_zeros((count, padded(len(rows))), np.float64)
    table[:] = UNOBSERVED
    for place, row in enumerate(by_place[:count].tolist()):
        table[place, place + 1 : len(rows)] = values[row, by_place[place + 1 :]]
    table[np.isnan(table)] = UNOBSERVED
    return Observations(rows[by_place], table, largest, classical[by_place])


def _completed(values: Floats, names: Names) -> Floats:
    """Unknown distances replaced by the shortest chains of known ones."""
    if not (unknown := np.isnan(values)).any():
        return values
    count = len(values)
    pairs = np.argwhere(np.triu(unknown))
    shown = some([f"{names[a]} / {names[b]}" for a, b in pairs[:10]], len(pairs))
    log.info(f"predicting {counted(len(pairs), 'missing distance')}: {shown}")
    graph = coo_array((values[~unknown] + 1e-300, np.nonzero(~unknown)), shape=(len(names),) * 2)
    paths = dijkstra(graph.tocsr(), directed=False, indices=np.arange(count))
    reached = np.isfinite(paths[np.isfinite(paths).sum(axis=1).argmax()])
    if cut_off := [names[point] for point in np.flatnonzero(~reached).tolist()]:
        raise DataError(f"no known distances link {some(cut_off)} to the rest; leave them out")
    return np.where(unknown, paths, values)


def _classical(values: Floats, names: Names, dims: int) -> Floats:
    count = len(values)
    among = values[:, :count]
    with silenced():
        embedding = classical_mds(DistanceMatrix(names[:count], among), "none", dims)
    with bounded_blas():
        points = triangulate(values.T**2, among**2, embedding.coordinates.points)
    return np.pad(points - points.mean(axis=0), ((0, 0), (0, dims - points.shape[1])))
