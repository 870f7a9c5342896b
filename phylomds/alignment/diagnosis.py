"""Whether sequences still have to be aligned."""

import numpy as np

from phylomds.alignment.aligner import Aligner
from phylomds.alignment.strands import reverse_complement
from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes
from phylomds.data.names import name_order
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.options.stages import Scoring

_WINDOW = 1000
_SUSPECTS = 4


def require_aligned(sequences: Sequences, purpose: str | None = None) -> None:
    """Aligned pairs would do, unless there is a `purpose` that needs one alignment of all."""
    if not (reason := why_unaligned(sequences)):
        sequences.site_count()
    elif purpose:
        raise DataError(
            f"{purpose} needs an alignment, and {reason}; align them with a program such as MAFFT,"
            " or to one of them with `reference`"
        )
    else:
        override = "" if np.ptp(sequences.lengths) else " (`align=False` takes them as they are)"
        raise DataError(f"{reason}; put `phylomds align` in front, or use `phylomds run`{override}")


def why_unaligned(sequences: Sequences) -> str | None:
    """None for an alignment, whole or damaged; otherwise what shows that this is not one."""
    if sequences.has_gaps() or len(sequences) < 2:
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
    """Align the sequences least like a typical one to it. Returns one that gains markedly."""
    order, alphabet = name_order(sequences.names).tolist(), sequences.alphabet
    letters = np.frombuffer(b"".join(sequences.window(i, window) for i in order), dtype=np.uint8)
    letters = letters.reshape(len(order), -1)
    sample = letters[:: 1 + len(letters) // 50]
    typical = sample[_most_typical(sample)]
    is_state = np.isin(np.arange(256), list(alphabet.states))
    suspects = np.argsort(-np.count_nonzero(letters != typical, axis=1), kind="stable")[:_SUSPECTS]
    for suspect in suspects.tolist():
        comparable = is_state[typical] & is_state[letters[suspect]]
        before = int((comparable & (letters[suspect] == typical)).sum())
        rows = [typical.tobytes(), letters[suspect].tobytes()]
        rows += [reverse_complement(rows[1])] if alphabet is DNA else []
        aligner = Aligner(Sequences(("",) * len(rows), tuple(rows), alphabet), Scoring())
        pairs = aligner.align((0, np.arange(1, len(rows))))
        equal = (pairs.upper == pairs.lower) & is_state[pairs.upper]
        gain = np.add.reduceat(equal, pairs.bounds[:-1], dtype=int).max() - before
        # Aligning unrelated sequences also mends some mismatches, but far fewer.
        if gain >= max(12, 0.25 * (comparable.sum() - before)):
            return sequences.names[order[suspect]]
    return None


def _most_typical(letters: Bytes) -> int:
    return int(np.argmax([np.count_nonzero(letters == row) for row in letters]))
