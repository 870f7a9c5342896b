"""A tree of any size under the engine, one subproblem at a time.

Only the partials at the cuts are kept, so memory grows with the number of subproblems, and the
partials of each stay in the CPU's cache while it is worked on.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import DTypeLike

from phylomds.data.arrays import Floats
from phylomds.likelihood.engine import (
    SHORTEST,
    Engine,
    buffer_rows,
    differentiate,
    log_likelihood,
    make_engine,
    new_buffer,
    outside_partials,
)
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.site_models import Models, ModelTables, tables_for
from phylomds.runtime.messages import tracked
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_each, parallel_map, thread_count
from phylomds.tree.binary import BinaryTree
from phylomds.tree.constraint import Constraint
from phylomds.tree.subproblems import Subproblem, cut, rejoin
from phylomds.tree.tree import Tree

_SUBPROBLEM_SIZES = (24, 100)
# Subproblems shrink for long alignments, to keep their partials within about this many numbers.
_SUBPROBLEM_NUMBERS = 50_000_000
# A longer alignment is scored so many patterns at a time.
_STRETCH = 4096
# Weights above these need double precision: in a search, and in the differences of a gradient.
_HEAVY_IN_SEARCH, _HEAVY = 50_000, 3000


class _Buffers:
    """Memory to use again: fresh pages would cost more than the arithmetic on them."""

    def __init__(self) -> None:
        self._spare: list[tuple[tuple[object, ...], Floats]] = []

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Buffers, ()

    @contextmanager
    def lent(self, tips: int, tables: ModelTables, precision: DTypeLike) -> Iterator[Floats]:
        key = tips, tables.cells, tables.basis.shape[2], np.dtype(precision)
        try:
            while (entry := self._spare.pop())[0] != key:
                pass
        except IndexError:
            entry = key, new_buffer(tips, tables, precision)
        yield entry[1]
        self._spare.append(entry)


@dataclass(frozen=True, eq=False)
class FittedTree:
    """A tree on three or more patterns' taxa, and for each partition a model with no unknowns."""

    patterns: Patterns
    models: Models
    tree: BinaryTree
    floor: float = SHORTEST
    constraint: Constraint = field(default_factory=Constraint.none)
    buffers: _Buffers = field(default_factory=_Buffers)

    @classmethod
    def of(cls, patterns: Patterns, models: Models, tree: Tree) -> FittedTree:
        """From a tree with the patterns' leaves, in their order."""
        return cls(patterns, models, BinaryTree.of(tree.binary(), SHORTEST))

    @cached_property
    def tables(self) -> ModelTables:
        return tables_for(self.models, self.patterns)

    def to_tree(self, labels: Sequence[str] | None = None) -> Tree:
        """Labels are in the order of the edges. The shortest length becomes 0."""
        lengths = self.tree.edges()[1]
        return self.tree.to_tree(self.patterns.names, lengths * (lengths > SHORTEST), labels)

    def with_lengths(self, lengths: Floats) -> FittedTree:
        return replace(self, tree=self.tree.with_lengths(lengths))

    def with_weights(self, weights: Floats) -> FittedTree:
        return replace(self, patterns=replace(self.patterns, weights=weights))

    @property
    def precision(self) -> DTypeLike:
        """That of a search. A pattern's weight multiplies its rounding errors."""
        return np.float64 if self.patterns.weights.max() > _HEAVY_IN_SEARCH else np.float32

    def subproblems(
        self, rng: np.random.Generator | None = None, precision: DTypeLike | None = None
    ) -> Subproblems:
        parts = cut(self.tree, _subproblem_size(self.tables.cells), rng or np.random.default_rng(0))
        return Subproblems(self, parts, precision or self.precision)

    def scorer(self, precision: DTypeLike) -> Callable[[Models], Floats]:
        """The function from any models to the log-likelihood of each pattern on this tree."""
        precision = np.float64 if self.patterns.weights.max() > _HEAVY else precision
        patterns = self.patterns
        parts = cut(self.tree, _SUBPROBLEM_SIZES[1], np.random.default_rng(0))
        if len(patterns.weights) * len(patterns) < 64 * _STRETCH or patterns.conditioned.any():
            stretches = [(patterns, slice(None))]
        else:
            stretches = [*map(patterns.stretch, blocks(len(patterns.weights), _STRETCH))]

        def score(models: Models) -> Floats:
            def of_stretch(stretch: tuple[Patterns, slice]) -> Floats:
                own = replace(self, patterns=stretch[0], models=models[stretch[1]])
                return Subproblems(own, parts, precision).site_log_likelihoods()

            return np.concatenate(list(parallel_map(of_stretch, stretches)))

        return score

    def log_likelihood(self) -> float:
        return float((self.scorer(np.float64)(self.models) * self.patterns.weights).sum())

    def gradient(self) -> tuple[float, Floats]:
        """The log-likelihood, and its derivative by each length, in the order of the edges."""
        subproblems = self.subproblems(precision=np.float64)
        gradient = np.zeros(self.tree.lengths.shape)

        def measure(each: Subproblem) -> float:
            own = np.zeros(each.tree.lengths.shape)
            with subproblems.engine(each) as engine:
                value = differentiate(engine, own)
            gradient[each.taxa, 0] = own[: len(each.taxa), 0]
            gradient[each.inner] = own[each.tip_count :]
            return value

        return subproblems.each(measure)[0], self.tree.with_lengths(gradient).edges()[1]

    def engine(self, precision: DTypeLike = np.float32) -> Engine:
        """An engine on a copy of the whole tree, for work that cannot be done in parts."""
        taxa, tables = len(self.patterns), self.tables
        _require_rows(buffer_rows(taxa) * thread_count(), tables, precision)
        tips = self.patterns.possible_states(np.arange(taxa)), list[Floats]()
        buffer = new_buffer(taxa, tables, precision)
        return make_engine(self.tree.copy(), tips, self.patterns.weights, tables, buffer)


