"""Progressive alignment: profiles are joined along a guide tree, with help from witnesses.

A witness is one of the sequences. Every sequence has posterior chances of homology with each of a
witness's residues, and two columns are consistent as far as they point at the same ones.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylomds.alignment.anchors import anchored_band
from phylomds.alignment.pair_hmm import (
    LANES,
    SLOTS,
    Columns,
    Homologies,
    Singles,
    add_posteriors,
    witnesses_of,
)
from phylomds.alignment.parameters import Parameters
from phylomds.alignment.profiles import add_consistency, add_profile, best_path, merge_homologies
from phylomds.data.arrays import Bytes, Ints
from phylomds.runtime.messages import progress
from phylomds.runtime.resources import require_memory
from phylomds.runtime.simd import aligned_zeros
from phylomds.runtime.threads import parallel_map

#: A sequence and a witness with more cells than this get no posteriors.
MOST_CELLS = 5_000_000
# Without witnesses, two profiles with more cells than this are aligned in a band.
_BANDED_FROM = 100_000
# DNA is aligned to its witnesses in a band from this size, with so many more columns on each side.
_BANDED_WITH_WITNESSES, _WIDENING = 250_000, 20
# Distant witnesses share few words, and all paths between two of those would fill most cells.
_WITNESS_DRIFT = 0.1
# Of so many sequences or more, a column that under this share of those around it have is set aside.
_CROWD, _RARE = 64, 0.02
# A profile's weight grows as this power of its sequences, so that close relatives count less.
_SIZE_POWER = 0.6
_NO_BONUS = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class Profile:
    """`is_fixed` marks an alignment that came ready, whose columns must all stay."""

    shares: Singles
    size: int
    homologies: Homologies | None
    is_fixed: bool = False


class Join(NamedTuple):
    """The merged profile, and the place in it of each column of the two; -1 if set aside."""

    profile: Profile
    places: tuple[Columns, Columns]


def _whole_band(one: Singles, other: Singles) -> Ints:
    return np.tile([0, other.shape[1]], (one.shape[1] + 1, 1))


class Joiner:
    """Makes and joins profiles. Threads may share it."""

    def __init__(self, parameters: Parameters, witnesses: list[Bytes]) -> None:
        self.parameters, self._count = parameters, len(witnesses)
        self._states, self._scratch = len(parameters.scores.table), threading.local()
        by_length = sorted(witnesses, key=len)
        self._groups = [
            witnesses_of(by_length[start : start + LANES], parameters.odds, parameters.transitions)
            for start in range(0, len(witnesses), LANES)
        ]
        self._ends = np.cumsum([0, *(group.odds[0].size for group in self._groups)])
        self._letters = np.eye(self._states + 2, self._states + 1, dtype=np.float32)
        self._letters[self._states :] = 1
        self._witnesses = [self._letters.take(codes, axis=1) for codes in by_length]

    @property
    def has_witnesses(self) -> bool:
        return bool(self._groups)

    def leaf(self, codes: Bytes) -> Profile:
        shares, found = self._letters.take(codes, axis=1), self._no_homologies()
        for number, group in enumerate(self._groups):
            if found and len(codes) * group.odds.shape[1] <= MOST_CELLS:
                size = (len(codes) + 6) * (group.odds.shape[1] + 1) * LANES
                if len(getattr(self._scratch, "cells", ())) < size:
                    self._scratch.cells = aligned_zeros((size + size // 4,), np.float32)
                residues = slice(*self._ends[number : number + 2])
                own = Homologies(found.columns[residues], found.chances[residues])
                band = self._witness_band(shares, self._witnesses[number * LANES :][:LANES])
                moves = self.parameters.transitions
                add_posteriors(codes, group, moves, band[1:], self._scratch.cells, own)
        return Profile(shares, 1, found)

    def _no_homologies(self) -> Homologies | None:
        shape = int(self._ends[-1]), SLOTS
        return (
            Homologies(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
            if self._groups
            else None
        )

    def join(self, one: Profile, other: Profile) -> Join:
        # The inner loops are over the second, and do best if that is the longer.
        if is_swapped := one.shares.shape[1] > other.shares.shape[1]:
            one, other = other, one
        own, theirs, count = self._path(one, other)
        share = 1 / (1 + (other.size / one.size) ** _SIZE_POWER)
        merged = self.merged((one, other), (own, theirs), count, share)
        return merged._replace(places=merged.places[::-1]) if is_swapped else merged

    def _path(self, one: Profile, other: Profile) -> tuple[Columns, Columns, int]:
        rows, columns, bonus = one.shares.shape[1], other.shares.shape[1], _NO_BONUS
        if one.homologies and other.homologies and rows * columns < 10 * MOST_CELLS:
            bonus, weight = np.zeros((rows, columns), np.float32), self.parameters.consistency
            add_consistency(one.homologies, other.homologies, weight / self._count, bonus)
        # With witnesses there is no band, as one false anchor would overrule them all.
        if bonus.size or (rows + 1) * (columns + 1) <= _BANDED_FROM:
            band = _whole_band(one.shares, other.shares)
        else:
            band = self._band(one.shares, other.shares, 1.0)
        cells = int((band[:, 1] - band[:, 0]).sum()) + rows + 1
        require_memory(cells, "aligning sequences with so little in common", "use a genome aligner")
        trace = np.empty(cells, np.uint8)
        return best_path(one.shares, other.shares, self.parameters.scores, bonus, band, trace)

    def _band(self, one: Singles, other: Singles, drift: float) -> Ints:
        band = _whole_band(one, other)
        anchored_band(one, other, self._states, drift, band)
        return band

    def _witness_band(self, one: Singles, witnesses: list[Singles]) -> Ints:
        """One that holds the band of each, with room for less likely paths. The longest is last."""
        longest = witnesses[-1].shape[1]
        if self._states > 4 or one.shape[1] * longest < _BANDED_WITH_WITNESSES:
            return _whole_band(one, witnesses[-1])
        bands = np.array([self._band(one, each, _WITNESS_DRIFT) for each in witnesses])
        ends = bands[..., 0].min(axis=0) - _WIDENING, bands[..., 1].max(axis=0) + _WIDENING
        return np.column_stack(ends).clip(0, longest)

    def merged(
        self,
        both: tuple[Profile, Profile],
        places: tuple[Columns, Columns],
        count: int,
        share: float,
    ) -> Join:
        (one, other), shares = both, np.zeros((self._states + 2, count), np.float32)
        add_profile(one.shares, places[0], share, shares)
        add_profile(other.shares, places[1], 1 - share, shares)
        size, is_fixed = one.size + other.size, one.is_fixed or other.is_fixed
        if (
            size >= _CROWD
            and not is_fixed
            and not (stays := shares[-2] >= _RARE * shares[-1]).all()
        ):
            numbers = np.where(stays, stays.cumsum() - 1, -1).astype(np.int32)
            shares = shares.compress(stays, axis=1)
            places = numbers[places[0]], numbers[places[1]]
        if (found := self._no_homologies()) and one.homologies and other.homologies:
            merge_homologies((one.homologies, other.homologies), places, share, found)
        return Join(Profile(shares, size, found, is_fixed), places)


def align_along(
    joins: Ints, leaf: Callable[[int], Profile], joiner: Joiner
) -> tuple[Profile, Iterator[tuple[int, Columns]]]:
    """The profile of all the leaves; and each leaf's number with its residues' columns."""
    leaves, children = len(joins) + 1, joins.tolist()
    sizes, places = [1] * leaves, dict[int, Columns]()
    for one, other in children:
        sizes.append(sizes[one] + sizes[other])

    def postorder(top: int, least: int) -> list[int]:
        """Nodes of at most `least` leaves count as leaves.

        The larger child is first, to save memory.
        """
        order, waiting = [], [top]
        while waiting:
            order.append(node := waiting.pop())
            if sizes[node] > least:
                waiting += sorted(children[node - leaves], key=sizes.__getitem__, reverse=True)
        return order[::-1]

    def fold(order: list[int], least: int, ready: Iterator[Profile]) -> Profile:
        profiles: dict[int, Profile] = {}
        for node in order:
            if sizes[node] <= least:
                profiles[node] = next(ready)
            else:
                one, other = children[node - leaves]
                profiles[node], (places[one], places[other]) = joiner.join(
                    profiles.pop(one), profiles.pop(other)
                )
        return profiles[order[-1]]

    def subtree(top: int) -> Profile:
        order = postorder(top, 1)
        return fold(order, 1, (leaf(node) for node in order if node < leaves))

    def counted(tops: list[int]) -> Iterator[Profile]:
        for top, profile in zip(tops, parallel_map(subtree, tops)):
            advance(sizes[top])
            yield profile

    least, root = min(256, 1 + leaves // 24), len(sizes) - 1
    with progress("aligning", leaves) as advance:
        order = postorder(root, least)
        whole = fold(order, least, counted([node for node in order if sizes[node] <= least]))

    def columns() -> Iterator[tuple[int, Columns]]:
        # The last entry keeps -1 as -1.
        waiting = [(root, np.append(np.arange(whole.shares.shape[1]), -1).astype(np.int32))]
        while waiting:
            node, own = waiting.pop()
            if node < leaves:
                yield node, own[:-1]
            else:
                waiting += ((x, own[np.append(places.pop(x), -1)]) for x in children[node - leaves])

    return whole, columns()
