"""The Brownian search without the matrix. It measures only the distances within each subproblem.

A summary is a weighted mean of all taxa beyond a cut. Here it is cut down to its heaviest few.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.steiner.summaries import sides_in_order, tip_shares
from phylomds.tree.subproblems import Subproblem

_REPRESENTATIVES = 24


@dataclass(frozen=True, eq=False)
class Representatives:
    taxa: Ints
    weights: Floats


class SampledSummaries:
    """Like Summaries, with `among` giving the q of any few taxa."""

    def __init__(
        self, among: Callable[[Ints], Floats], subproblems: list[Subproblem], variances: Floats
    ) -> None:
        self._among, self._sides = among, dict[int, Representatives]()
        shares = [
            tip_shares(subproblem, variances[subproblem.origins]) for subproblem in subproblems
        ]
        for side, subproblem, row in sides_in_order(subproblems, shares):
            taxa, weights = [subproblem.taxa], [row[: len(subproblem.taxa)]]
            for behind, share in zip(
                subproblem.sides.tolist(), row[len(subproblem.taxa) :].tolist()
            ):
                if behind != side ^ 1:
                    taxa.append(self._sides[behind].taxa)
                    weights.append(share * self._sides[behind].weights)
            all_weights = np.concatenate(weights)
            heaviest = np.argsort(-all_weights, kind="stable")[:_REPRESENTATIVES]
            kept = all_weights[heaviest]
            self._sides[side] = Representatives(np.concatenate(taxa)[heaviest], kept / kept.sum())

    def taxa(self, subproblem: Subproblem) -> Ints:
        """The subproblem's own taxa, then the representatives of each pseudo-leaf."""
        return np.concatenate(
            [subproblem.taxa, *(self._sides[s].taxa for s in subproblem.sides.tolist())]
        )

    def q(self, subproblem: Subproblem) -> Floats:
        q, own = self._among(self.taxa(subproblem)), len(subproblem.taxa)
        start = own
        # A pseudo-leaf's row and column are the mean over its representatives, less their spread.
        for pseudo_leaf, side in enumerate(subproblem.sides.tolist(), own):
            weights = self._sides[side].weights
            part = slice(start, start := start + len(weights))
            means = np.einsum("d,dt->t", weights, q[part])
            q[pseudo_leaf] = q[:, pseudo_leaf] = means - (means[part] * weights).sum() / 2
            q[pseudo_leaf, pseudo_leaf] = 0
        return q[: subproblem.tip_count, : subproblem.tip_count].copy()
