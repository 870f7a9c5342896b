"""Geodesics in the tree space of Billera, Holmes and Vogtmann, after Owen and Provan (2011).

A point is a row of split ids and a row of lengths; length 0 means absent. On the way from one point
to another, the splits that they do not share are exchanged in groups (A, B). A group turns at the
fraction t = |A| / (|A| + |B|) of the way, where its A have shrunk to nothing and its B begin to
grow. Those fractions say everything:

    distance^2 = sum over shared (a - b)^2 + sum over A of a^2 / t + sum over B of b^2 / (1 - t)
"""

import math
from dataclasses import dataclass

import numpy as np

from phylomds.data.arrays import Flags, Floats, Ints, Words
from phylomds.graphs.flow import UNREACHED, saturate
from phylomds.runtime.jit import allocating_kernel, allocating_subroutine, subroutine
from phylomds.runtime.messages import log
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_each
from phylomds.tree.clades import clade_bits, conflict, first_member, holds, nesting
from phylomds.tree.splits import SplitTable
from phylomds.treespace.vectors import Row


@dataclass(frozen=True)
class Sample:
    """Trees as points, by their inner edges."""

    bits: Words
    ids: Ints
    lengths: Floats
    around: Ints

    @classmethod
    def of(cls, table: SplitTable) -> Sample:
        unshared = min(table.sizes.max(), table.count - table.sizes.min())
        require_memory(9.0 * unshared**2, "a geodesic between trees this different")
        if (table.lengths < 0).any():
            log.warning("negative lengths of inner edges count as 0 in tree space")
        return cls(clade_bits(table), table.ids, np.maximum(table.lengths, 0), nesting(table))

    def seen_from(
        self, ids: Ints, lengths: Floats, trees: Ints | slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """The squared distances to the trees, from one point or from a point for each.

        Also where each tree seems to lie along each of the point's splits: at its own length if it
        has the split, and otherwise at or below 0.
        """
        to_ids, to_lengths, around = self.ids[trees], self.lengths[trees], self.around[trees]
        shape = len(to_ids), ids.shape[-1]
        from_ids = np.array(np.broadcast_to(ids, shape), order="C")
        from_lengths = np.array(np.broadcast_to(lengths, shape), order="C")
        squares, images = np.empty(len(to_ids)), np.zeros(shape)

        def measure(part: slice) -> None:
            points = from_ids[part], from_lengths[part], to_ids[part], to_lengths[part]
            _measure(self.bits, *points, around[part], squares[part], images[part])

        parallel_each(measure, blocks(len(to_ids), 20_000 // (1 + shape[1])))
        return squares, images


def geodesic(table: SplitTable, *, interior: bool) -> Row:
    table.require_lengths("the geodesic distance", leaves=not interior)
    sample = Sample.of(table)

    def row(one: int, others: slice) -> Floats:
        squares, _ = sample.seen_from(sample.ids[one], sample.lengths[one], others)
        if not interior:
            squares += np.square(table.leaf_lengths[others] - table.leaf_lengths[one]).sum(axis=1)
        return np.sqrt(squares)

    return row


@allocating_kernel
def _measure(
    bits: Words,
    from_ids: Ints,
    from_lengths: Floats,
    to_ids: Ints,
    to_lengths: Floats,
    around: Ints,
    squares: Floats,
    images: Floats,
) -> None:
    slots = np.full(len(bits), -1)
    for pair in range(len(squares)):
        a, b = from_lengths[pair], to_lengths[pair]
        partners, left, right = solve(bits, slots, from_ids[pair], a, to_ids[pair], b, around[pair])
        total = 0.0
        for split in range(len(a)):
            if a[split] > 0:
                shared = partners[split] >= 0
                image = images[pair, split] = (
                    b[partners[split]] if shared else -a[split] * left[split]
                )
                total += (a[split] - image) * ((a[split] - image) if shared else a[split])
        for split in range(len(b)):
            if right[split] >= 0:
                total += b[split] ** 2 * (1 + right[split])
        squares[pair] = total


@allocating_subroutine
def solve(
    bits: Words, slots: Ints, from_ids: Ints, a: Floats, to_ids: Ints, b: Floats, around: Ints
) -> tuple[Ints, Floats, Floats]:
    """For the first point's splits: their places in the second or -1, and their |B| / |A|.

    For the second's, |A| / |B|, or -1 if shared. `around` is the second's `nesting`. `slots` is
    all -1, and is left so.
    """
    ids, lengths = np.concatenate((from_ids, to_ids)), np.concatenate((a, b))
    partners, ratios = np.full(len(a), -1), np.zeros(len(ids))
    left, right = ratios[: len(a)], ratios[len(a) :]
    for split in range(len(b)):
        if b[split] > 0:
            slots[to_ids[split]] = split
    for split in range(len(a)):
        if a[split] > 0 and slots[from_ids[split]] >= 0:
            partners[split] = slots[from_ids[split]]
            right[partners[split]] = -1
    for split in range(len(b)):
        if b[split] > 0:
            slots[to_ids[split]] = -1

    # No conflict reaches across a shared split, so the regions between those are solved apart.
    heads, following = np.full(len(b) + 1, -1), np.empty(len(ids), np.int64)
    for node in range(len(ids) - 1, -1, -1):
        if lengths[node] > 0 and (partners[node] < 0 if node < len(a) else ratios[node] == 0):
            region = _region(bits, ids[node], to_ids, right, around)
            following[node], heads[region] = heads[region], node
    nodes = np.empty(len(ids), np.int64)
    for node in heads:
        rows = count = 0
        while node >= 0:
            nodes[count], count, rows = node, count + 1, rows + (node < len(a))
            node = following[node]
        if 0 < rows < count:
            _solve_region(bits, ids, lengths, nodes[:count], rows, ratios)
    return partners, left, right


@subroutine
def _region(bits: Words, clade: int, to_ids: Ints, right: Floats, around: Ints) -> int:
    """The smallest shared split that holds a clade, or -1."""
    taxa, split = len(around) - len(to_ids), around[first_member(bits, clade)]
    while split >= 0 and not (right[split] < 0 and holds(bits, to_ids[split], clade)):
        split = around[taxa + split]
    return split


@allocating_subroutine
def _solve_region(
    bits: Words, ids: Ints, lengths: Floats, nodes: Ints, rows: int, ratios: Floats
) -> None:
    """The graph's nodes are the rows, then the columns; conflicts are its edges."""
    clash, squares = np.empty((rows, len(nodes) - rows), np.bool_), np.empty(len(nodes))
    for place, node in enumerate(nodes):
        squares[place] = lengths[node] ** 2
    for row in range(rows):
        for column in range(len(nodes) - rows):
            clash[row, column] = conflict(bits, ids[nodes[row]], ids[nodes[rows + column]])
    for place, ratio in enumerate(_ratios(clash, squares)):
        ratios[nodes[place]] = ratio


@allocating_subroutine
def _ratios(clash: Flags, squares: Floats) -> Floats:
    """Split groups by a least-weight vertex cover until none has one that weighs under 1.

    Returns for each node the norm of its group's other side over that of its own.
    """
    rows, count = len(clash), len(squares)
    ratios, capacity, flow = np.zeros(count), np.empty(count), np.empty(clash.shape)
    work = np.empty((5, count + 1), np.int64)
    nodes, came_from, queue, starts, stops = work[0], work[1], work[2], work[3], work[4]
    for node in range(count):
        nodes[node] = node
    starts[0], stops[0], pending = 0, count, 1
    while pending:
        pending -= 1
        start, stop = starts[pending], stops[pending]
        group, in_a, square_a, square_b = nodes[start:stop], 0, 0.0, 0.0
        for node in group:
            in_a += node < rows
            square_a += squares[node] * (node < rows)
            square_b += squares[node] * (node >= rows)
        if square_a == 0 or square_b == 0:
            continue
        for node in group:
            capacity[node] = squares[node] / (square_a if node < rows else square_b)
        saturate(clash, group[:in_a], group[in_a:], capacity, flow, came_from, queue)
        # The cover is the rows that the last search missed and the columns that it reached. Those
        # rows can turn early with the other columns.
        early = 0
        for node in group:
            early += came_from[node] == UNREACHED
        if early == 0 or early == len(group):
            for node in group:
                ratios[node] = math.sqrt(
                    square_b / square_a if node < rows else square_a / square_b
                )
            continue
        first, second = 0, early
        for node in group:
            if came_from[node] == UNREACHED:
                queue[first], first = node, first + 1
            else:
                queue[second], second = node, second + 1
        for place in range(len(group)):
            group[place] = queue[place]
        stops[pending], starts[pending + 1], stops[pending + 1] = start + early, start + early, stop
        pending += 2
    return ratios
