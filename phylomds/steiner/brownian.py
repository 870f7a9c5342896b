"""The Steiner tree of least Brownian cost: a start tree, then NNI and SPR to convergence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.names import Names, find_all_names, find_names, name_order
from phylomds.joining.neighbour import join_neighbours
from phylomds.runtime.messages import log, progress, some
from phylomds.runtime.threads import parallel_map
from phylomds.steiner.brownian_moves import improve
from phylomds.steiner.padding import is_euclidean, pad_leaves
from phylomds.steiner.quantised import QuantisedDistances
from phylomds.steiner.restarts import MOST_POINTS, best_of_restarts
from phylomds.steiner.sampled import SampledSummaries
from phylomds.steiner.summaries import Summaries, side_variances
from phylomds.tree.binary import BinaryTree, beside
from phylomds.tree.duplicates import with_duplicates
from phylomds.tree.subproblems import Subproblem, cut, rejoin
from phylomds.tree.tree import Tree, trivial_tree

# The least length, as a share of the misfit. While the topology moves, a high floor keeps noise
# in near-zero edges from deciding it. The final lengths can afford a lower one.
SEARCH_FLOOR = 0.3
FINAL_FLOOR = 1e-5
_SUBPROBLEM_SIZE = 128
# A user's start tree may need moves that reach much further.
_WIDE_SUBPROBLEM_SIZE = 1024
_MOST_ROUNDS = 20
# In quantised units: the misfit of rounded path lengths, and the sum of many edges at the floor.
_EXACT = 200
_NOISE = 50


def brownian_tree(names: Names, q: Floats, start: Tree | None = None, seed: int = 1) -> Tree:
    """The unrooted binary tree for a matrix of signed squared distances, in their units."""
    quantised = QuantisedDistances(q, name_order(names))
    distinct = tuple(names[row] for row in quantised.rows.tolist())
    if start is not None:
        start = _with_all_taxa(start, names, q).pruned(quantised.rows)
    if len(quantised) < 3:
        apart = quantised.among(np.arange(len(quantised)))[0, -1] / quantised.scale
        return with_duplicates(trivial_tree(distinct, apart), names, quantised.representatives)
    if start is None:
        joined = join_neighbours(quantised.triangle(), len(quantised), quantised.largest, False)
        start, size = Tree(distinct, *joined), _SUBPROBLEM_SIZE
    else:
        # The user's lengths may be dates, or absent.
        start, size = start.binary(), _WIDE_SUBPROBLEM_SIZE
        start = replace(start, lengths=np.full(len(start.parents), quantised.largest / 100))
    tree, floor = _search(quantised, start, size, np.random.default_rng(seed))
    found = tree.edges()[1]
    found[: len(quantised)] -= quantised.padding
    found = _without_noise(found, floor) / quantised.scale
    return with_duplicates(tree.to_tree(distinct, found), names, quantised.representatives)


def _search(
    quantised: QuantisedDistances, start: Tree, size: int, rng: np.random.Generator
) -> tuple[BinaryTree, float]:
    """The topology first, and then its lengths. Also returns the floor of those."""
    misfit = quantised.misfit()
    summarise = partial(Summaries, quantised)
    floor = max(1.0, SEARCH_FLOOR * misfit)
    tree = BinaryTree.of(start, floor)
    # A second cut brings together the relatives that the first one parted.
    for _ in range(2):
        pad_leaves(tree, quantised.among, quantised.padding, rng)
    with progress("search rounds", None) as advance:
        for _ in range(_MOST_ROUNDS):
            tree, gain = search_round(tree, summarise, size, rng, floor, moves=True)
            advance(1)
            if not gain:
                break
    floor = max(1.0, FINAL_FLOOR * misfit)
    for _ in range(_MOST_ROUNDS):
        before = tree.lengths[: len(quantised), 0]
        tree, _ = search_round(tree, summarise, size, rng, floor, moves=False)
        if abs(tree.lengths[: len(quantised), 0] - before).max() <= max(1.0, misfit):
            break

    if 3 < len(quantised) <= MOST_POINTS and misfit > _EXACT and not quantised.padding.any():
        q = quantised.among(np.arange(len(quantised)))
        if is_euclidean(q):
            tree = best_of_restarts(tree, q, floor, rng)
    return tree, floor


def _with_all_taxa(start: Tree, names: Names, q: Floats) -> Tree:
    """The start tree on these names, in their order. Any that it lacks go beside their nearest."""
    order = name_order(names)
    leaves = find_names(names, start.names)[order]
    old, new = order[leaves >= 0], order[leaves < 0]
    if len(old) < 3:
        return start.pruned(find_all_names(names, start.names, "the start tree"))
    start, added = start.pruned(leaves[leaves >= 0]), tuple(names[taxon] for taxon in new.tolist())
    if added:
        log.warning(f"placing the taxa that the start tree lacks: {some(added)}")
        start = beside(
            start, added, np.array([q[taxon, old].argmin() for taxon in new]), np.zeros(len(new))
        )
    return start.with_leaf_order(np.argsort(np.append(old, new)))


def _without_noise(lengths: Floats, floor: float) -> Floats:
    """Undo the few units by which quantising and the floor move a length from a round number."""
    lengths = np.where(lengths > floor + 2, lengths, 0)
    rounded = lengths.round(-4)
    return np.where(abs(lengths - rounded) < _NOISE, rounded, lengths)


def search_round(
    tree: BinaryTree,
    summarise: Callable[[list[Subproblem], Floats], Summaries | SampledSummaries],
    size: int,
    rng: np.random.Generator,
    floor: float,
    *,
    moves: bool,
) -> tuple[BinaryTree, float]:
    """Cut the tree, improve every subproblem, and put them together. Also returns the gain."""
    subproblems, variances = cut(tree, size, rng), side_variances(tree)
    summaries = summarise(subproblems, variances)

    def search(subproblem: Subproblem) -> float:
        q = summaries.q(subproblem)
        return improve(subproblem.tree, q, variances[subproblem.origins], floor, moves=moves)

    gain = sum(parallel_map(search, subproblems))
    return rejoin(subproblems), gain
