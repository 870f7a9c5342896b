"""Pairwise alignments, which stream from stage to stage because there are too many to hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.names import Names
from phylomds.data.sequences import Sequences


@dataclass(frozen=True)
class Alignments:
    """The alignments of sequence `first` with each of `others`, end to end.

    `upper` has the gapped rows of `first`, and pair k spans `bounds[k]` to `bounds[k + 1]`.
    """

    first: int
    others: Ints
    upper: Bytes
    lower: Bytes
    bounds: Ints
    scores: Floats


@dataclass(frozen=True)
class AlignedPairs:
    """Every pair of some sequences, aligned. From `align_pairs`.

    Attributes:
        sequences: Without their gaps.
        batches: Each call aligns the pairs anew, in order; there are too many to hold.
    """

    sequences: Sequences
    batches: Callable[[], Iterator[Alignments]]

    @property
    def names(self) -> Names:
        return self.sequences.names

    def __len__(self) -> int:
        return len(self.sequences)
