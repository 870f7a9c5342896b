"""The refinement stage: from an alignment and a tree to a likelier tree."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from phylomds.data.copies import distinct_items, with_copies
from phylomds.data.names import find_all_names, find_names
from phylomds.data.sequences import Sequences
from phylomds.data.tree import Tree
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.model import Model
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.search import Shaking, fit_numbers, perturb, search, sweep_lengths
from phylomds.likelihood.supports import with_local_supports
from phylomds.likelihood.tree import FittedTree, memory_needed
from phylomds.runtime.messages import log, some
from phylomds.runtime.resources import available_memory, require_memory

Effort = Literal["score", "lengths", "search", "thorough"]

_UNKNOWN_LENGTH = 0.05
# The least length while the topology moves, in changes per alignment. At length 0 an edge's three
# topologies tie; just above it, the one that the data speak least against wins.
_SEARCH_FLOOR = 0.25
# Up to this size every search probes for other peaks.
_CHEAP_TAXA = 100
_THOROUGH = Shaking(restarts=4, patience=25, rugged_patience=25, shares=(0, 1))


@dataclass(frozen=True)
class Refinement:
    """What may change: only the model's unknown parameters, the lengths too, or the topology."""

    model: Model = field(default_factory=Model)
    effort: Effort = "search"
    support: bool = False
    seed: int = 1

    def __post_init__(self) -> None:
        if self.effort not in ("score", "lengths", "search", "thorough"):
            raise OptionError(f"there is no effort {self.effort!r}")
        if self.support and self.effort == "score":
            raise OptionError("supports need fitted lengths; use --keep-topology, not --score-only")


@dataclass(frozen=True, eq=False)
class Refined:
    """A tree, the model with its estimates, and the exact log-likelihood of the two.

    `strength` is that of the penalty, if there was one.
    """

    tree: Tree
    model: Model
    log_likelihood: float
    strength: float | None = None


def refine(alignment: Sequences, tree: Tree, refinement: Refinement | None = None) -> Refined:
    """A tree that is at least as likely. Unless only scored, it is unrooted and binary."""
    refinement = refinement or Refinement()
    patterns, start = matched(alignment, tree)
    model, rng = refinement.model.for_data(patterns), np.random.default_rng(refinement.seed)
    if refinement.effort == "score":
        if not (start.lengths[:-1] >= 0).all():
            raise DataError("scoring needs lengths of 0 or more; fit them with --keep-topology")
        parameters = ParameterFit(model, rescale=False)
        fitted, _ = parameters.improve(FittedTree.of(patterns, parameters.model, start), 0.001)
        return Refined(tree, fitted.model, fitted.log_likelihood())

    fitted = likeliest(patterns, model, start, refinement.effort, rng)
    value = fitted.log_likelihood()
    # Pieces move at once and copies are set aside, so in theory the search could lose ground.
    if start.has_lengths:
        unchanged = FittedTree.of(patterns, fitted.model, start)
        if (before := unchanged.log_likelihood()) > value:
            fitted, value = unchanged, before
    found = with_local_supports(fitted, rng) if refinement.support else fitted.tree()
    return Refined(found, fitted.model, value)


def require_memory_to_refine(alignment: Sequences, model: Model) -> None:
    """Refuse before the first tree is built what would be refused after it."""
    shape = len(alignment.alphabet.states), model.categories if model.rates == "gamma" else 1
    if memory_needed(len(alignment), alignment.site_count(), *shape) > available_memory():
        needed = memory_needed(len(alignment), len(Patterns.of(alignment).weights), *shape)
        require_memory(needed, "the likelihood", "use fewer sites or threads")


def matched(alignment: Sequences, tree: Tree) -> tuple[Patterns, Tree]:
    """The patterns of the tree's leaves, and the tree with its leaves in their order."""
    rows = find_all_names(tree.names, alignment.names, "the alignment").tolist()
    if len(rows) < 3:
        raise DataError("a likelihood needs at least 3 taxa")
    names = tuple(alignment.names[row] for row in rows)
    if extra := sorted(set(alignment.names) - set(names)):
        log.warning(f"left out, as the tree lacks them: {some(extra)}")
    alignment.site_count()
    patterns = Patterns.of(
        replace(alignment, names=names, rows=tuple(alignment.rows[r] for r in rows))
    )
    return patterns, replace(tree, names=names).with_leaf_order(find_names(patterns.names, names))


def likeliest(
    patterns: Patterns, model: Model, start: Tree, effort: Effort, rng: np.random.Generator
) -> FittedTree:
    """Fit the model's unknown parameters, the lengths, and unless told not to the topology."""
    start, parameters = _with_plausible_lengths(start, patterns), ParameterFit(model)
    distinct, stand_ins = distinct_items(map(bytes, patterns.symbols))
    searches = effort != "lengths" and len(distinct) > 3
    own, start = (
        (patterns.of_taxa(distinct), start.pruned(distinct)) if searches else (patterns, start)
    )
    fitted = FittedTree.of(own, parameters.model, start)
    if searches:
        fitted = replace(fitted, floor=max(SHORTEST, _SEARCH_FLOOR / own.sites))
        fitted = sweep_lengths(fitted, rng)
        for _ in range(2):
            fitted, _ = parameters.improve(fitted, tolerance=len(own) / 50)
            fitted = search(fitted, rng)
        fitted = replace(fitted, floor=SHORTEST)
        if effort == "thorough":
            fitted = perturb(sweep_lengths(fitted, rng), _THOROUGH, rng)
        elif len(own) <= _CHEAP_TAXA:
            fitted = perturb(sweep_lengths(fitted, rng), _probes(len(own)), rng)
    fitted = fit_numbers(fitted, parameters, rng, tolerance=1e-4 * len(own))
    if len(own) == len(patterns):
        return fitted
    return FittedTree.of(
        patterns, fitted.model, with_copies(fitted.tree(), patterns.names, stand_ins)
    )


def _probes(taxa: int) -> Shaking:
    """Climbs from scrambled trees, which show if there are other peaks. Small trees get more."""
    affordable = min(12, 330 // taxa)
    return Shaking(1, patience=max(1, affordable // 5), rugged_patience=affordable, shares=(4, 12))


def _with_plausible_lengths(tree: Tree, patterns: Patterns) -> Tree:
    """Lengths may be absent, negative or dates, and a start at 0 can trap its neighbours."""
    lengths = np.nan_to_num(tree.lengths, nan=_UNKNOWN_LENGTH)
    if lengths.mean() > 0.5:
        lengths *= _UNKNOWN_LENGTH / lengths.mean()
    return replace(tree, lengths=np.clip(lengths, _SEARCH_FLOOR / patterns.sites, 2))
