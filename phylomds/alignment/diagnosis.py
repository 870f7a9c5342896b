"""Whether sequences still have to be aligned."""

import numpy as np

from phylomds.alignment.aligner import Aligner
from phylomds.alignment.strands import reverse_complement
from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes, Ints
from phylomds.data.mapped import mapped_rows
from phylomds.data.names import name_order
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.options.stages import Scoring

_WINDOW = 1000
_SUSPECTS, _SAMPLED = 4, 60
# A share of equal residues. Unrelated DNA reaches about 0.5 once aligned.
_RELATED = 0.65


def require_aligned(sequences: Sequences, purpose: str | None = None) -> None:
    """Aligned pairs would do, unless there is a `purpose` that needs one alignment of all."""
    if not (reason := why_unaligned(sequences)):
        sequences.site_count()
    elif purpose:
        raise DataError(
            f"{purpose} needs an alignment, and {reason}; put `phylomds align` in front"
        )
    else:
        override = "" if np.ptp(sequences.lengths) else " (`align=False` takes them as they are)"
        raise DataError(f"{reason}; put `phylomds align` in front, or use `phylomds run`{override}")


def why_unaligned(sequences: Sequences) -> str | None:
    """None for an alignment, whole or damaged; otherwise what shows that this is not one."""
    if mapped_rows(sequences) or sequences.has_gaps() or len(sequences) < 2:
        return None
    if sequences.lengths.min() < sequences.lengths.max():
        return "the sequences have no gaps and differ in length"
    sites = int(sequences.lengths[0])
    # A shift lasts until another undoes it, so most reach one end or the middle.
    starts = {0} if sites <= 2 * _WINDOW else {0, sites // 2, sites - _WINDOW}
    for start in sorted(starts):
        if name := _shifted(sequences, slice(start, start + 2 * _WINDOW)):
            return f'the sequences are of one length, but "{name}" matches far better once aligned'
    return None


def _shifted(sequences: Sequences, window: slice) -> str | None:
    """Align the sequences least like a typical one, and a sample of short ones, to it.

    Returns one that gains markedly.
    """
    order, alphabet = name_order(sequences.names).tolist(), sequences.alphabet
    joined = b"".join(sequences.window(i, window) for i in order)
    letters = np.frombuffer(joined, dtype=np.uint8).reshape(len(order), -1)
    sample = letters[:: 1 + len(letters) // 50]
    typical = sample[_most_typical(sample)]
    is_state = np.isin(np.arange(256), list(alphabet.states))
    by_mismatches = np.argsort(-np.count_nonzero(letters != typical, axis=1), kind="stable")
    suspects = np.union1d(by_mismatches[:_SUSPECTS], by_mismatches[:: 1 + len(letters) // _SAMPLED])
    if letters.shape[1] > _WINDOW // 2:
        suspects = by_mismatches[:_SUSPECTS]
    comparable = is_state[typical] & is_state[letters[suspects]]
    matches = comparable & (letters[suspects] == typical)
    before = matches.sum(axis=1)
    # Aligning unrelated sequences also mends some mismatches, but far fewer.
    marked = np.maximum(12, 0.25 * (comparable.sum(axis=1) - before))
    if (_worst_stretch(comparable - 2 * matches) < marked / 3).all():
        return None
    rows = [*map(bytes, letters[suspects])]
    rows += [*map(reverse_complement, rows)] if alphabet is DNA else []
    aligner = Aligner(
        Sequences(("",) * (len(rows) + 1), (typical.tobytes(), *rows), alphabet), Scoring()
    )
    pairs = aligner.align((0, np.arange(1, len(rows) + 1)))
    equal = (pairs.upper == pairs.lower) & is_state[pairs.upper]
    after = (
        np.add.reduceat(equal, pairs.bounds[:-1], dtype=int).reshape(-1, len(suspects)).max(axis=0)
    )
    gains = after - before >= marked
    gains &= np.isin(suspects, by_mismatches[:_SUSPECTS]) | (after > _RELATED * letters.shape[1])
    return sequences.names[order[suspects[gains.argmax()]]] if gains.any() else None


def _worst_stretch(scores: Ints) -> Ints:
    """For each row, the most by which mismatches (1) outnumber matches (-1) in any stretch.

    In a shifted stretch that is about two thirds of the matches that aligning would gain.
    """
    sums = scores.cumsum(axis=1)
    return (sums - np.minimum.accumulate(sums, axis=1).clip(max=0)).max(axis=1)


def _most_typical(letters: Bytes) -> int:
    return int(np.argmax([np.count_nonzero(letters == row) for row in letters]))
