"""Building, extending and improving the tree of nearly identical genomes."""

from typing import Any

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.names import Names
from phylomds.data.sparse_rows import BASES, SparseRows
from phylomds.parsimony.genomes import Genomes
from phylomds.parsimony.insertion import Placer, place
from phylomds.parsimony.mutation_tree import MutationTree, fill, settle
from phylomds.parsimony.reconstruction import mutations_on
from phylomds.runtime.messages import tracked
from phylomds.tree.tree import Tree

_EQUAL_RATES = (1 - np.eye(4) * 4) / 3
#: Larger trees get less effort for each genome.
MANY_TAXA = 15_000
_BATCH = 20_000
_HOTTEST = 1.2


class MutationSearch:
    """The rows' reference has only bases. `rates` are a substitution model's."""

    def __init__(self, names: Names, rows: SparseRows, rates: Floats = _EQUAL_RATES) -> None:
        self._names, self._sites, self._rates = names, rows.sites, rates / rows.sites
        # Complete genomes near the root come first, as they mark the tree's main lines.
        doubt = rows.row_sums(rows.is_base) + (rows.sites - rows.known_counts()) / 100
        self._order = np.argsort(doubt, kind="stable")
        self._restart(rows.of_sites(rows.variable_sites()), 0)

    @classmethod
    def of_tree(cls, tree: Tree, rows: SparseRows, rates: Floats = _EQUAL_RATES) -> MutationSearch:
        search = cls(tree.names, rows, rates)
        search.start_from(tree, np.arange(len(tree)))
        return search

    def _restart(self, rows: SparseRows, inner: int) -> None:
        self._rows, self._genomes = rows, Genomes.of(rows)
        self._placer = Placer.of(self._genomes, self._rates)
        self._tree = MutationTree.empty(len(rows), rows.sites, inner)
        self._old_edges = np.empty((0, 2), np.int64)

    def start_from(self, start: Tree, taxa: Ints) -> None:
        """Take over a binary tree, whose leaves are these of the taxa.

        Its root is the reference.
        """
        changes = mutations_on(start, Genomes.of(self._rows.of_taxa(taxa)))
        inner = start.root - len(start)
        at_root, reference = changes.nodes == start.root, self._rows.reference.copy()
        reference[changes.sites[at_root]] = BASES[changes.new[at_root]]
        self._restart(self._rows.with_reference(reference, changes.sites[at_root]), inner)
        self._tree = tree = self._tree.with_spare_mutations(len(changes.nodes))
        numbers = np.concatenate([taxa, len(self._names) + np.arange(inner), [len(tree.nodes) - 1]])
        # Inner edges without a mutation are collapsed.
        stays = np.bincount(changes.nodes, minlength=len(numbers)) > 0
        stays[: len(start)] = stays[-1] = True
        parents, is_kept = start.parents[:-1].tolist(), stays.tolist()
        for node in range(start.root - 1, -1, -1):
            if not is_kept[parents[node]]:
                parents[node] = parents[parents[node]]
        edges = np.column_stack([numbers[:-1], numbers[parents]])[stays[:-1]]
        fill(tree, edges, np.column_stack([numbers[changes.nodes], *changes[1:]])[~at_root])
        self._old_edges = numbers[start.edges()]

    def insert_rest(self) -> None:
        self._place(rest := self._order[self._tree.nodes["parent"][self._order] < 0], 0.0)
        self._settle(rest)

    def anneal(self, rounds: int, rng: np.random.Generator) -> None:
        """In each round, every subtree is placed anew. The last rounds take only better places."""
        self._old_edges = self._old_edges[:0]
        for temperature in tracked(
            "rounds", rounds, np.linspace(-_HOTTEST / 5, _HOTTEST, rounds)[::-1].clip(0).tolist()
        ):
            self._place(
                rng.permutation(np.flatnonzero(self._tree.nodes["parent"] >= 0)), temperature
            )

        self._settle(self._order)

    def _settle(self, taxa: Ints) -> None:
        parents, size = self._tree.nodes["parent"], len(self._names)
        order = np.argsort(parents[size:], kind="stable")
        bounds = np.searchsorted(parents[size:][order], np.arange(len(parents) + 1))
        is_incomplete = self._rows.row_sums(~self._rows.is_base) > 0
        settle(self._tree, self._genomes, taxa[is_incomplete[taxa]], size + order, bounds)

    def _place(self, nodes: Ints, temperature: float) -> None:
        effort: dict[str, Any] = (
            {"steps": 400} if len(self._names) <= MANY_TAXA else {"steps": 30, "most_edges": 12}
        )
        placer = self._placer._replace(temperature=temperature, **effort)
        scratch, done = placer.mismatches.copy(), 0
        while done < len(nodes):
            self._tree = self._tree.with_spare_mutations(len(placer.sites) + 1)
            done += place(self._tree, self._genomes, placer, nodes[done : done + _BATCH], scratch)

    def tree(self) -> Tree:
        """Unrooted and binary, with lengths in changes per site.

        Until it is annealed, it keeps all the splits of a tree that it started from.
        """
        parents = self._tree.nodes["parent"].astype(np.int64)
        is_old = np.zeros(len(parents), bool)
        is_old[self._old_edges] = True
        for node, parent in self._old_edges.tolist():
            while parents[node] >= 0 and not is_old[parents[node]]:
                node = parents[node]
            parents[node] = parent
        nodes = np.flatnonzero(parents >= 0)
        lengths = self._tree.counts()[nodes] / self._sites
        edges = np.column_stack([nodes, parents[nodes]])
        return Tree.from_edges(self._names, edges, lengths, len(parents) - 1).binary()


def mutation_tree(names: Names, rows: SparseRows, seed: int) -> Tree:
    search = MutationSearch(names, rows)
    search.insert_rest()
    search.anneal(3 if len(names) <= MANY_TAXA else 1, np.random.default_rng(seed))
    return search.tree()
