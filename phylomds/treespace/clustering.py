"""The clustering information distance (Smith 2020), in bits.

Splits are matched so as to share the most information; the distance is what is left unshared.
Splits that both trees have match each other, since the variation of information is a metric.
"""

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.errors import DataError
from phylomds.runtime.jit import allocating_kernel, popcount, signed, subroutine
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import thread_count
from phylomds.tree.clades import clade_bits
from phylomds.tree.splits import SplitTable
from phylomds.treespace.assignment import COST_BITS, LANES, MOST_ROWS, assign, packed_cost
from phylomds.treespace.vectors import Row


def clustering(table: SplitTable) -> Row:
    taxa = len(table.names)
    if taxa > MOST_ROWS:
        raise DataError(f"the clustering information distance is limited to {MOST_ROWS:,} leaves")
    require_memory(8.0 * taxa**2 * thread_count(), "the clustering information distance")
    bits = clade_bits(table)
    sizes = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
    shares = np.arange(1, taxa + 1) / taxa
    terms = np.append(0, -shares * np.log2(shares))
    whole_terms = np.rint(terms * 2**COST_BITS).astype(np.int64)

    def row(one: int, others: slice) -> Floats:
        own, ids = table.ids[one, : table.sizes[one]], table.ids[others]
        return _distances(bits, sizes, terms, whole_terms, own, ids, table.sizes[others])

    return row


@allocating_kernel
def _distances(
    bits: Words, sizes: Ints, terms: Floats, whole_terms: Ints, own: Ints, ids: Ints, counts: Ints
) -> Floats:
    """`terms[k]` is what a group of k leaves adds to an entropy."""
    capacity = ids.shape[1] + LANES
    distances, taxa = np.empty(len(ids)), len(terms) - 1
    seen_in = np.full(len(bits), -2)
    left = np.empty(capacity, np.int64)
    right = np.empty(capacity, np.int64)
    costs, work = np.empty(capacity * capacity, np.int64), np.empty((7, capacity), np.int64)
    right_bits = np.empty((bits.shape[1], capacity), np.uint64)
    overlaps = np.empty((3, capacity), np.int64)
    for split in own:
        seen_in[split] = -1
    for tree in range(len(ids)):
        rows = columns = 0
        for split in ids[tree, : counts[tree]]:
            if seen_in[split] == -2:
                right[columns], columns = split, columns + 1
            else:
                seen_in[split] = tree
        for split in own:
            if seen_in[split] != tree:
                left[rows], rows = split, rows + 1
        size = max(rows, columns)
        _fill_costs(
            bits, sizes, whole_terms, left[:rows], right[:columns], right_bits, overlaps, costs
        )
        assign(costs, size, work)
        total = 0.0
        for column in range(size):
            row = work[0, column]
            # A split without a partner is matched with the empty one.
            a = sizes[left[row]] if row < rows else 0
            b = sizes[right[column]] if column < columns else 0
            both = 0
            for word in range(bits.shape[1] if a and b else 0):
                both += signed(popcount(bits[left[row], word] & bits[right[column], word]))
            joint = terms[both] + terms[a - both] + terms[b - both] + terms[taxa - a - b + both]
            total += 2 * joint - terms[a] - terms[taxa - a] - terms[b] - terms[taxa - b]
        distances[tree] = total
    return distances


@subroutine
def _fill_costs(
    bits: Words,
    sizes: Ints,
    terms: Ints,
    left: Ints,
    right: Ints,
    right_bits: Words,
    scratch: Ints,
    costs: Ints,
) -> None:
    """Minus the mutual information of each pair, padded to a square with empty splits."""
    size, taxa = max(len(left), len(right)), len(terms) - 1
    width = (size + LANES - 1) & -LANES
    overlaps, right_sizes, right_entropies = scratch[0], scratch[1], scratch[2]
    for column in range(width):
        b = right_sizes[column] = sizes[right[column]] if column < len(right) else 0
        right_entropies[column] = terms[b] + terms[taxa - b]
        for word in range(len(right_bits)):
            right_bits[word, column] = bits[right[column], word] if b else np.uint64(0)
    for row in range(size):
        a, own_costs = sizes[left[row]] if row < len(left) else 0, costs[row * width :]
        for column in range(width):
            overlaps[column] = 0
        for word in range(len(right_bits) if a else 0):
            own, others = bits[left[row], word], right_bits[word]
            for column in range(width):
                overlaps[column] += signed(popcount(own & others[column]))
        entropy = terms[a] + terms[taxa - a]
        for column in range(width):
            both, only_b = overlaps[column], right_sizes[column] - overlaps[column]
            joint = terms[np.uint64(both)] + terms[np.uint64(a - both)]
            joint += terms[np.uint64(only_b)] + terms[np.uint64(taxa - a - only_b)]
            own_costs[column] = packed_cost(joint - entropy - right_entropies[column], column)
