"""Longer leaf edges for the taxa whose distances contradict one another.

A partly masked genome can be at distance 0 from two genomes that differ. No points have such
squared distances, and the Brownian cost then falls without limit as the three collapse. Adding an
amount to all of a taxon's distances only lengthens its leaf edge, so it favours no split. It does
lower that taxon's weight, and it is taken off the edge again after the search.
"""

from collections.abc import Callable

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.runtime.jit import kernel, minimum_of
from phylomds.runtime.threads import parallel_map
from phylomds.tree.binary import BinaryTree
from phylomds.tree.subproblems import cut

# Noise alone breaks the triangle inequality a little, most of all between distant taxa. So two
# taxa must be this many times further apart than they are by way of a third, and one of the two
# must be among the third's nearest.
_DETOUR = 1.25
_NEAREST = 8
_SUBPROBLEM_SIZE = 256
# Negative eigenvalues below this share of the largest distance come from rounding.
_ROUNDING = 1e-7


def pad_leaves(
    tree: BinaryTree,
    among: Callable[[Ints], Floats],
    padding: Floats,
    rng: np.random.Generator,
) -> None:
    """Add to `padding`, and to the tree's leaf edges, what each neighbourhood of the tree needs.

    `among` gives the distances of any taxa, with their padding so far.
    """
    groups = [each.taxa for each in cut(tree, _SUBPROBLEM_SIZE, rng) if len(each.taxa)]
    for taxa, extra in zip(groups, parallel_map(lambda taxa: leaf_padding(among(taxa)), groups)):
        padding[taxa] += extra
        tree.lengths[taxa, 0] += extra
        parents = tree.adjacency[taxa, 0]
        tree.lengths[parents, np.argmax(tree.adjacency[parents] == taxa[:, None], axis=1)] += extra


def leaf_padding(q: Floats) -> Floats:
    """What each taxon needs to obey the triangle inequality, where it breaks it grossly.

    The squared distances of real points need none, as their cost is a true likelihood.
    """
    padding, rank = np.zeros(len(q)), min(_NEAREST, len(q) - 1)
    _find_padding(q, np.partition(q, rank, axis=1)[:, rank].copy(), padding)
    return np.zeros(len(q)) if padding.any() and is_euclidean(q) else np.rint(padding)


def padded(q: Floats, padding: Floats) -> Floats:
    """The matrix with each taxon's padding added to its distances, in place."""
    if padding.any():
        q += padding[:, None] + padding
        np.fill_diagonal(q, 0)
    return q


def is_euclidean(q: Floats) -> bool:
    """Whether there are points with these squared distances."""
    gram = q[0, 1:] + q[1:, :1] - q[1:, 1:]
    try:
        np.linalg.cholesky(gram + _ROUNDING * q.max() * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return False
    return True


@kernel
def _find_padding(q: Floats, radii: Floats, padding: Floats) -> None:
    for taxon, own in enumerate(q):
        for near, others in enumerate(q):
            if near == taxon or own[near] > radii[taxon]:
                continue
            least = 0.0
            for far in range(len(q)):
                detour = own[near] + own[far]
                slack = detour - others[far] if others[far] > _DETOUR * detour else 0.0
                least = minimum_of(least, slack)
            padding[taxon] = max(padding[taxon], -least / 2)
