"""The refinement stage: from an alignment and a tree to a tree of higher likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.sequences import Sequences
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.fast_bootstrap import with_fast_bootstrap
from phylomds.likelihood.fitted import FittedTree, memory_needed
from phylomds.likelihood.ml_tree import Plan, ml_tree
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.problem import Problem, constraint_on, matched
from phylomds.likelihood.supports import with_local_supports
from phylomds.mcmc.chains import Checkpoint
from phylomds.options.likelihood import Partition, Refinement
from phylomds.options.model import AUTO, Model
from phylomds.runtime.resources import available_memory, require_memory
from phylomds.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Refined:
    """The result of `refine`.

    Attributes:
        tree: With any supports as its labels.
        model: With its estimates. If there are several partitions, that of the first.
        log_likelihood: The exact value for this tree and these models.
        strength: That of the penalty, if there was one.
        partitions: If there are several, each with its own estimates.
    """

    tree: Tree
    model: Model
    log_likelihood: float
    strength: float | None = None
    partitions: tuple[Partition, ...] = ()

    @classmethod
    def of(
        cls, tree: Tree, problem: Problem, value: float, strength: float | None = None
    ) -> "Refined":
        partitions = problem.partitions if len(problem.partitions) > 1 else ()
        return cls(tree, problem.models[0], value, strength, partitions)


def refine(
    alignment: Sequences,
    tree: Tree,
    refinement: Refinement | None = None,
    checkpoint: Checkpoint | None = None,
) -> Refined:
    """Improve a tree by maximum likelihood.

    Args:
        alignment: It must have a sequence for every leaf.
        tree: Where to start. Its lengths may be absent.
        refinement: The model, and how much may change.
        checkpoint: Where a search saves its progress and resumes from, such as a `CheckpointFile`.

    Returns:
        A tree that is at least as likely. Unless it was only scored, it is unrooted and binary.

    Example:
        >>> alignment = phylomds.read_sequences("examples/mammals.fasta")
        >>> refined = refine(alignment, phylomds.run(alignment), Refinement(phylomds.Model("hky")))
        >>> refined.model.kappa > 1
        True
    """
    refinement = refinement or Refinement()
    alignment, start = matched(alignment, tree)
    problem, rng = Problem.of(alignment, refinement), np.random.default_rng(refinement.seed)
    if refinement.effort == "score":
        return _scored(tree, start, problem)
    constraint, start = constraint_on(refinement.constraint, start)
    problem, fitted = ml_tree(
        problem, Plan(start, refinement.effort, refinement.seed, constraint, checkpoint)
    )
    value = fitted.log_likelihood()
    # Subproblems move at once and duplicates are set aside, so in theory a search can lose ground.
    if start.has_lengths:
        unchanged = replace(fitted, tree=FittedTree.of(fitted.patterns, fitted.models, start).tree)
        if (before := unchanged.log_likelihood()) > value:
            fitted, value = unchanged, before
    if refinement.fast_bootstrap:
        found = with_fast_bootstrap(fitted, refinement.fast_bootstrap, rng)
    else:
        found = with_local_supports(fitted, rng) if refinement.support else fitted.to_tree()
    return Refined.of(found, problem.with_models(fitted.models), value)


def _scored(given: Tree, tree: Tree, problem: Problem) -> Refined:
    if not (tree.lengths[:-1] >= 0).all():
        raise DataError('scoring needs lengths of 0 or more; fit them with `effort="lengths"`')
    if any(model.name == AUTO for model in problem.models):
        raise OptionError('choosing a model needs fitted lengths, as with `effort="lengths"`')
    parameters = ParameterFit(problem.models, rescale=False)
    fitted, _ = parameters.improve(FittedTree.of(problem.patterns, parameters.models, tree), 0.001)
    return Refined.of(given, problem.with_models(fitted.models), fitted.log_likelihood())


def require_memory_to_refine(alignment: Sequences, model: Model) -> None:
    """Refuse before the first tree is built what would be refused after it."""
    shape = len(alignment.alphabet.states), 1 if model.rates == "none" else model.categories
    if memory_needed(len(alignment), alignment.site_count(), *shape) > available_memory():
        needed = memory_needed(len(alignment), len(Patterns.of(alignment).weights), *shape)
        require_memory(needed, "the likelihood", "use fewer sites or threads")
