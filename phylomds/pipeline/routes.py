"""The ways from distances to a tree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.distances.source import DistanceSource
from phylomds.distances.sparse import SparseDistances
from phylomds.mds.bayesian.solve import bayesian_mds
from phylomds.mds.classical import classical_mds
from phylomds.options.settings import Settings
from phylomds.parsimony.search import mutation_tree
from phylomds.pipeline.analysis import Analysis
from phylomds.steiner.brownian import brownian_tree
from phylomds.steiner.large import large_tree
from phylomds.steiner.refit import refit
from phylomds.steiner.solve import Network, steiner_network, steiner_networks
from phylomds.tree.duplicates import distinct_items, with_duplicates
from phylomds.tree.tree import Tree
from phylomds.treespace.consensus import consensus

#: Stages fill in an Analysis, and yield their names as they finish.
Stages = Iterator[str]

_DRAWS = 200
_MOST_BAYESIAN_DIMS = 100


def matrix_stages(matrix: DistanceMatrix, settings: Settings, found: Analysis) -> Stages:
    found.distances = matrix
    yield "distance"
    yield from (_bayesian_stages if settings.bayes else _classical_stages)(matrix, settings, found)
    found.distance_tree = found.tree


def _classical_stages(matrix: DistanceMatrix, settings: Settings, found: Analysis) -> Stages:
    search = settings.search
    if settings.embed or not settings.is_lossless:
        found.embedding = embedding = classical_mds(
            matrix, settings.transform, settings.dims, all_eigenvalues=settings.all_eigenvalues
        )
        yield "mds"
    if settings.is_lossless:
        found.tree = brownian_tree(matrix.names, matrix.values, search.start, search.seed)
        found.network = Network(found.tree, embedding.coordinates) if settings.embed else None
    else:
        found.network = steiner_network(embedding.coordinates, search)
        found.tree = found.network.tree
    yield "steiner"
    if settings.refit:
        found.tree = refit(found.tree, matrix)
        yield "refit"


def _bayesian_stages(matrix: DistanceMatrix, settings: Settings, found: Analysis) -> Stages:
    dims = settings.dims
    if dims == "all":
        # Fewer axes lose splits. More leave too few residuals to tell the noise from.
        anchors = min(len(matrix), (settings.bayes and settings.bayes.landmarks) or len(matrix))
        dims = max(1, min(anchors // 2 + 2, anchors - 2, _MOST_BAYESIAN_DIMS))
    found.posterior = bayesian_mds(
        matrix, settings.transform, dims, settings.bayes, settings.checkpoint
    )
    yield "bmds"
    trees = [each.tree for each in steiner_networks(found.posterior.draws(_DRAWS), settings.search)]
    found.replicates = [refit(each, matrix) for each in trees] if settings.refit else trees
    found.tree = consensus(found.replicates, "greedy", rooted=False)


def tree_without_matrix(source: DistanceSource, seed: int, *, lenient: bool = False) -> Tree:
    """The large method, on one of each set of duplicates, in the order of their names."""
    order = name_order(source.names)
    if isinstance(source, SparseDistances) and source.is_nearly_constant and len(source) > 3:
        return _by_mutations(source.of_taxa(order), seed).with_leaf_order(np.argsort(order))
    distinct, representatives = distinct_items(source.fingerprints()[order].tolist())
    tree = large_tree(source.of_taxa(order[distinct]), seed, lenient=lenient)
    return with_duplicates(tree, source.names, representatives[np.argsort(order)])


def _by_mutations(source: SparseDistances, seed: int) -> Tree:
    """At a big polytomy a genome's nearest is seldom its relative, which shares its mutations."""
    tree = mutation_tree(source.names, source.rows, seed)
    model = source.model
    sites = source.site_count
    if model.name == "snp":
        return replace(tree, lengths=(tree.lengths * sites).round())
    left_out = 0 if model.constant_sites is None else model.constant_sites.sum()
    return replace(tree, lengths=tree.lengths * (sites / (sites + left_out)))