def _require_rows(rows: int, tables: ModelTables, precision: DTypeLike) -> None:
    size = tables.cells * np.dtype(precision).itemsize
    require_memory(rows * size, "the likelihood", "use fewer sites or threads")


def _subproblem_size(cells: int) -> int:
    return int(np.clip(_SUBPROBLEM_NUMBERS // (6 * cells), *_SUBPROBLEM_SIZES))


def memory_needed(taxa: int, patterns: int, states: int, categories: int) -> float:
    """About the peak of a search."""
    cells = patterns * categories * (states + 1)
    size = _subproblem_size(cells)
    count = 1 if taxa <= 2 * size else taxa / (0.8 * size)
    rows = min(thread_count(), count) * 2 * min(taxa, 1.8 * size)
    return 4.0 * cells * (2 * count + rows) + 3.0 * taxa * patterns


class Subproblems:
    """A tree cut up, with the partials on the sides of its cuts."""

    def __init__(self, whole: FittedTree, parts: list[Subproblem], precision: DTypeLike) -> None:
        self.whole, self.all, self._precision = whole, parts, precision
        # A buffer's size is part of its key, so it must not depend on the cut.
        most = max(each.tip_count for each in parts)
        self._most_tips = min(len(whole.patterns), max(most, 2 * _SUBPROBLEM_SIZES[1] + 1))
        if len(parts) > 1:
            _require_rows(2 * len(parts), whole.tables, precision)
        self._sides = np.empty((2 * len(parts) - 2, whole.tables.cells), precision)

    def __len__(self) -> int:
        return len(self.all)

    def site_log_likelihoods(self) -> Floats:
        self._fill_sides(downward=False)
        with self.engine(self.all[-1]) as engine:
            log_likelihood(engine)
            return engine.work.site_log_likelihoods

    def each[Result](self, task: Callable[[Subproblem], Result]) -> list[Result]:
        """Do a task for every subproblem, on threads. It may use that subproblem's `engine`."""
        self._prepare()
        return list(tracked("subproblems", len(self.all), parallel_map(task, self.all)))

    def _prepare(self) -> None:
        self._fill_sides(downward=False)
        self._fill_sides(downward=True)

    def patterns_of(self, subproblem: Subproblem) -> Patterns:
        """Those that its engine scores. In a sparse tree, each subproblem has its own."""
        return self.whole.patterns

    def rejoined(self) -> FittedTree:
        return replace(self.whole, tree=rejoin(self.all))

    @cached_property
    def _constraints(self) -> dict[int, Constraint]:
        found = self.whole.constraint.within(self.all)
        return {int(each.inner[0]): own for each, own in zip(self.all, found)}

    def constraint_of(self, subproblem: Subproblem) -> Constraint:
        return self._constraints[int(subproblem.inner[0])]

    @contextmanager
    def engine(self, subproblem: Subproblem) -> Iterator[Engine]:
        """An engine that edits the subproblem's tree."""
        whole, sides = self.whole, [self._sides[side] for side in subproblem.sides.tolist()]
        tips = whole.patterns.possible_states(subproblem.taxa), sides
        weights = whole.patterns.weights
        with whole.buffers.lent(self._most_tips, whole.tables, self._precision) as buffer:
            yield make_engine(subproblem.tree, tips, weights, whole.tables, buffer, whole.floor)

    def _fill_sides(self, *, downward: bool) -> None:
        """Fill the sides under the cuts, or after that the sides above them."""
        if len(self.all) == 1:
            return
        heights: list[int] = []
        for each in self.all:
            below = each.sides[each.sides % 2 == 0] // 2
            heights.append(1 + max((heights[number] for number in below.tolist()), default=0))

        def fill(number: int) -> None:
            each = self.all[number]
            if len(places := np.flatnonzero(each.sides % 2 != downward)):
                with self.engine(each) as engine:
                    for place in places.tolist():
                        partials = outside_partials(engine, len(each.taxa) + place)
                        self._sides[each.sides[place] ^ 1] = partials

        order = sorted(range(len(self.all)), key=heights.__getitem__, reverse=downward)
        for _, level in groupby(order, heights.__getitem__):
            parallel_each(fill, list(level))
