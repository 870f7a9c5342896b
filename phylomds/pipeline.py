"""What `phylomds run` does: the stages one after another, in memory."""

from collections.abc import Callable
from dataclasses import dataclass

from phylomds.data.coordinates import Transform
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.sequences import Sequences
from phylomds.data.tree import Tree
from phylomds.distances.matrix import distance_matrix
from phylomds.errors import OptionError
from phylomds.runtime.resources import require_memory
from phylomds.scaling.classical import Dims, Embedding, classical_mds
from phylomds.steiner.brownian import brownian_tree
from phylomds.steiner.solve import Objective, objective_for, steiner_tree

StageResult = DistanceMatrix | Embedding | Tree


@dataclass(frozen=True)
class Settings:
    """The options of the stages. `embed` makes coordinates even if the tree needs none."""

    model: str | None = None
    transform: Transform = "sqrt"
    dims: Dims = "all"
    objective: Objective | None = None
    start: Tree | None = None
    seed: int = 1
    embed: bool = False
    all_eigenvalues: bool = False


def run(
    data: Sequences | DistanceMatrix,
    settings: Settings | None = None,
    on_stage: Callable[[str, StageResult], None] = lambda stage, result: None,
) -> Tree:
    """The tree of `distance | mds | steiner`. `on_stage` gets each stage's name and result."""
    settings = settings or Settings()
    objective = objective_for(settings.transform, settings.objective)
    if isinstance(data, Sequences):
        require_memory(12.0 * len(data) ** 2, f"a tree of {len(data):,} taxa")
        matrix = distance_matrix(data, settings.model or "jc69")
    elif settings.model:
        raise OptionError("--model needs sequences, and the input is a matrix already")
    else:
        matrix = data
    on_stage("distance", matrix)

    # With every axis kept, the squared distances between the points are the matrix itself.
    lossless = (settings.transform, settings.dims, objective) == ("sqrt", "all", "brownian")
    if settings.embed or not lossless:
        embedding = classical_mds(
            matrix, settings.transform, settings.dims, all_eigenvalues=settings.all_eigenvalues
        )
        on_stage("mds", embedding)
    if lossless:
        tree = brownian_tree(matrix.names, matrix.values, settings.start, settings.seed)
    else:
        coordinates = embedding.coordinates
        tree = steiner_tree(coordinates, objective, start=settings.start, seed=settings.seed)
    on_stage("steiner", tree)
    return tree
