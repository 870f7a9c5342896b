"""Rooting. Labels belong to edges, so supports stay on their splits."""

from collections.abc import Sequence

import numpy as np

from phylomds.checks import require_type
from phylomds.data.names import find_all_names, name_order
from phylomds.errors import DataError
from phylomds.runtime.messages import some
from phylomds.tree.tree import Tree, trivial_tree


def root_on_outgroup(tree: Tree, outgroup: Sequence[str]) -> Tree:
    """Root a tree in the middle of the edge between an outgroup and the rest.

    Args:
        tree: Supports stay on their splits.
        outgroup: The names of the leaves on one side of an edge.
    """
    require_type("tree", tree, Tree)
    names = list(dict.fromkeys([outgroup] if isinstance(outgroup, str) else outgroup))
    is_out = np.zeros(len(tree), dtype=np.int64)
    is_out[find_all_names(names, tree.names, "the tree")] = 1
    if is_out.all() or not names:
        raise DataError("the outgroup must be some of the leaves, but not all")
    tree = tree.unrooted()
    out, sizes = np.array(tree.sums_below(is_out.tolist())), tree.leaf_counts
    fits = ((out == len(names)) & (sizes == out)) | ((out == 0) & (sizes == len(tree) - len(names)))
    if not fits.any():
        raise DataError(f"the outgroup is not a clade: no edge parts {some(names)} from the rest")
    node = int(fits.argmax())
    return tree if len(tree) < 3 else _rooted_above(tree, node, tree.lengths[node] / 2)


def root_at_midpoint(tree: Tree) -> Tree:
    """Root a tree in the middle of the longest path between two leaves.

    Args:
        tree: With lengths. Supports stay on their splits.
    """
    require_type("tree", tree, Tree)
    if not tree.has_lengths:
        raise DataError("midpoint rooting needs branch lengths, and the tree lacks them")
    tree = tree.unrooted()
    if len(tree) < 3:
        return trivial_tree(tree.names, tree.lengths[:-1].sum())
    lengths = np.maximum(tree.lengths, 0)
    depths = tree.depths(lengths)
    # The deepest leaf is one end of a longest path, whose middle is on its way to the root.
    by_name = name_order(tree.names)
    way_up = [int(by_name[depths[by_name].argmax()])]
    while tree.parents[way_up[-1]] != tree.root:
        way_up.append(int(tree.parents[way_up[-1]]))
    signs = np.ones(len(lengths))
    signs[way_up] = -1
    from_end = depths[way_up[0]] + tree.depths(signs * lengths)
    half = from_end[: len(tree)].max() / 2
    node = next((n for n in way_up if from_end[tree.parents[n]] >= half), way_up[-1])
    return _rooted_above(tree, node, float(np.clip(half - from_end[node], 0, lengths[node])))


def with_root_leaf(tree: Tree) -> Tree:
    """An unrooted tree whose splits are this one's clades: the root becomes a first leaf."""
    parents = np.concatenate([[tree.root + 1], tree.parents[:-1] + 1, [-1]])
    return Tree(("", *tree.names), parents, np.append(0, tree.lengths)).unrooted()


def without_root_leaf(tree: Tree) -> Tree:
    """The reverse, for a tree whose first leaf hangs from its last node."""
    return tree.pruned(np.arange(1, len(tree)))


def _rooted_above(tree: Tree, node: int, height: float) -> Tree:
    root = len(tree.parents)
    edges = np.vstack([tree.edges(), [root, tree.parents[node]]])
    lengths = np.append(tree.lengths[:-1], tree.lengths[node] - height)
    edges[node, 1], lengths[node] = root, height
    labels = tree.labels and [*tree.labels[:-1], tree.labels[node]]
    return Tree.from_edges(tree.names, edges, lengths, root, labels)
