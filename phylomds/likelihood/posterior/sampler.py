"""One chain: a ladder of tempered trees that trade places, of which the coldest is recorded."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.likelihood.engine import Engine, adopt, log_likelihood, set_tree, with_tables
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.moves import Climb
from phylomds.likelihood.posterior.dynamics import Target, trajectory
from phylomds.likelihood.posterior.model_moves import ModelMoves
from phylomds.likelihood.posterior.modes import clades_of, find_optima, jumps_between, with_clades
from phylomds.likelihood.posterior.spr import propose_spr
from phylomds.mcmc.chains import Arrays, Block
from phylomds.mcmc.diagnostics import Diagnosis, diagnose, effective_size
from phylomds.mcmc.tuning import acceptance, gain
from phylomds.runtime.jit import allocating_kernel, copy_cells, subroutine
from phylomds.tree.binary import BinaryTree
from phylomds.tree.splits import split_keys

_TARGET_ACCEPTANCE = 0.65
_DURATION = 1.0
_MOST_STEPS = 30
_SPR_TRIES = 8
# Neighbouring powers differ by this over the root of the edges, so that about 1 swap in 3 succeeds.
_SPACING = 2.0
# Splits that are rarer than this, or as rarely absent, say little about convergence.
_RARE = 0.05
# No split's frequency then has a standard error much above 0.02.
_GOOD_SPLIT_SIZE = 600
_MOST_SPLITS = 2000


@dataclass(frozen=True)
class TreeDiagnosis(Diagnosis):
    """Of the log-likelihood, the tree's length and the parameters; and of the splits in doubt.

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


class _Ladder(NamedTuple):
    """Each level's tree and tuning, the coldest first. Checkpoints store them by these names."""

    links: Ints  # the adjacency
    lengths: Floats
    steps: Floats
    masses: Floats


class _Design(NamedTuple):
    powers: Floats
    prior_mean: float
    unit: float
    spr_tries: int


