"""Finding DNA that was given on the other strand, by the words that it shares with the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylomds.alignment.aligner import Aligner
from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Flags, Ints
from phylomds.data.sequences import Sequences
from phylomds.options.stages import Scoring
from phylomds.runtime.messages import log, some
from phylomds.runtime.threads import parallel_map

_WORD = 11
# Unrelated sequences hardly ever reach this under the default scores.
_CHANCE_SCORE = 100
_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB")


def reverse_complement(row: bytes) -> bytes:
    return row.translate(_COMPLEMENT)[::-1]


def on_one_strand(sequences: Sequences, reference: int | None = None) -> Sequences:
    """The sequences on the strand of the reference, or else of the majority."""
    turned = other_strand(sequences, reference)
    if not turned.any():
        return sequences
    names = [name for name, turn in zip(sequences.names, turned) if turn]
    log.warning(f"reverse-complemented, to match the strand of the others: {some(names)}")
    rows = (reverse_complement(row) if turn else row for row, turn in zip(sequences.rows, turned))
    return replace(sequences, rows=tuple(rows))


def other_strand(sequences: Sequences, reference: int | None = None) -> Flags:
    """Which sequences clearly run the other way. Those that show neither way are left alone."""
    strands = np.zeros(len(sequences), dtype=np.int64)
    if sequences.alphabet is not DNA:
        return strands < 0
    order = sorted(range(len(sequences)), key=lambda i: (-sequences.lengths[i], sequences.names[i]))
    seeds = order[:5] if reference is None else [reference]
    # The first seed may be a contaminant that resembles nothing.
    for seed in seeds:
        attempt = _strands_from(sequences.rows, seed, order)
        strands = max(strands, attempt, key=np.count_nonzero)
        if 2 * np.count_nonzero(strands) > len(strands):
            break
    if len(unclear := np.flatnonzero(strands == 0)):
        decided = next(index for index in seeds + order if strands[index])
        strands[unclear] = strands[decided] * _strands_by_score(sequences, decided, unclear)
    return strands > 0 if reference is None and strands.sum() < 0 else strands < 0


def _strands_from(rows: Sequence[bytes], seed: int, order: list[int]) -> Ints:
    """1 for the seed's strand, -1 for the other, 0 for unclear. Each decided row adds its words."""
    strands, seen = np.zeros(len(rows), dtype=np.int64), np.zeros(4**_WORD, dtype=bool)
    strands[seed], seen[_words(rows[seed])] = 1, True
    for index in order + order:
        if not strands[index]:
            forward, backward = _words(rows[index]), _words(reverse_complement(rows[index]))
            ahead, behind = int(seen[forward].sum()), int(seen[backward].sum())
            # Chance hits come in runs, so the margin is wider than counting error would need.
            if abs(ahead - behind) > 4 * (ahead + behind) ** 0.5:
                strands[index] = 1 if ahead > behind else -1
                seen[forward if ahead > behind else backward] = True
    return strands


def _strands_by_score(sequences: Sequences, seed: int, unclear: Ints) -> Ints:
    """The same by aligning both ways, which is slower but sees more distant kinship."""
    rows = [sequences.rows[index] for index in unclear]
    rows += [*map(reverse_complement, rows), sequences.rows[seed]]
    aligner = Aligner(Sequences(("",) * len(rows), tuple(rows), DNA), Scoring())
    batches = aligner.batches(len(rows) - 1, np.arange(len(rows) - 1))
    scores = np.concatenate([batch.scores for batch in parallel_map(aligner.align, batches)])
    lead = scores[: len(unclear)] - scores[len(unclear) :]
    return (lead > _CHANCE_SCORE).astype(np.int64) - (lead < -_CHANCE_SCORE)


def _words(row: bytes) -> Ints:
    codes = DNA.encode(row)
    bases = codes[codes < len(DNA.states)]
    if len(bases) < _WORD:
        return np.empty(0, dtype=np.int64)
    return np.convolve(bases.astype(float), 4.0 ** np.arange(_WORD), "valid").astype(np.int64)
