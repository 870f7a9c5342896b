"""One chain: a ladder of tempered trees that trade places, of which the coldest is recorded."""

import math
from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.likelihood.engine import Engine, adopt, log_likelihood, vector_size
from phylomds.likelihood.posterior.dynamics import Target, trajectory
from phylomds.likelihood.posterior.jumps import jump
from phylomds.likelihood.posterior.peaks import clades_of, find_peaks, leaps_between, with_clades
from phylomds.likelihood.tree import FittedTree
from phylomds.runtime.jit import allocating_kernel, copy_cells, subroutine
from phylomds.sampling.chains import Arrays, Block
from phylomds.sampling.diagnostics import Diagnosis, diagnose, effective_size
from phylomds.sampling.tuning import acceptance, gain
from phylomds.treespace.splits import split_keys

_TARGET_ACCEPTANCE = 0.65
_DURATION = 1.0
_MOST_STEPS = 30
_JUMPS = 8
# Neighbouring powers differ by this over the root of the edges, so that about 1 swap in 3 succeeds.
_SPACING = 2.0
# Splits that are rarer than this, or as rarely absent, say little about convergence.
_RARE = 0.05
# No split's frequency then has a standard error much above 0.02.
_GOOD_SPLIT_SIZE = 600
_MOST_SPLITS = 2000


@dataclass(frozen=True)
class TreeDiagnosis(Diagnosis):
    """Of the log-likelihood and the tree's length; and of the splits that are in doubt.

    `split_spread` is the mean standard deviation of their frequencies between chains.
    """

    split_spread: float = 0.0
    split_size: float = math.inf

    @property
    def is_good(self) -> bool:
        return super().is_good and self.split_size > _GOOD_SPLIT_SIZE

    def __str__(self) -> str:
        size = f", effective sample size {self.split_size:,.0f}" * (self.split_size < math.inf)
        return f"{super().__str__()}; split frequencies: spread {self.split_spread:.4f}{size}"


