"""The distance stage: from an alignment, or from aligned pairs, to a matrix."""

from typing import Literal

import numpy as np

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.distances.filling import Filling, Formula
from phylomds.distances.models import model_name
from phylomds.distances.packed import Packed
from phylomds.distances.ruler import Ruler
from phylomds.distances.site_rates import with_site_rates
from phylomds.errors import OptionError

Gamma = float | Literal["auto"] | None
Gaps = Literal["pairwise", "complete"]


def distance_matrix(
    data: Sequences | AlignedPairs,
    model: str | None = None,
    *,
    gamma: Gamma = None,
    gaps: Gaps = "pairwise",
    count_sites: bool = False,
) -> DistanceMatrix:
    """The distances between aligned sequences, to ten digits of the largest.

    With `count_sites`, the result also says how many sites each pair was compared at.
    """
    if isinstance(data, Sequences):
        return ruler_for(data, model, gamma=gamma, gaps=gaps).matrix(count_sites=count_sites)
    if gaps != "pairwise":
        raise OptionError("gaps must be pairwise, or complete for one alignment of all sequences")
    composition = data.sequences.composition()
    formula = Formula.of(data.sequences, composition, model, _shape(gamma, model, data))
    filling = Filling(data.names, formula, composition.sum(axis=1), count_sites)
    filling.pairs(data)
    return filling.finish()


def ruler_for(
    alignment: Sequences, model: str | None = None, *, gamma: Gamma = None, gaps: Gaps = "pairwise"
) -> Ruler:
    """The same distances, measured only when they are asked for."""
    if gaps not in ("pairwise", "complete"):
        raise OptionError("gaps must be pairwise or complete")
    alignment = alignment.without_empty()
    packed = Packed.of(alignment, complete=gaps == "complete")
    composition = packed.composition()
    formula = Formula.of(alignment, composition, model, _shape(gamma, model, alignment))
    ruler = Ruler(alignment.names, packed, formula, composition.sum(axis=1))
    return ruler if model or gamma else with_site_rates(ruler)


def _shape(gamma: Gamma, model: str | None, data: Sequences | AlignedPairs) -> float | None:
    if gamma == "auto":
        from phylomds.distances.gamma import estimate_shape

        model_name(model, (data if isinstance(data, Sequences) else data.sequences).alphabet, True)
        return estimate_shape(data, distance_matrix)
    if gamma is not None and (isinstance(gamma, str) or not 0 < gamma < np.inf):
        raise OptionError("gamma must be a positive number, or auto")
    return gamma
