"""Substitutions per site in the sequence that two genomes share, from their sketches.

Windows with equal flanks are homologous, so their middles are a sample of an alignment.
"""

from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import NamedTuple, cast

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Bytes, Flags, Floats, Ints, Words
from phylomds.data.genomes import GenomeSketches, Keys
from phylomds.data.matrix import DistanceMatrix, empty_square, largest_value, mirror_lower
from phylomds.data.names import Names, name_order
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for, round_in_place
from phylomds.distances.builder import DistanceModel
from phylomds.distances.counts import Counts
from phylomds.distances.repair import SATURATED, repair
from phylomds.distances.sketches import MIDDLE
from phylomds.distances.source import DistanceSource
from phylomds.errors import DataError
from phylomds.runtime.jit import kernel, popcount, subroutine
from phylomds.runtime.messages import counted, some, tracked
from phylomds.runtime.threads import blocks, parallel_each, parallel_map

#: Middles that differ at more sites met by chance: unrelated ones differ at about 24.
MOST_DIFFERENCES = 14
# Past these a pair is not measured. Any two bacteria share a few slow genes, which look close.
_FEWEST_WINDOWS, _LEAST_SHARED, _MOST_DIFFERING = 10, 0.05, 0.28
_JC69 = DistanceModel("jc69", np.full(4, 0.25), None)
# A tile of genomes by a stretch of slots stays in the CPU's cache.
_TILE, _STRETCH = 32, 1024
_SAMPLED_TAXA = 30


class _Sites(NamedTuple):
    shared: Floats
    differing: Floats


