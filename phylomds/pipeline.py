"""What `phylomds run` does: the stages one after another, in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from phylomds.alignment.diagnosis import require_aligned, why_unaligned
from phylomds.alignment.pairs import align_pairs, align_to_reference
from phylomds.alignment.scoring import Scoring
from phylomds.data.coordinates import Transform
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.data.traits import Traits
from phylomds.data.tree import Tree
from phylomds.distances.brownian import Zeros, drift, without_root
from phylomds.distances.matrix import Gamma, Gaps, distance_matrix
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.refine import Refined, Refinement, refine
from phylomds.runtime.messages import log, silenced
from phylomds.runtime.resources import require_memory
from phylomds.sampling.chains import Checkpoint
from phylomds.scaling.bayesian.posterior import Posterior
from phylomds.scaling.bayesian.solve import Bayes, bayesian_mds
from phylomds.scaling.classical import Dims, Embedding, classical_mds
from phylomds.simulation.trees import random_tree
from phylomds.steiner.brownian import brownian_tree
from phylomds.steiner.refit import refit
from phylomds.steiner.solve import Network, Search, steiner_network, steiner_networks
from phylomds.treespace.consensus import consensus, with_supports

StageResult = Sequences | DistanceMatrix | Embedding | Posterior | Network | Refined | Tree | float
Data = Sequences | AlignedPairs | DistanceMatrix | Traits
OnStage = Callable[[str, StageResult], None]

_DRAWS = 200
_MOST_BAYESIAN_DIMS = 100


@dataclass(frozen=True)
class Settings:
    """The options of the stages.

    `align` is None to align only sequences that need it. `embed` makes coordinates even if the
    tree needs none. With `bayes`, the tree is the consensus of the posterior's Steiner trees.
    """

    align: bool | None = None
    scoring: Scoring = field(default_factory=Scoring)
    reference: str | Sequences | None = None
    model: str | None = None
    gamma: Gamma = None
    gaps: Gaps = "pairwise"
    scale: bool = True
    zeros: Zeros = "contml"
    root_value: float | None = None
    transform: Transform = "sqrt"
    dims: Dims = "all"
    search: Search = field(default_factory=Search)
    refit: bool = False
    embed: bool = False
    all_eigenvalues: bool = False
    refinement: Refinement | None = None
    bayes: Bayes | None = None
    checkpoint: Checkpoint | None = None


def run(
    data: Data,
    settings: Settings | None = None,
    on_stage: OnStage = lambda stage, result: None,
) -> Tree:
    """The tree of `align | distance | mds | steiner`. `on_stage` gets each name and result.

    For traits, the last result is the log-likelihood.
    """
    settings = settings or Settings()
    _check(data, settings)
    if isinstance(data, Traits):
        return _tree_of_traits(data, settings, on_stage)
    if isinstance(data, Sequences):
        data = _aligned(data, settings)
        if settings.reference and isinstance(data, Sequences):
            on_stage("align", data)
    if isinstance(data, DistanceMatrix):
        matrix = data
    else:
        matrix = distance_matrix(data, settings.model, gamma=settings.gamma, gaps=settings.gaps)
    on_stage("distance", matrix)
    sample = _bayesian_trees(matrix, settings, on_stage) if settings.bayes else []
    tree = consensus(sample, "greedy") if sample else _classical_tree(matrix, settings, on_stage)
    del matrix
    if settings.refinement and isinstance(data, Sequences):
        refined = refine(data, tree, settings.refinement)
        on_stage("refine", refined)
        tree = with_supports(refined.tree, sample) if sample else refined.tree
    return tree


def start_tree(alignment: Sequences, seed: int = 1) -> Tree:
    """The tree of `run`, quietly; or a random one, where the data give no distances."""
    try:
        with silenced():
            return run(alignment, Settings(align=False, search=Search(seed=seed)))
    except DataError:
        return replace(random_tree(len(alignment), seed=seed), names=tuple(sorted(alignment.names)))


def _tree_of_traits(traits: Traits, settings: Settings, on_stage: OnStage) -> Tree:
    found = drift(
        traits, scale=settings.scale, zeros=settings.zeros, root_value=settings.root_value
    )
    plain = replace(settings, scale=True, zeros="contml", root_value=None)
    tree = run(found.matrix, plain, on_stage)
    on_stage("likelihood", found.log_likelihood(tree))
    return tree if settings.root_value is None else without_root(tree)


def _check(data: Data, settings: Settings) -> None:
    """Refuse now what would fail after long work, or be ignored."""
    settings.search.objective_for(settings.transform)
    if settings.bayes and settings.refinement and settings.refinement.support:
        raise OptionError("--bayes and --support exclude one another")
    if not isinstance(data, Sequences) and _asks_to_align(settings):
        raise OptionError("the options for aligning need sequences, and the input is past that")
    if not isinstance(data, DistanceMatrix):
        require_memory(12.0 * len(data) ** 2, f"a tree of {len(data):,} taxa")
    has_model = settings.model or settings.gamma or settings.gaps != "pairwise"
    if has_model and isinstance(data, DistanceMatrix | Traits):
        raise OptionError("--model, --gamma and --gaps need sequences, and the input is a table")
    of_tables = settings.scale, settings.zeros, settings.root_value
    if not isinstance(data, Traits) and of_tables != (True, "contml", None):
        raise OptionError("--no-scale, --zeros and --root-value need a table of populations")
    if settings.root_value is not None and (
        settings.bayes or settings.embed or settings.search.start
    ):
        raise OptionError("--root-value excludes --bayes, --start and the files of other stages")
    if settings.refinement:
        if not isinstance(data, Sequences) or (settings.align and not settings.reference):
            raise DataError("--refine needs one alignment of all the sequences, or --reference")
        settings.refinement.model.name_for(data.alphabet)
        if not settings.reference and settings.align is None:
            require_aligned(data, "--refine")


def _classical_tree(matrix: DistanceMatrix, settings: Settings, on_stage: OnStage) -> Tree:
    objective = settings.search.objective_for(settings.transform)
    # With every axis kept, the squared distances between the points are the matrix itself.
    lossless = (settings.transform, settings.dims, objective) == ("sqrt", "all", "brownian")
    if settings.embed or not lossless:
        embedding = classical_mds(
            matrix, settings.transform, settings.dims, all_eigenvalues=settings.all_eigenvalues
        )
        on_stage("mds", embedding)
    if lossless:
        tree = brownian_tree(
            matrix.names, matrix.values, settings.search.start, settings.search.seed
        )
        on_stage("steiner", Network(tree, embedding.coordinates) if settings.embed else tree)
    else:
        network = steiner_network(embedding.coordinates, settings.search)
        tree = network.tree
        on_stage("steiner", network)
    if settings.refit:
        tree = refit(tree, matrix)
        on_stage("refit", tree)
    return tree


def _bayesian_trees(matrix: DistanceMatrix, settings: Settings, on_stage: OnStage) -> list[Tree]:
    dims = settings.dims
    if dims == "all":
        # Fewer axes lose splits. More leave too few residuals to tell the noise from.
        anchors = min(len(matrix), (settings.bayes and settings.bayes.landmarks) or len(matrix))
        dims = max(1, min(anchors // 2 + 2, anchors - 2, _MOST_BAYESIAN_DIMS))
    posterior = bayesian_mds(matrix, settings.transform, dims, settings.bayes, settings.checkpoint)
    on_stage("bmds", posterior)
    trees = [each.tree for each in steiner_networks(posterior.draws(_DRAWS), settings.search)]
    return [refit(each, matrix) for each in trees] if settings.refit else trees


def _asks_to_align(settings: Settings) -> bool:
    return bool(settings.align or settings.reference or settings.scoring != Scoring())


def _aligned(sequences: Sequences, settings: Settings) -> Sequences | AlignedPairs:
    if settings.align is False:
        if _asks_to_align(settings):
            raise OptionError("--no-align excludes the options for aligning")
        return sequences
    if settings.reference:
        return align_to_reference(sequences, settings.reference, settings.scoring)
    if not settings.align:
        if not (reason := why_unaligned(sequences)):
            if _asks_to_align(settings):
                log.warning(
                    "the scores are unused, as the input is aligned; --align aligns it anew"
                )
            return sequences
        log.info(f"aligning every pair: {reason}")
    return align_pairs(sequences, settings.scoring)
