"""Counting the genes' quartets around the nodes and edges of a species tree.

A colouring puts the taxa into parts 0, 1 and 2, and perhaps 3. For each taxon s and each of the
first three parts, two passes over a gene count the quartets `s a | b c` with a from that part and
b and c from the other two. Coloured by a node's three sides, that tells what every taxon would gain
on each side of the node. Summed over a fourth part, it gives the three resolutions of an edge.

A quartet counts 1 - product(1 - weight) over the edges of its inner path, so that weights of 0 and
1 give plain counts with polytomies. Colourings stand side by side in vector lanes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import inlined, kernel, subroutine
from phylomds.runtime.simd import Vector, aligned_zeros, load, store
from phylomds.runtime.threads import blocks, parallel_each
from phylomds.species.genes import Genes

Reals = NDArray[Any]
Triple = tuple[Vector, Vector, Vector]

_LANES = 16
# Gene nodes times vectors: the least work that is worth a thread.
_TASK = 400_000


class Colourings(NamedTuple):
    """`order` is a circle of the taxa. Each colouring paints four arcs of it, one over the other.

    `arcs` is (colourings, 4, 3): each arc's start, length and part.
    """

    order: Ints
    arcs: Ints


def count_quartets(
    genes: Genes,
    colourings: Colourings,
    *,
    by_taxon: bool = False,
    as_votes: bool = False,
    precision: type = np.float32,
) -> tuple[Floats, Reals]:
    """The counts as (colourings, part of s, part of a), and as (colourings, part of a, s).

    The second is empty unless `by_taxon`. With `as_votes` only part 3 is counted, and each gene's
    three counts are scaled to a sum of 1.
    """
    order, arcs = colourings
    size, sizes = genes.taxa, genes.sizes()
    by_part = np.zeros((len(arcs), 4, 3))
    of_taxa: Reals = np.empty((len(arcs), 3, size * by_taxon), precision)
    rows = size + int(sizes.max())

    def count(part: slice) -> None:
        inside, outside, gains = aligned_zeros((3, rows * 9 * _LANES), precision)
        work = inside, outside, gains, np.empty((_LANES, size), np.int64)
        _count(genes, order, arcs[part], as_votes, work, by_part[part], of_taxa[part])

    vectors = 1 + _TASK // int(sizes.sum())
    parallel_each(count, blocks(len(arcs), vectors * _LANES))
    return by_part, of_taxa


@kernel
def _count(
    genes: Genes,
    order: Ints,
    arcs: Ints,
    as_votes: bool,
    work: tuple[Reals, Reals, Reals, Ints],
    by_part: Floats,
    of_taxa: Reals,
) -> None:
    inside, outside, gains, parts = work
    size = genes.taxa
    for first in range(0, len(arcs), _LANES):
        lanes = min(_LANES, len(arcs) - first)
        for lane in range(lanes):
            for arc in arcs[first + lane]:
                for place in range(arc[0], arc[0] + arc[1]):
                    parts[lane, order[place - size if place >= size else place]] = arc[2]
            for taxon in range(size):
                for part in range(3):
                    inside[(9 * taxon + part) * _LANES + lane] = parts[lane, taxon] == part
                    gains[(3 * taxon + part) * _LANES + lane] = 0
        for gene in range(len(genes.spans)):
            _add_gene(genes, gene, inside, outside, gains)
            if as_votes:
                _vote(size, inside, outside, gains, by_part[first : first + lanes])
        for lane in range(lanes):
            for taxon in range(size):
                for part in range(3):
                    value = gains[(3 * taxon + part) * _LANES + lane]
                    by_part[first + lane, parts[lane, taxon], part] += value
                    if of_taxa.shape[2]:
                        of_taxa[first + lane, part, taxon] = value


@inlined
def _get(array: Reals, triple: int) -> Triple:
    at = 3 * _LANES * triple
    return (
        load(array, at, _LANES),
        load(array, at + _LANES, _LANES),
        load(array, at + 2 * _LANES, _LANES),
    )


@inlined
def _put(array: Reals, triple: int, values: Triple) -> None:
    at = 3 * _LANES * triple
    store(array, at, values[0])
    store(array, at + _LANES, values[1])
    store(array, at + 2 * _LANES, values[2])


@inlined
def _sum(one: Triple, other: Triple) -> Triple:
    return one[0] + other[0], one[1] + other[1], one[2] + other[2]


@inlined
def _across(leaves: Triple, pairs: Triple, weight: float) -> Triple:
    """For each part, the pairs from the other two that are set apart once an edge is crossed."""
    a, b, c = leaves
    rest = 1 - weight
    return (
        b * c * weight + pairs[0] * rest,
        a * c * weight + pairs[1] * rest,
        a * b * weight + pairs[2] * rest,
    )


@subroutine
def _vote(size: int, inside: Reals, spare: Reals, gains: Reals, by_part: Floats) -> None:
    """Turn one gene's gains into its vote, and clear them."""
    zero = load(inside, 0, _LANES) * 0
    sums = nothing = zero, zero, zero
    for taxon in range(size):
        (a, b, c), own = _get(inside, 3 * taxon), _get(gains, taxon)
        is_last = 1 - a - b - c
        sums = _sum(sums, (own[0] * is_last, own[1] * is_last, own[2] * is_last))
        _put(gains, taxon, nothing)
    _put(spare, 0, sums)
    for lane in range(len(by_part)):
        resolved = spare[lane] + spare[_LANES + lane] + spare[2 * _LANES + lane]
        if resolved > 0:
            for part in range(3):
                by_part[lane, 3, part] += spare[part * _LANES + lane] / resolved