@dataclass(frozen=True, eq=False)
class GenomeDistances(DistanceSource):
    """These `rows` of the sketches, which are too big to copy. A slot counts `weights` times."""

    names: Names
    genomes: GenomeSketches
    rows: Ints
    weights: Bytes
    filled: Ints
    is_resampled: bool = False

    @classmethod
    def of(cls, genomes: GenomeSketches) -> GenomeDistances:
        filled = np.array([np.count_nonzero(~keys & 1) for keys in genomes.keys])
        weights = np.ones(genomes.keys.shape[1], np.uint8)
        return cls(genomes.names, genomes, np.arange(len(genomes)), weights, filled)

    @property
    def site_count(self) -> int:
        return len(self.weights)

    def independent_sites(self) -> int:
        """How many slots the bootstrap draws.

        Windows overlap at random, so with a site in `depth` of them on average, a distance varies
        1 + depth times as much as it would if every window were new evidence.
        """
        taxa = name_order(self.names)[:: -(-len(self) // _SAMPLED_TAXA)]
        lengths = self.genomes.lengths[self.rows[taxa]]
        depths = self._sites(taxa, taxa).shared / np.minimum.outer(lengths, lengths)
        depth = np.median(depths[np.tril_indices(len(taxa), -1)]) if len(taxa) > 1 else 0
        return int(self.site_count / (1 + depth))

    def describe(self) -> str:
        size = counted(int(np.median(self.genomes.lengths[self.rows])), "base")
        return f"genomes of about {size}; distances by jc69 in shared sequence"

    def of_taxa(self, taxa: Ints) -> GenomeDistances:
        names = tuple(map(self.names.__getitem__, taxa.tolist()))
        return replace(self, names=names, rows=self.rows[taxa])

    def of_sites(self, sites: Ints) -> GenomeDistances:
        weights = np.bincount(sites, minlength=self.site_count).clip(max=255).astype(np.uint8)
        return replace(self, weights=weights, is_resampled=True)

    def fingerprints(self) -> Words:
        keys, middles = self.genomes.keys, self.genomes.middles
        sketches = (keys[row].tobytes() + middles[row].tobytes() for row in self.rows)
        digests = (blake2b(each, digest_size=8).digest() for each in sketches)
        return np.frombuffer(b"".join(digests), np.uint64)

    def between(self, taxa: Ints, others: Ints) -> Floats:
        values = np.empty((len(taxa), len(others)))

        def measure(part: slice) -> None:
            values[part] = self._measured(taxa[part], others)[0]

        parallel_each(measure, blocks(len(taxa), _TILE))
        return values

    def matrix(self, *, lenient: bool = False, count_sites: bool = False) -> DistanceMatrix:
        """Only a replicate may be `lenient`: the tree itself never rests on a guess."""
        square, taxa = empty_square(len(self)), np.arange(len(self))
        sites = empty_square(len(self)) if count_sites else None

        def measure(part: slice) -> None:
            square[part, : part.stop], shared = self._measured(taxa[part], taxa[: part.stop])
            if sites is not None:
                sites[part, : part.stop] = shared

        strips = blocks(len(self), min(_TILE, 2 + len(self) // 16))
        for _ in tracked("distances", len(strips), parallel_map(measure, strips)):
            pass
        np.fill_diagonal(square, 0)
        mirror_lower(square)
        if sites is not None:
            mirror_lower(sites)
        if (is_unknown := np.isnan(square)).any():
            if not (lenient and self.is_resampled):
                raise DataError(_too_distant(self.names, is_unknown))
            known = MIDDLE * self.filled[self.rows].astype(float)
            faults = np.tril(is_unknown) * np.uint8(SATURATED)
            repair(self.names, square, faults, known, 1 / known.max(), lenient=True)
        round_in_place(square, decimals_for(largest_value(square), DISTANCE_DIGITS))
        return DistanceMatrix(self.names, square, sites)

    def _sites(self, taxa: Ints, others: Ints) -> _Sites:
        sums, genomes = np.zeros((2, len(taxa), len(others))), self.genomes
        rows, columns = self.rows[taxa], self.rows[others]
        _compare(genomes.keys, genomes.middles, self.weights, rows, columns, sums)
        return _Sites(sums[0] * MIDDLE, sums[1])

    def _measured(self, taxa: Ints, others: Ints) -> tuple[Floats, Floats]:
        """The distances, with NaN for the pairs that are too far apart; and the sites compared."""
        sites = self._sites(taxa, others)
        values = _JC69.distances(cast(Counts, sites)) + 0.0
        if self.is_resampled:
            return values, sites.shared
        windows, differing = sites.shared / MIDDLE, sites.differing / np.maximum(sites.shared, 1)
        lengths, filled = (
            (each[self.rows[taxa], None], each[self.rows[others]])
            for each in (self.genomes.lengths, self.filled)
        )
        # The windows that would match if the shorter genome were all in the longer one, which
        # has the greater part in deciding what the slots hold.
        sampled = np.minimum(filled[0] / lengths[0], filled[1] / lengths[1])
        expected = sampled * np.minimum(*lengths) * (1 - differing) ** self.genomes.key_length
        is_thin = windows < np.maximum(_FEWEST_WINDOWS, _LEAST_SHARED * expected)
        values[is_thin | (differing > _MOST_DIFFERING)] = np.nan
        return values, sites.shared


def _too_distant(names: Names, is_unknown: Flags) -> str:
    """Names the pairs, and a small set of genomes without which all could be measured."""
    order = name_order(names)
    names, is_unknown = tuple(names[taxon] for taxon in order), is_unknown[np.ix_(order, order)]
    counts = is_unknown.sum(axis=1)
    total, strays = int(counts.sum()) // 2, []
    pairs = [
        f"{names[one]} / {names[other]}"
        for one in np.flatnonzero(counts)[:10]
        for other in np.flatnonzero(is_unknown[one])
        if other > one
    ]
    while counts[worst := counts.argmax()] > 0:
        strays.append(names[worst])
        counts -= is_unknown[worst]
        counts[worst] = 0
    return (
        f"{counted(total, 'pair')} too distant, or with too little in common, to measure: "
        f"{some(pairs, total)}; leave out {some(strays, most=100)}, or use genes that all share"
    )


@subroutine
def _compare_stretch(
    keys: Keys, other_keys: Keys, middles: Words, other_middles: Words, weights: Bytes
) -> tuple[int, int]:
    """Without a branch, so that it vectorises."""
    windows = differences = 0
    for slot in range(len(keys)):
        changed = middles[slot] ^ other_middles[slot]
        count = np.int64(
            popcount((changed | changed >> np.uint64(1)) & np.uint64(0x5555555555555555))
        )
        is_shared = (keys[slot] == other_keys[slot]) & (keys[slot] & 1 == 0)
        weight = np.int64(weights[slot]) * (is_shared & (count <= MOST_DIFFERENCES))
        windows += weight
        differences += weight * count
    return windows, differences


@kernel
def _compare(
    keys: Keys, middles: Words, weights: Bytes, rows: Ints, columns: Ints, sums: Floats
) -> None:
    """Add each pair's shared windows to sums[0], and their differing sites to sums[1]."""
    for start in range(0, len(weights), _STRETCH):
        part = slice(start, start + _STRETCH)
        for column, other in enumerate(columns):
            for row, one in enumerate(rows):
                windows, differences = _compare_stretch(
                    keys[one][part],
                    keys[other][part],
                    middles[one][part],
                    middles[other][part],
                    weights[part],
                )
                sums[0, row, column] += windows
                sums[1, row, column] += differences


def genome_distances(genomes: GenomeSketches, *, count_sites: bool = False) -> DistanceMatrix:
    """For each pair, the substitutions per site in the sequence that both have.

    Pairs that are too distant to measure are named in a `DataError`.

    Args:
        genomes: As from `read_genomes`.
        count_sites: Whether to record how many sites each pair was compared at. A site counts
            once for each window that holds it.
    """
    require_type("genomes", genomes, GenomeSketches)
    return GenomeDistances.of(genomes).matrix(count_sites=count_sites)
