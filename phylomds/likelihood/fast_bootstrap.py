"""Supports in the manner of UFBoot2 (Hoang et al. 2018).

Many good trees are scored on every replicate from their sites' log-likelihoods, and each replicate
keeps its best. A large tree is done one subproblem at a time.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Words
from phylomds.likelihood.engine import Engine, fit_lengths, log_likelihood
from phylomds.likelihood.fitted import FittedTree, Subproblems
from phylomds.likelihood.moves import NNI, Climb
from phylomds.likelihood.search import climb_of, perturbed_climb, reweighted_climb
from phylomds.likelihood.supports import labelled_by, resampler
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_map
from phylomds.tree.binary import BinaryTree
from phylomds.tree.constraint import edge_keys
from phylomds.tree.subproblems import Subproblem
from phylomds.tree.tree import Tree

# The candidates are the ends of at most so many climbs from perturbed trees, which find other
# optima; and of so many on a replicate's weights, each from the candidate that suits it.
_PERTURBED, _REWEIGHTED = 80, 40
_SHARES = 0.3, 1.2
_CLIMBS_PER_TASK = 10
# Trees within this of one another tie, and chance decides.
_TIE = 0.1


class _Candidate(NamedTuple):
    tree: BinaryTree
    splits: Words
    site_log_likelihoods: Floats


def with_fast_bootstrap(fitted: FittedTree, replicates: int, rng: np.random.Generator) -> Tree:
    """The tree with each inner edge labelled from 0 to 1."""
    patterns = fitted.patterns
    require_memory(16.0 * replicates * len(patterns.weights), "supports", "use fewer replicates")
    draws, seed = resampler(fitted, replicates, rng), int(rng.integers(1 << 32))

    def supports(subproblems: Subproblems, each: Subproblem) -> Floats:
        pool, weights = _Pool(subproblems, each, seed), draws(subproblems, each)
        pool.extend(pool.perturbed, range(min(_PERTURBED, 2 * each.tip_count)))
        starts = pool.choices(weights[: min(_REWEIGHTED, each.tip_count)])

        def reweighted(engine: Engine, climb: Climb, row: int) -> None:
            reweighted_climb(engine, climb, starts[row].tree, weights[row])

        pool.extend(reweighted, range(len(starts)))
        has_edge = np.mean([np.isin(pool.own.splits, x.splits) for x in pool.choices(weights)], 0)
        return has_edge * (each.tree.edges()[1][each.tip_count :] > 2 * fitted.floor)

    return labelled_by(supports, fitted, rng)


class _Pool:
    """The distinct trees met for one subproblem."""

    def __init__(self, subproblems: Subproblems, start: Subproblem, seed: int) -> None:
        self._subproblems, self._start, self._seed = subproblems, start, (seed, start.inner[0])
        self._found: dict[bytes, _Candidate] = {}
        self.extend(lambda *_: None, range(1))
        (self.own,) = self._found.values()

    def extend(self, search: Callable[[Engine, Climb, int], object], numbers: range) -> None:
        """Add the tree at which each numbered search leaves the engine."""
        start = self._start

        def task(block: slice) -> dict[bytes, _Candidate]:
            climb, found = climb_of(self._subproblems, start), {}
            with self._subproblems.engine(replace(start, tree=start.tree.copy())) as engine:
                for number in numbers[block]:
                    search(engine, climb, number)
                    splits = edge_keys(engine.tree)[start.tip_count :]
                    if (name := np.sort(splits).tobytes()) not in self._found and name not in found:
                        fit_lengths(engine)
                        fit_lengths(engine)
                        log_likelihood(engine)
                        logs = engine.work.site_log_likelihoods.copy()
                        found[name] = _Candidate(engine.tree.copy(), splits, logs)
            return found

        for found in list(parallel_map(task, blocks(len(numbers), _CLIMBS_PER_TASK))):
            self._found = found | self._found

    def perturbed(self, engine: Engine, climb: Climb, number: int) -> None:
        rng = np.random.default_rng([*self._seed, number])
        perturbed_climb(engine, climb, self._start.tree, rng.uniform(*_SHARES), rng, NNI)

    def choices(self, weights: Floats) -> list[_Candidate]:
        """For each replicate, the tree that it likes best."""
        found = list(self._found.values())
        gains = np.array([x.site_log_likelihoods for x in found]) - self.own.site_log_likelihoods
        scores = gains @ weights.T
        scores += _TIE * np.random.default_rng(self._seed).random(scores.shape)
        return [found[place] for place in scores.argmax(axis=0).tolist()]
