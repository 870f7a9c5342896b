"""Fitch's (1971) count of each site's changes on a tree, 64 sites at a time."""

from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.bits import lowest_bit
from phylomds.distances.packed import Packed
from phylomds.runtime.jit import kernel
from phylomds.runtime.threads import blocks, parallel_each
from phylomds.tree.tree import Tree

_WORDS = 256


class SiteChanges(NamedTuple):
    """For each site: its fewest changes, and the length of the tree that spans its known taxa."""

    changes: Floats
    span: Floats


def site_changes(
    packed: Packed, taxa: Ints, tree: Tree, groups: list[list[int]] | None = None
) -> SiteChanges:
    """The binary tree's leaves are these rows of the alignment. A group of states counts as one."""
    groups = groups or [[state] for state in range(packed.states)]
    words, nodes = len(packed.planes.known), len(tree.parents)
    changes, span = np.zeros((2, words, 64))

    def count(part: slice) -> None:
        own = packed.of_words(part).of_taxa(taxa)
        known = own.planes.known
        leaves = np.empty((*known.shape, len(groups)), np.uint64)
        for number, group in enumerate(groups):
            leaves[:, :, number] = sum((own.where(state) for state in group), ~known)
        _fitch(tree.parents, leaves, np.empty((nodes, len(groups)), np.uint64), changes[part])
        _span(tree.parents, tree.lengths, known, np.empty((2, nodes), np.uint64), span[part])

    parallel_each(count, blocks(words, _WORDS))
    return SiteChanges(changes.ravel()[: packed.sites], span.ravel()[: packed.sites])


@kernel
def _fitch(parents: Ints, leaves: Words, sets: Words, changes: Floats) -> None:
    """`leaves` is (words, taxa, states): the sites at which a taxon may have a state."""
    _, taxa, states = leaves.shape
    one = np.uint64(1)
    for word in range(len(leaves)):
        for node in range(len(parents)):
            for state in range(states):
                sets[node, state] = leaves[word, node, state] if node < taxa else ~np.uint64(0)
        for node in range(len(parents) - 1):
            own, above, changed = sets[node], sets[parents[node]], ~np.uint64(0)
            for state in range(states):
                changed &= ~(own[state] & above[state])
            for state in range(states):
                above[state] = own[state] & above[state] | changed & (own[state] | above[state])
            while changed:
                changes[word, lowest_bit(changed)] += 1
                changed &= changed - one


@kernel
def _span(parents: Ints, lengths: Floats, known: Words, scratch: Words, span: Floats) -> None:
    """An edge counts at the sites that some taxon on each side of it knows."""
    below, forked = scratch[0], scratch[1]
    for word in range(len(known)):
        for node in range(len(parents)):
            below[node] = known[word, node] if node < known.shape[1] else np.uint64(0)
            forked[node] = 0
        for node in range(len(parents) - 1):
            forked[parents[node]] |= below[parents[node]] & below[node]
            below[parents[node]] |= below[node]
        for node in range(len(parents) - 2, -1, -1):
            spanned = below[node] & forked[parents[node]]
            forked[node] |= spanned
            for bit in range(64):
                span[word, bit] += (
                    lengths[node] if spanned >> np.uint64(bit) & np.uint64(1) else 0.0
                )
