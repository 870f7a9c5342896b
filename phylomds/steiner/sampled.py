"""The Brownian search without the matrix. It measures only the distances within each piece.

A summary is a weighted mean of all taxa beyond a cut. Here it is cut down to its heaviest few.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.pieces import Piece
from phylomds.steiner.summaries import sides_in_order, tip_shares

_DELEGATES = 24


@dataclass(frozen=True, eq=False)
class Delegates:
    taxa: Ints
    weights: Floats


class SampledSummaries:
    """Like Summaries, with `among` giving the q of any few taxa."""

    def __init__(
        self, among: Callable[[Ints], Floats], pieces: list[Piece], variances: Floats
    ) -> None:
        self._among, self._sides = among, dict[int, Delegates]()
        shares = [tip_shares(piece, variances[piece.origins]) for piece in pieces]
        for side, piece, row in sides_in_order(pieces, shares):
            taxa, weights = [piece.taxa], [row[: len(piece.taxa)]]
            for behind, share in zip(piece.sides.tolist(), row[len(piece.taxa) :].tolist()):
                if behind != side ^ 1:
                    taxa.append(self._sides[behind].taxa)
                    weights.append(share * self._sides[behind].weights)
            all_weights = np.concatenate(weights)
            heaviest = np.argsort(-all_weights, kind="stable")[:_DELEGATES]
            kept = all_weights[heaviest]
            self._sides[side] = Delegates(np.concatenate(taxa)[heaviest], kept / kept.sum())

    def taxa(self, piece: Piece) -> Ints:
        """The piece's own taxa, then the delegates of each stub."""
        return np.concatenate([piece.taxa, *(self._sides[s].taxa for s in piece.sides.tolist())])

    def q(self, piece: Piece) -> Floats:
        q, own = self._among(self.taxa(piece)), len(piece.taxa)
        start = own
        # Each stub's row and column become the mean over its delegates, and then less the spread.
        for stub, side in enumerate(piece.sides.tolist(), own):
            weights = self._sides[side].weights
            part = slice(start, start := start + len(weights))
            means = np.einsum("d,dt->t", weights, q[part])
            q[stub] = q[:, stub] = means - (means[part] * weights).sum() / 2
            q[stub, stub] = 0
        return q[: piece.tip_count, : piece.tip_count].copy()
