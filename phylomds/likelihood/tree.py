"""A tree of any size under the engine, a piece at a time.

Only the vectors at the cuts are kept, so memory grows with the number of pieces, and each piece's
vectors stay in the CPU's cache while it is worked on.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from phylomds.data.arrays import Floats, Ints
from phylomds.data.pieces import Piece, cut, rejoin
from phylomds.data.surgery import edges_from_links, links_from_edges
from phylomds.data.tree import Tree
from phylomds.likelihood.engine import (
    SHORTEST,
    Engine,
    differentiate,
    log_likelihood,
    look_out,
    make_engine,
    room_for,
    vector_rows,
    vector_size,
)
from phylomds.likelihood.model import Model
from phylomds.likelihood.patterns import Patterns
from phylomds.runtime.messages import tracked
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import parallel_each, parallel_map, thread_count

Result = TypeVar("Result")

_PIECE_SIZES = (8, 100)
# Pieces shrink for long alignments, to keep a piece's vectors within about this many numbers.
_PIECE_NUMBERS = 50_000_000


@dataclass(frozen=True, eq=False)
class FittedTree:
    """An unrooted binary tree on three or more patterns' taxa, and a model with no unknowns."""

    patterns: Patterns
    model: Model
    links: Ints
    lengths: Floats
    floor: float = SHORTEST
    # Memory to use again: fresh pages would cost more than the arithmetic on them.
    spare_rooms: list[Floats] = field(default_factory=list)

    @classmethod
    def of(cls, patterns: Patterns, model: Model, tree: Tree) -> "FittedTree":
        """From a tree with the patterns' leaves, in their order."""
        tree = tree.binary()
        lengths = np.maximum(tree.lengths[:-1], SHORTEST)
        return cls(patterns, model, *links_from_edges(tree.edges(), lengths))

    def tree(self, labels: list[str] | None = None) -> Tree:
        """Labels are in the order of `edges_from_links`. The shortest length becomes 0."""
        edges, lengths = edges_from_links(self.links, self.lengths)
        lengths[lengths <= SHORTEST] = 0
        return Tree.from_edges(self.patterns.names, edges, lengths, self.links[0, 0], labels)

    def with_weights(self, weights: Floats) -> "FittedTree":
        return replace(self, patterns=replace(self.patterns, weights=weights))

    def pieces(self, rng: np.random.Generator | None = None) -> "Pieces":
        return Pieces(self, np.float32, rng or np.random.default_rng(0))

    def site_logs(self, precision: DTypeLike = np.float64) -> Floats:
        """The log-likelihood of each pattern."""
        return Pieces(self, precision, np.random.default_rng(0)).site_logs()

    def log_likelihood(self) -> float:
        return float((self.site_logs() * self.patterns.weights).sum())

    def slopes(self) -> tuple[float, Floats]:
        """The log-likelihood, and its derivative by each length, laid out as those are."""
        pieces = Pieces(self, np.float64, np.random.default_rng(0))
        slopes = np.zeros(self.links.shape)

        def measure(piece: Piece) -> float:
            own = np.zeros(piece.links.shape)
            with pieces.engine(piece) as engine:
                value = differentiate(engine, own)
            slopes[piece.taxa, 0], slopes[piece.inner] = (
                own[: len(piece.taxa), 0],
                own[piece.tip_count :],
            )
            return value

        return pieces.each(measure)[0], slopes

    def engine(self, precision: DTypeLike = np.float32) -> Engine:
        """An engine on a copy of the whole tree, for work that cannot be done in pieces."""
        taxa, weights = len(self.patterns), self.patterns.weights
        _require_room(vector_rows(taxa) * thread_count(), self, precision)
        room = room_for(taxa, self.model, len(weights), precision)
        possible = self.patterns.possible_states(np.arange(taxa))
        return make_engine(
            self.links.copy(), self.lengths.copy(), self.model, possible, weights, room
        )


