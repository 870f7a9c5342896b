"""What the genes say of each inner edge of a species tree."""

import math
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import kernel
from phylomds.species.genes import Genes
from phylomds.species.quartets import Colourings, count_quartets
from phylomds.species.sides import KEY, LENGTH, START, Sides, taxon_keys
from phylomds.tree.binary import BinaryTree


class Evidence(NamedTuple):
    """For each inner edge, in the order of `BinaryTree.edges`.

    `subtrees` holds the taxa of a, b, c and d, where the edge is ab|cd and ab is the smaller side.
    `votes` are the genes for ab|cd, ac|bd and ad|bc: each shares a vote among those it resolves.
    """

    subtrees: list[list[Ints]]
    votes: Floats
    decisive: Ints
    concordant: Ints


def evidence_for(tree: BinaryTree, genes: Genes) -> Evidence:
    sides, size = Sides.of(tree), genes.taxa
    ends = tree.edges()[0][size:]
    arcs = sides.table[ends][tree.adjacency[ends] != ends[:, ::-1, None]].reshape(-1, 4, 3)
    circle = np.tile(sides.order, 2)
    subtrees = [[np.sort(circle[at : at + count]) for at, count, _ in own] for own in arcs.tolist()]
    for edge, own in enumerate(subtrees):
        pairs = [sorted(pair, key=lambda part: own[part][0]) for pair in ((0, 1), (2, 3))]
        near, far = sorted(pairs, key=lambda p: (len(own[p[0]]) + len(own[p[1]]), own[p[0]][0]))
        subtrees[edge], arcs[edge] = [own[part] for part in near + far], arcs[edge, near + far]
    arcs[:, :, KEY] = 3, 0, 1, 2
    copies = genes.copies()

    def totals(values: Ints, part: int) -> Ints:
        """(genes, edges): sums over one subtree, from running sums around the circle."""
        starts = arcs[:, part, START]
        return values[:, starts + arcs[:, part, LENGTH]] - values[:, starts]

    counts, keys = (
        np.pad(values[:, circle], ((0, 0), (1, 0))).cumsum(axis=1)
        for values in (copies, copies * taxon_keys(size))
    )
    is_decisive = np.all([totals(counts, part) > 0 for part in range(4)], axis=0)
    colourings = Colourings(sides.order, arcs)
    votes = count_quartets(genes, colourings, as_votes=True, precision=np.float64)[0][:, 3]
    concordant, splits = np.zeros(len(arcs), np.int64), totals(keys, 0) + totals(keys, 1)
    for gene in range(len(copies)):
        own_keys = np.sort(_split_keys(genes, gene))
        nearest = own_keys[np.searchsorted(own_keys[:-1], splits[gene])]
        concordant += (nearest == splits[gene]) & is_decisive[gene]
    return Evidence(subtrees, votes, is_decisive.sum(axis=0), concordant)


def _split_keys(genes: Genes, gene: int) -> Ints:
    """Both sides of each of a gene's edges that counts, and the key of all its leaves."""
    own = slice(*genes.spans[gene])
    children = genes.children[own]
    keys = np.append(taxon_keys(genes.taxa), np.empty(len(children), np.int64))
    _sum_keys(children, keys)
    below = keys[children[genes.weights[own] > 0]]
    return np.concatenate([below, keys[-1] - below, keys[-1:]])


@kernel
def _sum_keys(children: Ints, keys: Ints) -> None:
    for node in range(len(children)):
        keys[len(keys) - len(children) + node] = keys[children[node, 0]] + keys[children[node, 1]]


def quartet_score(tree: BinaryTree, genes: Genes) -> float:
    """The genes' quartets that the tree has. No gene may have a taxon twice."""
    around = Sides.of(tree).around(np.arange(genes.taxa, len(tree.adjacency)))
    by_part, _ = count_quartets(genes, around, precision=np.float64)
    return float(by_part.trace(axis1=1, axis2=2).sum() / 4)


def coalescent_lengths(votes: Floats) -> Floats:
    """The most probable lengths under a Yule prior of rate 1/2, which keeps them finite."""
    share = votes[:, 0] / (votes.sum(axis=1) + 1)
    return np.maximum(0.0, -np.log(1.5 * (1 - share)))


def local_posteriors(votes: Floats) -> Floats:
    """Of the first resolution, under the same prior (Sayyari and Mirarab 2016)."""
    logs = np.array([[_log_marginal(z, sum(own) - z) for z in own] for own in votes.tolist()])
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(odds[:, 0] / odds.sum(axis=1))


def _log_marginal(ayes: float, noes: float) -> float:
    """The log of the integral of t^ayes ((1 - t) / 2)^noes from 1/3 to 1, but for a constant."""
    a, b = ayes + 1, max(noes, 0) + 1
    at_third = a * math.log(1 / 3) + b * math.log(2 / 3)
    if 3 * (a + 1) < a + b + 2:
        tail = at_third + math.log(_beta_series(b, a, 2 / 3))
    else:
        whole = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
        tail = whole + math.log1p(-math.exp(at_third - whole) * _beta_series(a, b, 1 / 3))
    return tail + ayes * math.log(2)


def _beta_series(a: float, b: float, x: float) -> float:
    """The incomplete beta function over x^a (1 - x)^b. Loading scipy's would outlast a search."""
    term = total = 1 / a
    while term > 1e-14 * total:
        term, a = term * x * (a + b) / (a + 1), a + 1
        total += term
    return total
