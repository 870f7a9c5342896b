"""The principal geodesic (Nye 2011): the line through the mean along which trees spread most.

A line gives each edge of the mean a rate of change. Polytomies of the mean are first resolved, by
edges of length 0. Where an edge shrinks to 0, the line goes straight on into a split that conflicts
with it, which keeps it a geodesic. The search alternates projecting the trees onto the line with an
ordinary principal component of where they seem to lie from there. It is restarted several times,
and may still miss the best line.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.names import Names
from phylomds.data.packed_rows import pack_bits
from phylomds.data.tree import Tree
from phylomds.errors import DataError
from phylomds.runtime.messages import progress
from phylomds.treespace.clades import (
    compatible_with,
    greedily_compatible,
    members,
    tree_from_clades,
)
from phylomds.treespace.geodesic import Sample
from phylomds.treespace.mean import inner_mean
from phylomds.treespace.splits import SplitTable, shares

_RESOLUTIONS = 4
_DIRECTIONS = 2
_MOST_TURNS = 12
_MOST_HALVINGS = 50
_PRECISION = 1e-9


@dataclass(frozen=True)
class _Line:
    """Axes are the inner edges, then the leaf edges. `beyond` replaces a split below 0."""

    sample: Sample
    leaves: Floats
    origin: Floats
    direction: Floats
    splits: Ints
    beyond: Ints

    def at(self, places: Floats) -> tuple[Ints, Floats]:
        """For each place on the line, its inner splits and all its signed coordinates."""
        points = self.origin + places[:, None] * self.direction
        return np.where(points[:, : len(self.splits)] < 0, self.beyond, self.splits), points

    def look(self, places: Floats, trees: Ints, tiny: float) -> tuple[Floats, Floats]:
        """Each tree's squared distance from its place, and where it seems to lie from there."""
        (ids, points), inner = self.at(places), len(self.splits)
        signs = np.where(points[:, :inner] < 0, -1, 1)
        # An edge of length 0 would be blind to which way a tree pulls it.
        lengths = np.maximum(abs(points[:, :inner]), tiny * (abs(self.direction[:inner]) + 1e-3))
        squares, images = self.sample.seen_from(ids, lengths, trees)
        squares += np.square(self.leaves[trees] - points[:, inner:]).sum(axis=1)
        return squares, np.hstack([images * signs, self.leaves[trees]]) - self.origin


@dataclass(frozen=True)
class PrincipalGeodesic:
    """`scores` are the signed distances of the trees' projections from the mean.

    `residuals` are the trees' distances from the line, and `explained` is the scores' mean square
    over the variance.
    """

    scores: Floats
    residuals: Floats
    explained: float
    _line: _Line
    _names: Names
    _fixed_leaves: Floats | None

    def tree_at(self, score: float) -> Tree:
        """A tree on the line. A leaf edge that would be negative is 0."""
        (ids,), (point,) = self._line.at(np.array([score]))
        inner, outer = abs(point[: len(ids)]), np.maximum(point[len(ids) :], 0)
        leaf_lengths = outer if self._fixed_leaves is None else self._fixed_leaves
        bits = self._line.sample.bits[ids[inner > 0]]
        return tree_from_clades(self._names, bits, inner[inner > 0], leaf_lengths)


def principal_geodesic(
    trees: Sequence[Tree], *, interior: bool = False, seed: int = 1
) -> PrincipalGeodesic:
    """The best line found. With `interior`, leaf edges do not count."""
    table, weights = SplitTable.of(trees), shares(trees)
    table.require_lengths("the principal geodesic", leaves=not interior)
    sample, leaves = Sample.of(table), table.leaf_lengths[:, : 0 if interior else None].copy()
    ids, lengths, variance = inner_mean(sample, weights, seed)
    variance += weights @ np.square(leaves - weights @ leaves).sum(axis=1)
    if variance <= 1e-24 * (lengths @ lengths + np.square(leaves[0]).sum()):
        raise DataError("the trees do not vary, so they have no principal geodesic")
    search = _Search(table, sample, weights, np.sqrt(variance))
    fits = []
    with progress("lines", _RESOLUTIONS) as advance:
        for splits in search.resolutions(ids, lengths):
            origin = np.concatenate([lengths, np.zeros(len(splits) - len(ids)), weights @ leaves])
            fits += search.fit(_Line(sample, leaves, origin, np.zeros_like(origin), splits, splits))
            advance(1)
    spread, line, scores, squares = max(fits, key=lambda fit: fit[0])
    fixed_leaves = weights @ table.leaf_lengths if interior else None
    explained = min(1.0, spread / variance)
    return PrincipalGeodesic(scores, np.sqrt(squares), explained, line, table.names, fixed_leaves)


