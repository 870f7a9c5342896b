"""Hill climbing on the quartet score, by moving leaves and subtrees.

A move changes only the nodes on its path, so the gains of moves with separate paths add up, and
one round makes many.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.runtime.jit import inlined, kernel
from phylomds.species.genes import Genes
from phylomds.species.quartets import Colourings, Reals, count_quartets
from phylomds.species.sides import KEY, Sides
from phylomds.tree.binary import BinaryTree, fill_preorder, regraft, slot_of

# The counts are sums in single precision: a smaller share of them is no gain.
_ROUNDING = 4e-6
_MOST_ROUNDS = 500
_KEPT_BYTES = 2e8
_MIXERS = np.random.default_rng(0).integers(1 << 62, size=4) * 2 + 1
_OTHER_SLOTS = np.array([[1, 2], [0, 2], [0, 1]])


class Climber:
    """Climbs on one set of genes, and remembers the nodes and edges that it has counted.

    `is_single` flags the taxa of which no gene has two leaves.
    """

    def __init__(self, genes: Genes, is_single: Flags) -> None:
        self.genes, self.is_single = genes, is_single
        self._nodes: dict[int, Any] = {}
        self._edges: dict[int, Any] = {}

    def climb(self, tree: BinaryTree, radius: int) -> None:
        """Improve the tree in place. Leaves may go anywhere, and subtrees past `radius` nodes."""
        for _ in range(_MOST_ROUNDS):
            sides = Sides.of(tree)
            found = [self._leaf_moves(tree, sides), *self._subtree_moves(tree, sides, 1)]
            if radius > 1 and not any(len(gains) for gains, _ in found):
                found = self._subtree_moves(tree, sides, radius)
            gains, moves = map(np.concatenate, zip(*found))
            if not len(gains):
                break
            best_first = moves[np.argsort(-gains, kind="stable")]
            _make_moves(tree, sides, best_first, np.zeros(len(sides.parents), np.bool_))

    def nodes(self, sides: Sides) -> tuple[Floats, Reals]:
        """For each inner node, its share of the score, and what each taxon has on each side."""
        size = len(sides.order)

        def count(new: Ints) -> Any:
            around = sides.around(size + new)
            by_part, of_taxa = count_quartets(self.genes, around, by_taxon=True)
            return zip(by_part.trace(axis1=1, axis2=2) / 4, of_taxa)

        if 12 * size * len(self._nodes) > _KEPT_BYTES:
            self._nodes.clear()
        keys = sides.table[size:, :, KEY] @ _MIXERS[:3]
        scores, of_taxa = zip(*_recalled(self._nodes, keys, count))
        return np.array(scores), np.array(of_taxa)

    def _leaf_moves(self, tree: BinaryTree, sides: Sides) -> tuple[Floats, Ints]:
        size, nodes = len(sides.order), len(sides.parents)
        gains, moves = np.zeros(size), np.zeros((size, 4), np.int64)
        if self.is_single.any():
            work, totals = np.empty((3, nodes), np.int64), np.empty(nodes)
            of_taxa = self.nodes(sides)[1]
            _best_places(tree.adjacency, of_taxa, self.is_single, work, totals, gains, moves)
        return gains[gains > 0], moves[gains > 0]

    def _subtree_moves(
        self, tree: BinaryTree, sides: Sides, radius: int
    ) -> list[tuple[Floats, Ints]]:
        """Walk all subtrees outward, a node at a time. Those that lose least walk on."""
        adjacency, size, found = tree.adjacency, len(sides.order), []
        home, slot, way = np.unravel_index(
            np.arange(6 * size, 6 * len(adjacency)), (2 * size, 3, 2)
        )
        last, node = home, adjacency[home, _OTHER_SLOTS[slot, way]]
        gained, lost = np.zeros((2, len(home)))
        for step in range(radius):
            walking = np.flatnonzero(node >= size)
            if step:
                # Single leaves have been tried everywhere.
                mover = adjacency[home[walking], slot[walking]]
                walking = walking[(mover >= size) | ~self.is_single[mover % size]]
                merit = (gained[walking] + 1) / (lost[walking] + 1)
                walking = walking[np.argsort(-merit, kind="stable")[: max(size, 64)]]
            home, slot, last, node = home[walking], slot[walking], last[walking], node[walking]
            back = (adjacency[node] == last[:, None]).argmax(axis=1)
            slots = np.column_stack([back, _OTHER_SLOTS[back]])
            arcs = np.hstack([sides.table[node[:, None], slots], sides.table[home, slot][:, None]])
            counts = self._resolutions(sides, arcs)
            gained = (gained[walking, None] + counts[:, 1:]).ravel()
            lost = (lost[walking] + counts[:, 0]).repeat(2)
            home, slot, last = home.repeat(2), slot.repeat(2), node.repeat(2)
            node = adjacency[last, slots[:, 1:].ravel()]
            gains = gained * (1 - _ROUNDING) - lost * (1 + _ROUNDING)
            moves = np.column_stack([home, adjacency[home, slot], last, node])
            found.append((gains[gains > 0], moves[gains > 0]))
        return found

    def _resolutions(self, sides: Sides, arcs: Ints) -> Floats:
        """The quartets that join the fourth arc with each of the others. It lies in the first."""
        keys = arcs[:, :, KEY].copy()
        keys[:, 0] -= keys[:, 3]
        # Numbered by their keys, the four parts are the same whichever of them moves.
        parts = arcs[:, :, KEY] = keys.argsort(axis=1).argsort(axis=1)

        def count(new: Ints) -> Any:
            return count_quartets(self.genes, Colourings(sides.order, arcs[new]))[0][:, 3].tolist()

        known = _recalled(self._edges, np.sort(keys, axis=1) @ _MIXERS, count)
        # Parts i and j are together when part 3 is with part i ^ j ^ 3.
        partners = parts[:, :3] ^ parts[:, 3:] ^ 3
        return np.take_along_axis(np.array(known).reshape(-1, 3), partners, axis=1)


def _recalled(memory: dict[int, Any], keys: Ints, count: Callable[[Ints], Any]) -> list[Any]:
    """The value of each key. `count` gets the places of those that are new."""
    listed = keys.tolist()
    if new := {key: place for place, key in enumerate(listed) if key not in memory}:
        memory.update(zip(new, count(np.array([*new.values()]))))
    return [memory[key] for key in listed]


@kernel
def _best_places(
    adjacency: Ints,
    of_taxa: Reals,
    is_single: Flags,
    work: Ints,
    totals: Floats,
    gains: Floats,
    moves: Ints,
) -> None:
    """Each leaf's best move: its attachment, itself, and the near and far end of the new edge."""
    size, order, parents = len(gains), work[0], work[1]
    for leaf in range(size):
        if not is_single[leaf]:
            continue
        fill_preorder(adjacency, leaf, order, parents, work[2])
        totals[order[1]] = 0
        for far in order[2:]:
            near = parents[far]
            gained = of_taxa[near - size, slot_of(adjacency, near, far), leaf]
            lost = of_taxa[near - size, slot_of(adjacency, near, parents[near]), leaf]
            totals[far] = totals[near] + gained * (1 - _ROUNDING) - lost * (1 + _ROUNDING)
            if totals[far] > gains[leaf]:
                gains[leaf], move = totals[far], moves[leaf]
                move[0], move[1], move[2], move[3] = order[1], leaf, near, far


@inlined
def _path_is_free(sides: Sides, one: int, other: int, is_taken: Flags, take: bool) -> bool:
    while True:
        if sides.depths[one] < sides.depths[other]:
            one, other = other, one
        if is_taken[one]:
            return False
        is_taken[one] = take
        if one == other:
            return True
        one = sides.parents[one]


@kernel
def _make_moves(tree: BinaryTree, sides: Sides, moves: Ints, is_taken: Flags) -> None:
    adjacency = tree.adjacency
    for move in moves:
        home, subtree, near, far = move[0], move[1], move[2], move[3]
        if (
            adjacency[home, slot_of(adjacency, home, subtree)] == subtree
            and adjacency[near, slot_of(adjacency, near, far)] == far
            and _path_is_free(sides, home, near, is_taken, False)
        ):
            _path_is_free(sides, home, near, is_taken, True)
            regraft(tree, home, subtree, near, far)
