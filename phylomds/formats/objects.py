"""Conversions to and from the objects of Biopython and ete3. None goes by way of text."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from Bio.Align import MultipleSeqAlignment
lazy from Bio.Phylo import BaseTree, TreeConstruction
lazy from Bio.Seq import Seq
lazy from Bio.SeqRecord import SeqRecord

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import checked_names
from phylomds.data.sequences import Sequences
from phylomds.errors import extra
from phylomds.tree.tree import Tree


def to_biopython(value: Tree | Sequences | DistanceMatrix) -> Any:
    """Convert to a Bio.Phylo tree or matrix; an alignment; or SeqRecords if unaligned.

    Args:
        value: A tree, sequences or a matrix.
    """
    if isinstance(value, Sequences):
        records = [
            SeqRecord(Seq(row), name, description="") for name, row in zip(value.names, value.rows)
        ]
        return records if np.ptp(value.lengths) else MultipleSeqAlignment(records)
    if isinstance(value, DistanceMatrix):
        rows = [row[: place + 1].tolist() for place, row in enumerate(value.values)]
        return TreeConstruction.DistanceMatrix(list(value.names), rows)
    clades = [
        BaseTree.Clade(length, name or None, confidence=support)
        for name, length, support in _nodes(value)
    ]
    for node in value.postorder()[:-1].tolist():
        clades[value.parents[node]].clades.append(clades[node])
    return BaseTree.Tree(clades[-1], rooted=bool(value.child_counts[-1] < 3))


def from_biopython(value: Any) -> Tree | Sequences | DistanceMatrix:
    """Convert one of Biopython's objects.

    Args:
        value: A tree, a clade, a distance matrix, or any iterable of SeqRecords.
    """
    if hasattr(value, "root"):
        return _tree_of(value.root, lambda c: (c.clades, c.name, c.branch_length, c.confidence))
    if hasattr(value, "matrix"):
        return DistanceMatrix.from_array(value.names, [value[name] for name in value.names])
    return Sequences.from_records((record.id, bytes(record.seq)) for record in value)


def to_ete3(tree: Tree) -> Any:
    """Convert to an ete3 tree.

    Args:
        tree: Unknown lengths and supports become 1, as ete3 has no others.
    """
    with extra("ete3", "to_ete3"):
        from ete3 import TreeNode
    nodes = [
        TreeNode(name=name, dist=length, support=support) for name, length, support in _nodes(tree)
    ]
    nodes[-1].dist = np.nan_to_num(tree.lengths[-1])
    for node in tree.postorder()[:-1].tolist():
        nodes[tree.parents[node]].add_child(nodes[node])
    return nodes[-1]


def from_ete3(root: Any) -> Tree:
    """Convert an ete3 tree. Supports are left out if all are 1, which is ete3's default.

    Args:
        root: Its root node.
    """
    has_supports = any(node.support != 1 for node in root.traverse())

    def read(node: Any) -> tuple[list[Any], Any, Any, Any]:
        return (
            node.children,
            node.name,
            node.dist,
            node.support if has_supports and node.up else None,
        )

    return _tree_of(root, read)


def _nodes(tree: Tree) -> list[tuple[str, float | None, float | None]]:
    """The name, length and support of each node. An inner label is one or the other."""
    labels = (tree.labels or ("",) * len(tree.parents))[len(tree) :]
    lengths = [None if np.isnan(length) else length for length in tree.lengths.tolist()]
    supports = [None] * len(tree) + [*map(_number, labels)]
    names = [*tree.names, *(label if _number(label) is None else "" for label in labels)]
    return list(zip(names, lengths, supports))


def _number(label: str) -> float | None:
    try:
        return float(label)
    except ValueError:
        return None


def _tree_of(root: Any, read: Callable[[Any], tuple[list[Any], Any, Any, Any]]) -> Tree:
    """`read` gives an object's children, name, length and support."""
    nodes, parents = [read(root)], [-1]
    for number, (children, *_) in enumerate(nodes):
        nodes += map(read, children)
        parents += [number] * len(children)
    is_leaf = np.array([not node[0] for node in nodes])
    order = np.concatenate([np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)[::-1]])
    _, names, lengths, supports = zip(*(nodes[old] for old in order.tolist()))
    size = int(is_leaf.sum())
    labels = [
        name or ("" if s is None else f"{s:g}") for name, s in zip(names[size:], supports[size:])
    ]
    return Tree(
        checked_names((name or "" for name in names[:size]), "leaves"),
        np.append(np.argsort(order), -1)[np.array(parents)[order]],
        np.array([*lengths[:-1], None], dtype=np.float64),
        ("",) * size + tuple(labels) if any(labels) else None,
    )
