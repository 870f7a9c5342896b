"""The search on nearly identical genomes: moves across the whole tree, then local ones."""

from dataclasses import replace

import numpy as np

from phylomds.data.sparse_rows import SparseRows
from phylomds.likelihood.counted_exchanges import with_counted_exchanges
from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.ml_tree import Plan, Step, dirty_around, ml_tree, take_steps
from phylomds.likelihood.problem import Problem
from phylomds.likelihood.search import search, sweep_lengths, without_unsupported
from phylomds.likelihood.site_models import process_for
from phylomds.likelihood.sparse import SparseTree, compressed
from phylomds.options.model import AUTO
from phylomds.parsimony.search import MANY_TAXA, MutationSearch
from phylomds.tree.binary import BinaryTree
from phylomds.tree.constraint import Constraint

# The model is chosen and fitted on at most so many of the genomes; on half, if it only serves to
# add some.
_MODEL_TAXA = 500
_ROUNDS = {"search": 80, "thorough": 600}
# The least length while the topology moves, in changes per genome.
_SEARCH_FLOOR = 0.05


def sparse_ml_tree(problem: Problem, rows: SparseRows, plan: Plan) -> tuple[Problem, FittedTree]:
    """`ml_tree` for a problem that has only the reference's bases."""
    patterns, start, rng = problem.patterns, plan.start, np.random.default_rng(plan.seed)
    sample = np.sort(rng.permutation(len(rows))[: _MODEL_TAXA // (1 if plan.fresh is None else 2)])
    few = replace(compressed(rows.of_taxa(sample), patterns), names=patterns.of_taxa(sample).names)
    on_few = Plan(
        MutationSearch.of_tree(start.pruned(sample).binary(), rows.of_taxa(sample)).tree(),
        "lengths",
        plan.seed,
        Constraint.none(),
    )
    if len(sample) < len(rows) and (model := problem.models[0]).name != AUTO:
        problem = problem.with_models((with_counted_exchanges(model, start, rows, patterns),))
    chosen, estimates = ml_tree(replace(problem, patterns=few), on_few)
    if plan.effort != "score":
        start = MutationSearch.of_tree(start.binary(), rows).tree()
    fitted: FittedTree = SparseTree(
        patterns,
        estimates.models,
        BinaryTree.of(start.binary(), SHORTEST),
        constraint=plan.constraint,
        rows=rows,
    )
    if plan.effort == "score":
        return replace(chosen, patterns=patterns), fitted

    def anneal(fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
        found = MutationSearch.of_tree(
            fitted.to_tree(), rows, process_for(fitted.models[0]).rates()
        )
        found.anneal(round(_ROUNDS[plan.effort] * np.clip(MANY_TAXA / len(rows), 0.08, 1)), rng)
        return replace(fitted, tree=BinaryTree.of(found.tree(), SHORTEST))

    def climb(fitted: FittedTree, rng: np.random.Generator) -> FittedTree:
        floor = max(SHORTEST, _SEARCH_FLOOR / rows.sites)
        fitted = replace(fitted.with_lengths(np.maximum(fitted.tree.lengths, floor)), floor=floor)
        return search(fitted, rng, dirty_around(fitted.tree, plan.fresh), rounds=2)

    steps: list[Step] = [] if plan.effort == "lengths" else [climb]
    if steps and plan.fresh is None and not len(plan.constraint.required):
        steps.insert(0, anneal)
    fitted = take_steps(
        steps, fitted, plan, (rows.bounds, rows.starts, rows.symbols, problem.models)
    )
    fitted = without_unsupported(sweep_lengths(fitted, rng), rng)
    # The subproblems took every constant site as known.
    lengths = fitted.tree.edges()[1]
    own = lengths[: len(rows)]
    own *= np.where(own > SHORTEST, rows.sites / np.maximum(1, rows.known_counts()), 1)
    fitted = fitted.with_lengths(lengths[fitted.tree.edge_numbers()])
    return replace(chosen, patterns=patterns), fitted
