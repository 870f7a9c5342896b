"""Optimal alignments of one sequence with many, by whichever kernel suits their sizes."""

import threading
from collections.abc import Callable

import numpy as np

from phylomds.alignment import banded, inter_sequence
from phylomds.alignment.gotoh import LANES, Job
from phylomds.alignment.scoring import WholeScores, whole_scores
from phylomds.data.arrays import Ints
from phylomds.data.pairs import Alignments
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.options.stages import Scoring
from phylomds.runtime.threads import blocks

LONGEST_SEQUENCE = 1_000_000

_CELLS_PER_BATCH = 1 << 28
# With fewer lanes' worth of work than this, one pair at a time is faster.
_LEAST_LANES = 16


def require_alignable(sequences: Sequences) -> None:
    if sequences.lengths.max() > LONGEST_SEQUENCE:
        raise DataError(
            f'"{sequences.names[sequences.lengths.argmax()]}" is longer than the'
            f" {LONGEST_SEQUENCE:,} residues that can be aligned; use a genome aligner first"
        )


class Aligner:
    """Aligns the members of a set of ungapped sequences. Threads may share it."""

    def __init__(self, sequences: Sequences, scoring: Scoring) -> None:
        require_alignable(sequences)
        joined = b"".join(sequences.rows)
        present = bytes(symbol for symbol in sequences.alphabet.symbols if symbol in joined)
        self._scores = whole_scores(scoring, sequences.alphabet, present)
        self._letters = np.frombuffer(joined, dtype=np.uint8)
        self._lengths = sequences.lengths
        ends = sequences.lengths.cumsum()
        self._spans = np.column_stack([ends - sequences.lengths, ends])
        # Ties go by the sequences themselves, so that the input's order does not matter.
        self._ranks = np.argsort(sorted(range(len(sequences)), key=sequences.rows.__getitem__))
        self._workspaces = threading.local()

    def __getstate__(self) -> dict[str, object]:
        """A cluster's workers bring their own workspaces."""
        return vars(self) | {"_workspaces": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _workspaces=threading.local())

    def batches(self, first: int, others: Ints) -> list[tuple[int, Ints]]:
        """Arguments for `align`, each some milliseconds of work or a single pair."""
        cells = (self._lengths[first] + 256) * (self._lengths[others].max(initial=0) + 256)
        size = int(_CELLS_PER_BATCH // cells)
        return [(first, others[part]) for part in blocks(len(others), size & -LANES or size)]

    def align(self, batch: tuple[int, Ints]) -> Alignments:
        first, others = batch
        query = self._letters[slice(*self._spans[first])]
        end = int((len(query) + self._lengths[others]).sum())
        upper, lower = np.empty((2, end), dtype=np.uint8)
        results = np.empty((len(others), 2), dtype=np.int64)
        for part in reversed(blocks(len(others), LANES)):
            lengths = self._lengths[others[part]]
            up_first = self._ranks[first] < self._ranks[others[part]]
            is_short = (
                len(query) * lengths.max() <= inter_sequence.MOST_CELLS
                and max(len(query), lengths.max()) <= inter_sequence.LONGEST
            )
            job = Job(
                query,
                self._letters,
                self._spans[others[part]],
                up_first,
                upper[:end],
                lower[:end],
                results[part],
            )
            if is_short and lengths.sum() >= _LEAST_LANES * lengths.max():
                inter_sequence.align_inter_sequence(
                    self._workspace(inter_sequence.workspace), self._scores, job
                )
            else:
                banded.align_banded(self._workspace(banded.workspace), self._scores, job)
            end = results[part.start, 0]
        bounds = np.append(results[:, 0], len(upper)) - end
        scores = results[:, 1] / self._scores.scale
        return Alignments(first, others, upper[end:], lower[end:], bounds, scores)

    def _workspace[Work](self, make: Callable[[WholeScores, int], Work]) -> Work:
        """This thread's arrays for a kernel, made when it is first used."""
        made = vars(self._workspaces)
        if make.__module__ not in made:
            made[make.__module__] = make(self._scores, int(self._lengths.max()))
        return made[make.__module__]
