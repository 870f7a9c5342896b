"""Supports in the manner of UFBoot2 (Hoang et al. 2018).

Many good trees are scored on every replicate from their sites' log-likelihoods, and each replicate
keeps its best. A large tree is done one subproblem at a time.
"""

from dataclasses import replace

import numpy as np

from phylomds.data.arrays import Floats, Words
from phylomds.likelihood.engine import adopt, fit_lengths, log_likelihood
from phylomds.likelihood.fitted import FittedTree, Subproblems
from phylomds.likelihood.moves import score_neighbours
from phylomds.likelihood.search import climb_of, reweighted_climb
from phylomds.likelihood.supports import labelled_by
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_map
from phylomds.tree.binary import BinaryTree
from phylomds.tree.constraint import edge_keys
from phylomds.tree.subproblems import Subproblem
from phylomds.tree.tree import Tree

# The replicates on which a search is made, to find the trees that all then choose from.
_SEARCHES = 100
# Trees within this of one another tie, and chance decides.
_TIE = 0.1


def with_fast_bootstrap(fitted: FittedTree, replicates: int, rng: np.random.Generator) -> Tree:
    """The tree with each inner edge labelled from 0 to 1."""
    patterns = fitted.patterns
    require_memory(16.0 * replicates * len(patterns.weights), "supports", "use fewer replicates")
    weights, seed = patterns.resampled(rng, replicates), int(rng.integers(1 << 32))

    def supports(subproblems: Subproblems, each: Subproblem) -> Floats:
        inner = slice(each.tip_count, None)
        edges, lengths = each.tree.edges()[0][inner], each.tree.edges()[1][inner]
        own_keys, rivals = edge_keys(each.tree)[inner], np.empty((len(edges), 2, len(weights.T)))
        with subproblems.engine(replace(each, tree=each.tree.copy())) as engine:
            score_neighbours(engine, edges, rivals)
            log_likelihood(engine)
            own_logs = engine.work.site_log_likelihoods
        found = {own_keys.tobytes(): (own_keys, own_logs)}
        for part in parallel_map(
            lambda rows: _optima(subproblems, each, weights[rows]),
            blocks(min(replicates, _SEARCHES), 10),
        ):
            found = {np.sort(keys).tobytes(): (keys, logs) for keys, logs in part} | found
        noise = np.random.default_rng([seed, each.inner[0]])
        scores = np.array([logs - own_logs for _, logs in found.values()]) @ weights.T
        best = (scores + _TIE * noise.random(scores.shape)).argmax(axis=0)
        has_edge = np.array([np.isin(own_keys, keys) for keys, _ in found.values()])[best].T
        # Among so few trees, not every replicate finds its own choice at every edge.
        gains = (rivals - own_logs) @ weights.T + _TIE * (
            noise.random((len(edges), 2, replicates)) - 0.5
        )
        return (has_edge & (gains.max(axis=1) < _MARGIN)).mean(axis=1) * (
            lengths > 2 * fitted.floor
        )

    return labelled_by(supports, fitted, rng)


_MARGIN = 0.0


def _optima(
    subproblems: Subproblems, start: Subproblem, weights: Floats
) -> list[tuple[Words, Floats]]:
    """For each replicate, the splits of a tree that suits it; and its sites' log-likelihoods."""
    climb, found, seen = climb_of(subproblems, start), [], set[bytes]()
    with subproblems.engine(replace(start, tree=start.tree.copy())) as engine:
        for own in weights:
            tree: BinaryTree = reweighted_climb(engine, climb, start.tree, own)
            keys = edge_keys(tree)[start.tip_count :]
            if (name := np.sort(keys).tobytes()) not in seen:
                seen.add(name)
                adopt(engine, tree)
                for _ in range(2):
                    fit_lengths(engine)
                log_likelihood(engine)
                found.append((keys, engine.work.site_log_likelihoods.copy()))
    return found
