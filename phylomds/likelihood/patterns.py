"""An alignment as its distinct columns."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from phylomds.data.alphabets import DNA, Alphabet
from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.names import Names, name_order
from phylomds.data.sequences import Sequences
from phylomds.likelihood.vectors import LANES, StateSets

_DNA_SETS = "R:AG Y:CT S:CG W:AT K:GT M:AC B:CGT D:AGT H:ACT V:ACG"
_PROTEIN_SETS = "B:DN Z:EQ J:IL"
_UNKNOWN = ord("-")


@cache
def _state_sets(alphabet: Alphabet) -> StateSets:
    """What each symbol may stand for."""
    sets = np.full(256, (1 << len(alphabet.states)) - 1, dtype=np.int32)
    sets[list(alphabet.states)] = 1 << np.arange(len(alphabet.states))
    for entry in (_DNA_SETS if alphabet is DNA else _PROTEIN_SETS).encode().split():
        sets[entry[0]] = sets[list(entry[2:])].sum()
    return sets


@dataclass(frozen=True, eq=False)
class Patterns:
    """`symbols` is (taxa, patterns), taxa in order of name. Padding has weight 0."""

    names: Names
    alphabet: Alphabet
    symbols: Bytes
    weights: Floats

    @classmethod
    def of(cls, sequences: Sequences) -> "Patterns":
        sites, order = sequences.site_count(), name_order(sequences.names).tolist()
        sets = _state_sets(sequences.alphabet)
        plain = (
            np.where(sets == sets[_UNKNOWN], _UNKNOWN, np.arange(256)).astype(np.uint8).tobytes()
        )
        text = b"".join(sequences.rows[row] for row in order).translate(plain)
        columns = np.frombuffer(text, np.uint8).reshape(-1, sites).T.copy()
        distinct, counts = np.unique(columns.view(f"V{len(order)}"), return_counts=True)
        padding = (0, -len(counts) % LANES)
        symbols = distinct.view(np.uint8).reshape(len(counts), -1).T
        return cls(
            tuple(sequences.names[row] for row in order),
            sequences.alphabet,
            np.ascontiguousarray(np.pad(symbols, ((0, 0), padding), constant_values=_UNKNOWN)),
            np.pad(counts.astype(np.float64), padding),
        )

    def __len__(self) -> int:
        return len(self.names)

    @property
    def sites(self) -> float:
        return float(self.weights.sum())

    def possible_states(self, taxa: Ints) -> StateSets:
        return _state_sets(self.alphabet).take(self.symbols[taxa])

    def of_taxa(self, taxa: Ints) -> "Patterns":
        names = tuple(self.names[taxon] for taxon in taxa.tolist())
        return replace(self, names=names, symbols=self.symbols[taxa])

    def known_counts(self) -> Ints:
        """For each pattern, the taxa of which anything is known."""
        return (self.symbols != _UNKNOWN).sum(axis=0)

    def frequencies(self) -> Floats:
        """The share of each state among the unambiguous symbols, and never quite 0."""
        counts = sum(np.bincount(row, self.weights, 256) for row in self.symbols)
        found = np.asarray(counts)[list(self.alphabet.states)]
        found = np.maximum(found, 1e-4 * max(1, found.sum()))
        return found / found.sum()

    def resampled(self, rng: np.random.Generator, count: int | None = None) -> Floats:
        """The weights of one bootstrap replicate, or (count, patterns) of several."""
        return rng.multinomial(int(self.sites), self.weights / self.sites, count).astype(np.float64)