@inlined
def _meeting(one: Triple, one_pairs: Triple, other: Triple, other_pairs: Triple) -> Triple:
    """Given two branches of a node, the quartets in which an s of the third meets a there."""
    return (
        one[0] * other_pairs[0] + other[0] * one_pairs[0],
        one[1] * other_pairs[1] + other[1] * one_pairs[1],
        one[2] * other_pairs[2] + other[2] * one_pairs[2],
    )


@subroutine
def _add_gene(genes: Genes, gene: int, inside: Reals, outside: Reals, gains: Reals) -> None:
    """Add each leaf's quartets to its taxon's `gains`.

    A row of `inside` is three triples: leaves by part, pairs set apart, and the quartets in which
    an s from elsewhere meets a here or below. A row of `outside` is the first two.
    """
    size, spans, children, weights = genes
    first, count = spans[gene, 0], spans[gene, 1] - spans[gene, 0]
    zero = load(inside, 0, _LANES) * 0
    nothing = zero, zero, zero
    for node in range(count):
        left, right = 3 * children[first + node, 0], 3 * children[first + node, 1]
        on_left, on_right, row = _get(inside, left), _get(inside, right), 3 * (size + node)
        left_pairs = _across(on_left, _get(inside, left + 1), weights[first + node, 0])
        right_pairs = _across(on_right, _get(inside, right + 1), weights[first + node, 1])
        below = _sum(_get(inside, left + 2), _get(inside, right + 2))
        _put(inside, row, _sum(on_left, on_right))
        _put(inside, row + 1, _sum(left_pairs, right_pairs))
        _put(inside, row + 2, _sum(below, _meeting(on_left, left_pairs, on_right, right_pairs)))
        _put(gains, size + node, nothing)
    _put(outside, 2 * count, nothing)
    _put(outside, 2 * count + 1, nothing)
    for node in range(count - 1, -1, -1):
        above, pairs_above = _get(outside, 2 * node + 2), _get(outside, 2 * node + 3)
        so_far = _get(gains, size + node)
        for side in range(2):
            child, sister = children[first + node, side], 3 * children[first + node, 1 - side]
            beside = _get(inside, sister)
            pairs = _across(beside, _get(inside, sister + 1), weights[first + node, 1 - side])
            new = _sum(_get(inside, sister + 2), _meeting(above, pairs_above, beside, pairs))
            _put(gains, child, _sum(_get(gains, child), _sum(so_far, new)))
            # Leaves share a row that nothing reads, which is cheaper than a branch.
            row, leaves = 2 * max(child - size + 1, 0), _sum(above, beside)
            _put(outside, row, leaves)
            weight = weights[first + node, side]
            _put(outside, row + 1, _across(leaves, _sum(pairs_above, pairs), weight))
