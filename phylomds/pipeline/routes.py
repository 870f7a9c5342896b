"""The ways from distances to a tree."""

from collections.abc import Callable

import numpy as np

from phylomds.data.copies import distinct_items, with_copies
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.data.sequences import Sequences
from phylomds.data.tree import Tree
from phylomds.distances.ruler import Ruler
from phylomds.likelihood.refine import Refined
from phylomds.pipeline.settings import Settings
from phylomds.scaling.bayesian.posterior import Posterior
from phylomds.scaling.bayesian.solve import bayesian_mds
from phylomds.scaling.classical import Embedding, classical_mds
from phylomds.steiner.brownian import brownian_tree
from phylomds.steiner.large import large_tree
from phylomds.steiner.refit import refit
from phylomds.steiner.solve import Network, steiner_network, steiner_networks

#: A list is the sample behind the supports; a number is the log-likelihood of traits.
StageResult = (
    Sequences
    | DistanceMatrix
    | Ruler
    | Embedding
    | Posterior
    | Network
    | Refined
    | Tree
    | list[Tree]
    | float
)
OnStage = Callable[[str, StageResult], None]

_DRAWS = 200
_MOST_BAYESIAN_DIMS = 100


def unobserved(stage: str, result: StageResult) -> None:
    """The callback for when nobody wants the stages' results."""


def likelihood_in(result: StageResult) -> list[float]:
    """The log-likelihood that a stage's result holds, if any."""
    value = result.log_likelihood if isinstance(result, Refined) else result
    return [value] if isinstance(value, float) else []


def classical_tree(
    matrix: DistanceMatrix, settings: Settings, on_stage: OnStage = unobserved
) -> Tree:
    search = settings.search
    if settings.embed or not settings.is_lossless:
        embedding = classical_mds(
            matrix, settings.transform, settings.dims, all_eigenvalues=settings.all_eigenvalues
        )
        on_stage("mds", embedding)
    if settings.is_lossless:
        tree = brownian_tree(matrix.names, matrix.values, search.start, search.seed)
        on_stage("steiner", Network(tree, embedding.coordinates) if settings.embed else tree)
    else:
        network = steiner_network(embedding.coordinates, search)
        tree = network.tree
        on_stage("steiner", network)
    if settings.refit:
        tree = refit(tree, matrix)
        on_stage("refit", tree)
    return tree


def bayesian_trees(matrix: DistanceMatrix, settings: Settings, on_stage: OnStage) -> list[Tree]:
    dims = settings.dims
    if dims == "all":
        # Fewer axes lose splits. More leave too few residuals to tell the noise from.
        anchors = min(len(matrix), (settings.bayes and settings.bayes.landmarks) or len(matrix))
        dims = max(1, min(anchors // 2 + 2, anchors - 2, _MOST_BAYESIAN_DIMS))
    posterior = bayesian_mds(matrix, settings.transform, dims, settings.bayes, settings.checkpoint)
    on_stage("bmds", posterior)
    trees = [each.tree for each in steiner_networks(posterior.draws(_DRAWS), settings.search)]
    return [refit(each, matrix) for each in trees] if settings.refit else trees


def tree_without_matrix(ruler: Ruler, seed: int) -> Tree:
    """The large method, on one copy of each sequence, in the order of their names."""
    order = name_order(ruler.names)
    distinct, stand_ins = distinct_items(ruler.packed.fingerprints()[order].tolist())
    tree = large_tree(ruler.of_taxa(order[distinct]), seed)
    return with_copies(tree, ruler.names, stand_ins[np.argsort(order)])
