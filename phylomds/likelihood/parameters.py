"""Estimating a model's parameters on a fixed topology."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.likelihood.engine import LONGEST
from phylomds.likelihood.model import Model
from phylomds.likelihood.rates import REACH, leap
from phylomds.likelihood.tree import FittedTree
from phylomds.runtime.threads import parallel_map

SiteLogs = Callable[[Floats], Floats]

_NUDGE = 1e-3
_MOST_STEPS = 30
_LONGEST_STEP = 1.5
_MANY_TAXA = 300


class ParameterFit:
    """Remembers its estimates, so that each fit starts where the last ended."""

    def __init__(self, model: Model, *, rescale: bool = True) -> None:
        """With `rescale`, the lengths get a common factor, as they trade off with the shape."""
        self._unknown = model
        # The last coordinate is the logarithm of that factor.
        self._space = np.column_stack([model.search_space(), [0, -np.inf, np.inf]])
        is_shape = np.array([name == "gamma" for name in model.unknown], dtype=bool)
        self._rescales = rescale and is_shape.any()
        # The two groups hardly affect each other, and the first needs more steps.
        groups = np.append(is_shape, self._rescales), np.append(~is_shape, False)
        self._groups = [np.flatnonzero(group) for group in groups if group.any()]

    @property
    def model(self) -> Model:
        return self._unknown.with_logarithms(self._space[0, :-1])

    def improve(self, fitted: FittedTree, tolerance: float) -> tuple[FittedTree, float]:
        """Go on until a step gains less than `tolerance`. Also returns the log-likelihood."""
        point, weights, floor = self._space[0], fitted.patterns.weights, fitted.floor

        def at(point: Floats) -> FittedTree:
            scaled = np.clip(fitted.lengths * np.exp(point[-1]), floor, LONGEST)
            lengths = np.where((fitted.lengths > floor) & bool(point[-1]), scaled, fitted.lengths)
            return replace(fitted, model=self._unknown.with_logarithms(point[:-1]), lengths=lengths)

        def site_logs(group: Ints, values: Floats) -> Floats:
            moved = point.copy()
            moved[group] = values
            return at(moved).site_logs(np.float32)

        logs, groups = at(point).site_logs(np.float32), self._groups
        if self._rescales and len(fitted.patterns) >= _MANY_TAXA:
            group = groups[0]
            changes = leap(at(point))
            landing = np.clip(point[group] + changes, *self._space[1:, group])
            new_logs = site_logs(group, landing)
            if ((new_logs - logs) * weights).sum() > 0:
                point[group], logs = landing, new_logs
                # A shape that is out of the leap's reach still needs the climb.
                groups = groups[1:] if abs(changes[0]) < REACH[0] else groups
        for group in groups:
            objective = partial(site_logs, group)
            point[group], logs = _ascend(objective, weights, self._space[:, group], logs, tolerance)
        improved, point[-1] = at(point), 0
        return improved, float((logs * weights).sum())


def _ascend(
    site_logs: SiteLogs, weights: Floats, space: Floats, logs: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """BFGS within bounds. The sites' own gradients give the first curvature at no cost."""
    point, lowest, highest = space
    step, old_gradient = np.zeros((2, len(point)))
    for turn in range(_MOST_STEPS):
        nudged = parallel_map(site_logs, list(point + _NUDGE * np.eye(len(point))))
        slopes = (np.array(list(nudged)) - logs) / _NUDGE
        # A forward difference falls short by half the curvature, which the squares estimate.
        gradient = ((slopes + _NUDGE / 2 * slopes**2) * weights).sum(axis=1)
        if turn == 0:
            curvature = np.einsum("is,js->ij", slopes * weights, slopes) + np.eye(len(point)) / 100
        elif (bend := step @ (change := old_gradient - gradient)) > 0:
            image = curvature @ step
            curvature += np.outer(change, change) / bend - np.outer(image, image) / (step @ image)
        is_free = np.where(gradient > 0, point < highest, point > lowest)
        step, old_gradient = np.zeros(len(point)), gradient
        step[is_free] = np.linalg.solve(curvature[is_free][:, is_free], gradient[is_free])
        # A line search by parabolas, since that first curvature can be far too great.
        start, start_logs, best_gain = point, logs, 0.0
        for _ in range(4):
            step /= max(1, abs(step).max() / _LONGEST_STEP)
            tried = np.clip(start + step, lowest, highest)
            new_logs, expected = site_logs(tried), gradient @ (tried - start)
            if (gain := ((new_logs - start_logs) * weights).sum()) > best_gain:
                point, logs, best_gain = tried, new_logs, gain
            elif best_gain or expected < tolerance:
                break
            if 0.25 * expected < gain < 0.7 * expected:
                break
            step *= np.clip(expected / max(1e-9, 2 * (expected - gain)), 0.1, 6)
        step = point - start
        if best_gain < tolerance:
            break
    return point, logs