class TreeSampler:
    """Its draws are "parents" and "lengths" as in a Tree, "splits" and "log_likelihood".

    With `model_moves` they have "parameters" too. Only the cold tree's model moves: the tempered
    ones keep the estimates, and a swap scores both trees under both models.
    """

    def __init__(
        self,
        best: FittedTree,
        model_moves: ModelMoves | None,
        prior_mean: float,
        temperatures: int,
        seed: int,
    ) -> None:
        self._best, self._model_moves = best, model_moves
        patterns, nodes = best.patterns, len(best.tree.adjacency)
        informative = float(patterns.weights[patterns.known_counts() > 1].sum())
        powers = np.exp(-_SPACING * np.arange(temperatures) / math.sqrt(nodes))
        self._design = _Design(
            powers, float(prior_mean), 1 / (informative + 1 / prior_mean), _SPR_TRIES
        )
        self._optima = find_optima(best, seed)
        self._jumps = jumps_between(self._optima, self._design.unit)
        work = nodes * best.tables.cells * best.tables.basis.shape[1]
        self.block_size = min(250, 1 + 1_000_000_000 // work)

    def start(self, chain: int, rng: np.random.Generator) -> Arrays:
        """Chains start on different local optima, so that they disagree unless they mix."""
        tree = self._optima[chain % len(self._optima)].tree
        powers, prior_mean, unit, _ = self._design
        ladder = _Ladder(
            np.array([tree.adjacency] * len(powers)),
            np.clip([tree.lengths] * len(powers), unit / 2, 20 * prior_mean),
            np.full(len(powers), 0.3),
            np.ones((len(powers), len(tree.adjacency) - 1)),
        )
        cold = tree.with_lengths(ladder.lengths[0])
        return ladder._asdict() | (self._model_moves.start(cold) if self._model_moves else {})

    def advance(self, state: Arrays, block: Block, rng: np.random.Generator) -> Arrays:
        ladder, moves = _Ladder(*(state[name] for name in _Ladder._fields)), self._model_moves
        hot = engine = self._best.engine()
        cold = replace(self._best, tree=BinaryTree(ladder.links[0], ladder.lengths[0]))
        limits, drawn = Climb.of(cold.tree, 0.0, cold.constraint), []
        engine = with_tables(hot, moves.tables(state)) if moves else hot
        for iteration in range(block.count * block.thin):
            tuned = block.tuned + iteration if block.tuned >= 0 else -1
            if moves:
                tuning = (tuned + 2.0) ** -0.8 if tuned >= 0 else 0.0
                engine = moves.advance(engine, cold.tree, state, tuning, rng)
            value = _iterate((engine, hot), limits, self._design, ladder, tuned, rng)
            if self._jumps:
                value = self._jump(engine, cold, value, rng)
            if (iteration + 1) % block.thin == 0:
                tree, own = cold.to_tree(), [state["parameters"].copy()] if moves else []
                drawn.append(
                    (tree.parents, tree.lengths, split_keys(tree)[len(tree) :], value, *own)
                )
        names = "parents", "lengths", "splits", "log_likelihood", "parameters"
        return dict(zip(names, map(np.array, zip(*drawn))))

    def _jump(
        self, engine: Engine, cold: FittedTree, value: float, rng: np.random.Generator
    ) -> float:
        """Try some mode jumps on the cold tree, in place. Returns its log-likelihood."""
        clades = clades_of(cold)
        for choice in rng.integers(len(self._jumps), size=2 * len(self._optima)).tolist():
            if self._jumps[choice].needed <= clades.keys():
                proposed, ratio = self._jumps[choice].apply(clades)
                tree = with_clades(len(cold.patterns), proposed, rng)
                if tree and cold.constraint.is_met_by(tree):
                    new_value = adopt(engine, tree)
                    lengthening = sum(proposed.values()) - sum(clades.values())
                    ratio -= lengthening / self._design.prior_mean
                    if new_value - value + ratio > -rng.standard_exponential():
                        cold.tree.adjacency[:], cold.tree.lengths[:] = tree
                        clades, value = proposed, new_value
        return value

    def diagnose_chains(self, draws: Arrays) -> TreeDiagnosis:
        watched = [draws["log_likelihood"], np.nansum(draws["lengths"], axis=2)]
        if "parameters" in draws:
            watched += [*np.moveaxis(draws["parameters"].reshape(*watched[0].shape, -1), 2, 0)]
        found = diagnose(np.array([each for each in watched if np.ptp(each)]))
        plain = TreeDiagnosis(found.r_hat, found.bulk_size, found.tail_size)
        splits = draws["splits"]
        keys, counts = np.unique(splits, return_counts=True)
        doubt = 0.5 - abs(counts / math.prod(splits.shape[:2]) - 0.5)
        keys = keys[np.argsort(-doubt, kind="stable")[: min(_MOST_SPLITS, (doubt > _RARE).sum())]]
        if not len(keys):
            return plain
        present = np.array([(splits == key).any(axis=2) for key in keys], dtype=np.float64)
        spread = present.mean(axis=2).std(axis=1, ddof=1).mean()
        size = effective_size(present).min()
        return replace(plain, split_spread=float(spread), split_size=float(size))


@subroutine
def _copy_tree(source: BinaryTree, target: BinaryTree) -> None:
    copy_cells(source.adjacency, target.adjacency)
    copy_cells(source.lengths, target.lengths)


@allocating_kernel
def _iterate(
    engines: tuple[Engine, Engine],
    limits: Climb,
    design: _Design,
    ladder: _Ladder,
    tuned: int,
    rng: np.random.Generator,
) -> float:
    """Advance every level's tree, the first by the first engine. Returns its log-likelihood."""
    powers, steps, nodes = design.powers, ladder.steps, ladder.links.shape[1]
    values, forces = np.empty(len(powers)), np.empty(nodes - 1)
    for level in range(len(powers)):
        engine = engines[min(level, 1)]
        target = Target(powers[level], design.prior_mean, design.unit)
        tree, masses = BinaryTree(ladder.links[level], ladder.lengths[level]), ladder.masses[level]
        set_tree(engine, tree)
        step = steps[level] * (0.5 + rng.random())
        count = 1 + int(min(_MOST_STEPS, _DURATION / steps[level]) * (0.5 + rng.random()))
        chance = acceptance(trajectory(engine, limits, target, masses, (step, count), rng, forces))
        if rng.random() >= chance:
            set_tree(engine, tree)
        elif tuned >= 0:
            _tune_masses(masses, forces, gain(tuned) / 4)
        if tuned >= 0:
            change = gain(tuned) * (chance - _TARGET_ACCEPTANCE)
            steps[level] = min(1.0, steps[level] * math.exp(2 * change))
        for attachment in range(nodes // 2 + 1, nodes):
            propose_spr(engine, limits, target, attachment, design.spr_tries, rng)
        values[level] = log_likelihood(engine)
        _copy_tree(engine.tree, tree)
    for level in range(len(powers) - 1, 0, -1):
        hotter = BinaryTree(ladder.links[level], ladder.lengths[level])
        colder = BinaryTree(ladder.links[level - 1], ladder.lengths[level - 1])
        up, down = values[level - 1], values[level]
        if level == 1:
            set_tree(engines[1], colder)
            up = log_likelihood(engines[1])
            set_tree(engines[0], hotter)
            down = log_likelihood(engines[0])
        ratio = powers[level - 1] * (down - values[level - 1])
        ratio += powers[level] * (up - values[level])
        if rng.random() < acceptance(ratio):
            set_tree(engines[0], hotter)
            _copy_tree(colder, hotter)
            _copy_tree(engines[0].tree, colder)
            values[level], values[level - 1] = up, down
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
