"""The gamma shape of the sites' rates, by maximum likelihood on a sample of the alignment."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammainc, gammaincinv

from phylomds.alignment.pairs import in_columns_of
from phylomds.data.arrays import Bytes, Floats
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import DNA, Sequences
from phylomds.data.substitution import SubstitutionModel, substitution_model
from phylomds.data.tree import Tree
from phylomds.joining.neighbour import neighbour_joining
from phylomds.runtime.messages import log, silenced

_TAXA = 48
_CELLS = 8000  # sites x states
_CATEGORIES = 8
_SHAPES = (0.05, 100.0)


def estimate_shape(
    data: Sequences | AlignedPairs, distances: Callable[[Sequences], DistanceMatrix]
) -> float:
    """The shape, to three digits, fitted with the scale of an NJ tree and for DNA with kappa."""
    with silenced():
        sample = _sample(data)
        tree = neighbour_joining(distances(sample))
    states = len(sample.alphabet.states)
    # Evenly spaced sites could all be one codon position.
    sites = np.random.default_rng(0).permutation(sample.site_count())[: _CELLS // states]
    codes = sample.encoded()[:, sites]
    frequencies = np.bincount(codes.ravel(), minlength=states)[:states] + 1.0

    def cost(logarithms: Floats) -> float:
        shape, scale, kappa = np.exp(logarithms)
        if sample.alphabet is DNA:
            model = substitution_model("hky", kappa=kappa, frequencies=frequencies.tolist())
        else:
            model = substitution_model("lg")
        return -_log_likelihood(tree, codes, model, scale * _category_rates(shape))

    shape = _SHAPES[1]
    if len(tree) > 2 and np.nansum(tree.lengths):
        bounds = np.log([_SHAPES, (0.5, 20), (0.2, 100) if sample.alphabet is DNA else (2, 2)])
        best = minimize(cost, np.log([1, 1.2, 2]), bounds=bounds, options={"ftol": 1e-6})
        shape = float(f"{np.exp(best.x[0]):.3g}")
    log.info(f"estimated gamma shape (alpha): {shape:g}")
    return shape


def _sample(data: Sequences | AlignedPairs) -> Sequences:
    """A few of the longest sequences, spread over the names, in common columns."""
    sequences = data if isinstance(data, Sequences) else data.sequences
    order, known = name_order(sequences.names), sequences.composition().sum(axis=1)
    if len(whole := order[known[order] >= 0.7 * known.max()]) > 3:
        order = whole
    chosen = order[:: -(-len(order) // _TAXA)].tolist()
    names, rows = (tuple(each[i] for i in chosen) for each in (sequences.names, sequences.rows))
    if sequences is not data:
        rows, _ = in_columns_of(
            Sequences(names, rows, sequences.alphabet), int(known[chosen].argmax())
        )
    return Sequences(names, rows, sequences.alphabet)


def _category_rates(shape: float) -> Floats:
    """The means of equally likely parts of a gamma distribution with mean 1."""
    cuts = gammaincinv(shape, np.linspace(0, 1, _CATEGORIES + 1))
    return np.diff(gammainc(shape + 1, cuts)) * _CATEGORIES


def _log_likelihood(tree: Tree, codes: Bytes, model: SubstitutionModel, rates: Floats) -> float:
    """Felsenstein's pruning. So few taxa cannot underflow."""
    values, left, right = model.spectrum()
    at_leaves = np.vstack([np.eye(len(values)), np.ones(len(values))])
    partials: dict[int, Floats] = {}
    for node, parent in enumerate(tree.parents[:-1].tolist()):
        decay = np.exp(np.outer(rates * max(tree.lengths[node], 1e-4), values))
        transposed = right.T * decay[:, None] @ left.T
        below = partials.pop(node) if node >= len(tree) else at_leaves[codes[node]]
        partials[parent] = partials.get(parent, 1.0) * (below @ transposed)
    return float(np.log(abs(partials[tree.root] @ model.frequencies).mean(axis=0) + 1e-300).sum())
