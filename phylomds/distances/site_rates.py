"""The default distances of an alignment: by likelihood, given each site's rate on a first tree."""

from dataclasses import replace

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes, Floats, Ints
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.distances.ml import weighted_dna_gradients, weighted_protein_gradients
from phylomds.distances.sequences import SequenceDistances
from phylomds.distances.site_changes import site_changes
from phylomds.joining.neighbour import neighbour_joining
from phylomds.models.substitution import SubstitutionModel, substitution_model
from phylomds.tree.tree import Tree

# The first tree is built from at most so many taxa, and words of 64 sites.
_TAXA, _WORDS = 1000, 512
# Below this mean distance hardly any site changes twice, and there is nothing to correct.
_NEARLY_IDENTICAL = 0.005
_CLASSES = 6
# Parsimony undercounts the fast sites, which a power above 1 makes up for. A few extreme sites
# inflate the variance of the rates, so only a share of it is believed. Both suit real alignments.
_POWER = 1.25
_VARIANCE_SHARE = 0.5
_PURINES_AND_PYRIMIDINES = [[0, 2], [1, 3]]


def with_site_rates(source: SequenceDistances) -> SequenceDistances:
    """The source with its sites in classes by rate, unless the data can tell nothing of those."""
    order = name_order(source.names)
    taxa, is_dna = order[:: -(-len(order) // _TAXA)], source.packed.states == len(DNA.states)
    if len(taxa) < 4 or not (tree := _first_tree(source, taxa, "jc69" if is_dna else "poisson")):
        return source
    changes, span = site_changes(source.packed, taxa, tree)
    if not (changes.any() and span.any()):
        return source
    rates = _shrunk_rates(changes, span * (changes.sum() / span.sum())) ** _POWER
    # A site that few taxa know counts little, toward both the classes and their rates.
    weights = span + 1e-6 * span.mean()
    classes = _classes(rates, weights)
    class_rates = np.bincount(classes, rates * weights) / np.bincount(classes, weights)
    class_rates /= np.average(rates, weights=weights)

    if is_dna:
        transversions, _ = site_changes(source.packed, taxa, tree, _PURINES_AND_PYRIMIDINES)
        model = _hky(changes.sum(), transversions.sum(), source.model.frequencies)
    else:
        model = substitution_model("lg")
    tabulate = weighted_dna_gradients if is_dna else weighted_protein_gradients
    edge = tree.lengths[:-1]
    gradients = np.stack([tabulate(model, rate, edge.mean()) for rate in class_rates])
    by_rate = replace(source.model, name="hky" if is_dna else "lg", gradients=gradients)
    return replace(source, packed=source.packed.in_classes(classes), model=by_rate)


def _first_tree(source: SequenceDistances, taxa: Ints, model: str) -> Tree | None:
    """The NJ tree of these taxa, or None if they are nearly identical."""
    stride = -(-len(source.packed.planes.known) // _WORDS)
    packed = source.packed.of_words(slice(None, None, stride)).of_taxa(taxa)
    names, known = tuple(source.names[t] for t in taxa.tolist()), packed.composition().sum(axis=1)
    sample = SequenceDistances(
        names, packed, replace(source.model, name=model), np.maximum(known, 1)
    )
    square = sample.among(np.arange(len(taxa)))
    if square.mean() < _NEARLY_IDENTICAL:
        return None
    return neighbour_joining(DistanceMatrix(names, square))


def _shrunk_rates(changes: Floats, expected: Floats) -> Floats:
    """Posterior means, under a gamma prior whose variance is the counts' over Poisson's."""
    excess = ((changes - expected) ** 2 - expected).sum() / (expected**2).sum()
    variance = _VARIANCE_SHARE * max(0.0, excess)
    return (1 + variance * changes) / (1 + variance * expected)


def _classes(rates: Floats, weights: Floats) -> Bytes:
    """Classes from slow to fast, each with as many expected changes. Equal rates stay together."""
    values, places = np.unique(rates.round(3), return_inverse=True)
    expected = values * np.bincount(places, weights)
    middles = (expected.cumsum() - expected / 2) / expected.sum()
    _, classes = np.unique((middles * _CLASSES).astype(int), return_inverse=True)
    return classes.astype(np.uint8)[places]


def _hky(changes: float, transversions: float, frequencies: Floats) -> SubstitutionModel:
    """The model that expects these counts. With none, transitions are no faster."""
    a, c, g, t = shares = np.maximum(frequencies, 0.01).tolist()
    ratio = (changes - transversions + 1) / (transversions + 2)
    kappa = ratio * (a + g) * (c + t) / (a * g + c * t)
    return substitution_model("hky", kappa=kappa, frequencies=shares)
