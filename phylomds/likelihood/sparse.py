"""A tree of nearly identical genomes under the engine.

Each subproblem is a small alignment of its own: the columns that vary in it, and a count of the
rest. Its pseudo-leaves are the ancestral genomes that parsimony gives.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import DTypeLike

from phylomds.data.alphabets import state_sets
from phylomds.data.arrays import Ints
from phylomds.data.sparse_rows import BASES, SparseRows
from phylomds.likelihood.engine import Engine, make_engine, new_buffer
from phylomds.likelihood.fitted import FittedTree, Subproblems
from phylomds.likelihood.patterns import Patterns, distinct_columns
from phylomds.likelihood.site_models import tables_for
from phylomds.likelihood.sparse_score import sparse_log_likelihood
from phylomds.parsimony.genomes import Genomes
from phylomds.parsimony.reconstruction import ancestors
from phylomds.tree.binary import depth_first
from phylomds.tree.subproblems import Subproblem, cut
from phylomds.tree.tree import Tree

_SUBPROBLEM_SIZE = 64


@dataclass(frozen=True, eq=False)
class SparseTree(FittedTree):
    """`patterns` has only the reference's bases, and `rows` the differences from it."""

    rows: SparseRows = field(kw_only=True)

    def subproblems(
        self, rng: np.random.Generator | None = None, precision: DTypeLike | None = None
    ) -> Subproblems:
        return _Compressed(self, cut(self.tree, _SUBPROBLEM_SIZE, rng or np.random.default_rng(0)))

    def log_likelihood(self) -> float:
        return sparse_log_likelihood(self.to_tree(), self.rows, self.models[0])


def compressed(rows: SparseRows, constant: Patterns) -> Patterns:
    """The columns in which these rows surely differ. The others count as known in all."""
    letters, names = rows.of_sites(sites := rows.variable_sites()).dense(), ("",) * len(rows)
    varies = np.bitwise_and.reduce(state_sets(constant.alphabet)[letters]) == 0
    counts = constant.weights[:4] - (rows.reference[sites[varies], None] == BASES).sum(axis=0)
    symbols = np.hstack([letters[:, varies], np.tile(BASES, (len(rows), 1))])
    weights = np.append(np.ones(varies.sum()), np.maximum(counts, 0))
    return Patterns.joined(names, constant.alphabet, [distinct_columns(symbols, weights)])


class _Compressed(Subproblems):
    """Ancestral genomes stand at the cuts, so there are no partials to prepare."""

    def __init__(self, whole: SparseTree, parts: list[Subproblem]) -> None:
        self.whole, self.all = whole, parts
        rows = whole.rows.of_sites(whole.rows.variable_sites())
        beyond = np.zeros(2 * len(parts) - 2, np.int64)
        for each in parts:
            beyond[each.sides] = each.origins[0][len(each.taxa) :]
        self._rows = rows.followed_by(_ancestral_rows(whole, rows, beyond))
        # Within a subproblem, hardly a site changes twice, so nothing tells its rate.
        self._models = (whole.models[0].with_one_rate(),)
        self._patterns: dict[int, Patterns] = {}

    def _prepare(self) -> None:
        pass

    def patterns_of(self, subproblem: Subproblem) -> Patterns:
        if (key := int(subproblem.inner[0])) not in self._patterns:
            tips = np.append(subproblem.taxa, len(self.whole.patterns) + subproblem.sides)
            self._patterns[key] = compressed(self._rows.of_taxa(tips), self.whole.patterns)
        return self._patterns[key]

    @contextmanager
    def engine(self, subproblem: Subproblem) -> Iterator[Engine]:
        patterns = self.patterns_of(subproblem)
        tables = tables_for(self._models, patterns)
        tips = patterns.possible_states(np.arange(len(patterns)))
        buffer = new_buffer(len(patterns), tables, self.whole.precision)
        yield make_engine(
            subproblem.tree, (tips, []), patterns.weights, tables, buffer, self.whole.floor
        )


def _ancestral_rows(whole: SparseTree, rows: SparseRows, nodes: Ints) -> SparseRows:
    """The genomes of these inner nodes."""
    order, parents = depth_first(whole.tree.adjacency, taxa := len(rows))
    old = np.append(np.arange(taxa), order[order >= taxa][::-1])
    numbers = np.append(np.argsort(old), -1)
    tree = Tree(whole.patterns.names, numbers[parents[old]], np.zeros(len(old)))
    found = ancestors(tree, Genomes.of(rows), numbers[nodes])
    order = np.argsort(found.nodes, kind="stable")
    bounds = np.searchsorted(found.nodes[order], np.arange(len(nodes) + 1))
    sites = found.sites[order].astype(np.int32)
    return replace(
        rows, bounds=bounds, starts=sites, stops=sites + 1, symbols=BASES[found.new[order]]
    )
