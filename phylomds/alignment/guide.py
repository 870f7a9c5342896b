"""The guide tree of a progressive alignment, from shared words and with no matrix of all pairs."""

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes, Floats, Ints, Words
from phylomds.data.sequences import Sequences
from phylomds.joining.upgma import average_linkage
from phylomds.runtime.jit import kernel, popcount
from phylomds.runtime.threads import blocks, parallel_each

# A larger group is first divided among so many seeds.
_WHOLE, _SEEDS = 1200, 200
# The distance at which about a third of the words are shared.
_CLOSE = 1.0
# Amino acids that often replace one another share a letter.
_CLASSES = ("A", "C", "DE", "FY", "G", "H", "IV", "KR", "LM", "N", "P", "Q", "ST", "W")
# Each word is some letters of a window: those at the set bits.
_PROTEIN_WORDS = (0b111, 0b1011, 0b1101, 0b10011, 0b11001)
_HASH = np.uint64(0x9E3779B97F4A7C15)


class WordSets:
    """Each sequence's words, hashed into a set of bits."""

    def __init__(self, sequences: Sequences) -> None:
        longest, table = int(sequences.lengths.max()), sequences.alphabet.codes
        if sequences.alphabet is DNA:
            size = int(np.log2(longest + 1) / 2) + 2
            self._masks, self._unknown = np.array([(1 << max(5, size)) - 1]), len(DNA.states)
        else:
            classes = {ord(x): number for number, own in enumerate(_CLASSES) for x in own}
            table = bytes(classes.get(symbol, len(_CLASSES)) for symbol in range(256))
            self._masks, self._unknown = np.array(_PROTEIN_WORDS), len(_CLASSES)
        words = 1 << max(3, int(np.log2(len(self._masks) * np.median(sequences.lengths) / 8 + 1)))
        self._bits = np.zeros((len(sequences), words), np.uint64)
        for row, bits in zip(sequences.rows, self._bits):
            _add_words(
                np.frombuffer(row.translate(table), np.uint8), self._masks, self._unknown, bits
            )
        self._counts = np.maximum(1.0, np.bitwise_count(self._bits).sum(axis=1))

    def distances(self, rows: Ints, columns: Ints) -> Floats:
        """-ln of the share of words in common beyond chance. A fragment is near its whole."""
        found, others = np.empty((len(rows), len(columns))), self._bits[columns]

        def measure(part: slice) -> None:
            _count_shared(self._bits, rows[part], others, found[part])
            own, theirs = self._counts[rows[part], None], self._counts[columns]
            chance = own * theirs / (64 * self._bits.shape[1] + 1)
            most = 0.8 * np.minimum(own, theirs) + 0.2 * np.maximum(own, theirs)
            found[part] = -np.log(
                np.maximum((found[part] - chance) / (most - chance), -0.04) + 0.05
            )

        parallel_each(measure, blocks(len(rows), 128))
        return found + np.log(1.05)


def are_close(sequences: Sequences) -> bool:
    """Whether typical pairs share enough words to be aligned by those."""
    sample = sequences.of_taxa(range(0, len(sequences), 1 + len(sequences) // 40))
    return bool(np.median(WordSets(sample).distances(*[np.arange(len(sample))] * 2)) < _CLOSE)


def guide_tree_from(codes: Bytes, log_odds: Floats) -> Ints:
    """A better one, from the scores of the (sequences, columns) of a first alignment."""
    scores = np.zeros((len(codes), len(codes)))
    # Whole numbers add up alike in any order.
    table = np.rint(16 * log_odds).astype(np.float32)
    for state in range(len(table) - 1):
        scores += (codes == state).astype(np.float32) @ table[state, codes].T
    own = np.maximum(1, scores.diagonal())
    most = 0.8 * np.minimum.outer(own, own) + 0.2 * np.maximum.outer(own, own)
    return _joins_of(1 - np.log(np.maximum(scores / most, -0.1) + 0.15))


def _joins_of(distances: Floats) -> Ints:
    parents = average_linkage(distances, np.arange(len(distances)))[0]
    return np.argsort(parents[:-1], kind="stable").reshape(-1, 2)


def guide_tree(sequences: Sequences) -> Ints:
    """(joins, 2): the children of each inner node. Those are numbered on from the leaves."""
    words, rng, joins = WordSets(sequences), np.random.default_rng(0), list[list[int]]()

    def build(members: Ints) -> int:
        seeds, tops = members, members.tolist()
        if len(members) > _WHOLE:
            seeds = np.sort(rng.choice(members, _SEEDS, replace=False))
            parts = blocks(len(members), 8192)
            homes = np.concatenate(
                [words.distances(members[p], seeds).argmin(axis=1) for p in parts]
            )
            if np.bincount(homes).max() > 0.9 * len(members):
                homes = np.arange(len(members)) % _SEEDS  # they are all alike
            homes[np.searchsorted(members, seeds)] = np.arange(_SEEDS)
            tops = [build(members[homes == home]) for home in range(_SEEDS)]
        for one, other in _joins_of(words.distances(seeds, seeds)).tolist():
            joins.append([tops[one], tops[other]])
            tops.append(len(sequences) + len(joins) - 1)
        return tops[-1]

    build(np.arange(len(sequences)))
    return np.array(joins, dtype=np.int64).reshape(-1, 2)


@kernel
def _add_words(codes: Bytes, masks: Ints, unknown: int, bits: Words) -> None:
    for mask in masks:
        for start in range(len(codes)):
            word, rest, place = np.uint64(mask), mask, start
            while rest and place < len(codes) and codes[place] != unknown:
                if rest & 1:
                    word = (word + np.uint64(codes[place])) * _HASH
                rest, place = rest >> 1, place + 1
            if not rest:
                bit = (word ^ word >> np.uint64(29)) * _HASH >> np.uint64(36) & np.uint64(
                    64 * len(bits) - 1
                )
                bits[bit >> np.uint64(6)] |= np.uint64(1) << (bit & np.uint64(63))


@kernel
def _count_shared(bits: Words, rows: Ints, others: Words, shared: Floats) -> None:
    for column in range(len(others)):
        other = others[column]
        for row in range(len(rows)):
            own, count = bits[rows[row]], np.uint64(0)
            for word in range(len(own)):
                count += popcount(own[word] & other[word])
            shared[row, column] = count
