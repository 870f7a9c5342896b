"""The result of a run."""

from dataclasses import dataclass, field

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.sequences import Sequences
from phylomds.distances.source import DistanceSource
from phylomds.likelihood.refine import Refined
from phylomds.mds.bayesian.posterior import Posterior
from phylomds.mds.classical import Embedding
from phylomds.steiner.solve import Network
from phylomds.tree.tree import Tree


@dataclass(eq=False)
class Analysis:
    """The result of `analyse`. A stage that was not needed leaves None.

    Attributes:
        tree: The one that `run` gives.
        model: What was measured and how, in words.
        alignment: If the sequences had to be aligned.
        distances: The matrix; or, under the large method, what measures them on demand.
        embedding: That of classical scaling. With every axis kept it is made only on request.
        posterior: That of Bayesian scaling.
        network: The Steiner tree with its points, if there are coordinates.
        distance_tree: The tree before any refinement and supports.
        refined: That of the likelihood, with its model's estimates.
        log_likelihood: Of the refined tree, or of the tree of frequencies or traits.
        replicates: The trees behind bootstrap or Bayesian supports.
        warnings: The messages of all warnings.
        coverage: If they were aligned to a reference, the share of it known in each sample.
    """

    tree: Tree = field(init=False)
    model: str = ""
    alignment: Sequences | None = None
    distances: DistanceMatrix | DistanceSource | None = None
    embedding: Embedding | None = None
    posterior: Posterior | None = None
    network: Network | None = None
    distance_tree: Tree | None = None
    refined: Refined | None = None
    log_likelihood: float | None = None
    replicates: list[Tree] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    coverage: dict[str, float] | None = None
