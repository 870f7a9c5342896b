"""The course of a search: which moves and fits follow one another."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.moves import NNI, SPR
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.problem import Problem
from phylomds.likelihood.rate_classes import with_rate_classes
from phylomds.likelihood.search import (
    Perturbation,
    fit_lengths_and_models,
    iterated_local_search,
    search,
    sweep_lengths,
    without_unsupported,
)
from phylomds.likelihood.selection import select, starting_models
from phylomds.likelihood.site_models import Models
from phylomds.mcmc.chains import Checkpoint, Progress, fingerprint
from phylomds.options.likelihood import Effort
from phylomds.options.model import AUTO
from phylomds.runtime.messages import log
from phylomds.tree.binary import BinaryTree
from phylomds.tree.constraint import Constraint
from phylomds.tree.duplicates import distinct_items, with_duplicates
from phylomds.tree.orientation import mark_dirty
from phylomds.tree.tree import Tree

Step = Callable[[FittedTree, np.random.Generator], FittedTree]

_UNKNOWN_LENGTH = 0.05
# The least length while the topology moves, in changes per alignment. At length 0 an edge's three
# topologies tie; just above it, the one that the data speak least against wins.
_SEARCH_FLOOR = 0.25
# Up to this size every search probes for other local optima.
_CHEAP_TAXA = 100
# From this size, most of the search gives each site one rate.
_MANY_TAXA = 1000
# A thorough search explores from far-flung starts, and then twice around the best.
_THOROUGH = (
    Perturbation(restarts=4, patience=3, rugged_patience=8, shares=(0.3, 4)),
    *[Perturbation(restarts=2, patience=6, rugged_patience=14, shares=(0, 0.8))] * 2,
)


@dataclass(frozen=True)
class Plan:
    """`start` meets the constraint, and has the patterns' leaves in their order.

    If there are `fresh` leaves, only their surroundings are searched.
    """

    start: Tree
    effort: Effort
    seed: int
    constraint: Constraint
    checkpoint: Checkpoint | None = None
    fresh: Ints | None = None


def ml_tree(problem: Problem, plan: Plan) -> tuple[Problem, FittedTree]:
    """Fit the models' parameters, the lengths, and unless told not to the topology.

    Also returns the problem, with any models that were to be chosen.
    """
    starts: Models = ()
    if any(model.name == AUTO for model in problem.models):
        effort: Effort = "lengths" if plan.effort == "lengths" else "search"
        first = problem.with_models(starting_models(problem))
        fitted = _Search(first, replace(plan, effort=effort, checkpoint=None)).run()
        problem, starts = select(problem, fitted)
        plan = replace(plan, start=fitted.to_tree())
    return problem, _Search(problem, plan, starts).run()


class _Search:
    """Steps on one of each set of duplicates. Each has its own seed, so a search can resume."""

    def __init__(self, problem: Problem, plan: Plan, starts: Models = ()) -> None:
        """`starts` are estimates from an earlier search, which has probed for other optima."""
        self._patterns, self._plan, self._probes = problem.patterns, plan, not starts
        self._problem, self._parameters = problem, ParameterFit(problem.models, starts)

    def run(self) -> FittedTree:
        patterns, plan = self._patterns, self._plan
        start = with_plausible_lengths(plan.start, patterns)
        distinct, representatives = self._duplicates()
        searches = plan.effort != "lengths" and len(distinct) > 3
        own, start = (
            (patterns.of_taxa(distinct), start.pruned(distinct)) if searches else (patterns, start)
        )
        fitted = FittedTree.of(own, self._parameters.models, start)
        if searches:
            fitted = replace(fitted, constraint=plan.constraint.of_taxa(distinct))
            data = patterns.symbols, patterns.weights, self._problem.models
            if plan.fresh is None:
                steps = self._steps(len(own))
            else:
                steps = [self._around(np.flatnonzero(np.isin(distinct, plan.fresh)))]
            fitted = take_steps(steps, fitted, plan, data, self._parameters)
        rng = np.random.default_rng(plan.seed)
        fitted = fit_lengths_and_models(fitted, self._parameters, rng, tolerance=1e-4 * len(own))
        fitted = without_unsupported(fitted, rng)
        if len(own) < len(patterns):
            whole = with_duplicates(fitted.to_tree(), patterns.names, representatives)
            fitted = FittedTree.of(patterns, fitted.models, whole)
        return replace(fitted, constraint=plan.constraint)

    def _duplicates(self) -> tuple[Ints, Ints]:
        """A constraint may hold identical sequences apart."""
        keys = self._plan.constraint.leaves.tolist() or [0] * len(self._patterns)
        return distinct_items(zip(map(bytes, self._patterns.symbols), keys))

    def _steps(self, taxa: int) -> list[Step]:
        steps: list[Step] = [self._first_climb, self._climb]
        if taxa >= _MANY_TAXA and self._plan.effort == "search":
            steps = [self._climb_by_classes, self._polish]
        if self._plan.effort == "thorough":
            steps += [self._perturbing(how) for how in _THOROUGH]
        elif taxa <= _CHEAP_TAXA and self._probes:
            # Climbs from nearly random trees show if there are other optima. Small trees get more.
            tries = min(12, 330 // taxa)
            steps.append(self._perturbing(Perturbation(1, max(1, tries // 5), tries, (4, 12))))
        return steps

    def _refitted(self, fitted: FittedTree, rng: np.random.Generator | None = None) -> FittedTree:
        """With the floor of a search, roughly fitted parameters, and given `rng` new lengths."""
        fitted = replace(fitted, floor=max(SHORTEST, _SEARCH_FLOOR / fitted.patterns.sites))
        fitted = sweep_lengths(fitted, rng) if rng else fitted
        return self._parameters.improve(fitted, tolerance=len(fitted.patterns) / 50)[0]

    def _first_climb(self, fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
        return search(self._refitted(fitted, rng), rng)

    def _climb(self, fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
        return search(self._refitted(fitted), rng)

    def _climb_by_classes(self, fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
        fitted = self._refitted(fitted)
        for _ in range(2):
            fitted = replace(fitted, tree=search(with_rate_classes(fitted), rng).tree)
        return fitted

    def _polish(self, fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
        return search(self._refitted(fitted), rng, kinds=NNI)

    def _around(self, leaves: Ints) -> Step:
        return lambda fitted, rng: search(
            self._refitted(fitted, rng), rng, dirty_around(fitted.tree, leaves)
        )

    def _perturbing(self, how: Perturbation) -> Step:
        def step(fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
            fitted = self._parameters.improve(sweep_lengths(fitted, rng), tolerance=0.5)[0]
            return iterated_local_search(fitted, how, rng)

        return step


def take_steps(
    steps: list[Step],
    fitted: FittedTree,
    plan: Plan,
    data: tuple[object, ...],
    parameters: ParameterFit | None = None,
) -> FittedTree:
    """With a checkpoint after each.

    `data` tell this job from others, and the steps may change `parameters`.
    """
    done, job = 0, ""
    if plan.checkpoint:
        job = fingerprint(
            plan.start.names, *data, *fitted.tree, *plan.constraint, plan.effort, plan.seed
        )
        if reached := plan.checkpoint.load(job):
            done, state = reached.iteration, reached.states
            fitted = replace(fitted, tree=BinaryTree(state["adjacency"], state["lengths"]))
            if parameters:
                parameters.point = state["parameters"]
                fitted = replace(fitted, models=parameters.models)
            log.info(f"resuming the search after step {done} of {len(steps)}")
    for number in range(done, len(steps)):
        fitted = steps[number](fitted, np.random.default_rng([plan.seed, number]))
        fitted = replace(fitted, floor=SHORTEST)
        if plan.checkpoint:
            state = fitted.tree._asdict() | ({"parameters": parameters.point} if parameters else {})
            plan.checkpoint.save(job, Progress(state, iteration=number + 1), now=True)
    return fitted


def dirty_around(tree: BinaryTree, leaves: Ints | None) -> Ints | None:
    if leaves is None:
        return None
    dirty = np.zeros(len(tree.adjacency), np.int64)
    for node in tree.adjacency[leaves, 0].tolist():
        mark_dirty(tree.adjacency, node, NNI | SPR, dirty)
    return dirty


def with_plausible_lengths(tree: Tree, patterns: Patterns) -> Tree:
    """Lengths may be absent, negative or dates, and a start at 0 can trap its neighbours."""
    lengths = np.nan_to_num(tree.lengths, nan=_UNKNOWN_LENGTH)
    if lengths.mean() > 0.5:
        lengths *= _UNKNOWN_LENGTH / lengths.mean()
    return replace(tree, lengths=np.clip(lengths, _SEARCH_FLOOR / patterns.sites, 2))
