"""The distance stage: from an alignment, or from aligned pairs, to a matrix."""

from collections.abc import Sequence

import numpy as np

from phylomds.checks import require_choice, require_type
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import SparseRows
from phylomds.data.variable_sites import constant_sites_to_add, has_only_variable_sites
from phylomds.distances.builder import DistanceModel, MatrixBuilder
from phylomds.distances.formulas import model_name
from phylomds.distances.packed import Packed, report_complete
from phylomds.distances.sequences import CountedDistances, SequenceDistances
from phylomds.distances.site_rates import with_site_rates
from phylomds.distances.sparse import SparseDistances
from phylomds.errors import OptionError
from phylomds.options.stages import Gamma, Gaps
from phylomds.runtime.messages import log
lazy from phylomds.distances.gamma import estimate_shape


def distance_matrix(
    data: Sequences | AlignedPairs,
    model: str | None = None,
    *,
    gamma: Gamma = None,
    gaps: Gaps = "pairwise",
    count_sites: bool = False,
    constant_sites: Sequence[int] | None = None,
) -> DistanceMatrix:
    """The distances between aligned sequences, to ten digits of the largest.

    Args:
        data: An alignment, or aligned pairs.
        model: Such as "jc69", "k80", "tn93", "snp" or "lg". By default the distances are by
            likelihood, with each site's rate.
        gamma: The shape of the sites' gamma rates, or "auto".
        gaps: "pairwise" skips an unknown site for that pair, and "complete" for all.
        count_sites: Whether to record how many sites each pair was compared at.
        constant_sites: How many constant columns of A, C, G and T an alignment of SNPs leaves out.

    Example:
        >>> alignment = phylomds.read_sequences("examples/mammals.fasta")
        >>> int(distance_matrix(alignment, "snp").values[0, 1])
        13
    """
    require_type("data", data, Sequences, AlignedPairs)
    if isinstance(data, Sequences):
        source = ruler_for(data, model, gamma=gamma, gaps=gaps, constant_sites=constant_sites)
        return source.matrix(count_sites=count_sites)
    if gaps != "pairwise" or constant_sites:
        raise OptionError("`gaps` and `constant_sites` need one alignment of all sequences")
    composition = data.sequences.composition()
    chosen = DistanceModel.of(data.sequences, composition, model, _shape(gamma, model, data))
    builder = MatrixBuilder(data.names, chosen, composition.sum(axis=1), count_sites)
    builder.pairs(data)
    return builder.finish()


def ruler_for(
    alignment: Sequences,
    model: str | None = None,
    *,
    gamma: Gamma = None,
    gaps: Gaps = "pairwise",
    constant_sites: Sequence[int] | None = None,
) -> CountedDistances:
    """The distances of `distance_matrix`, measured only on demand, for `landmark_mds`.

    Args:
        alignment: Of any number of taxa.
        model: Such as "jc69", "k80", "tn93", "snp" or "lg". By default the distances are by
            likelihood, with each site's rate.
        gamma: The shape of the sites' gamma rates, or "auto".
        gaps: "pairwise" skips an unknown site for that pair, and "complete" for all.
        constant_sites: As for `distance_matrix`.
    """
    require_type("alignment", alignment, Sequences)
    require_choice("gaps", gaps, Gaps)
    alignment = alignment.without_empty().for_analysis
    left_out = constant_sites_to_add(alignment, constant_sites)
    if not (model or gamma or constant_sites) and has_only_variable_sites(alignment):
        model = "raw"
        log.warning(
            "no column is constant, so distances are the shares of these sites that differ;"
            " `constant_sites` gives true ones"
        )
    if isinstance(rows := alignment.rows, SparseRows):
        stored: SparseRows | Packed = _known_in_all(rows) if gaps == "complete" else rows
    else:
        stored = Packed.of(alignment, complete=gaps == "complete")
    composition = stored.composition()
    chosen = DistanceModel.of(alignment, composition, model, _shape(gamma, model, alignment))
    known = composition.sum(axis=1)
    if left_out is not None:
        chosen = chosen.with_constant_sites(left_out, known.mean())
    if isinstance(stored, SparseRows):
        return SparseDistances(alignment.names, stored, chosen, known, stored.is_nearly_constant)
    source = SequenceDistances(alignment.names, stored, chosen, known)
    return source if model or gamma or left_out is not None else with_site_rates(source)


def _known_in_all(rows: SparseRows) -> SparseRows:
    sites = np.flatnonzero(rows.only(~rows.is_base).depth() == 0)
    report_complete(len(sites), rows.sites)
    return rows.of_sites(sites)


def _shape(gamma: Gamma, model: str | None, data: Sequences | AlignedPairs) -> float | None:
    if gamma == "auto":
        model_name(model, (data if isinstance(data, Sequences) else data.sequences).alphabet, True)
        return estimate_shape(data, distance_matrix)
    if gamma is not None and (isinstance(gamma, str) or not 0 < gamma < np.inf):
        raise OptionError("gamma must be a positive number, or auto")
    return gamma
