"""From any input to a tree."""

from collections import deque
from dataclasses import replace
from typing import get_args

from phylomds.alignment.diagnosis import why_unaligned
from phylomds.alignment.multiple import align, trim
from phylomds.alignment.pairs import align_pairs, align_to_reference
from phylomds.checks import require_type
from phylomds.data.genomes import GenomeSketches
from phylomds.data.mapped import mapped_rows
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import Names
from phylomds.data.pairs import AlignedPairs
from phylomds.data.profiles import Profiles
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import ABSENT
from phylomds.data.traits import Traits
from phylomds.distances.brownian import drift, without_root
from phylomds.distances.genomes import GenomeDistances
from phylomds.distances.matrix import distance_matrix, ruler_for
from phylomds.distances.profiles import ProfileDistances
from phylomds.distances.source import DistanceSource
from phylomds.errors import DataError
from phylomds.likelihood.refine import Refined, refine, require_memory_to_refine
from phylomds.models.registry import family_for
from phylomds.options.settings import Settings
from phylomds.options.stages import LARGE_ABOVE, Search
from phylomds.pipeline.analysis import Analysis
from phylomds.pipeline.bootstrap import Bootstrap
from phylomds.pipeline.checks import Data, check, is_large, require_memory_for
from phylomds.pipeline.filters import (
    coverage_of,
    filtered,
    warn_of_new_columns,
    without_incomplete,
    without_left_out,
)
from phylomds.pipeline.routes import Stages, matrix_stages, tree_without_matrix
from phylomds.pipeline.summary import advice_on_fit
from phylomds.runtime.messages import are_notes_shown, counted, log, recorded_warnings, silenced
from phylomds.simulation.trees import random_tree
from phylomds.tree.tree import Tree
from phylomds.treespace.supports import with_supports


def run(data: Data, settings: Settings | None = None) -> Tree:
    """Build a tree: align, measure distances, scale them, and join the points.

    Args:
        data: Sequences, aligned or not; aligned pairs; a matrix; allele profiles; genomes; or
            frequencies or traits.
        settings: The options of the stages.

    Returns:
        The tree alone. `analyse` also gives each stage's value.

    Example:
        >>> sequences = phylomds.read_sequences("examples/mammals.fasta")
        >>> len(run(sequences, Settings(model="k80")))
        11
    """
    found = Analysis()
    for _ in stages(data, settings or Settings(), found):
        found.distances = None  # so that a matrix need not outlive its use
    return found.tree


def analyse(data: Data, settings: Settings | None = None) -> Analysis:
    """Do what `run` does, and keep each stage's value, the model and the warnings.

    Args:
        data: As for `run`.
        settings: As for `run`.

    Example:
        >>> sequences = phylomds.read_sequences("examples/mammals.fasta")
        >>> found = analyse(sequences, Settings(refinement=phylomds.Refinement()))
        >>> str(found.refined.model), found.distances.values.shape, found.warnings
        ('GTR+F+G4', (11, 11), [])
    """
    with recorded_warnings() as warnings:
        deque(stages(data, settings or Settings(), found := Analysis(warnings=warnings)), maxlen=0)
    return found


def stages(data: Data, settings: Settings, found: Analysis) -> Stages:
    require_type(
        "data", data, *get_args(Data), remedy="; read a file with read_sequences or the like"
    )
    require_type("settings", settings, Settings)
    settings = settings.with_likelihood_model()
    names = data.names
    data = data.without_empty() if isinstance(data, Sequences) else data
    check(data, settings)
    if isinstance(data, Sequences):
        data, settings = _prepared(data, settings, found)
        if found.alignment:
            yield "align"
    elif isinstance(data, Profiles):
        data = without_incomplete(data, settings.max_missing)
    if settings.has_filters:
        settings = _with_pruned_trees(settings, names, data.names)
    match data:
        case Sequences():
            yield from _alignment_stages(data, settings, found)
        case Profiles():
            yield from _source_stages(
                ProfileDistances.of(data), is_large(data, settings), settings, found
            )
        case GenomeSketches():
            yield from _source_stages(
                GenomeDistances.of(data), is_large(data, settings), settings, found
            )
        case AlignedPairs():
            require_memory_for(data, settings)
            matrix = distance_matrix(data, settings.model, gamma=settings.gamma, gaps=settings.gaps)
            yield from matrix_stages(matrix, settings, found)
            model = family_for(settings.model, "distance", data.sequences.alphabet.name).name
            _sum_up(found, f"aligned in pairs; distances by {model}")
        case DistanceMatrix():
            yield from matrix_stages(data, settings, found)
            _sum_up(found, "from a matrix of distances")
        case Traits():
            yield from _trait_stages(data, settings, found)
    if found.replicates:
        yield "replicates"
        found.tree = with_supports(found.tree, found.replicates, transfer=settings.transfer)


def start_tree(alignment: Sequences, seed: int = 1) -> Tree:
    """The tree of `run`, quietly; or a random one, where the data give no distances."""
    try:
        with silenced():
            return run(alignment, Settings(align=False, search=Search(seed=seed)))
    except DataError:
        return replace(random_tree(len(alignment), seed=seed), names=tuple(sorted(alignment.names)))


def _sum_up(found: Analysis, model: str, ending: str = "") -> None:
    found.model = model
    log.info(f"{counted(len(found.tree), 'taxon', 'taxa')}, {model}{ending}")


