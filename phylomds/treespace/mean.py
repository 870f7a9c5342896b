"""The Frechet mean: the point of tree space with the least mean squared distance to a sample.

Sweeps of shrinking steps toward each tree in turn (Bacak 2014) find the topology, but leave tiny
false edges. Descent within that topology then makes the lengths exact and those edges 0. The two
alternate, with ever smaller steps, in case a short edge was missed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.runtime.jit import allocating_kernel
from phylomds.runtime.messages import progress
from phylomds.tree.clades import tree_from_clades
from phylomds.tree.splits import SplitTable, shares
from phylomds.tree.tree import Tree
from phylomds.treespace.geodesic import Sample, solve

_ROUNDS = 4
_LEAST_SWEEPS = 10
_LEAST_STEPS = 4000
_MOST_DESCENTS = 500
# Lengths below this share of the sample's longest inner edge are 0.
_NOTHING = 1e-10


@dataclass(frozen=True)
class FrechetMean:
    """The result of `frechet_mean`.

    Attributes:
        tree: The mean.
        variance: The mean squared geodesic distance of the trees from it.
    """

    tree: Tree
    variance: float


class _Point(NamedTuple):
    ids: Ints
    lengths: Floats
    variance: float


def frechet_mean(trees: Sequence[Tree], *, seed: int = 1) -> FrechetMean:
    """The mean of trees under the geodesic distance, leaf edges included.

    Args:
        trees: With lengths; read as unrooted.
        seed: For the random choices.
    """
    table, weights = SplitTable.of(trees), shares(trees)
    table.require_lengths("the mean")
    sample = Sample.of(table)
    ids, lengths, variance = inner_mean(sample, weights, seed)
    leaf_lengths = weights @ table.leaf_lengths
    variance += weights @ np.square(table.leaf_lengths - leaf_lengths).sum(axis=1)
    tree = tree_from_clades(table.names, sample.bits[ids], lengths, np.maximum(leaf_lengths, 0))
    return FrechetMean(tree, float(variance))


def inner_mean(sample: Sample, weights: Floats, seed: int) -> _Point:
    """The splits and lengths of the mean of the inner edges, and its variance."""
    rng, count = np.random.default_rng(seed), len(weights)
    sweeps = max(_LEAST_SWEEPS, _LEAST_STEPS // count)
    best = _Point(np.empty(0, dtype=np.int64), np.empty(0), np.inf)
    with progress("mean", _ROUNDS) as advance:
        for round_ in range(_ROUNDS):
            order = rng.permuted(np.tile(np.arange(count), (sweeps, 1)), axis=1).ravel()
            # Later rounds start as if the mean so far stood for many sweeps.
            inertia = 1e-12 + sweeps * (10**round_ - 1)
            steps = weights[order] / (inertia + weights[order].cumsum())
            start = _sweep(
                sample.bits,
                sample.ids,
                sample.lengths,
                sample.around,
                order,
                steps,
                best.ids,
                best.lengths,
            )
            found = _descend(sample, weights, *start)
            best = found if found.variance < best.variance * (1 - 1e-14) else best
            advance(1)
    return best


def _descend(sample: Sample, weights: Floats, ids: Ints, lengths: Floats) -> _Point:
    """Minimise over the lengths of some splits. A split that reaches 0 is gone."""
    nothing = _NOTHING * sample.lengths.max(initial=0)
    squares, images = sample.seen_from(ids, lengths)
    for _ in range(_MOST_DESCENTS):
        ids, images, lengths = ids[lengths > 0], images[:, lengths > 0], lengths[lengths > 0]
        # The mean image is the answer if the splits turn one by one. The cautious step minimises
        # the distances with their turning points held, so it never rises, but never reaches 0.
        bold = weights @ images
        cautious = weights @ np.maximum(images, 0) / (1 - weights @ np.minimum(images, 0) / lengths)
        for trial in (bold, cautious * (bold > 0), cautious):
            trial = np.where(trial > nothing, trial, 0)
            new_squares, new_images = sample.seen_from(ids, trial)
            if weights @ new_squares <= weights @ squares * (1 + 1e-15):
                break
        change = abs(trial - lengths).max(initial=0)
        lengths, squares, images = trial, new_squares, new_images
        if change <= nothing / 100:
            break
    return _Point(ids[lengths > 0], lengths[lengths > 0], float(weights @ squares))


@allocating_kernel
def _sweep(
    bits: Words,
    all_ids: Ints,
    all_lengths: Floats,
    around: Ints,
    order: Ints,
    steps: Floats,
    ids: Ints,
    lengths: Floats,
) -> tuple[Ints, Floats]:
    """Move a point toward each tree of `order`, by that fraction of the geodesic."""
    slots = np.full(len(bits), -1)
    for index, tree in enumerate(order):
        step, to_ids, b = steps[index], all_ids[tree], all_lengths[tree]
        partners, left, right = solve(bits, slots, ids, lengths, to_ids, b, around[tree])
        capacity, count = len(ids) + len(b), 0
        new_ids, new_lengths = np.empty(capacity, np.int64), np.empty(capacity)
        for split in range(len(ids)):
            image = b[partners[split]] if partners[split] >= 0 else -lengths[split] * left[split]
            new_ids[count] = ids[split]
            new_lengths[count] = (1 - step) * lengths[split] + step * image
            count += new_lengths[count] > 0
        for split in range(len(b)):
            grown = b[split] * (step - (1 - step) * right[split])
            # Rounding must not let a split appear while one of its group is still there.
            if right[split] >= 0 and grown > 1e-12 * step * b[split]:
                new_ids[count], new_lengths[count], count = to_ids[split], grown, count + 1
        ids, lengths = new_ids[:count], new_lengths[:count]
    return ids, lengths
