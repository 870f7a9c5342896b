"""Placing new sequences on a tree, as the start of a search."""

from dataclasses import replace

import numpy as np

from phylomds.checks import require_type
from phylomds.data.alphabets import state_sets
from phylomds.data.arrays import Floats
from phylomds.data.names import find_all_names, name_order
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import SparseRows
from phylomds.errors import DataError
from phylomds.likelihood.partials import StateSets
from phylomds.likelihood.patterns import UNKNOWN, Patterns
from phylomds.parsimony.search import MutationSearch
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import counted, log
from phylomds.runtime.threads import blocks, parallel_map
from phylomds.tree.binary import beside
from phylomds.tree.tree import Tree


def with_new_taxa(alignment: Sequences, tree: Tree) -> Tree:
    """The tree with the alignment's other taxa.

    Nearly identical genomes go where they need fewest changes, and others beside their nearest.
    """
    require_type("alignment", alignment, Sequences)
    require_type("tree", tree, Tree)
    alignment = alignment.of_taxa(name_order(alignment.names).tolist()).for_analysis
    names, rows = alignment.names, alignment.rows
    old = find_all_names(tree.names, names, "the alignment")
    if len(old) < 3:
        raise DataError("a likelihood needs at least 3 taxa")
    new = np.setdiff1d(np.arange(len(names)), old)
    log.info(f"adding {counted(len(new), 'sequence')} to the tree's {len(old):,}")
    if not len(new):
        return tree
    if isinstance(rows, SparseRows) and rows.is_nearly_constant:
        search = MutationSearch(names, rows)
        search.start_from(tree.binary(), old)
        search.insert_rest()
        return search.tree()
    patterns = Patterns.of(alignment)
    sets, weights = patterns.possible_states, patterns.weights.astype(np.int32)
    known, unknown = sets(old), state_sets(patterns.alphabet)[UNKNOWN]

    def shares(taxa: slice) -> Floats:
        found = np.empty((taxa.stop - taxa.start, len(old)))
        _differing_shares(sets(new[taxa]), known, unknown, weights, found)
        return np.column_stack([found.argmin(axis=1), found.min(axis=1)])

    hosts, distances = np.vstack(list(parallel_map(shares, blocks(len(new), 16)))).T
    tree = replace(tree, names=tuple(names[taxon] for taxon in old.tolist()))
    added = tuple(names[taxon] for taxon in new.tolist())
    return beside(tree, added, hosts.astype(np.int64), distances / 2)


@kernel
def _differing_shares(
    new: StateSets, old: StateSets, unknown: int, weights: StateSets, shares: Floats
) -> None:
    """With a prior that counts against a pair that hardly overlaps."""
    for other in range(len(old)):
        for taxon in range(len(new)):
            differing = shared = np.int32(0)
            for site in range(len(weights)):
                one, two = new[taxon, site], old[other, site]
                differing = np.int32(differing + weights[site] * (one & two == 0))
                shared = np.int32(shared + weights[site] * ((one != unknown) & (two != unknown)))
            shares[taxon, other] = (differing + 1) / (shared + 2)
