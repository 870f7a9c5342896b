"""Traits as points that have drifted by Brownian motion, and the likelihood of a tree for them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats, Ints
from phylomds.data.coordinates import Coordinates
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import find_all_names
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for, round_in_place
from phylomds.data.traits import Traits
from phylomds.errors import DataError, OptionError
from phylomds.options.stages import Zeros
from phylomds.runtime.messages import counted, log
from phylomds.tree.tree import Tree

#: The name under which a known root takes part as a leaf. No file can hold it.
ROOT = "\0root"


@dataclass(frozen=True, eq=False)
class Drift:
    """The result of `drift`. Its `log_likelihood(tree)` scores any tree.

    Attributes:
        matrix: The mean squared differences between the populations.
        freedom: The number of independent characters.
    """

    matrix: DistanceMatrix
    freedom: int

    def log_likelihood(self, tree: Tree) -> float:
        """Felsenstein's restricted likelihood, without the 2 pi term, as in contml."""
        tree = tree.binary()
        rows = find_all_names(tree.names, self.matrix.names, "the table")
        return -self.freedom / 2 * brownian_cost(tree, self.matrix.among(rows))


def brownian_cost(tree: Tree, q: Floats) -> float:
    """The cost of a binary tree whose leaves have these squared distances. Overwrites q."""
    cost = 0.0
    # Each node's subtree so far: the row of q that stands for it, and its variance.
    merged = {leaf: (leaf, 0.0) for leaf in range(len(tree))}
    for node, parent in enumerate(tree.parents[:-1].tolist()):
        b, v_b = merged[node][0], merged[node][1] + tree.lengths[node]
        if parent not in merged:
            merged[parent] = b, v_b
            continue
        a, v_a = merged[parent]
        if not v_a + v_b:
            return math.inf if q[a, b] else -math.inf
        cost, weight = cost + q[a, b] / (v_a + v_b) + math.log(v_a + v_b), v_b / (v_a + v_b)
        q[a] = q[:, a] = weight * q[a] + (1 - weight) * (q[b] - weight * q[a, b])
        merged[parent] = a, weight * v_a
    return float(cost)


def drift(
    traits: Traits, *, scale: bool = True, zeros: Zeros = "smooth", root_value: float | None = None
) -> Drift:
    """The distances between populations whose traits have drifted by Brownian motion.

    Args:
        traits: Frequencies, or measurements.
        scale: Whether to divide each measurement by its standard deviation.
        zeros: "smooth" treats a frequency of 0 as the limit of small ones, "contml" as contml does.
        root_value: If given, there is a last population whose every value this is.
    """
    require_type("traits", traits, Traits)
    values, size = traits.values, len(traits)
    if traits.alleles is None:
        points = _standardised(values, scale, root_value)
        freedom = points.shape[1]
    elif not scale:
        raise OptionError("`scale=False` is for traits; frequencies are never standardised")
    else:
        if root_value is not None:
            if (traits.alleles != 2).any() or not 0 <= root_value <= 1:
                raise OptionError("a root frequency needs two alleles a locus, and is from 0 to 1")
            values = np.vstack([values, np.resize([root_value, 1 - root_value], values.shape[1])])
        points = _stereographic(values, values[:size].mean(axis=0), traits.alleles, zeros)
        freedom = max(1, int((traits.alleles - 1).sum()))
    names = (*traits.names, ROOT)[: len(points)]
    square = np.maximum(Coordinates(names, points).squared_distances() / freedom, 0)
    round_in_place(square, decimals_for(square.max(), DISTANCE_DIGITS))
    return Drift(DistanceMatrix(names, square), freedom)


def _standardised(values: Floats, scale: bool, root_value: float | None) -> Floats:
    varies = np.ptp(values, axis=0) > 0
    deviations = values[:, varies].std(axis=0, ddof=int(varies.any()))
    if root_value is not None:
        values = np.vstack([values, np.full(values.shape[1], root_value)])
    if not scale:
        return values
    if not varies.any():
        raise DataError("no trait differs between the populations")
    if not varies.all():
        log.warning(f"left out {counted((~varies).sum(), 'trait')} with the same value everywhere")
    return values[:, varies] / deviations


def _stereographic(frequencies: Floats, means: Floats, alleles: Ints, zeros: Zeros) -> Floats:
    """Project a locus's square roots from their sphere to the plane touching it at the mean."""
    roots, centre = np.sqrt(frequencies), np.sqrt(means)

    def along_centre(vectors: Floats) -> Floats:
        sums = np.add.reduceat(vectors * centre, np.cumsum(alleles) - alleles, axis=1)
        return np.repeat(sums, alleles, axis=1)

    stretch = 2 / (1 + along_centre(roots))
    if zeros == "contml" and (absent := (roots == 0) & (centre > 0)).any():
        log.warning(
            f"as in contml, a frequency of 0 counts as near the mean ({absent.sum():,} here)"
        )
        roots = np.where(absent, centre, roots)
    return stretch * (roots - along_centre(roots) * centre)


def without_root(tree: Tree) -> Tree:
    """The rooted tree that a tree with the leaf ROOT stands for. That leaf's edge is its stem."""
    leaf = tree.names.index(ROOT)
    rooted = Tree.from_edges(tree.names, tree.edges(), tree.lengths[:-1], tree.parents[leaf])
    rooted = rooted.pruned(np.delete(np.arange(len(tree)), leaf))
    return replace(rooted, lengths=np.append(rooted.lengths[:-1], tree.lengths[leaf]))
