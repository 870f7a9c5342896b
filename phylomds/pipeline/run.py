"""From any input to a tree."""

from dataclasses import replace

from phylomds.alignment.diagnosis import why_unaligned
from phylomds.alignment.pairs import align_pairs, align_to_reference
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.data.traits import Traits
from phylomds.data.tree import Tree
from phylomds.distances.brownian import drift, without_root
from phylomds.distances.matrix import distance_matrix, ruler_for
from phylomds.distances.models import model_name
from phylomds.distances.ruler import LARGE_ABOVE, Ruler
from phylomds.errors import DataError
from phylomds.likelihood.refine import refine, require_memory_to_refine
from phylomds.pipeline.bootstrap import Bootstrap
from phylomds.pipeline.routes import (
    OnStage,
    bayesian_trees,
    classical_tree,
    tree_without_matrix,
    unobserved,
)
from phylomds.pipeline.settings import Data, Settings
from phylomds.pipeline.summary import advice_on_fit, describe_alignment, taxa_of
from phylomds.runtime.messages import are_notes_shown, counted, log, silenced
from phylomds.simulation.trees import random_tree
from phylomds.steiner.solve import Search
from phylomds.treespace.consensus import consensus, with_supports


def run(data: Data, settings: Settings | None = None, on_stage: OnStage = unobserved) -> Tree:
    """The tree of `align | distance | mds | steiner`. `on_stage` gets each name and result."""
    settings = settings or Settings()
    data = data.without_empty() if isinstance(data, Sequences) else data
    settings.check(data)
    if isinstance(data, Sequences):
        data = _aligned(data, settings, on_stage)
    match data:
        case Sequences():
            tree, sample = _from_alignment(data, settings, on_stage)
        case AlignedPairs():
            settings.require_memory_for(data)
            matrix = distance_matrix(data, settings.model, gamma=settings.gamma, gaps=settings.gaps)
            tree, sample = _from_matrix(matrix, settings, on_stage)
            model = model_name(settings.model, data.sequences.alphabet, False)
            log.info(f"{taxa_of(tree)}, aligned in pairs; distances by {model}")
        case DistanceMatrix():
            tree, sample = _from_matrix(data, settings, on_stage)
            log.info(f"{taxa_of(tree)}, from a matrix of distances")
        case Traits():
            tree, sample = _from_traits(data, settings, on_stage)
            if data.alleles is None:
                columns = counted(data.values.shape[1], "trait")
            else:
                columns = counted(len(data.alleles), "locus", "loci")
            log.info(f"{taxa_of(tree)}, {columns}; distances by Brownian motion")
    if not sample:
        return tree
    on_stage("replicates", sample)
    return with_supports(tree, sample, transfer=settings.transfer)


def start_tree(alignment: Sequences, seed: int = 1) -> Tree:
    """The tree of `run`, quietly; or a random one, where the data give no distances."""
    try:
        with silenced():
            return run(alignment, Settings(align=False, search=Search(seed=seed)))
    except DataError:
        return replace(random_tree(len(alignment), seed=seed), names=tuple(sorted(alignment.names)))


def _aligned(
    sequences: Sequences, settings: Settings, on_stage: OnStage
) -> Sequences | AlignedPairs:
    if settings.align is False:
        return sequences
    if settings.reference:
        alignment = align_to_reference(sequences, settings.reference, settings.scoring)
        on_stage("align", alignment)
        return alignment
    if not settings.align:
        if not (reason := why_unaligned(sequences)):
            if settings.asks_to_align:
                log.warning(
                    "the scores are unused, as the input is aligned; --align aligns it anew"
                )
            return sequences
        log.info(f"aligning every pair: {reason}")
    return align_pairs(sequences, settings.scoring)


def _from_matrix(
    matrix: DistanceMatrix, settings: Settings, on_stage: OnStage
) -> tuple[Tree, list[Tree]]:
    """The tree, and the sample that is to give it supports, if any."""
    on_stage("distance", matrix)
    if not settings.bayes:
        return classical_tree(matrix, settings, on_stage), []
    sample = bayesian_trees(matrix, settings, on_stage)
    return consensus(sample, "greedy"), sample


def _from_alignment(
    alignment: Sequences, settings: Settings, on_stage: OnStage
) -> tuple[Tree, list[Tree]]:
    if settings.refinement:
        require_memory_to_refine(alignment, settings.refinement.model)
    ruler = ruler_for(alignment, settings.model, gamma=settings.gamma, gaps=settings.gaps)
    sample: list[Tree] = []
    distances: DistanceMatrix | Ruler
    if is_large := settings.is_large(alignment):
        if not settings.method:
            log.info(f"over {LARGE_ABOVE:,} taxa: using --method large, which forms no matrix")
        on_stage("distance", distances := ruler)
        tree = tree_without_matrix(ruler, settings.search.seed)
        on_stage("steiner", tree)
    else:
        tree, sample = _from_matrix(distances := ruler.matrix(), settings, on_stage)
    if are_notes_shown():
        if settings.refinement:
            ending = f"; refining under {settings.refinement.model.name_for(alignment.alphabet)}"
        else:
            ending = advice_on_fit(tree, distances) if settings.is_lossless else ""
        log.info(f"{taxa_of(tree)}, {describe_alignment(ruler)}{ending}")
    del distances
    again = replace(settings, embed=False, all_eigenvalues=False, reference=None)
    if settings.refinement:
        refined = refine(alignment, tree, settings.refinement)
        on_stage("refine", refined)
        tree = refined.tree
        again = replace(again, refinement=replace(settings.refinement, model=refined.model))
    if settings.bootstrap:
        sample = Bootstrap(
            ruler, alignment if settings.refinement else None, again, is_large
        ).trees()
    return tree, sample


def _from_traits(traits: Traits, settings: Settings, on_stage: OnStage) -> tuple[Tree, list[Tree]]:
    found = drift(
        traits, scale=settings.scale, zeros=settings.zeros, root_value=settings.root_value
    )
    tree, sample = _from_matrix(found.matrix, settings, on_stage)
    on_stage("likelihood", found.log_likelihood(tree))
    return tree if settings.root_value is None else without_root(tree), sample
