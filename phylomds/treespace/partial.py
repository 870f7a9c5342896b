"""The Robinson-Foulds distances of trees that lack taxa, each pair on the leaves that it shares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Flags, Floats, Ints, Words
from phylomds.runtime.jit import kernel, signed, subroutine
from phylomds.tree.splits import leaf_keys
from phylomds.tree.tree import Tree
from phylomds.treespace.vectors import Row


class _Forest(NamedTuple):
    """Tree t has the nodes from `bounds[t]` to `bounds[t + 1]`."""

    bounds: Ints
    parents: Ints
    taxa: Ints  # an inner node has one more than the last taxon, which no tree has
    has_taxon: Flags  # (trees, taxa + 1)
    keys: Words


def partial_rf(trees: Sequence[Tree], *, normalised: bool) -> Row:
    """Pairs that share under four leaves get NaN."""
    numbers: dict[str, int] = {}
    leaves = [
        [numbers.setdefault(x.replace(" ", "_"), len(numbers)) for x in t.names] for t in trees
    ]
    has_taxon = np.zeros((len(trees), len(numbers) + 1), bool)
    for row, own in zip(has_taxon, leaves):
        row[own] = True
    taxa = [own + [len(numbers)] * (len(t.parents) - len(t)) for own, t in zip(leaves, trees)]
    bounds, keys = np.cumsum([0, *map(len, taxa)]), np.array(leaf_keys(len(numbers) + 1), np.uint64)
    forest = _Forest(
        bounds, np.concatenate([t.parents for t in trees]), np.concatenate(taxa), has_taxon, keys
    )
    most = max(map(len, taxa))

    def distances(one: int, others: slice) -> Floats:
        found, table = np.empty((len(trees), 2)), np.zeros((4 << most.bit_length(), 2), np.uint64)
        _compare(
            forest, one, others.start, others.stop, np.empty((most, 2), np.uint64), table, found
        )
        rf, shared = found[others].T
        return np.where(shared < 4, np.nan, rf / np.maximum(1, 2 * shared - 6) ** normalised)

    return distances


@subroutine
def _toggle(
    forest: _Forest, tree: int, other: int, mark: int, sums: Words, table: Words
) -> tuple[int, int]:
    """Put a tree's splits, on the leaves that `other` has, in a hash table of (key, mark).

    Returns how many are new, less those that bore the mark before; and the number of those leaves.
    """
    first, size = forest.bounds[tree], forest.bounds[tree + 1] - forest.bounds[tree]
    for node in range(size):
        taxon = forest.taxa[first + node]
        sums[node, 1] = forest.has_taxon[other, taxon]
        sums[node, 0] = forest.keys[taxon] * sums[node, 1]
    for node in range(size - 1):
        for column in range(2):
            sums[forest.parents[first + node], column] += sums[node, column]
    shared, change, last = signed(sums[size - 1, 1]), 0, len(table) - 1
    for node in range(size - 1):
        if 1 < signed(sums[node, 1]) < shared - 1:
            key = min(sums[node, 0], sums[size - 1, 0] - sums[node, 0])
            slot = signed(key) & last
            # The marks of a pair are 2k and 2k + 1; earlier ones are empty slots.
            while signed(table[slot, 1]) >> 1 == mark >> 1 and table[slot, 0] != key:
                slot = slot + 1 & last
            found = signed(table[slot, 1])
            change += 0 if found == mark else -1 if found >> 1 == mark >> 1 else 1
            table[slot, 0], table[slot, 1] = key, mark
    return change, shared


@kernel
def _compare(
    forest: _Forest, one: int, start: int, stop: int, sums: Words, table: Words, found: Floats
) -> None:
    for other in range(start, stop):
        own, shared = _toggle(forest, one, other, 2 * other + 2, sums, table)
        found[other, 0] = own + _toggle(forest, other, one, 2 * other + 3, sums, table)[0]
        found[other, 1] = shared
