"""An alignment as the distinct columns of each of its partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from phylomds.data.alphabets import DNA, Alphabet, state_sets
from phylomds.data.arrays import Bytes, Flags, Floats, Ints
from phylomds.data.names import Names, name_order
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import BASES, SparseRows
from phylomds.likelihood.partials import LANES, StateSets

UNKNOWN = ord("-")


def distinct_columns(symbols: Bytes, weights: Floats | Ints) -> tuple[Bytes, Floats]:
    """Those of (taxa, sites) symbols, and their total weights."""
    distinct, places = np.unique(symbols.T.copy().view(f"V{len(symbols)}"), return_inverse=True)
    totals = np.bincount(places.ravel(), weights).astype(np.float64)
    return distinct.view(np.uint8).reshape(len(distinct), -1).T, totals


@dataclass(frozen=True, eq=False)
class Patterns:
    """`symbols` is (taxa, patterns), taxa in order of name.

    Partition p spans `bounds[p]` to `bounds[p + 1]`, padded to whole blocks with weight 0.
    `constant` has, for each pattern, the states that every taxon of the whole alignment may have.
    A `conditioned` partition ends in a block of constant columns, for Lewis's correction.
    """

    names: Names
    alphabet: Alphabet
    symbols: Bytes
    weights: Floats
    bounds: Ints
    constant: StateSets
    conditioned: Flags

    @classmethod
    def of(cls, sequences: Sequences, partitions: Sequence[Sequence[int]] = ()) -> Patterns:
        """`partitions` lists the sites of each; with none, all are one."""
        sites, order = sequences.site_count(), name_order(sequences.names).tolist()
        names, rows, parts = tuple(sequences.names[row] for row in order), sequences.rows, []
        sets = state_sets(sequences.alphabet)
        plain = np.where(sets == sets[UNKNOWN], UNKNOWN, np.arange(256)).astype(np.uint8)
        if isinstance(rows, SparseRows):
            for own in [rows.of_sites(np.sort(each)) for each in partitions] or [rows]:
                chosen, weights = own.distinct_sites()
                parts.append(distinct_columns(plain[own.of_sites(chosen).dense()[order]], weights))
        else:
            text = b"".join(rows[row] for row in order).translate(plain.tobytes())
            letters = np.frombuffer(text, np.uint8).reshape(-1, sites)
            for symbols in [letters[:, np.asarray(each)] for each in partitions] or [letters]:
                parts.append(distinct_columns(symbols, np.ones(symbols.shape[1])))
        return cls.joined(names, sequences.alphabet, parts)

    @classmethod
    def of_reference(cls, names: Names, rows: SparseRows) -> Patterns:
        """Four constant columns, with the bases' counts in the reference."""
        counts = np.bincount(rows.reference, minlength=256)[BASES]
        return cls.joined(names, DNA, [(np.tile(BASES, (len(names), 1)), counts)])

    @classmethod
    def joined(
        cls, names: Names, alphabet: Alphabet, parts: Sequence[tuple[Bytes, Floats | Ints]]
    ) -> Patterns:
        """From each partition's (taxa, patterns) symbols and their weights."""
        bounds = np.cumsum([0, *(-(-len(weights) // LANES) * LANES for _, weights in parts)])
        symbols = np.full((len(names), bounds[-1]), UNKNOWN, np.uint8)
        weights = np.zeros(bounds[-1])
        for start, (own_symbols, own_weights) in zip(bounds, parts):
            own = slice(start, start + len(own_weights))
            symbols[:, own], weights[own] = own_symbols, own_weights
        sets, constant = state_sets(alphabet), np.full(bounds[-1], -1, np.int32)
        for start in range(0, len(symbols), 256):
            constant &= np.bitwise_and.reduce(sets.take(symbols[start : start + 256]))
        return cls(names, alphabet, symbols, weights, bounds, constant, np.zeros(len(parts), bool))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def sites(self) -> float:
        return float(self.weights.sum())

    @property
    def parts(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.bounds.tolist())]

    def by_partition(self, values: Floats) -> Floats:
        """The weighted sums of (..., patterns) values."""
        return np.add.reduceat(values * self.weights, self.bounds[:-1], axis=-1)

    def columns(self, part: int) -> Ints:
        """A partition's patterns, without the padding."""
        return self.bounds[part] + np.flatnonzero(self.weights[self.parts[part]])

    def regrouped(self, groups: Sequence[Ints], conditioned: Sequence[bool] = ()) -> Patterns:
        """A partition for each list of patterns, which may overlap."""
        flags = np.array(conditioned or [False] * len(groups))
        # Index -1 is the padding; before it come the constant columns.
        states, picks = np.frombuffer(self.alphabet.states, np.uint8), []
        for group, flag in zip(groups, flags):
            picks.append(np.pad(group, (0, -len(group) % LANES), constant_values=-1))
            if flag:
                dummies = np.minimum(np.arange(LANES) - len(states) - 1, -1)
                picks[-1] = np.append(picks[-1], dummies)
        chosen, extra = np.concatenate(picks), np.append(states, np.uint8(UNKNOWN))
        symbols = self.symbols.take(np.maximum(chosen, 0), axis=1)
        symbols[:, chosen < 0] = extra[chosen[chosen < 0]]
        return replace(
            self,
            symbols=symbols,
            weights=np.append(self.weights, np.zeros(len(extra)))[chosen],
            bounds=np.cumsum([0, *map(len, picks)]),
            constant=np.append(self.constant, state_sets(self.alphabet)[extra])[chosen],
            conditioned=flags,
        )

    def stretch(self, columns: slice) -> tuple[Patterns, slice]:
        """Whole blocks of patterns that are not conditioned, and their partitions."""
        first, stop = np.searchsorted(self.bounds, [columns.start + 1, columns.stop])
        bounds = np.clip(self.bounds[first - 1 : stop + 1], columns.start, columns.stop)
        own = replace(
            self,
            symbols=self.symbols[:, columns],
            weights=self.weights[columns],
            bounds=bounds - columns.start,
            constant=self.constant[columns],
            conditioned=self.conditioned[first - 1 : stop],
        )
        return own, slice(first - 1, stop)

    def with_constant_sites(self, counts: Floats) -> Patterns:
        """One partition, with so many more constant columns of each state."""
        own, states = self.columns(0), np.frombuffer(self.alphabet.states, np.uint8)
        symbols = np.hstack([self.symbols[:, own], np.tile(states, (len(self), 1))])
        weights = np.append(self.weights[own], counts)
        return Patterns.joined(self.names, self.alphabet, [(symbols, weights)])

    def possible_states(self, taxa: Ints) -> StateSets:
        return state_sets(self.alphabet).take(self.symbols[taxa])

    def of_taxa(self, taxa: Ints) -> Patterns:
        names = tuple(self.names[taxon] for taxon in taxa.tolist())
        return replace(self, names=names, symbols=self.symbols[taxa])

    def known_counts(self) -> Ints:
        """For each pattern, the taxa of which anything is known."""
        return (self.symbols != UNKNOWN).sum(axis=0)

    def frequencies(self, part: int) -> list[float]:
        """The share of each state among a partition's unambiguous symbols, and never quite 0."""
        symbols, weights = self.symbols[:, self.parts[part]], self.weights[self.parts[part]]
        found = np.array(
            [(symbols == state).sum(axis=0) @ weights for state in self.alphabet.states]
        )
        found = np.maximum(found, 1e-4 * max(1, found.sum()))
        return (found / found.sum()).tolist()

    def resampled(self, rng: np.random.Generator, count: int) -> Floats:
        """(count, patterns): the weights of bootstrap replicates, drawn within each partition."""
        parts = (self.weights[part] for part in self.parts)
        drawn = [rng.multinomial(int(own.sum()), own / own.sum(), count) for own in parts]
        return np.hstack(drawn, dtype=np.float64)
