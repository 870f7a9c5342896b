"""The scores of a multiple alignment."""

from typing import NamedTuple

import numpy as np

from phylomds.alignment.pair_hmm import Transitions
from phylomds.alignment.profiles import ProfileScores
from phylomds.alignment.scoring import DEFAULT_GAPS, score_table
from phylomds.data.alphabets import DNA, Alphabet
from phylomds.data.arrays import Floats
from phylomds.models.substitution import substitution_model
from phylomds.options.stages import Scoring


class _Defaults(NamedTuple):
    """Residues score their log-odds at `distance`, plus `shift`, which favours long overlaps."""

    distance: float
    shift: float
    gap_open: float
    gap_extend: float
    end_open: float
    end_extend: float
    consistency: float
    transitions: Transitions


# Chosen on every second set of BAliBASE and balifam, and on simulated DNA.
_PROTEIN = _Defaults(
    2.1, 0.4, 3.2, 0.15, 0.4, 0.2, 20.0, Transitions(0.02, 0.45, 0.012, 0.9, 0.05, 0.002)
)
_DNA = _Defaults(
    0.65, 0.35, 4.5, 0.25, 0.5, 0.1, 5.0, Transitions(0.015, 0.6, 0.002, 0.9, 0.05, 1e-7)
)


class Parameters(NamedTuple):
    """`odds` has a last row and column for unknown residues. `consistency` is in nats."""

    scores: ProfileScores
    odds: Floats
    transitions: Transitions
    consistency: float


def parameters_for(alphabet: Alphabet, scoring: Scoring) -> Parameters:
    """A user's scores and costs count in proportion to the defaults of pairwise alignment."""
    own = _DNA if alphabet is DNA else _PROTEIN
    model = substitution_model("k80", kappa=2.5) if alphabet is DNA else substitution_model("lg")
    rates, right, left = model.spectrum()
    table = np.log(right * np.exp(rates * own.distance) @ left / model.frequencies)
    unit = 1.0
    if scoring.matrix or scoring.match or scoring.mismatch is not None:
        given, usual = (
            score_table(each, alphabet, alphabet.states) for each in (scoring, Scoring())
        )
        table, unit = given * table.trace() / given.trace(), usual.trace() / given.trace()
    gap_open, gap_extend = (
        cost * (1 if asked is None else unit * abs(asked) / usual_cost)
        for cost, asked, usual_cost in zip(
            (own.gap_open, own.gap_extend),
            (scoring.gap_open, scoring.gap_extend),
            DEFAULT_GAPS[alphabet.name],
        )
    )
    ends = {"free": (0.0, 0.0), "scored": (1.0, 1.0)}.get(
        scoring.end_gaps, (own.end_open, own.end_extend)
    )
    scores = ProfileScores((table + own.shift).astype(np.float32), gap_open, gap_extend, *ends)
    return Parameters(scores, np.exp(np.pad(table, (0, 1))), own.transitions, own.consistency)
