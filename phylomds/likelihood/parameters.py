"""Estimating the models' parameters on a fixed topology.

Given the lengths, partitions do not affect one another. So all take their steps together, and one
pass over the alignment serves the same column of every partition's parameters.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.engine import LONGEST
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.gamma_grid import REACH, grid_search
from phylomds.likelihood.parameter_space import OF_RATES, ParameterSpace
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.site_models import Models
from phylomds.options.model import Model
from phylomds.runtime.threads import parallel_map

#: From a point to the log-likelihood of each pattern.
Scorer = Callable[[Floats], Floats]

_NUDGE = 1e-3
_MOST_STEPS = 30
_LONGEST_STEP = 1.5
_MANY_TAXA = 300


class ParameterFit:
    """Remembers its estimates, so that each fit starts where the last ended."""

    def __init__(
        self, models: Sequence[Model], starts: Sequence[Model] = (), *, rescale: bool = True
    ) -> None:
        """With `rescale`, the lengths get a common factor, as they trade off with the rates."""
        self.space = ParameterSpace(models, starts)
        self.point, self._rescales = self.space.start.copy(), rescale
        is_alone = len(models) == 1 and not (rescale and self.space.rate_columns > 1)
        self._fits_rates = not is_alone and not any(model.rate for model in models)
        if not self._fits_rates:
            self.space.lowest[:, 0] = self.space.highest[:, 0] = self.point[:, 0]

    @property
    def models(self) -> Models:
        models = self.space.models_at(self.point)
        return models if len(models) > 1 else (models[0].filled(rate=self.space.models[0].rate),)

    def improve(self, fitted: FittedTree, tolerance: float) -> tuple[FittedTree, float]:
        """Go on until a step gains less than `tolerance`. Also returns the log-likelihood."""
        logs = self.climb(fitted, tolerance)
        if self._fits_rates:
            sites = fitted.patterns.by_partition(np.ones(1))
            factor = np.average(np.exp(self.point[:, 0]), weights=sites)
            self.point[:, 0] -= np.log(factor)
            if self._rescales:
                lengths, floor = fitted.tree.lengths, fitted.floor
                scaled = np.clip(lengths * factor, floor, LONGEST)
                fitted = fitted.with_lengths(np.where(lengths > floor, scaled, lengths))
        return replace(fitted, models=self.models), float(logs.sum())

    def climb(self, fitted: FittedTree, tolerance: float) -> Floats:
        """`improve` with each partition left at its own rate. Returns each one's log-likelihood."""
        space, patterns, of_models = self.space, fitted.patterns, fitted.scorer(np.float32)

        def score(point: Floats) -> Floats:
            return of_models(space.models_at(point))

        point, logs = self.point, score(self.point)
        # The two groups hardly affect each other, and the first needs more steps.
        groups = [
            range(not self._fits_rates, space.rate_columns),
            range(space.rate_columns, point.shape[1]),
        ]
        is_large = len(patterns) >= _MANY_TAXA and not patterns.conditioned.any()
        of_rates = [each.name for each in space.unknowns[0] if each.name in OF_RATES]
        has_only_gamma = len(point) == 1 and of_rates == ["rate", "gamma"]
        if has_only_gamma and self._fits_rates and is_large:
            changes, landing = grid_search(replace(fitted, models=self.models)), point.copy()
            landing[0, [1, 0]] += changes
            new_logs = score(landing := np.clip(landing, space.lowest, space.highest))
            if patterns.by_partition(new_logs - logs) > 0:
                point, logs = landing, new_logs
                # A shape that is out of the grid's reach still needs the climb.
                groups = groups[1:] if abs(changes[0]) < REACH[0] else groups
        for columns in filter(None, groups):
            point, logs = _ascend(score, space, patterns, list(columns), (point, logs), tolerance)
        self.point = point
        return patterns.by_partition(logs)


