"""The options of the estimators that rest on the likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from phylomds.checks import require_choices, require_count, require_type
from phylomds.errors import OptionError
from phylomds.options.mcmc import Schedule
from phylomds.options.model import Model

if TYPE_CHECKING:
    from phylomds.tree.tree import Tree

Effort = Literal["score", "lengths", "search", "thorough"]
PenaltyKind = Literal["ridge", "lasso", "adaptive-lasso"]


@dataclass(frozen=True, eq=False)
class Partition:
    """Columns that share a model.

    Args:
        name: For messages and reports.
        sites: The columns, counted from 0.
        model: Its own model, if it is not to have that of the whole analysis.
    """

    name: str
    sites: Sequence[int]
    model: Model | None = None


@dataclass(frozen=True)
class Refinement:
    """The options of `refine`.

    Args:
        model: Its parameters are estimated, unless it has values for them.
        effort: What may change: only the model's parameters ("score"), the lengths too
            ("lengths"), or the topology as well ("search", or "thorough" for a longer search).
        support: Whether to add SH-like local supports.
        seed: For the search's random choices.
        partitions: Each has its own parameters and rate; the lengths are proportional.
        constant_sites: How many constant columns of A, C, G and T the alignment leaves out.
        constraint: A tree whose splits must be kept. It may have polytomies, and lack taxa.
        fast_bootstrap: The replicates for supports in the manner of UFBoot2.
        add: Whether to place the sequences that the tree lacks, and search only around them.
    """

    model: Model = field(default_factory=Model)
    effort: Effort = "search"
    support: bool = False
    seed: int = 1
    partitions: Sequence[Partition] = ()
    constant_sites: Sequence[int] | None = None
    constraint: "Tree | None" = None
    fast_bootstrap: int = 0
    add: bool = False

    def __post_init__(self) -> None:
        require_choices(self)
        require_type("model", self.model, Model)
        require_count("seed", self.seed)
        require_count("fast_bootstrap", self.fast_bootstrap)
        check_constant_sites(self.constant_sites)
        if self.effort == "score" and (self.support or self.add):
            raise OptionError('`support` and `add` need fitted lengths, so not `effort="score"`')
        if self.effort in ("score", "lengths") and (self.fast_bootstrap or self.constraint):
            raise OptionError("`fast_bootstrap` and `constraint` need a search")
        if self.support and self.fast_bootstrap:
            raise OptionError("give either `support` or `fast_bootstrap`")
        if self.fast_bootstrap > 100_000:
            raise OptionError("`fast_bootstrap` is limited to 100,000 replicates")


def check_constant_sites(counts: Sequence[int] | None) -> None:
    if counts is not None:
        for count in counts:
            require_count("constant_sites", count)
        if len(counts) != 4 or sum(counts) > 1e12:
            raise OptionError("`constant_sites` must be four counts: of A, C, G and T")


@dataclass(frozen=True)
class Penalty:
    """The options of `shrink`.

    Args:
        kind: The ridge shrinks toward `guide`; the lassos shrink edges to exactly 0.
        strengths: Each gives a tree. With none, one is chosen.
        guide: The ridge's guide tree.
        guide_lengths: Whether to keep the guide's own lengths, and not refit them.
    """

    kind: PenaltyKind
    strengths: Sequence[float] = ()
    guide: "Tree | None" = None
    guide_lengths: bool = False

    def __post_init__(self) -> None:
        require_choices(self)
        if (self.kind == "ridge") != bool(self.guide) or (self.guide_lengths and not self.guide):
            raise OptionError("the ridge needs `guide`, and no other penalty takes one")
        if not all(0 <= strength <= 1e12 for strength in self.strengths):
            raise OptionError("a strength must be from 0 to 1e12")


@dataclass(frozen=True)
class Sampling:
    """The options of `sample_trees`.

    Args:
        model: Its parameters are sampled, unless it has values for them.
        trees: How many to return.
        prior_mean: That of each branch's exponential prior.
        temperatures: The trees in each chain: one cold, and the others tempered.
        schedule: The chains and their lengths.
        partitions: As for `Refinement`.
        constant_sites: As for `Refinement`.
        constraint: As for `Refinement`.
    """

    model: Model = field(default_factory=Model)
    trees: int = 1000
    prior_mean: float = 0.1
    temperatures: int = 2
    schedule: Schedule = field(default_factory=lambda: Schedule(burn_in=300))
    partitions: Sequence[Partition] = ()
    constant_sites: Sequence[int] | None = None
    constraint: "Tree | None" = None

    def __post_init__(self) -> None:
        require_type("model", self.model, Model)
        require_count("trees", self.trees, 1)
        require_count("temperatures", self.temperatures, 1)
        check_constant_sites(self.constant_sites)
        if self.schedule.chains < 2:
            raise OptionError("it takes two chains to tell whether they agree")
        if not 1e-6 <= self.prior_mean <= 100:
            raise OptionError("`prior_mean` must be from 1e-6 to 100")
