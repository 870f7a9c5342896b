"""Splits as sets of leaves: a bit for each leaf on the side without the first."""

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.bits import lowest_bit
from phylomds.data.names import Names
from phylomds.runtime.jit import inlined, kernel
from phylomds.runtime.resources import require_memory
from phylomds.tree.splits import SplitTable
from phylomds.tree.tree import Tree, trivial_tree


def clade_bits(table: SplitTable) -> Words:
    """(splits, words) for each of a table's splits."""
    homes, taxa = table.homes, len(table.names)
    words = -(-taxa // 64)
    require_memory(8.0 * words * (len(homes) + 5 * taxa), f"the splits of {taxa:,} leaves")
    bits = np.empty((len(homes), words), dtype=np.uint64)
    by_tree = np.argsort(homes[:, 0], kind="stable")
    for rows in np.split(by_tree, np.flatnonzero(np.diff(homes[by_tree, 0])) + 1):
        if len(rows):
            parents = table.trees[homes[rows[0], 0]].parents
            below = np.zeros((len(parents), words), dtype=np.uint64)
            _gather_leaves(parents, taxa, below)
            own = below[homes[rows, 1]]
            bits[rows] = np.where(own[:, :1] & np.uint64(1), own ^ below[-1], own)
    return bits


@kernel
def _gather_leaves(parents: Ints, taxa: int, below: Words) -> None:
    for node in range(len(parents) - 1):
        if node < taxa:
            below[node, node >> 6] = np.uint64(1) << np.uint64(node & 63)
        for word in range(below.shape[1]):
            below[parents[node], word] |= below[node, word]


@inlined
def conflict(bits: Words, one: int, other: int) -> bool:
    """Whether two clades overlap without one holding the other, so that no tree has both."""
    both = only_one = only_other = np.uint64(0)
    for word in range(bits.shape[1]):
        a, b = bits[one, word], bits[other, word]
        both, only_one, only_other = both | (a & b), only_one | (a & ~b), only_other | (b & ~a)
    return both != 0 and only_one != 0 and only_other != 0


@inlined
def holds(bits: Words, outer: int, inner: int) -> bool:
    outside = np.uint64(0)
    for word in range(bits.shape[1]):
        outside |= bits[inner, word] & ~bits[outer, word]
    return bool(outside == 0)


@inlined
def first_member(bits: Words, clade: int) -> int:
    word = 0
    while not bits[clade, word]:
        word += 1
    return 64 * word + lowest_bit(bits[clade, word])


def nesting(table: SplitTable) -> Ints:
    """For each tree's leaves and then its splits, the column of the next clade out, or -1."""
    taxa = len(table.names)
    around = np.full((len(table.trees), taxa + table.ids.shape[1]), -1)
    for row, tree in zip(around, table.trees):
        # On the way up from the first leaf, clades face the other way.
        way = [0]
        while way[-1] != tree.root:
            way.append(tree.parents[way[-1]])
        edge_out, start = np.arange(len(tree.parents)), tree.parents.copy()
        edge_out[way[1:]], start[way] = way[:-1], way
        row[: tree.root] = np.maximum(edge_out[start[:-1]] - taxa, -1)
    return around


def greedily_compatible(bits: Words, candidates: Ints, given: Ints | None = None) -> Ints:
    """The `given` rows, then each candidate in turn that conflicts with none so far."""
    chosen = np.concatenate([candidates[:0] if given is None else given, candidates])
    return chosen[: _keep_compatible(bits, chosen, len(chosen) - len(candidates))]


@kernel
def _keep_compatible(bits: Words, rows: Ints, count: int) -> int:
    for index in range(count, len(rows)):
        for kept in range(count):
            if rows[kept] == rows[index] or conflict(bits, rows[kept], rows[index]):
                break
        else:
            rows[count] = rows[index]
            count += 1
    return count


@kernel
def first_rival(bits: Words, candidates: Ints, clades: Ints, place: int) -> int:
    """The first candidate that conflicts with clades[place] and with no other of them, or -1."""
    for candidate in candidates:
        if conflict(bits, candidate, clades[place]):
            for other in range(len(clades)):
                if other != place and conflict(bits, candidate, clades[other]):
                    break
            else:
                return candidate
    return -1


def members(clade: Words) -> Ints:
    return np.flatnonzero(np.unpackbits(clade.view(np.uint8), bitorder="little"))


def tree_from_clades(names: Names, bits: Words, lengths: Floats, leaf_lengths: Floats) -> Tree:
    """The unrooted tree that has those compatible inner splits."""
    size = len(names)
    if size < 3:
        return trivial_tree(names, leaf_lengths.sum())
    order = np.argsort(np.bitwise_count(bits).sum(axis=1), kind="stable")
    parents = np.full(size + len(bits) + 1, size + len(bits))
    # From the largest clade down, each takes its leaves over from the one around it.
    for place in range(len(bits) - 1, -1, -1):
        leaves = members(bits[order[place]])
        parents[size + place], parents[leaves] = parents[leaves[0]], size + place
    parents[-1] = -1
    return Tree(names, parents, np.concatenate([leaf_lengths, lengths[order], [np.nan]]))