def site_gradients(score: Scorer, point: Floats, logs: Floats, columns: list[int]) -> Floats:
    """(columns, patterns), by forward differences."""
    nudges = _NUDGE * np.eye(point.shape[1])[columns]
    return (np.array(list(parallel_map(score, [point + each for each in nudges]))) - logs) / _NUDGE


def information(gradients: Floats, patterns: Patterns) -> Floats:
    """(partitions, columns, columns): Fisher's information, from the sites' own gradients."""
    weighted = gradients * patterns.weights
    return np.array(
        [np.einsum("is,js->ij", weighted[:, own], gradients[:, own]) for own in patterns.parts]
    )


def _ascend(
    score: Scorer,
    space: ParameterSpace,
    patterns: Patterns,
    columns: list[int],
    start: tuple[Floats, Floats],
    tolerance: float,
) -> tuple[Floats, Floats]:
    """BFGS within bounds, from a point and its sites' values. The information starts it off."""
    (point, logs), identity = start, np.eye(len(columns))
    lowest, highest = space.lowest[:, columns], space.highest[:, columns]
    step, old_gradient = np.zeros((2, len(point), len(columns)))
    for turn in range(_MOST_STEPS):
        gradients = site_gradients(score, point, logs, columns)
        # A forward difference falls short by half the curvature, which the squares estimate.
        gradient = patterns.by_partition(gradients + _NUDGE / 2 * gradients**2).T
        if turn == 0:
            curvature = information(gradients, patterns) + identity / 100
        else:
            _update_curvature(curvature, step, old_gradient - gradient)
        is_free = np.where(gradient > 0, point[:, columns] < highest, point[:, columns] > lowest)
        reduced = np.where(is_free[:, :, None] & is_free[:, None], curvature, identity)
        whole_step, whole_gradient = np.zeros((2, *point.shape))
        whole_gradient[:, columns] = old_gradient = gradient
        whole_step[:, columns] = np.linalg.solve(reduced, (gradient * is_free)[..., None])[..., 0]
        before, old_logs = point, logs
        point, logs = _line_search(
            score, space, patterns, (point, logs), (whole_step, whole_gradient), tolerance
        )
        step = (point - before)[:, columns]
        if patterns.by_partition(logs - old_logs).sum() < tolerance:
            break
    return point, logs


def _update_curvature(curvature: Floats, steps: Floats, changes: Floats) -> None:
    for own, step, change in zip(curvature, steps, changes):
        if (bend := step @ change) > 0:
            image = own @ step
            own += np.outer(change, change) / bend - np.outer(image, image) / (step @ image)


def _line_search(
    score: Scorer,
    space: ParameterSpace,
    patterns: Patterns,
    start: tuple[Floats, Floats],
    direction: tuple[Floats, Floats],
    tolerance: float,
) -> tuple[Floats, Floats]:
    """By parabolas along a step, given the gradient: the first curvature can be far too great."""
    (point, logs), (step, gradient) = start, direction
    best, is_open = np.zeros(len(point)), np.ones(len(point), dtype=bool)
    for _ in range(4):
        step = step / np.maximum(1, abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
        tried = np.clip(start[0] + step, space.lowest, space.highest)
        new_logs, expected = score(tried), (gradient * (tried - start[0])).sum(axis=1)
        gain = patterns.by_partition(new_logs - start[1])
        is_better = gain > best
        point = np.where(is_better[:, None], tried, point)
        logs = np.where(is_better.repeat(np.diff(patterns.bounds)), new_logs, logs)
        is_open &= is_better | ((best == 0) & (expected >= tolerance / len(point)))
        is_open &= (gain <= 0.25 * expected) | (gain >= 0.7 * expected)
        best = np.fmax(best, gain)
        if not is_open.any():
            break
        step *= np.clip(expected / np.fmax(1e-9, 2 * (expected - gain)), 0.1, 6)[:, None]
    return point, logs
