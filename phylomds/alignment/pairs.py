"""The alignment stage: every pair, or every sequence against one reference."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phylomds.alignment.aligner import Aligner
from phylomds.alignment.strands import on_one_strand
from phylomds.checks import require_type
from phylomds.data.alphabets import GAP
from phylomds.data.arrays import Bytes, Ints
from phylomds.data.mapped import mapped_rows, on_reference, refuse_mapped
from phylomds.data.pairs import AlignedPairs, Alignments
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.options.stages import Scoring
from phylomds.runtime.cluster import distributed_map
from phylomds.runtime.messages import counted, log, progress
from phylomds.runtime.threads import parallel_map

# A sequence is whole if it has this share of the length that a tenth of the set exceeds.
_WHOLE = 0.7


class _PairAligner(Aligner):
    """With free ends, distant sequences may do best by barely overlapping.

    So by default, two whole ones that overlap by under half are aligned again with the ends scored.
    """

    def __init__(self, sequences: Sequences, scoring: Scoring) -> None:
        super().__init__(sequences, scoring)
        self._is_whole = sequences.lengths >= _WHOLE * np.quantile(sequences.lengths, 0.9)
        self._is_whole &= scoring.end_gaps == "auto"
        self._scored = Aligner(sequences, replace(scoring, end_gaps="scored"))

    def align(self, batch: tuple[int, Ints]) -> Alignments:
        found, (first, others) = super().align(batch), batch
        own, theirs = self._lengths[first], self._lengths[others]
        overlaps = own + theirs - np.diff(found.bounds)
        is_poor = (2 * overlaps < np.minimum(own, theirs)) & self._is_whole[others]
        if not (self._is_whole[first] and is_poor.any()):
            return found
        again = self._scored.align((first, others[is_poor]))
        found.scores[is_poor] = again.scores
        places = np.where(is_poor, len(others) + is_poor.cumsum() - 1, np.arange(len(others)))

        def spliced(old: Bytes, new: Bytes) -> list[Bytes]:
            rows = np.split(old, found.bounds[1:-1]) + np.split(new, again.bounds[1:-1])
            return [rows[place] for place in places]

        upper, lower = spliced(found.upper, again.upper), spliced(found.lower, again.lower)
        bounds = np.cumsum([0, *map(len, upper)])
        return replace(
            found, upper=np.concatenate(upper), lower=np.concatenate(lower), bounds=bounds
        )


def align_pairs(sequences: Sequences, scoring: Scoring | None = None) -> AlignedPairs:
    """Align every pair of sequences, for `distance_matrix` or `write_pairs`.

    Args:
        sequences: Any gaps are removed first, and DNA on the other strand is turned.
        scoring: By default that of the alphabet.
    """
    require_type("sequences", sequences, Sequences)
    refuse_mapped(sequences)
    sequences = on_one_strand(sequences.ungapped())
    aligner, size = _PairAligner(sequences, scoring or Scoring()), len(sequences)

    def stream() -> Iterator[Alignments]:
        rows = (aligner.batches(first, np.arange(first + 1, size)) for first in range(size))
        with progress("aligning", size * (size - 1) // 2) as advance:
            for batch in distributed_map(aligner.align, (batch for row in rows for batch in row)):
                yield batch
                advance(len(batch.others))

    return AlignedPairs(sequences, stream)


def align_to_reference(
    sequences: Sequences, reference: str | Sequences, scoring: Scoring | None = None
) -> Sequences:
    """Align each sequence to one reference, in its columns. Insertions are left out.

    Args:
        sequences: Any gaps are removed first. Those of a VCF only get their constant bases.
        reference: One of their names, or one sequence from outside.
        scoring: By default that of the alphabet.
    """
    require_type("sequences", sequences, Sequences)
    if mapped := mapped_rows(sequences):
        return on_reference(sequences, mapped, reference)
    sequences = sequences.without_empty()
    size = len(sequences)
    if isinstance(reference, str):
        if reference not in sequences.names:
            raise DataError(f'the reference "{reference}" is neither a record nor a file')
        everything, index = sequences, sequences.names.index(reference)
    elif len(reference) != 1 or reference.alphabet is not sequences.alphabet:
        raise DataError(
            f"the reference file must hold exactly one {sequences.alphabet.name} sequence"
        )
    else:
        names, rows = sequences.names + reference.names, (*sequences.rows, *reference.rows)
        everything, index = Sequences(names, rows, sequences.alphabet), size
    aligned, dropped = in_columns_of(on_one_strand(everything.ungapped(), index), index, scoring)
    report = log.warning if dropped else log.info
    unit = "base" if sequences.alphabet.name == "dna" else "residue"
    report(f"left out {counted(dropped, f'inserted {unit}')} that the reference has no column for")
    return replace(sequences, rows=aligned[:size])


def in_columns_of(
    sequences: Sequences, reference: int, scoring: Scoring | None = None
) -> tuple[tuple[bytes, ...], int]:
    """Each sequence in the reference's columns, and the number of residues that had none."""
    aligner, rows = Aligner(sequences, scoring or Scoring()), list(sequences.rows)
    others, dropped = np.delete(np.arange(len(rows)), reference), 0
    with progress("aligning", len(others)) as advance:
        for batch in parallel_map(aligner.align, aligner.batches(reference, others)):
            has_column = batch.upper != ord(GAP)
            dropped += int(np.count_nonzero(~has_column))
            for other, row in zip(
                batch.others, batch.lower[has_column].reshape(len(batch.others), -1)
            ):
                rows[other] = row.tobytes()
            advance(len(batch.others))
    return tuple(rows), dropped