class TreeSampler:
    """Its draws are "parents" and "lengths" as in a Tree, "splits" and "log_likelihood"."""

    def __init__(self, best: FittedTree, prior_mean: float, temperatures: int, seed: int) -> None:
        self._best, self._prior_mean = replace(best, spare_rooms=[]), float(prior_mean)
        patterns, nodes = best.patterns, len(best.links)
        informative = float(patterns.weights[patterns.known_counts() > 1].sum())
        self._unit = 1 / (informative + 1 / prior_mean)
        self._powers = np.exp(-_SPACING * np.arange(temperatures) / math.sqrt(nodes))
        self._peaks = find_peaks(self._best, seed)
        self._leaps = leaps_between(self._peaks, self._unit)
        work = nodes * vector_size(best.model, len(patterns.weights)) * len(best.model.spectrum[2])
        self.block_size = min(250, 1 + 1_000_000_000 // work)

    def start(self, chain: int, rng: np.random.Generator) -> Arrays:
        """Chains start on different peaks, so that they disagree unless they mix."""
        peak, levels = self._peaks[chain % len(self._peaks)], len(self._powers)
        return {
            "links": np.array([peak.links] * levels),
            "lengths": np.clip([peak.lengths] * levels, self._unit / 2, 20 * self._prior_mean),
            "steps": np.full(levels, 0.3),
            "masses": np.ones((levels, len(peak.links) - 1)),
        }

    def advance(self, state: Arrays, block: Block, rng: np.random.Generator) -> Arrays:
        engine, drawn = self._best.engine(), []
        cold = replace(self._best, links=state["links"][0], lengths=state["lengths"][0])
        arrays = state["links"], state["lengths"], state["steps"], state["masses"]
        for iteration in range(block.count * block.thin):
            tuned = block.tuned + iteration if block.tuned >= 0 else -1
            value = _iterate(
                engine, self._powers, self._prior_mean, self._unit, *arrays, _JUMPS, tuned, rng
            )
            if self._leaps:
                value = self._leap(engine, cold, value, rng)
            if (iteration + 1) % block.thin == 0:
                tree = cold.tree()
                drawn.append((tree.parents, tree.lengths, split_keys(tree)[len(tree) :], value))
        names = "parents", "lengths", "splits", "log_likelihood"
        return dict(zip(names, map(np.array, zip(*drawn))))

    def _leap(
        self, engine: Engine, cold: FittedTree, value: float, rng: np.random.Generator
    ) -> float:
        """Try some leaps on the cold tree, in place. Returns its log-likelihood."""
        clades = clades_of(cold)
        for choice in rng.integers(len(self._leaps), size=2 * len(self._peaks)).tolist():
            if self._leaps[choice].needed <= clades.keys():
                proposed, ratio = self._leaps[choice].apply(clades)
                if tree := with_clades(cold, proposed, rng):
                    new_value = adopt(engine, tree.links, tree.lengths)
                    ratio -= (sum(proposed.values()) - sum(clades.values())) / self._prior_mean
                    if new_value - value + ratio > -rng.standard_exponential():
                        cold.links[:], cold.lengths[:] = tree.links, tree.lengths
                        clades, value = proposed, new_value
        return value

    def judge(self, draws: Arrays) -> TreeDiagnosis:
        found = diagnose(np.array([draws["log_likelihood"], np.nansum(draws["lengths"], axis=2)]))
        plain = TreeDiagnosis(found.r_hat, found.bulk_size, found.tail_size)
        splits = draws["splits"]
        keys, counts = np.unique(splits, return_counts=True)
        doubt = 0.5 - abs(counts / math.prod(splits.shape[:2]) - 0.5)
        watched = keys[
            np.argsort(-doubt, kind="stable")[: min(_MOST_SPLITS, (doubt > _RARE).sum())]
        ]
        if not len(watched):
            return plain
        present = np.array([(splits == key).any(axis=2) for key in watched], dtype=np.float64)
        spread = present.mean(axis=2).std(axis=1, ddof=1).mean()
        size = effective_size(present).min()
        return replace(plain, split_spread=float(spread), split_size=float(size))


@subroutine
def _copy_tree(links: Ints, lengths: Floats, to_links: Ints, to_lengths: Floats) -> None:
    copy_cells(links, to_links)
    copy_cells(lengths, to_lengths)


@allocating_kernel
def _iterate(
    engine: Engine,
    powers: Floats,
    prior_mean: float,
    unit: float,
    links: Ints,
    lengths: Floats,
    steps: Floats,
    masses: Floats,
    jumps: int,
    tuned: int,
    rng: np.random.Generator,
) -> float:
    """Advance every level's tree. Returns the log-likelihood of the coldest."""
    nodes, values = len(engine.links), np.empty(len(powers))
    taxa, forces = nodes // 2 + 1, np.empty(nodes - 1)
    for level in range(len(powers)):
        target = Target(powers[level], prior_mean, unit)
        _copy_tree(links[level], lengths[level], engine.links, engine.lengths)
        step = steps[level] * (0.5 + rng.random())
        count = 1 + int(min(_MOST_STEPS, _DURATION / steps[level]) * (0.5 + rng.random()))
        chance = acceptance(trajectory(engine, target, masses[level], step, count, rng, forces))
        if rng.random() >= chance:
            _copy_tree(links[level], lengths[level], engine.links, engine.lengths)
            engine.toward[:] = -1
        elif tuned >= 0:
            _tune_masses(masses[level], forces, gain(tuned) / 4)
        if tuned >= 0:
            change = gain(tuned) * (chance - _TARGET_ACCEPTANCE)
            steps[level] = min(1.0, steps[level] * math.exp(2 * change))
        for joint in range(taxa, nodes):
            jump(engine, target, joint, jumps, rng)
        values[level] = log_likelihood(engine)
        _copy_tree(engine.links, engine.lengths, links[level], lengths[level])
    for hot in range(len(powers) - 1, 0, -1):
        ratio = (powers[hot - 1] - powers[hot]) * (values[hot] - values[hot - 1])
        if rng.random() < acceptance(ratio):
            _copy_tree(links[hot], lengths[hot], engine.links, engine.lengths)
            _copy_tree(links[hot - 1], lengths[hot - 1], links[hot], lengths[hot])
            _copy_tree(engine.links, engine.lengths, links[hot - 1], lengths[hot - 1])
            values[hot], values[hot - 1] = values[hot - 1], values[hot]
    return values[0]


@subroutine
def _tune_masses(masses: Floats, forces: Floats, rate: float) -> None:
    """Toward the mean squared force, which is the mean curvature. Inner edges share theirs."""
    taxa, inner = len(masses) // 2 + 2, 0.0
    for edge in range(taxa, len(masses)):
        inner += forces[edge] ** 2 / (len(masses) - taxa)
    for edge in range(len(masses)):
        seen = 0.1 + (forces[edge] ** 2 if edge < taxa else inner)
        masses[edge] += rate * (min(seen, 10 * masses[edge]) - masses[edge])
