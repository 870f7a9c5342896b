"""Metropolis moves on the models' parameters, each partition apart from the others."""

import math
from collections.abc import Sequence

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.engine import Engine, adopt, with_tables
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.parameter_space import ParameterSpace
from phylomds.likelihood.parameters import information, site_gradients
from phylomds.likelihood.site_models import ModelTables, tables_for
from phylomds.mcmc.chains import Arrays
from phylomds.options.model import Model
from phylomds.tree.binary import BinaryTree

# A proposal is the point pulled toward the centre of a normal approximation, plus noise. It keeps
# one of these shares of its offset; 1 is a random walk, which serves where that is a poor fit.
_KEPT = (0.0, 0.7, 1.0)
_WIDENING = 1.15


class ModelMoves:
    """The state has the "parameters", a point of the ParameterSpace, and the proposals' "centre".

    With one partition, column 0 stands for the tree's length, which trades off with the rates.
    """

    def __init__(self, best: FittedTree, models: Sequence[Model], prior_mean: float) -> None:
        self._patterns, self._prior_mean = best.patterns, prior_mean
        self._space = space = ParameterSpace(models, best.models)
        self._is_alone, self._sites = len(models) == 1, best.patterns.by_partition(np.ones(1))
        self._moves_rates = not self._is_alone and not any(model.rate for model in models)
        of_models, columns = best.scorer(np.float64), [*range(space.start.shape[1])]
        # An estimate at its bound says nothing of the posterior's width.
        self._start = np.clip(
            space.start, np.maximum(space.lowest, -6), np.minimum(space.highest, 6)
        )
        self._start[:, 0] = space.start[:, 0]

        def score(point: Floats) -> Floats:
            return of_models(space.models_at(point))

        gradients = site_gradients(score, self._start, score(self._start), columns)
        precision = information(gradients, best.patterns) + np.eye(len(columns)) / 2
        self._rate_spreads = precision[:, 0, 0] ** -0.5
        self._is_free = space.highest > space.lowest
        self._is_free[:, 0] = self._is_alone and not models[0].rate
        both = self._is_free[:, :, None] & self._is_free[:, None]
        self._roots = np.linalg.cholesky(np.where(both, precision, np.eye(len(columns))))
        self._spreads = np.linalg.inv(self._roots.mT) * _WIDENING

    @property
    def has_unknowns(self) -> bool:
        return any(self._space.counts()) or self._moves_rates

    def start(self, tree: BinaryTree) -> Arrays:
        return {"parameters": self._start.copy(), "centre": self._with_length(self._start, tree)}

    def tables(self, state: Arrays) -> ModelTables:
        return tables_for(self._space.models_at(state["parameters"]), self._patterns)

    def _with_length(self, point: Floats, tree: BinaryTree) -> Floats:
        point = point.copy()
        if self._is_free[0, 0]:
            point[0, 0] = math.log(tree.lengths[tree.adjacency >= 0].sum() / 2)
        return point

    def advance(
        self,
        engine: Engine,
        tree: BinaryTree,
        state: Arrays,
        tuning: float,
        rng: np.random.Generator,
    ) -> Engine:
        """Move the state and the tree's lengths in place.

        Returns the engine under the new models.
        """
        values = self._score(engine, tree, None)
        for kept in _KEPT:
            values = self._move_parameters(engine, tree, state, values, kept, rng)
        if self._moves_rates:
            self._move_rates(engine, tree, state["parameters"], values, rng)
        state["centre"] += tuning * (self._with_length(state["parameters"], tree) - state["centre"])
        return with_tables(engine, self.tables(state))

    def _score(self, engine: Engine, tree: BinaryTree, point: Floats | None) -> Floats:
        if point is not None:
            engine = with_tables(engine, tables_for(self._space.models_at(point), self._patterns))
        adopt(engine, tree)
        return self._patterns.by_partition(engine.work.site_log_likelihoods)

    def _move_parameters(
        self,
        engine: Engine,
        tree: BinaryTree,
        state: Arrays,
        values: Floats,
        kept: float,
        rng: np.random.Generator,
    ) -> Floats:
        point, is_free = state["parameters"], self._is_free
        old = self._with_length(point, tree)
        noise = np.einsum("pij,pj->pi", self._spreads, rng.standard_normal(old.shape) * is_free)
        offset = (old - state["centre"]) * is_free
        size = math.sqrt(1 - kept**2) or 2 / np.sqrt(
            np.maximum(1, is_free.sum(axis=1, keepdims=True))
        )
        change = (kept - 1) * offset + size * noise
        ratio = np.zeros(len(point))
        if kept < 1:
            squares = np.einsum("pij,spi->spj", self._roots, [offset + change, offset]) ** 2
            ratio += (squares[0] - squares[1]).sum(axis=1) / (2 * _WIDENING**2)
        proposed, stretch = point + change, change[0, 0]
        proposed[:, 0] = point[:, 0]
        if is_free[0, 0]:
            ratio += (len(tree.lengths) - 1) * stretch
            ratio -= math.exp(old[0, 0]) * math.expm1(stretch) / self._prior_mean
        ratio += self._space.log_priors(proposed) - self._space.log_priors(point)
        proposed = np.clip(proposed, self._space.lowest, self._space.highest)
        new_values = self._score(
            engine, tree.with_lengths(tree.lengths * math.exp(stretch)), proposed
        )
        accepted = ratio + new_values - values > -rng.standard_exponential(len(point))
        point[accepted] = proposed[accepted]
        tree.lengths[:] *= math.exp(stretch * accepted[0])
        return np.where(accepted, new_values, values)

    def _move_rates(
        self,
        engine: Engine,
        tree: BinaryTree,
        point: Floats,
        values: Floats,
        rng: np.random.Generator,
    ) -> None:
        """Pairs of partitions trade their shares of all changes, whose prior is flat."""
        pairs = rng.permutation(len(point))[: len(point) // 2 * 2].reshape(2, -1)
        shares = (self._sites * np.exp(point[:, 0]))[pairs]
        factors = np.exp(2 * self._rate_spreads[pairs] * rng.standard_normal(pairs.shape))
        factors *= shares.sum(axis=0) / (shares * factors).sum(axis=0)
        proposed = point.copy()
        proposed[pairs, 0] += np.log(factors)
        gains = (self._score(engine, tree, proposed) - values)[pairs] + np.log(factors)
        accepted = pairs[:, gains.sum(axis=0) > -rng.standard_exponential(pairs.shape[1])]
        point[accepted] = proposed[accepted]

    def columns(self, points: Floats, labels: Sequence[str]) -> dict[str, Floats]:
        """Draws of (..., partitions, columns) as a trace: each parameter's value, by name."""
        states = self._patterns.alphabet.states.decode()
        found: dict[str, list[float]] = {}
        for point in points.reshape(-1, *points.shape[-2:]):
            for label, model, unknowns in zip(
                labels, self._space.models_at(point), self._space.unknowns
            ):
                for name, _ in unknowns[not self._moves_rates :]:
                    for title, value in _named_values(name, getattr(model, name), states).items():
                        found.setdefault(title + f"_{label}" * (len(labels) > 1), []).append(value)
        return {name: np.reshape(values, points.shape[:-2]) for name, values in found.items()}


def _named_values(name: str, value: float | list[float], states: str) -> dict[str, float]:
    if not isinstance(value, list):
        return {name: value}
    if name == "exchanges":
        pairs = ("AC", "AG", "AT", "CG", "CT", "GT")
        return {f"exchange_{pair}": rate / sum(value) for pair, rate in zip(pairs, value)}
    if name == "frequencies":
        return {f"frequency_{state}": share for state, share in zip(states, value)}
    return {f"{name[:-1]}_{number}": each for number, each in enumerate(value, 1)}