def _needs_aligning(sequences: Sequences, settings: Settings) -> bool:
    if settings.align is None and (reason := why_unaligned(sequences)):
        log.info(f"aligning{' every pair' * settings.pairs}: {reason}")
        return True
    if settings.asks_to_align and not settings.align:
        log.warning("the input is aligned, so the options for aligning are unused without `align`")
    return bool(settings.align)


def _aligned(sequences: Sequences, settings: Settings) -> Sequences:
    if mapped_rows(sequences):
        return sequences
    if settings.reference:
        return align_to_reference(sequences, settings.reference, settings.scoring)
    if _needs_aligning(sequences, settings):
        return align(sequences, settings.scoring, effort=settings.effort)
    return sequences


def one_alignment(sequences: Sequences, settings: Settings) -> Sequences:
    alignment = _aligned(sequences, settings)
    return trim(alignment) if settings.trim else alignment


def _prepared(
    sequences: Sequences, settings: Settings, found: Analysis
) -> tuple[Sequences | AlignedPairs, Settings]:
    """Aligned, filtered and trimmed; and the settings for the columns that are left."""
    if settings.pairs:
        is_needed = _needs_aligning(sequences, settings)
        return align_pairs(sequences, settings.scoring) if is_needed else sequences, settings
    alignment, refinement = _aligned(sequences, settings), settings.refinement
    partitions = refinement.partitions if refinement else ()
    if alignment is not sequences:
        found.alignment = alignment
        if settings.reference:
            found.coverage = coverage_of(alignment)
        elif settings.mask:
            warn_of_new_columns()
    alignment, moved = filtered(
        alignment, settings.mask, settings.max_missing, settings.reference, partitions
    )
    if (rows := mapped_rows(alignment)) and ABSENT in rows.reference:
        log.info("the VCF gives no lengths, so only its records are sites; see `reference`")
    if settings.trim:
        found.alignment = alignment = trim(alignment)
    if partitions and found.alignment:
        raise DataError(
            "partitions refer to the input's columns, so it cannot be aligned or trimmed"
        )
    if refinement:
        settings = replace(settings, refinement=replace(refinement, partitions=moved))
    return alignment, settings


def _with_pruned_trees(settings: Settings, before: Names, after: Names) -> Settings:
    search, refinement = settings.search, settings.refinement
    if search.start:
        search = replace(search, start=without_left_out(search.start, before, after))
    if refinement and refinement.constraint:
        constraint = without_left_out(refinement.constraint, before, after)
        refinement = replace(refinement, constraint=constraint)
    return replace(settings, search=search, refinement=refinement)


def _alignment_stages(alignment: Sequences, settings: Settings, found: Analysis) -> Stages:
    # The bootstrap draws the same columns for the distances and for the likelihood.
    alignment = alignment.for_analysis
    if settings.refinement:
        require_memory_to_refine(alignment, settings.refinement.model)
    source = ruler_for(
        alignment,
        settings.model,
        gamma=settings.gamma,
        gaps=settings.gaps,
        constant_sites=settings.constant_sites,
    )
    yield from _source_stages(source, is_large(alignment, settings), settings, found, alignment)


def _source_stages(
    source: DistanceSource,
    large: bool,
    settings: Settings,
    found: Analysis,
    alignment: Sequences | None = None,
) -> Stages:
    """Any source's tree and replicates. Only one with an `alignment` can be refined."""
    refinement = settings.refinement
    if large:
        if not settings.method and len(source) > LARGE_ABOVE:
            log.info(f'over {LARGE_ABOVE:,} taxa: using `method="large"`, which forms no matrix')
        found.distances = source
        yield "distance"
        found.tree = found.distance_tree = tree_without_matrix(source, settings.search.seed)
        yield "steiner"
    else:
        yield from matrix_stages(source.matrix(), settings, found)
    ending = ""
    if alignment and refinement:
        name = refinement.model.name or refinement.model.family(alignment.alphabet.name).name
        ending = f"; refining under {replace(refinement.model, name=name)}"
    elif alignment and are_notes_shown() and settings.is_lossless:
        ending = advice_on_fit(found.tree, source)
    _sum_up(found, source.describe(), ending)
    if alignment and refinement:
        found.refined = refined = refine(alignment, found.tree, refinement, settings.checkpoint)
        found.tree, found.log_likelihood = refined.tree, refined.log_likelihood
        yield "refine"
    if settings.bootstrap:
        own = _replicate_settings(settings, found.refined)
        found.replicates = Bootstrap(source, alignment if refinement else None, own, large).trees()


def _replicate_settings(settings: Settings, refined: Refined | None) -> Settings:
    """A replicate has no side results, and is refined under the estimates from all the data."""
    settings = replace(
        settings, embed=False, all_eigenvalues=False, reference=None, checkpoint=None
    )
    if not (settings.refinement and refined):
        return settings
    fixed = replace(
        settings.refinement, effort="search", model=refined.model, partitions=refined.partitions
    )
    return replace(settings, refinement=fixed)


def _trait_stages(traits: Traits, settings: Settings, found: Analysis) -> Stages:
    drifted = drift(
        traits, scale=settings.scale, zeros=settings.zeros, root_value=settings.root_value
    )
    yield from matrix_stages(drifted.matrix, settings, found)
    found.log_likelihood = drifted.log_likelihood(found.tree)
    yield "likelihood"
    if settings.root_value is not None:
        found.tree = without_root(found.tree)
    if traits.alleles is None:
        columns = counted(traits.values.shape[1], "trait")
    else:
        columns = counted(len(traits.alleles), "locus", "loci")
    _sum_up(found, f"{columns}; distances by Brownian motion")
