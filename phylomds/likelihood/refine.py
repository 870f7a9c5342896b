"""The refinement stage: from an alignment and a tree to a tree of higher likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.names import find_names
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import SparseRows
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.constrained_start import constraint_on
from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.fast_bootstrap import with_fast_bootstrap
from phylomds.likelihood.fitted import FittedTree, memory_needed
from phylomds.likelihood.ml_tree import Plan, ml_tree
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.placement import with_new_taxa
from phylomds.likelihood.problem import Problem, matched
from phylomds.likelihood.sparse_search import sparse_ml_tree
from phylomds.likelihood.supports import with_local_supports
from phylomds.mcmc.chains import Checkpoint
from phylomds.options.likelihood import Partition, Refinement
from phylomds.options.model import AUTO, Model
from phylomds.runtime.resources import available_memory, require_memory
from phylomds.tree.binary import BinaryTree
from phylomds.tree.constraint import Constraint
from phylomds.tree.tree import Tree

_FEW_GENOMES = 200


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
    ) -> Refined:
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
    old, effort, required = tree, refinement.effort, refinement.constraint
    if refinement.add:
        tree = with_new_taxa(alignment, old)
        if effort == "lengths":
            # The new taxa may still move, so the old topology is kept as a constraint.
            effort, required = "search", old
    alignment, start = matched(alignment, tree)
    rows, rng = sparse_rows(alignment, refinement), np.random.default_rng(refinement.seed)
    problem = Problem.of(alignment, refinement, rows)
    if effort == "score":
        return _scored(tree, start, problem, rows)
    constraint, start = constraint_on(required, start)
    fresh = None
    if refinement.add and effort == "search":
        fresh = np.flatnonzero(find_names(start.names, old.names) < 0)
    plan = Plan(start, effort, refinement.seed, constraint, checkpoint, fresh)
    problem, fitted = sparse_ml_tree(problem, rows, plan) if rows else ml_tree(problem, plan)
    value = fitted.log_likelihood()
    # Subproblems move at once and duplicates are set aside, so in theory a search can lose ground.
    if start.has_lengths and not refinement.add:
        unchanged = replace(fitted, tree=BinaryTree.of(start.binary(), SHORTEST))
        if (before := unchanged.log_likelihood()) > value:
            fitted, value = unchanged, before
    if refinement.fast_bootstrap:
        found = with_fast_bootstrap(fitted, refinement.fast_bootstrap, rng)
    else:
        found = with_local_supports(fitted, rng) if refinement.support else fitted.to_tree()
    return Refined.of(found, problem.with_models(fitted.models), value)


def sparse_rows(alignment: Sequences, refinement: Refinement) -> SparseRows | None:
    """The rows, if they are worth a sparse search and it can serve the options."""
    rows = alignment.rows
    if not isinstance(rows, SparseRows) or len(rows) <= _FEW_GENOMES:
        return None
    adds_sites = any(refinement.constant_sites or ())
    if refinement.partitions or refinement.model.conditioned or adds_sites:
        return None
    return rows if rows.is_nearly_constant else None


def _scored(given: Tree, tree: Tree, problem: Problem, rows: SparseRows | None) -> Refined:
    if not (tree.lengths[:-1] >= 0).all():
        raise DataError('scoring needs lengths of 0 or more; fit them with `effort="lengths"`')
    if any(model.name == AUTO for model in problem.models):
        raise OptionError('choosing a model needs fitted lengths, as with `effort="lengths"`')
    if rows:
        _, fitted = sparse_ml_tree(problem, rows, Plan(tree, "score", 1, Constraint.none()))
    else:
        parameters = ParameterFit(problem.models, rescale=False)
        start = FittedTree.of(problem.patterns, parameters.models, tree)
        fitted, _ = parameters.improve(start, 0.001)
    return Refined.of(given, problem.with_models(fitted.models), fitted.log_likelihood())


def require_memory_to_refine(alignment: Sequences, model: Model) -> None:
    """Refuse before the first tree is built what would be refused after it."""
    if isinstance(alignment.for_analysis.rows, SparseRows):
        return
    shape = len(alignment.alphabet.states), 1 if model.rates == "none" else model.categories
    if memory_needed(len(alignment), alignment.site_count(), *shape) > available_memory():
        needed = memory_needed(len(alignment), len(Patterns.of(alignment).weights), *shape)
        require_memory(needed, "the likelihood", "use fewer sites or threads")
