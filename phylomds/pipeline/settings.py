"""The options of a run, and which of them go together."""

from dataclasses import dataclass, field
from typing import Literal

from phylomds.alignment.diagnosis import require_aligned
from phylomds.alignment.scoring import Scoring
from phylomds.data.coordinates import Transform
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.data.traits import Traits
from phylomds.distances.brownian import Zeros
from phylomds.distances.matrix import Gamma, Gaps
from phylomds.distances.ruler import LARGE_ABOVE
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.refine import Refinement
from phylomds.runtime.resources import require_memory
from phylomds.sampling.chains import Checkpoint
from phylomds.scaling.bayesian.solve import Bayes
from phylomds.scaling.classical import Dims
from phylomds.steiner.solve import Search

Data = Sequences | AlignedPairs | DistanceMatrix | Traits

_MATRIX_OPTIONS = "--dims, --transform, --objective, --refit, --start, --bayes, --keep and the like"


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
    zeros: Zeros = "smooth"
    root_value: float | None = None
    method: Literal["full", "large"] | None = None
    transform: Transform = "sqrt"
    dims: Dims = "all"
    search: Search = field(default_factory=Search)
    refit: bool = False
    embed: bool = False
    all_eigenvalues: bool = False
    refinement: Refinement | None = None
    bootstrap: int = 0
    transfer: bool = False
    bayes: Bayes | None = None
    checkpoint: Checkpoint | None = None

    def __post_init__(self) -> None:
        self.search.objective_for(self.transform)
        supports = self.bootstrap, self.bayes, self.refinement and self.refinement.support
        if sum(map(bool, supports)) > 1:
            raise OptionError("--bootstrap, --bayes and --support exclude one another")
        if self.transfer and not (self.bootstrap or self.bayes):
            raise OptionError("--transfer needs --bootstrap")
        if self.method not in (None, "full", "large"):
            raise OptionError(f"there is no method {self.method!r}")
        if self.method == "large" and self.needs_matrix:
            raise OptionError(f"--method large excludes {_MATRIX_OPTIONS}")
        if self.align is False and self.asks_to_align:
            raise OptionError("--no-align excludes the options for aligning")
        if self.root_value is not None and (self.bayes or self.embed or self.search.start):
            raise OptionError(
                "--root-value excludes --bayes, --start and the files of other stages"
            )

    @property
    def asks_to_align(self) -> bool:
        return bool(self.align or self.reference or self.scoring != Scoring())

    @property
    def is_lossless(self) -> bool:
        """With every axis kept, the squared distances between the points are the matrix itself."""
        objective = self.search.objective_for(self.transform)
        return (self.transform, self.dims, objective) == ("sqrt", "all", "brownian")

    @property
    def needs_matrix(self) -> bool:
        extras = self.embed, self.refit, self.bayes, self.search.start
        return any(extras) or not self.is_lossless

    def is_large(self, data: Data) -> bool:
        """Whether these data, once aligned, go without the matrix."""
        if self.method:
            return self.method == "large"
        return isinstance(data, Sequences) and len(data) > LARGE_ABOVE and not self.needs_matrix

    def check(self, data: Data) -> None:
        """Refuse now what would fail after long work, or be ignored."""
        if not isinstance(data, Sequences) and self.asks_to_align:
            raise OptionError("the options for aligning need sequences, and the input is past that")
        has_model = self.model or self.gamma or self.gaps != "pairwise"
        if has_model and isinstance(data, DistanceMatrix | Traits):
            raise OptionError(
                "--model, --gamma and --gaps need sequences, and the input is a table"
            )
        of_tables = self.scale, self.zeros, self.root_value
        if not isinstance(data, Traits) and of_tables != (True, "smooth", None):
            raise OptionError("--no-scale, --zeros and --root-value need a table of populations")
        needs = {
            "--refine": self.refinement,
            "--bootstrap": self.bootstrap,
            "--method large": self.method == "large",
        }
        if option := next(filter(needs.get, needs), None):
            if not isinstance(data, Sequences) or (self.align and not self.reference):
                raise DataError(f"{option} needs one alignment of all sequences, or --reference")
            if not self.reference and self.align is None:
                require_aligned(data, option)
            if self.refinement:
                self.refinement.model.name_for(data.alphabet)
        self.require_memory_for(data)

    def require_memory_for(self, data: Data) -> None:
        job = f"a tree of {len(data):,} taxa"
        if isinstance(data, Sequences) and self.is_large(data):
            backbone = 25.0 * min(len(data), 2000) ** 2
            require_memory(backbone + len(data) * (4000 + 1.2 * data.lengths.max()), job)
        elif not isinstance(data, DistanceMatrix):
            remedy = "use --method large on an alignment"
            remedy += f", without {_MATRIX_OPTIONS}" * self.needs_matrix
            require_memory(12.0 * len(data) ** 2, job, remedy)
