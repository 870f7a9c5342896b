"""The options of a run, and which of them go together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from phylomds.checks import require_choices, require_count, require_type
from phylomds.errors import OptionError
from phylomds.models.registry import find_family
from phylomds.options.filters import Mask, check_filters
from phylomds.options.likelihood import Refinement
from phylomds.options.mcmc import Bayes
from phylomds.options.model import Model
from phylomds.options.stages import (
    AlignmentEffort,
    Dims,
    Gamma,
    Gaps,
    Scoring,
    Search,
    Transform,
    Zeros,
)

if TYPE_CHECKING:
    from phylomds.data.sequences import Sequences
    from phylomds.mcmc.chains import Checkpoint

MATRIX_OPTIONS = "`dims`, `transform`, `objective`, `refit`, `start`, `bayes` and the like"


@dataclass(frozen=True)
class Settings:
    """The options of `run` and `analyse`.

    Args:
        align: Whether to align the sequences. By default, only if they need it.
        scoring: How alignments are scored.
        reference: A record's name, or one sequence, to align each of the others to. For a
            VCF, the contigs that give the bases of its constant sites.
        model: That of the distances, as for `distance_matrix`. It also serves `refinement`,
            unless that names its own.
        gamma: The shape of the sites' gamma rates, or "auto".
        gaps: Whether an unknown site is skipped for that pair, or for all.
        scale: Whether to standardise traits.
        zeros: How an allele frequency of 0 is treated, as for `drift`.
        root_value: Every trait's value at the root, which makes the tree rooted.
        method: With the matrix of all distances, or without. By default that depends on the size.
        transform: As for `classical_mds`.
        dims: As for `classical_mds`.
        search: The options of the Steiner tree.
        refit: Whether to refit the lengths to the distances by least squares.
        embed: Whether to make coordinates even if the tree needs none.
        all_eigenvalues: Whether those are to come with every eigenvalue.
        refinement: If given, the tree is improved by maximum likelihood.
        bootstrap: The number of replicates for supports.
        transfer: Whether those are transfer supports.
        bayes: If given, the tree is the consensus of the Steiner trees of a posterior.
        checkpoint: Where a long job saves its progress, such as a `CheckpointFile`.
        pairs: Whether to align every pair apart, and not all sequences together.
        effort: That of the multiple alignment, as for `align`.
        trim: Whether to drop the columns that are mostly gaps.
        constant_sites: How many constant columns of A, C, G and T the alignment leaves out.
        mask: Sites to leave out, as from `read_mask`. Partitions still count all columns.
        max_missing: Samples with a greater share of unknown sites or loci are left out.
    """

    align: bool | None = None
    scoring: Scoring = field(default_factory=Scoring)
    reference: "str | Sequences | None" = None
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
    checkpoint: "Checkpoint | None" = None
    pairs: bool = False
    effort: AlignmentEffort | None = None
    trim: bool = False
    constant_sites: Sequence[int] | None = None
    mask: Mask | None = None
    max_missing: float | None = None

    def __post_init__(self) -> None:
        require_choices(self)
        check_filters(self.mask, self.max_missing)
        require_count("bootstrap", self.bootstrap)
        require_type("model", self.model, str, type(None))
        require_type("refinement", self.refinement, Refinement, type(None))
        if self.model and not find_family(self.model):
            Model(self.model)  # refuses a notation that it cannot parse
        self.search.objective_for(self.transform)
        local = self.refinement and (self.refinement.support or self.refinement.fast_bootstrap)
        if sum(map(bool, (self.bootstrap, self.bayes, local))) > 1:
            raise OptionError(
                "`bootstrap`, `fast_bootstrap`, `bayes` and `support` exclude one another"
            )
        if self.checkpoint and bool(self.bayes) == bool(self.refinement):
            raise OptionError("`checkpoint` needs either `refinement` or `bayes`")
        if self.transfer and not (self.bootstrap or self.bayes):
            raise OptionError("`transfer` needs `bootstrap`")
        if self.method == "large" and self.needs_matrix:
            raise OptionError(f'`method="large"` excludes {MATRIX_OPTIONS}')
        needs_columns = self.refinement or self.bootstrap or self.constant_sites or self.has_filters
        makes_columns = self.reference or self.trim or self.effort
        if self.pairs and (needs_columns or makes_columns or self.method == "large"):
            raise OptionError(
                "`pairs` excludes the options that need one alignment of all sequences"
            )
        if self.align is False and self.asks_to_align:
            raise OptionError("`align=False` excludes the options for aligning")
        if self.root_value is not None and (self.bayes or self.embed or self.search.start):
            raise OptionError(
                "`root_value` excludes `bayes`, `start` and the other stages' results"
            )

    @property
    def has_filters(self) -> bool:
        return self.mask is not None or self.max_missing is not None

    @property
    def asks_to_align(self) -> bool:
        # A thorough refinement makes any alignment thorough too, but does not ask for one.
        effort = self.effort and not (self.refinement and self.refinement.effort == self.effort)
        return bool(
            self.align or self.reference or self.pairs or effort or self.scoring != Scoring()
        )

    @property
    def is_lossless(self) -> bool:
        """With every axis kept, the squared distances between the points are the matrix itself."""
        objective = self.search.objective_for(self.transform)
        return (self.transform, self.dims, objective) == ("sqrt", "all", "brownian")

    @property
    def needs_matrix(self) -> bool:
        extras = self.embed, self.refit, self.bayes, self.search.start
        return any(extras) or not self.is_lossless

    def with_likelihood_model(self) -> Settings:
        """`model` and `gamma` given to the refinement too, unless it has its own.

        A model with no formula for distances then leaves those to the default.
        """
        family = find_family(self.model or "")
        # What is not a plain name is IQ-TREE's notation, or "auto".
        only_likelihood = bool(self.model) and not (family and "distance" in family.uses)
        only_distances = family is not None and "likelihood" not in family.uses
        if not self.refinement:
            if only_likelihood:
                raise OptionError(
                    f"{self.model} is a model for the likelihood, and needs `refinement`"
                )
            return self
        model = self.refinement.model
        if model.name and only_likelihood:
            raise OptionError("the likelihood has a model of its own, so `model` would do nothing")
        if not model.name:
            if self.model and not only_distances:
                model = replace(model, name=self.model)
            if model.rates == "gamma" and not model.gamma and self.gamma != "auto":
                model = replace(model, gamma=self.gamma)
        constant = self.constant_sites or self.refinement.constant_sites
        refinement = replace(self.refinement, model=model, constant_sites=constant)
        found = replace(self, refinement=refinement, constant_sites=constant)
        return replace(found, model=None, gamma=None) if only_likelihood else found