def _require_room(rows: int, fitted: FittedTree, precision: DTypeLike) -> None:
    size = vector_size(fitted.model, len(fitted.patterns.weights)) * np.dtype(precision).itemsize
    require_memory(rows * size, "the likelihood", "use fewer sites")


def _piece_size(numbers: int) -> int:
    return int(np.clip(_PIECE_NUMBERS // (6 * numbers), *_PIECE_SIZES))


def memory_needed(taxa: int, patterns: int, states: int, categories: int) -> float:
    """About the peak of a search: pieces in single precision, and one pass in double."""
    numbers = patterns * categories * (states + 1)
    size = _piece_size(numbers)
    pieces = 1 if taxa <= 2 * size else taxa / (0.8 * size)
    rows = min(thread_count(), pieces) * 2 * min(taxa, 1.5 * size)
    return 8.0 * numbers * (2 * pieces + rows) + 4.0 * taxa * patterns


class Pieces:
    """A tree cut up, with the vectors on the sides of its cuts."""

    def __init__(self, whole: FittedTree, precision: DTypeLike, rng: np.random.Generator) -> None:
        self.whole = whole
        numbers = vector_size(whole.model, len(whole.patterns.weights))
        size = _piece_size(numbers)
        self.all = cut(whole.links, whole.lengths, size, rng)
        self._most_tips = min(len(whole.patterns), 2 * size + 1)
        rows = 2 * len(self.all) + min(thread_count(), len(self.all)) * vector_rows(self._most_tips)
        _require_room(rows, whole, precision)
        self._sides = np.empty((2 * len(self.all) - 2, numbers), precision)

    def __len__(self) -> int:
        return len(self.all)

    def site_logs(self) -> Floats:
        self._pass_vectors(downward=False)
        with self.engine(self.all[-1]) as engine:
            log_likelihood(engine)
            return engine.work.site_logs

    def each(self, task: Callable[[Piece], Result]) -> list[Result]:
        """Do a task for every piece, on threads. It may use that piece's `engine`."""
        self._pass_vectors(downward=False)
        self._pass_vectors(downward=True)
        return list(tracked("pieces", len(self.all), parallel_map(task, self.all)))

    def rejoined(self) -> FittedTree:
        links, lengths = rejoin(self.all)
        return replace(self.whole, links=links, lengths=lengths)

    @contextmanager
    def engine(self, piece: Piece) -> Iterator[Engine]:
        """An engine that edits the piece."""
        patterns, model, room = self.whole.patterns, self.whole.model, self._borrow_room()
        possible = patterns.possible_states(piece.taxa)
        for row, side in enumerate(piece.sides.tolist(), len(piece.links)):
            room[row] = self._sides[side]
        tree, data = (piece.links, piece.lengths), (possible, patterns.weights)
        yield make_engine(*tree, model, *data, room, self.whole.floor)
        self.whole.spare_rooms.append(room)

    def _borrow_room(self) -> Floats:
        while True:
            try:
                room = self.whole.spare_rooms.pop()
            except IndexError:
                patterns = len(self.whole.patterns.weights)
                return room_for(self._most_tips, self.whole.model, patterns, self._sides.dtype)
            if room.dtype == self._sides.dtype:
                return room

    def _pass_vectors(self, *, downward: bool) -> None:
        """Fill the sides under the cuts, or after that the sides above them."""
        heights: list[int] = []
        for piece in self.all:
            below = piece.sides[piece.sides % 2 == 0] // 2
            heights.append(1 + max((heights[number] for number in below.tolist()), default=0))

        def look(number: int) -> None:
            piece = self.all[number]
            if len(stubs := np.flatnonzero(piece.sides % 2 != downward)):
                with self.engine(piece) as engine:
                    for stub in stubs.tolist():
                        row = look_out(engine, len(piece.taxa) + stub)
                        self._sides[piece.sides[stub] ^ 1] = engine.work.vectors[row]

        order = sorted(range(len(self.all)), key=heights.__getitem__, reverse=downward)
        for _, level in groupby(order, heights.__getitem__):
            parallel_each(look, list(level))
