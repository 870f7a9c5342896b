"""The gamma shape of the sites' rates, by maximum likelihood on a sample of the alignment."""

from collections.abc import Callable

import numpy as np

from phylomds.alignment.pairs import in_columns_of
from phylomds.data.alphabets import DNA
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.joining.neighbour import neighbour_joining
from phylomds.likelihood.refine import refine
from phylomds.options.likelihood import Refinement
from phylomds.options.model import Model
from phylomds.runtime.messages import log, silenced

_TAXA = 48
_SITES = 10_000
_CATEGORIES = 8
_SMALLEST_SHAPE, _LARGEST_SHAPE = 0.05, 100.0


def estimate_shape(
    data: Sequences | AlignedPairs, distances: Callable[[Sequences], DistanceMatrix]
) -> float:
    """The shape, to three digits, fitted with the lengths of an NJ tree and for DNA with kappa."""
    with silenced():
        sample = _sample(data)
        tree = neighbour_joining(distances(sample))
    shape = _LARGEST_SHAPE
    if len(tree) > 2 and np.nansum(tree.lengths):
        model = Model("hky" if sample.alphabet is DNA else "lg", categories=_CATEGORIES)
        estimate = refine(sample, tree, Refinement(model, "lengths")).model.gamma or shape
        shape = float(f"{min(max(estimate, _SMALLEST_SHAPE), shape):.3g}")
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
    # Evenly spaced sites could all be one codon position.
    sites = np.sort(np.random.default_rng(0).permutation(len(rows[0]))[:_SITES])
    return Sequences(names, rows, sequences.alphabet).of_sites(sites)
