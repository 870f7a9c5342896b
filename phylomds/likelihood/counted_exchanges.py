"""A matrix's exchange rates from the changes that parsimony counts.

Between nearly identical genomes an edge hardly ever changes a site twice. So the likelihood of the
rates is that of all the changes put on one edge, which costs nothing however large the tree is.
"""

import numpy as np

from phylomds.data.sparse_rows import BASES, SparseRows
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.patterns import Patterns, distinct_columns
from phylomds.likelihood.search import fit_lengths_and_models
from phylomds.options.model import Model
from phylomds.parsimony.genomes import Genomes
from phylomds.parsimony.reconstruction import mutations_on
from phylomds.tree.tree import Tree

_EDGE = 1e-3
_STAR = Tree(("old", "twin", "new"), np.array([3, 3, 3, -1]), np.array([0, 0, _EDGE, 0]))


def with_counted_exchanges(
    model: Model, tree: Tree, rows: SparseRows, reference: Patterns
) -> Model:
    """The model with its kappa or exchanges filled in. `tree` has the rows' order."""
    binary = tree.binary()
    changes = mutations_on(binary, Genomes.of(rows.of_sites(rows.variable_sites())))
    pairs = (4 * changes.old + changes.new)[changes.nodes < binary.root]
    if not len(pairs):
        return model
    counts = np.bincount(pairs, minlength=16).reshape(4, 4).astype(float)
    np.fill_diagonal(counts, reference.weights[:4] / reference.sites * len(pairs) / _EDGE)
    old, new = np.nonzero(counts)
    columns = distinct_columns(BASES[np.array([old, old, new])], counts[old, new])
    patterns = Patterns.joined(_STAR.names, reference.alphabet, [columns])
    fit = ParameterFit([model.with_one_rate()])
    start = FittedTree.of(patterns, fit.models, _STAR)
    (found,) = fit_lengths_and_models(start, fit, np.random.default_rng(0), 0.01).models
    return model.filled(kappa=found.kappa, exchanges=found.exchanges)
