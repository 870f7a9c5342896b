"""The course of a search: which moves and fits follow one another."""

from dataclasses import replace

import numpy as np

from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.problem import Problem
from phylomds.likelihood.search import (
    Perturbation,
    fit_numbers,
    iterated_local_search,
    search,
    sweep_lengths,
)
from phylomds.options.likelihood import Effort
from phylomds.tree.duplicates import distinct_items, with_duplicates
from phylomds.tree.tree import Tree

_UNKNOWN_LENGTH = 0.05
# The least length while the topology moves, in changes per alignment. At length 0 an edge's three
# topologies tie; just above it, the one that the data speak least against wins.
_SEARCH_FLOOR = 0.25
# Up to this size every search probes for other local optima.
_CHEAP_TAXA = 100
_THOROUGH = Perturbation(restarts=4, patience=25, rugged_patience=25, shares=(0, 1))


def ml_tree(problem: Problem, start: Tree, effort: Effort, rng: np.random.Generator) -> FittedTree:
    """Fit the models' unknown parameters, the lengths, and unless told not to the topology."""
    patterns, parameters = problem.patterns, ParameterFit(problem.models)
    start = with_plausible_lengths(start, patterns)
    distinct, representatives = distinct_items(map(bytes, patterns.symbols))
    searches = effort != "lengths" and len(distinct) > 3
    own, start = (
        (patterns.of_taxa(distinct), start.pruned(distinct)) if searches else (patterns, start)
    )
    fitted = FittedTree.of(own, parameters.models, start)
    if searches:
        fitted = replace(fitted, floor=max(SHORTEST, _SEARCH_FLOOR / own.sites))
        fitted = sweep_lengths(fitted, rng)
        for _ in range(2):
            fitted, _ = parameters.improve(fitted, tolerance=len(own) / 50)
            fitted = search(fitted, rng)
        fitted = replace(fitted, floor=SHORTEST)
        if effort == "thorough":
            fitted = iterated_local_search(sweep_lengths(fitted, rng), _THOROUGH, rng)
        elif len(own) <= _CHEAP_TAXA:
            fitted = iterated_local_search(sweep_lengths(fitted, rng), _probes(len(own)), rng)
    fitted = fit_numbers(fitted, parameters, rng, tolerance=1e-4 * len(own))
    if len(own) == len(patterns):
        return fitted
    whole = with_duplicates(fitted.to_tree(), patterns.names, representatives)
    return FittedTree.of(patterns, fitted.models, whole)


def _probes(taxa: int) -> Perturbation:
    """Climbs from nearly random trees, which show if there are other optima.

    Small trees get more.
    """
    affordable = min(12, 330 // taxa)
    return Perturbation(1, max(1, affordable // 5), affordable, shares=(4, 12))


def with_plausible_lengths(tree: Tree, patterns: Patterns) -> Tree:
    """Lengths may be absent, negative or dates, and a start at 0 can trap its neighbours."""
    lengths = np.nan_to_num(tree.lengths, nan=_UNKNOWN_LENGTH)
    if lengths.mean() > 0.5:
        lengths *= _UNKNOWN_LENGTH / lengths.mean()
    return replace(tree, lengths=np.clip(lengths, _SEARCH_FLOOR / patterns.sites, 2))
