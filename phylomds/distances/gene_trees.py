"""Gene trees as a distance source: the mean number of edges between two taxa."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import Names
from phylomds.distances.repair import LITTLE_OVERLAP, repair
from phylomds.distances.source import DistanceSource
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import counted, silenced
from phylomds.runtime.resources import require_memory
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
    ) -> "Genes":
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

    def only(self, genes: Ints) -> "Genes":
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


@dataclass(frozen=True, eq=False)
class EdgeCounts(DistanceSource):
    """Each inner edge counts by its weight. The mean is over the genes that hold both taxa."""

    names: Names
    genes: Genes
    taxa: Ints

    @property
    def site_count(self) -> int:
        return len(self.genes.spans)

    def describe(self) -> str:
        return f"mean edge counts in {counted(self.site_count, 'gene tree')}"

    def of_taxa(self, taxa: Ints) -> Self:
        return replace(self, names=tuple(self.names[t] for t in taxa), taxa=self.taxa[taxa])

    def of_sites(self, sites: Ints) -> Self:
        return replace(self, genes=self.genes.only(sites))

    def fingerprints(self) -> Words:
        return self.taxa.astype(np.uint64)

    def between(self, taxa: Ints, others: Ints) -> Floats:
        return self._means[np.ix_(self.taxa[taxa], self.taxa[others])]

    def matrix(self, *, lenient: bool = False, count_sites: bool = False) -> DistanceMatrix:
        values = self.between(np.arange(len(self)), np.arange(len(self)))
        if (is_unknown := np.isnan(values)).any():
            known = np.maximum(self.genes.copies().sum(axis=0)[self.taxa], 1.0)
            faults = is_unknown.astype(np.uint8) * np.uint8(LITTLE_OVERLAP)
            with silenced():
                repair(self.names, values, faults, known, 1.0, lenient=lenient)
        return DistanceMatrix(self.names, values)

    @cached_property
    def _means(self) -> Floats:
        size, most = self.genes.taxa, int(self.genes.sizes().max()) + 1
        require_memory(48.0 * size**2, f"counting the edges among {size:,} taxa")
        sums = np.zeros((size, size, 2))
        places, depths = np.empty((3, most), np.int64), np.empty((2, most))
        _add_paths(self.genes, places, depths, sums)
        sums = sums + sums.transpose(1, 0, 2)
        means: Floats = sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)
        np.fill_diagonal(means, 0)
        return means


@kernel
def _add_paths(genes: Genes, places: Ints, depths: Floats, sums: Floats) -> None:
    """Add each path's length, and 1, to one of the two cells of its pair of taxa."""
    taxa, spans, children, weights = genes
    sizes, starts, leaves = places[0], places[1], places[2]
    inner_depths, leaf_depths = depths[0], depths[1]
    for gene in range(len(spans)):
        first, count = spans[gene, 0], spans[gene, 1] - spans[gene, 0]
        for node in range(count):
            sizes[node] = 0
            for child in children[first + node]:
                sizes[node] += 1 if child < taxa else sizes[child - taxa]
        starts[count - 1], inner_depths[count - 1] = 0, 0.0
        for node in range(count - 1, -1, -1):
            place = starts[node]
            for side in range(2):
                child = children[first + node, side]
                if child < taxa:
                    leaves[place], leaf_depths[place] = child, inner_depths[node] + 1
                    place += 1
                else:
                    starts[child - taxa] = place
                    inner_depths[child - taxa] = inner_depths[node] + weights[first + node, side]
                    place += sizes[child - taxa]
        for node in range(count):
            left = children[first + node, 0]
            middle = starts[node] + (1 if left < taxa else sizes[left - taxa])
            for one in range(starts[node], middle):
                row, rise = sums[leaves[one]], leaf_depths[one] - 2 * inner_depths[node]
                for other in range(middle, starts[node] + sizes[node]):
                    row[leaves[other], 0] += rise + leaf_depths[other]
                    row[leaves[other], 1] += 1
