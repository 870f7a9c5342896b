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
from phylomds.errors import DataError
from phylomds.runtime.messages import progress
from phylomds.tree.clades import (
    first_rival,
    greedily_compatible,
    members,
    tree_from_clades,
)
from phylomds.tree.splits import SplitTable, shares
from phylomds.tree.tree import Tree
from phylomds.treespace.geodesic import Sample
from phylomds.treespace.mean import inner_mean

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
    """The result of `principal_geodesic`. Its `tree_at(score)` gives a tree on the line.

    Attributes:
        scores: The signed distances of the trees' projections from the mean.
        residuals: The trees' distances from the line.
        explained: The scores' mean square over the variance.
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
    """The geodesic through the trees' mean along which they vary most.

    Args:
        trees: With lengths; read as unrooted.
        interior: Whether to leave the leaf edges out.
        seed: For the random choices.
    """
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
        count, known = len(line.splits), len(self._sample.bits)
        beyond, rates = line.splits.copy(), direction[:count]
        # Each edge has a spare row, in case no split of the sample can follow it.
        bits = np.pad(self._sample.bits, ((0, count), (0, 0)))
        for side in (1, -1):
            present, shrinking = line.splits.copy(), np.flatnonzero(side * rates < 0)
            for axis in shrinking[
                np.argsort(line.origin[shrinking] / abs(rates[shrinking]), kind="stable")
            ]:
                rival = first_rival(bits, self._by_support, present, axis)
                if rival < 0:
                    rival = known + axis
                    bits[rival] = _interchanged(bits, present, axis, self._taxa)
                present[axis] = beyond[axis] = rival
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


def _interchanged(bits: Words, clades: Ints, place: int, taxa: int) -> Words:
    """An NNI across clades[place]: a branch from inside it, with one from just outside."""
    leaves = np.arange(taxa)

    def way_out(start: Words, through: Words) -> tuple[Words, Words]:
        """From a set's first leaf outward, the clade before `through` and the one after."""
        leaf = members(start)[0]
        on_way = bits[clades[bits[clades, leaf >> 6] >> np.uint64(leaf & 63) & 1 > 0]]
        way = np.vstack([pack_bits(leaves == leaf), on_way, pack_bits(leaves > 0)])
        sizes, size = np.bitwise_count(way).sum(axis=1), np.bitwise_count(through).sum()
        before, after = np.where(sizes < size, sizes, 0), np.where(sizes > size, sizes, taxa)
        return way[before.argmax()], way[after.argmin()]

    clade = bits[clades[place]]
    inner, around = way_out(clade, clade)
    return inner | way_out(around & ~clade, around)[0]
