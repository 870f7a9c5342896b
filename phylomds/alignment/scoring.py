"""How alignments are scored, and the same in whole numbers for the kernel."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from Bio.Align import substitution_matrices

from phylomds.data.alphabets import DNA, Alphabet
from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.errors import OptionError
from phylomds.options.stages import Scoring

_LARGEST_SCORE = 10_000
#: Gap costs by default: open, extend.
DEFAULT_GAPS = {"dna": (20.0, 4.0), "protein": (10.0, 1.0)}
_DNA_MATCH, _DNA_MISMATCH = 5.0, -4.0


class WholeScores(NamedTuple):
    """Scores times `scale`. Symbols are numbered by `codes`, those that can score coming first."""

    codes: Bytes
    # (scoring symbols padded to 4s, all symbols); int8 if the kernel's sums fit.
    table: NDArray[Any]
    best: Ints  # the most that each symbol can score, and at least 0
    gap_open: int
    gap_extend: int
    free_ends: bool
    scale: int


def whole_scores(scoring: Scoring, alphabet: Alphabet, present: bytes) -> WholeScores:
    """The scores among the symbols that are `present` in the sequences."""
    defaults = DEFAULT_GAPS[alphabet.name]
    gaps = np.abs([_given(scoring.gap_open, defaults[0]), _given(scoring.gap_extend, defaults[1])])
    table = score_table(scoring, alphabet, present)
    values = np.append(table, gaps)
    if not (abs(values) <= _LARGEST_SCORE).all():
        raise OptionError(f"scores must be between -{_LARGEST_SCORE} and {_LARGEST_SCORE}")
    scale = next((s for s in (1, 2, 4, 5, 10, 100, 1000) if _are_whole(values * s)), 0)
    if not scale:
        raise OptionError("scores may have three decimals at most")

    scores = table.any(axis=1)
    order = np.argsort(~scores, kind="stable")
    codes = np.zeros(256, dtype=np.uint8)
    codes[np.frombuffer(present, np.uint8)[order]] = np.arange(len(order))
    whole = np.rint(scale * table[np.ix_(order[: scores.sum()], order)]).astype(np.int64)
    whole = np.pad(whole, ((0, -len(whole) % 4), (0, 0)))
    gap_open, gap_extend = (round(scale * cost) for cost in gaps)
    is_small = abs(whole).max(initial=0) + 3 * (gap_open + gap_extend) < 128
    return WholeScores(
        codes,
        np.ascontiguousarray(whole, dtype=np.int8 if is_small else np.int32),
        whole.max(axis=0, initial=0),
        gap_open,
        gap_extend,
        scoring.end_gaps != "scored",
        scale,
    )


def _given(value: float | None, default: float) -> float:
    return default if value is None else value


def _are_whole(values: Floats) -> bool:
    return bool((abs(values - np.rint(values)) < 1e-6).all())


def score_table(scoring: Scoring, alphabet: Alphabet, present: bytes) -> Floats:
    by_identity = scoring.match is not None or scoring.mismatch is not None
    if by_identity and scoring.matrix:
        raise OptionError("give either `matrix`, or `match` and `mismatch`")
    if scoring.matrix or not (by_identity or alphabet is DNA):
        return _named_table(scoring.matrix or "BLOSUM62", alphabet, present)
    match, mismatch = _given(scoring.match, _DNA_MATCH), _given(scoring.mismatch, _DNA_MISMATCH)
    # An ambiguous symbol is evidence neither for nor against.
    known = np.array([symbol in alphabet.states for symbol in present])
    return np.where(np.eye(len(present)), match, -abs(mismatch)) * np.outer(known, known)


def _named_table(name: str, alphabet: Alphabet, present: bytes) -> Floats:
    if name.upper() not in (names := substitution_matrices.load()):
        raise OptionError(f"there is no matrix {name!r}; choose from {', '.join(names)}")
    matrix = substitution_matrices.load(name.upper())
    letters = list(matrix.alphabet)
    is_for_dna = "E" not in letters
    if is_for_dna != (alphabet is DNA) or not set(alphabet.states.decode()) <= set(letters):
        raise OptionError(f"{name} is not a matrix for {alphabet.name} sequences")
    rows = [letters.index(chr(s)) if chr(s) in letters else -1 for s in present]
    # Symbols that the matrix lacks score 0.
    return np.pad(np.asarray(matrix), (0, 1))[np.ix_(rows, rows)]
