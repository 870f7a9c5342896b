"""Gene trees as the arrays that kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import kernel
from phylomds.tree.tree import Tree


class Genes(NamedTuple):
    """Gene trees, rooted anywhere and made binary by edges of weight 0.

    Gene g has the inner nodes from spans[g, 0] up to spans[g, 1], each before its parent. A child
    below `taxa` is a leaf of that taxon, of which a gene may have several; child `taxa + i` is the
    gene's inner node i. `weights` are those of the edges above the children, from 0 to 1.
    """

    taxa: int
    spans: Ints
    children: Ints
    weights: Floats

    @classmethod
    def of(
        cls, trees: Sequence[Tree], leaves: Sequence[Ints], weights: Sequence[Floats], taxa: int
    ) -> Genes:
        """From each tree's leaves' taxa, and the weight of the edge above each of its nodes."""
        ends = np.cumsum([0, *(len(tree) - 1 for tree in trees)])
        spans = np.column_stack([ends[:-1], ends[1:]])
        children, packed = np.empty((ends[-1], 2), np.int64), np.empty((ends[-1], 2))
        for tree, own, edges, (start, stop) in zip(trees, leaves, weights, spans.tolist()):
            rows = np.full(len(tree.parents), -1)
            rows[: len(own)] = own
            above = np.zeros(taxa + len(own))
            _make_binary(tree.parents, rows, edges, taxa, children[start:stop], above)
            packed[start:stop] = above[children[start:stop]]
        return cls(taxa, spans, children, packed)

    def only(self, genes: Ints) -> Genes:
        return self._replace(spans=self.spans[genes])

    def sizes(self) -> Ints:
        """Each gene's inner nodes."""
        return self.spans[:, 1] - self.spans[:, 0]

    def copies(self) -> Ints:
        """(genes, taxa): how many leaves a gene has of a taxon."""
        each = (self.children[start:stop].ravel() for start, stop in self.spans.tolist())
        return np.array([np.bincount(own[own < self.taxa], minlength=self.taxa) for own in each])


@kernel
def _make_binary(
    parents: Ints, rows: Ints, weights: Floats, taxa: int, children: Ints, above: Floats
) -> None:
    made = 0
    for node in range(len(parents) - 1):
        if rows[node] >= taxa:
            above[rows[node]] = weights[node]
        parent = parents[node]
        if rows[parent] < 0:
            rows[parent] = rows[node]
        else:
            children[made, 0], children[made, 1] = rows[parent], rows[node]
            rows[parent], made = taxa + made, made + 1
