"""The options of the stages from sequences to a Steiner tree."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from phylomds.checks import require_choices, require_count, require_positive
from phylomds.errors import OptionError

if TYPE_CHECKING:
    from phylomds.tree.tree import Tree

AlignmentEffort = Literal["fast", "thorough"]
Gamma = float | Literal["auto"] | None
Gaps = Literal["pairwise", "complete"]
Zeros = Literal["smooth", "contml"]
Transform = Literal["sqrt", "none"]
Dims = int | Literal["auto", "all"]
Objective = Literal["brownian", "length"]
Shape = Literal["yule", "coalescent", "balanced", "caterpillar"]
ConsensusMethod = Literal["majority", "strict", "greedy", "mcc"]
MatrixLayout = Literal["phylip", "lower", "tsv", "pairs"]
TreeLayout = Literal["rectangular", "circular", "unrooted"]
Metric = Literal[
    "rf", "nrf", "wrf", "branch-score", "path", "weighted-path",
    "quartet", "clustering", "geodesic", "spr",
]  # fmt: skip

#: An alignment of more taxa is, by default, done without the matrix.
LARGE_ABOVE = 10_000
SPR_BUDGET = 10.0


@dataclass(frozen=True)
class Scoring:
    """How alignments are scored. What is None gets its alphabet's default.

    Args:
        match: The score of equal residues.
        mismatch: The cost of unequal ones, whichever sign it is given.
        matrix: In place of those two, the name of one of Biopython's tables, such as "PAM250".
        gap_open: A gap of length k costs gap_open + k * gap_extend.
        gap_extend: See `gap_open`.
        end_gaps: What gaps at the two ends cost. "auto" suits both fragments and distant sequences.
    """

    match: float | None = None
    mismatch: float | None = None
    matrix: str | None = None
    gap_open: float | None = None
    gap_extend: float | None = None
    end_gaps: Literal["auto", "free", "scored"] = "auto"

    def __post_init__(self) -> None:
        require_choices(self)
        require_positive("match", self.match)


@dataclass(frozen=True)
class Search:
    """The options of `steiner_tree`.

    Args:
        objective: What to minimise. By default "brownian" for sqrt coordinates, else "length".
        start: A tree to start from.
        exact: For "length": whether to search exactly. By default, only if that takes seconds.
        time_limit: The seconds after which an exact search ends.
        seed: For the search's random choices.
    """

    objective: Objective | None = None
    start: "Tree | None" = None
    exact: bool | None = None
    time_limit: float | None = None
    seed: int = 1

    def __post_init__(self) -> None:
        require_choices(self)
        require_positive("time_limit", self.time_limit)
        require_count("seed", self.seed)
        if self.exact is False and self.time_limit:
            raise OptionError("`time_limit` is for an exact search")

    def objective_for(self, transform: Transform) -> Objective:
        """The objective that was asked for, or else the one that suits the geometry."""
        objective = self.objective or ("brownian" if transform == "sqrt" else "length")
        if objective == "brownian" and (self.exact is not None or self.time_limit):
            raise OptionError("only the length objective has an exact search and a heuristic one")
        return objective