class _Search:
    def __init__(self, table: SplitTable, sample: Sample, weights: Floats, scale: float) -> None:
        self._sample, self._weights, self._scale = sample, weights, scale
        self._taxa, self._everyone = len(table.names), np.arange(len(weights))
        self._tiny = 1e-12 * scale
        support = table.totals(weights[:, None] * sample.lengths**2)
        self._by_support = np.argsort(-support, kind="stable")

    def resolutions(self, ids: Ints, lengths: Floats) -> list[Ints]:
        """Ways to fill the mean's polytomies: by the whole sample, or by an outlying tree first."""
        sample = self._sample
        squares, _ = sample.seen_from(ids, lengths)
        firsts = [ids[:0]]
        for tree in np.argsort(-self._weights * squares, kind="stable")[: _RESOLUTIONS - 1]:
            longest = np.argsort(-sample.lengths[tree], kind="stable")
            firsts.append(sample.ids[tree, longest[: np.count_nonzero(sample.lengths[tree])]])
        found = (
            greedily_compatible(sample.bits, np.append(x, self._by_support), ids) for x in firsts
        )
        return list({frozenset(splits.tolist()): splits for splits in found}.values())

    def fit(self, line: _Line) -> list[tuple[float, _Line, Floats, Floats]]:
        """From each starting direction, the best (spread, line, scores, squared residuals)."""
        _, from_mean = line.look(np.zeros(len(self._weights)), self._everyone, self._tiny)
        fits = []
        for direction in self._components(from_mean)[:_DIRECTIONS]:
            best = -1.0, line, np.empty(0), np.empty(0)
            for _ in range(_MOST_TURNS):
                aimed = self._aimed(line, direction)
                scores, squares, images = self._project(aimed, from_mean @ direction)
                spread = float(self._weights @ scores**2)
                if spread <= best[0] * (1 + 1e-6):
                    break
                best, direction = (spread, aimed, scores, squares), self._components(images)[0]
            fits.append(best)
        return fits

    def _components(self, images: Floats) -> Floats:
        """Principal directions about the origin, each with its largest entry positive."""
        directions = np.linalg.svd(np.sqrt(self._weights)[:, None] * images, full_matrices=False)[2]
        largest = np.take_along_axis(directions, abs(directions).argmax(axis=1)[:, None], axis=1)
        return directions * np.sign(largest)

    def _aimed(self, line: _Line, direction: Floats) -> _Line:
        """The line in a direction, with the split that follows each edge past 0."""
        count, bits = len(line.splits), self._sample.bits
        beyond, rates = line.splits.copy(), direction[:count]
        for side in (1, -1):
            present, shrinking = line.splits.copy(), np.flatnonzero(side * rates < 0)
            for axis in shrinking[
                np.argsort(line.origin[shrinking] / abs(rates[shrinking]), kind="stable")
            ]:
                rest = np.delete(present, axis)
                # The best-supported split that fits the rest, yet not this edge as well.
                fitting = compatible_with(bits, self._by_support, rest)
                harmless = np.append(compatible_with(bits, fitting, present[[axis]]), present[axis])
                rivals = fitting[~np.isin(fitting, harmless)]
                if not len(rivals):
                    bits = np.vstack(
                        [bits, _interchanged(bits[present[axis]], bits[rest], self._taxa)]
                    )
                present[axis] = beyond[axis] = rivals[0] if len(rivals) else len(bits) - 1
        return replace(
            line, sample=replace(self._sample, bits=bits), direction=direction, beyond=beyond
        )

    def _project(self, line: _Line, places: Floats) -> tuple[Floats, Floats, Floats]:
        """The nearest places to the trees, with their squared distances and images.

        The squared distance curves at least as much as in a flat space, so the nearest place lies
        between any place and the one that the tree seems to have from there.
        """
        squares, images = np.empty(len(places)), np.empty((len(places), len(line.origin)))
        low, high = np.full(len(places), -np.inf), np.full(len(places), np.inf)
        open_ = self._everyone
        for step in range(_MOST_HALVINGS):
            squares[open_], images[open_] = line.look(places[open_], open_, self._tiny)
            seeming = images[open_] @ line.direction
            low[open_] = np.maximum(low[open_], np.minimum(places[open_], seeming))
            high[open_] = np.minimum(high[open_], np.maximum(places[open_], seeming))
            unsettled = high[open_] - low[open_] > _PRECISION * self._scale
            open_, seeming = open_[unsettled], seeming[unsettled]
            if not len(open_) or step == _MOST_HALVINGS - 1:
                break
            middle = (low[open_] + high[open_]) / 2
            places[open_] = seeming if step < 2 else middle
        return places, squares, images


def _interchanged(clade: Words, others: Words, taxa: int) -> Words:
    """An NNI across a split: a branch from inside it, with one from just outside."""
    sets = [frozenset(members(each).tolist()) for each in others]
    own, everything = frozenset(members(clade).tolist()), frozenset(range(1, taxa))

    def branch(within: frozenset[int], whole: frozenset[int]) -> frozenset[int]:
        leaf = min(within)
        return max((s for s in sets if leaf in s and s < whole), key=len, default=frozenset([leaf]))

    around = min((s for s in sets if own < s), key=len, default=everything)
    inside = np.zeros(taxa, dtype=np.uint8)
    inside[list(branch(own, own) | branch(around - own, around))] = True
    return pack_bits(inside)
