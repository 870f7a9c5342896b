"""The ridge estimator (Dinh, Ho, Suchard and Matsen 2018), which shrinks a tree toward a guide.

minimise  -ln L / sites + strength / sites^(1/4) x (geodesic distance to the guide)^2
"""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.errors import DataError
from phylomds.likelihood.engine import SHORTEST, adopt
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.moves import screen_interchange
from phylomds.likelihood.penalised import Cost, edge_lengths, fit_penalised, no_cost
from phylomds.likelihood.search import search, sweep_lengths
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import log, tracked
from phylomds.runtime.threads import parallel_map
from phylomds.tree.binary import BinaryTree, beyond, interchange, set_length
from phylomds.tree.splits import SplitTable, split_keys
from phylomds.tree.tree import Tree
from phylomds.treespace.geodesic import Sample

_STRENGTHS = (0, 0.25, 1, 4, 16, 64, 256)
_FOLDS = 5
_LEAST_GAIN = 1e-3
# What refitting all lengths may add to the screening of an NNI.
_MARGIN = 1.0
_MOST_SWEEPS = 20


def with_fitted_lengths(guide: Tree, like: FittedTree) -> Tree:
    """The guide with the ML lengths for another tree's data. Its polytomies stay."""
    start = FittedTree.of(
        like.patterns, like.models, replace(guide, lengths=np.full(len(guide.parents), 0.05))
    )
    absent = edge_lengths(start) <= SHORTEST
    start = sweep_lengths(start, np.random.default_rng(0))
    return fit_penalised(start, no_cost, absent=absent)[0].to_tree()


def ridge(
    optimum: FittedTree, guide: Tree, strength: float, *, searches: bool, tolerance: float = 1e-4
) -> FittedTree:
    """Climb from the ML tree and, if the topology may change, from the guide too."""
    if not strength:
        return optimum
    objective = _Objective(guide, strength * optimum.patterns.sites**0.75, tolerance)
    if not searches:
        return objective.fit(optimum)[0]
    starts = optimum, FittedTree.of(optimum.patterns, optimum.models, guide)
    return max(map(objective.climb, starts), key=itemgetter(1))[0]


class _Objective:
    def __init__(self, guide: Tree, weight: float, tolerance: float) -> None:
        self._guide, self._weight, self._tolerance = guide.unrooted(), weight, tolerance
        inner = slice(len(guide), -1)
        self._longest = self._guide.lengths[inner].max(initial=0)
        self._splits = split_keys(self._guide)[len(guide) :][self._guide.lengths[inner] > 0]

    def fit(self, fitted: FittedTree) -> tuple[FittedTree, float]:
        cost, stiffness = self._cost(fitted), 2 * self._weight
        return fit_penalised(fitted, cost, stiffness=stiffness, tolerance=self._tolerance)

    def _cost(self, fitted: FittedTree) -> Cost:
        taxa, shape = len(fitted.patterns), _numbered(fitted)
        inner = shape.lengths[taxa:-1].astype(np.int64)
        table = SplitTable([shape, self._guide])
        sample, targets = Sample.of(table), np.zeros(2 * taxa - 3)
        targets[:taxa] = self._guide.lengths[:taxa]

        def cost(lengths: Floats) -> tuple[float, Floats]:
            squared = np.square(lengths[:taxa] - targets[:taxa]).sum()
            if len(inner):
                squares, images = sample.seen_from(table.ids[0], lengths[inner], slice(1, 2))
                squared, targets[inner] = squared + squares[0], images[0]
            return self._weight * squared, 2 * self._weight * (lengths - targets)

        return cost

    def climb(self, start: FittedTree) -> tuple[FittedTree, float]:
        """NNI, trying those that the likelihood favours or that bring in a split of the guide."""
        (best, value), engine, taxa = self.fit(start), start.engine(), len(start.patterns)

        for _ in range(_MOST_SWEEPS):
            before, present = value, adopt(engine, best.tree)
            for one, other in best.tree.edges()[0][taxa:].tolist():
                if other not in best.tree.adjacency[one]:
                    continue
                screened = [screen_interchange(engine, one, other, side) for side in range(2)]
                length = best.tree.lengths[one][best.tree.adjacency[one] == other][0]
                most_relief = self._weight * (length + self._longest) ** 2 + _MARGIN
                for side, (new_length, new_value) in enumerate(screened):
                    if new_value < present - most_relief:
                        continue
                    neighbour = _neighbour(best, one, other, side, new_length)
                    is_likelier = new_value > present + _LEAST_GAIN and new_length > SHORTEST
                    if is_likelier or self._shared(neighbour) > self._shared(best):
                        neighbour, new_value = self.fit(neighbour)
                        if new_value > value + _LEAST_GAIN:
                            best, value = neighbour, new_value
                            present = adopt(engine, best.tree)
                            break
            if value == before:
                break
        return best, value

    def _shared(self, fitted: FittedTree) -> int:
        return int(np.isin(self._splits, split_keys(fitted.to_tree())).sum())


def _numbered(fitted: FittedTree) -> Tree:
    """The topology, with each edge's number for its length."""
    return fitted.tree.to_tree(fitted.patterns.names, np.arange(len(fitted.tree.lengths) - 1.0))


def _neighbour(fitted: FittedTree, one: int, other: int, side: int, length: float) -> FittedTree:
    _rearrange(tree := fitted.tree.copy(), one, other, side, length)
    return replace(fitted, tree=tree)


@kernel
def _rearrange(tree: BinaryTree, one: int, other: int, side: int, length: float) -> None:
    moved, partner = beyond(tree.adjacency, one, other)[1], beyond(tree.adjacency, other, one)[side]
    interchange(tree, one, moved, other, partner)
    set_length(tree, one, other, length)


def cross_validate(
    optimum: FittedTree, guide: Tree, *, refits_guide: bool, searches: bool, seed: int
) -> float:
    """The strength under which sites that were left out of the fit are most likely."""
    weights = optimum.patterns.weights
    sites = np.random.default_rng(seed).permutation(
        np.repeat(np.arange(len(weights)), weights.astype(int))
    )
    if len(sites) < 2 * _FOLDS:
        raise DataError("there are too few sites to choose a strength; give `strengths`")

    def held_out_scores(fold: int) -> list[float]:
        held_out = np.bincount(sites[fold::_FOLDS], minlength=len(weights)).astype(np.float64)
        rng = np.random.default_rng([seed, fold])
        trained = sweep_lengths(optimum.with_weights(weights - held_out), rng)
        trained = sweep_lengths(search(trained, rng) if searches else trained, rng)
        own_guide = with_fitted_lengths(guide, trained) if refits_guide else guide
        trees = (
            ridge(trained, own_guide, each, searches=searches, tolerance=0.03)
            for each in _STRENGTHS
        )
        # One change across an edge of length 0 would otherwise decide everything.
        floor = 0.1 / len(sites)
        tests = (each.with_lengths(np.maximum(each.tree.lengths, floor)) for each in trees)
        return [each.with_weights(held_out).log_likelihood() for each in tests]

    scores = list(tracked("folds", _FOLDS, parallel_map(held_out_scores, range(_FOLDS))))
    best = _STRENGTHS[int(np.argmax(np.sum(scores, axis=0)))]
    log.info(f"chose strength {best:g}, by {_FOLDS}-fold cross-validation")
    return best
