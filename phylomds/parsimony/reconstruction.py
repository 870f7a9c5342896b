"""Ancestral genomes by Fitch's (1971) parsimony, 64 sites at a time."""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Ints, Words
from phylomds.data.bits import lowest_bit
from phylomds.parsimony.genomes import Genomes
from phylomds.runtime.jit import kernel, subroutine
from phylomds.tree.tree import Tree

_ALL, _ONE = ~np.uint64(0), np.uint64(1)


class Changes(NamedTuple):
    """In the order of the sites."""

    nodes: Ints
    sites: Ints
    old: Ints
    new: Ints


def mutations_on(tree: Tree, genomes: Genomes) -> Changes:
    """The fewest changes on a binary tree's edges. The root's are from the reference."""
    return _changes(tree, genomes, np.column_stack([np.arange(len(tree.parents)), tree.parents]), 2)


def ancestors(tree: Tree, genomes: Genomes, nodes: Ints) -> Changes:
    """How these nodes differ from the reference. They are numbered by their places in `nodes`."""
    return _changes(
        tree,
        genomes,
        np.column_stack([nodes, np.full(len(nodes), -1)]),
        2 * int(np.diff(genomes.bounds).mean() + 1),
    )


def _changes(tree: Tree, genomes: Genomes, pairs: Ints, usual: int) -> Changes:
    """`usual` is a guess at the changes of a pair. If it is too low, the work is done again."""
    sets, capacity = np.empty((len(tree.parents) + 1, 4), np.uint64), usual * len(pairs) + 65536
    while True:
        found, cursors = np.empty((capacity, 4), np.int64), genomes.bounds[:-1].copy()
        if (count := _fitch(tree.parents, genomes, pairs, sets, cursors, found)) <= capacity:
            return Changes(*found[:count].T.copy())
        capacity = count


@subroutine
def _fill_leaves(genomes: Genomes, first: int, sets: Words, cursors: Ints) -> None:
    """The last row of `sets` is the reference. `cursors` has each taxon's next entry."""
    sets[-1, :] = 0
    for bit in range(64):
        state = genomes.reference[first + bit] if first + bit < len(genomes.reference) else 0
        sets[-1, state] |= _ONE << np.uint64(bit)
    for node in range(len(sets) - 1):
        for state in range(4):
            sets[node, state] = sets[-1, state] if node < len(cursors) else _ALL
    for taxon in range(len(cursors)):
        for entry in range(cursors[taxon], genomes.bounds[taxon + 1]):
            start, stop = genomes.starts[entry] - first, genomes.stops[entry] - first
            if start >= 64:
                break
            run = (_ALL << np.uint64(max(start, 0))) & (_ALL >> np.uint64(max(64 - stop, 0)))
            for state in range(4):
                is_possible = genomes.sets[entry] >> state & 1
                sets[taxon, state] = (
                    sets[taxon, state] | run if is_possible else sets[taxon, state] & ~run
                )
            cursors[taxon] += stop <= 64


@kernel
def _fitch(
    parents: Ints, genomes: Genomes, pairs: Ints, sets: Words, cursors: Ints, found: Ints
) -> int:
    """List where each pair of (node, other) differs, as far as `found` holds them.

    Returns the count.
    """
    count = 0
    for first in range(0, len(genomes.reference), 64):
        _fill_leaves(genomes, first, sets, cursors)
        for node in range(len(parents) - 1):
            above, apart = parents[node], _ALL
            for state in range(4):
                apart &= ~(sets[node, state] & sets[above, state])
            for state in range(4):
                own, other = sets[node, state], sets[above, state]
                # The root's last child is the rest of the tree, and adds no states to it.
                either = other if node == len(parents) - 2 else own | other
                sets[above, state] = own & other | apart & either
        # A node keeps its parent's state if it can, and otherwise takes its first.
        for node in range(len(parents) - 1, -1, -1):
            above, is_open = parents[node], _ALL
            for state in range(4):
                is_open &= ~(sets[node, state] & sets[above, state])
            for state in range(4):
                own = sets[node, state]
                sets[node, state], is_open = own & (sets[above, state] | is_open), is_open & ~own
        for pair in range(len(pairs)):
            node, other, differing = pairs[pair, 0], pairs[pair, 1], np.uint64(0)
            for state in range(3):
                differing |= sets[node, state] ^ sets[other, state]
            while differing:
                bit, old, new = lowest_bit(differing), 0, 0
                for state in range(4):
                    old = state if sets[other, state] >> np.uint64(bit) & _ONE else old
                    new = state if sets[node, state] >> np.uint64(bit) & _ONE else new
                if count < len(found):
                    found[count, 0], found[count, 1] = pair, first + bit
                    found[count, 2], found[count, 3] = old, new
                count, differing = count + 1, differing & differing - _ONE
    return count
