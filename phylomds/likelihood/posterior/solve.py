"""From an alignment to a sample of trees."""

from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.sequences import Sequences
from phylomds.likelihood.constrained_start import constraint_on
from phylomds.likelihood.ml_tree import Plan, ml_tree
from phylomds.likelihood.posterior.model_moves import ModelMoves
from phylomds.likelihood.posterior.sampler import TreeDiagnosis, TreeSampler
from phylomds.likelihood.problem import Problem, matched
from phylomds.mcmc.chains import (
    Arrays,
    Checkpoint,
    evenly_spaced,
    fingerprint,
    run_chains,
    scheduled,
)
from phylomds.options.likelihood import Sampling
from phylomds.options.model import Model
from phylomds.runtime.messages import log
from phylomds.tree.tree import Tree

# The fields that a model had in release 0.1.0.
_FIRST_FIELDS = ("name", "rates", "gamma", "kappa", "frequencies", "exchanges", "categories")


@dataclass(frozen=True, eq=False)
class TreeSample:
    """The result of `sample_trees`.

    Attributes:
        trees: Chain after chain, without the burn-in.
        model: With its maximum-likelihood estimates; that of the first partition.
        trace: (chains, draws) arrays of the log-likelihood, the tree's length and each parameter.
        diagnosis: Its `is_good` says whether the chains have converged.
    """

    trees: list[Tree]
    model: Model
    trace: Arrays
    diagnosis: TreeDiagnosis


def sample_trees(
    alignment: Sequences,
    start: Tree,
    sampling: Sampling | None = None,
    checkpoint: Checkpoint | None = None,
) -> TreeSample:
    """Sample trees, and the model's parameters, from their posterior.

    Args:
        alignment: It must have a sequence for every leaf.
        start: Any tree on the taxa; the chains start from the local optima near it.
        sampling: The model, the prior and the chains' lengths.
        checkpoint: Where to save progress and resume from, such as a `CheckpointFile`.
    """
    sampling = sampling or Sampling()
    alignment, start = matched(alignment, start)
    problem, schedule = Problem.of(alignment, sampling), sampling.schedule
    iterations = max(schedule.iterations, -(-sampling.trees // schedule.chains))
    schedule = replace(schedule, iterations=iterations)
    constraint, start = constraint_on(sampling.constraint, start)
    problem, best = ml_tree(problem, Plan(start, "search", schedule.seed, constraint))
    patterns = problem.patterns
    data = patterns.names, patterns.symbols, patterns.weights
    settings = sampling.prior_mean, sampling.temperatures
    job = fingerprint(*data, _FirstRepr(problem.models[0]), *settings)
    moves: ModelMoves | None = ModelMoves(best, _to_sample(problem, sampling), sampling.prior_mean)
    if checkpoint and checkpoint.is_for(scheduled(job, schedule)) and len(problem.models) == 1:
        log.warning(
            "this checkpoint holds the model at its estimates, and so does the rest of its run"
        )
        moves = None
    else:
        job = fingerprint(*data, problem.models, *best.constraint, *settings)
    moves = moves if moves and moves.has_unknowns else None
    sampler = TreeSampler(best, moves, *settings, schedule.seed)
    reached, diagnosis = run_chains(sampler, schedule, job, checkpoint)
    draws, nodes = reached.draws, len(best.tree.adjacency)
    parents, lengths = (draws[name].reshape(-1, nodes) for name in ("parents", "lengths"))
    trace = {name: draws[name] for name in ("iteration", "log_likelihood")}
    trace["tree_length"] = np.nansum(draws["lengths"], axis=2)
    if moves:
        trace |= moves.columns(draws["parameters"], [each.name for each in problem.partitions])
    chosen = evenly_spaced(len(parents), sampling.trees)
    trees = [Tree(patterns.names, parents[draw], lengths[draw]) for draw in chosen]
    return TreeSample(trees, best.models[0], trace, diagnosis)


def _to_sample(problem: Problem, sampling: Sampling) -> list[Model]:
    """The models, with the bases' frequencies unknown too unless they were given."""
    given = [sampling.model, *filter(None, (each.model for each in sampling.partitions))]
    fixed = [model.frequencies for model in given]
    return [
        model.filled(frequencies=None, frequency_kind="estimated")
        if model.family().has_frequencies and model.frequencies not in fixed
        else model
        for model in problem.models
    ]


@dataclass(frozen=True)
class _FirstRepr:
    """A model as the fingerprints of release 0.1.0 spell it."""

    model: Model

    def __repr__(self) -> str:
        return f"Model({', '.join(f'{x}={getattr(self.model, x)!r}' for x in _FIRST_FIELDS)})"
