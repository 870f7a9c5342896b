"""The squared distances as the Brownian search sees them.

Taxa are in the order of their names, duplicates are left out, and values are whole
numbers of a small unit (see `data.precision`). The matrix itself is neither copied nor changed.
"""

from itertools import combinations

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import largest_value
from phylomds.data.precision import SEARCH_DIGITS, decimals_for
from phylomds.joining.triangle import packed_triangle
from phylomds.runtime.jit import kernel
from phylomds.runtime.threads import blocks, parallel_each
from phylomds.steiner.padding import padded

# Values this many units apart may be one value, rounded two ways.
_NOISE = 2.0
_MISFIT_SAMPLE = 256
_MISFIT_NEIGHBOURS = 7


class QuantisedDistances:
    """A view of a square matrix of q.

    `rows[t]` is the row of the search's taxon t; `representatives[r]` is the taxon that row r
    equals. `among` and `weighted_rows` include each taxon's `padding` (see `steiner.padding`).
    """

    def __init__(self, square: Floats, order: Ints) -> None:
        self._square = square
        largest = largest_value(square)
        self.scale = 10.0 ** decimals_for(largest, SEARCH_DIGITS)
        self.largest = float(np.rint(largest * self.scale))
        ranks, firsts = np.argsort(order), np.empty_like(order)
        parallel_each(
            lambda rows: _find_duplicates(
                square, ranks, _NOISE / self.scale, rows.start, firsts[rows]
            ),
            blocks(len(order), 512),
        )
        while (firsts[firsts] != firsts).any():
            firsts = firsts[firsts]
        self.rows = order[firsts[order] == order]
        self.representatives = np.searchsorted(ranks[self.rows], ranks[firsts])
        self.padding = np.zeros(len(self.rows))

    def __len__(self) -> int:
        return len(self.rows)

    def triangle(self) -> Floats:
        return packed_triangle(self._square, self.rows, self.scale)

    def among(self, taxa: Ints) -> Floats:
        rows = self.rows[taxa]
        return padded(np.rint(self._square[rows[:, None], rows] * self.scale), self.padding[taxa])

    def weighted_rows(self, taxa: Ints, weights: Floats) -> Floats:
        """For each row of (sums, taxa) weights, that weighted sum of those taxa's rows."""
        sums = np.zeros((len(weights), len(self._square)))
        _add_rows(self._square, self.scale, self.rows[taxa], weights, sums)
        sums, own = sums[:, self.rows], weights * self.padding[taxa]
        sums += own.sum(axis=1)[:, None] + np.outer(weights.sum(axis=1), self.padding)
        sums[:, taxa] -= 2 * own
        return sums

    def misfit(self) -> float:
        """How far close quartets are from fitting any tree, on average.

        On a tree, the two largest of ab + cd, ac + bd and ad + bc are equal.
        """
        if len(self) < 4:
            return 0.0
        size = min(_MISFIT_NEIGHBOURS, len(self))
        a, b, c, d = np.array(list(combinations(range(size), 4))).T
        blocks_of_q = []
        for row in self.rows[:: 1 + len(self) // _MISFIT_SAMPLE]:
            to_all = np.rint(self._square[row, self.rows] * self.scale)
            near = np.flatnonzero(to_all <= np.partition(to_all, size - 1)[size - 1])
            blocks_of_q.append(self.among(near[np.argsort(to_all[near], kind="stable")[:size]]))
        q = np.stack(blocks_of_q, axis=-1)
        sums = np.sort([q[a, b] + q[c, d], q[a, c] + q[b, d], q[a, d] + q[b, c]], axis=0)
        return float((sums[2] - sums[1]).mean())


@kernel
def _find_duplicates(square: Floats, ranks: Ints, noise: float, start: int, firsts: Ints) -> None:
    """For rows from `start`, the row of least rank that has the same values."""
    for row in range(start, start + len(firsts)):
        values, first, zeros = square[row], row, 0
        for column in range(len(values)):
            zeros += values[column] <= noise
        for other in range(len(values) if zeros > 1 else 0):
            if values[other] <= noise and ranks[other] < ranks[first]:
                others, column = square[other], 0
                while column < len(values) and abs(values[column] - others[column]) <= noise:
                    column += 1
                if column == len(values):
                    first = other
        firsts[row - start] = first


@kernel
def _add_rows(square: Floats, scale: float, rows: Ints, weights: Floats, sums: Floats) -> None:
    for place in range(len(rows)):
        values = square[rows[place]]
        for index in range(len(sums)):
            total, weight = sums[index], weights[index, place]
            for column in range(len(values)):
                total[column] += weight * np.rint(values[column] * scale)
