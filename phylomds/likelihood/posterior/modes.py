"""Mode jumps, between the local optima of the likelihood.

Optima may be several rearrangements apart, with a deep valley between. So they are looked for
before sampling. A jump takes a tree that has the splits peculiar to one optimum, swaps them for
those of another, and scales the lengths as they differ between the two. The opposite jump undoes
that exactly, which makes it a Metropolis move.
"""

import math
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.moves import Climb
from phylomds.likelihood.search import perturbed_climb
from phylomds.runtime.messages import tracked
from phylomds.runtime.threads import parallel_map
from phylomds.tree.binary import BinaryTree

#: A tree: the length of each edge, by the taxa on its side away from the first, as bits.
Clades = dict[int, float]

_RESTARTS = 100
_STRONGEST_PERTURBATION = 10
_MOST_OPTIMA = 12
_DEEPEST = 10.0


def find_optima(best: FittedTree, seed: int) -> list[FittedTree]:
    """Distinct local optima that are nearly as likely as the best, best first."""

    def restart(number: int) -> tuple[float, FittedTree]:
        engine, rng = best.engine(), np.random.default_rng([seed, number])
        climb = Climb.of(best.tree, 0.01, best.constraint)
        value = perturbed_climb(
            engine, climb, best.tree, _STRONGEST_PERTURBATION * (number / _RESTARTS) ** 2, rng
        )
        return value, replace(best, tree=engine.tree)

    climbs = tracked("optima", _RESTARTS, parallel_map(restart, range(_RESTARTS)))
    found = sorted(climbs, key=lambda pair: -pair[0])
    optima: dict[frozenset[int], FittedTree] = {}
    for value, optimum in found:
        if value > found[0][0] - _DEEPEST:
            splits = (clade for clade, length in clades_of(optimum).items() if length)
            optima.setdefault(frozenset(splits), optimum)
    return list(optima.values())[:_MOST_OPTIMA]


def clades_of(fitted: FittedTree) -> Clades:
    tree = fitted.to_tree()
    below = tree.sums_below([1 << leaf for leaf in range(len(tree))])
    below[0] = below[-1] - 1
    return dict(zip(below, tree.lengths[:-1].tolist()))


def with_clades(taxa: int, clades: Clades, rng: np.random.Generator) -> BinaryTree | None:
    """The tree of these clades, with its inner nodes in random order; None if they conflict."""
    numbers = iter((taxa + rng.permutation(taxa - 2)).tolist())
    # The subtrees so far, by their lowest bits: each one's clade and its top node.
    tops = {1 << leaf: (1 << leaf, leaf) for leaf in range(1, taxa)}
    edges, lengths = [], []
    for clade in sorted(clades, key=int.bit_count)[taxa - 1 :]:
        node, rest = next(numbers), clade
        for _ in range(2):
            part, child = tops.pop(rest & -rest, (-1, -1))
            if part & ~rest:
                return None
            edges.append((child, node))
            lengths.append(clades[part])
            rest -= part
        if rest:
            return None
        tops[clade & -clade] = clade, node
    return BinaryTree.from_edges(np.array([*edges, (0, node)]), np.array([*lengths, clades[clade]]))


@dataclass(frozen=True)
class ModeJump:
    """`changes` gives each clade of one optimum its successor, and a factor for its length."""

    needed: frozenset[int]
    changes: dict[int, tuple[int, float]]

    def apply(self, clades: Clades) -> tuple[Clades, float]:
        """The new clades, and ln of the Jacobian."""
        moved = [(*self.changes.get(clade, (clade, 1.0)), old) for clade, old in clades.items()]
        log_jacobian = sum(math.log(factor) for _, factor, _ in moved)
        return {clade: factor * old for clade, factor, old in moved}, log_jacobian


def jumps_between(optima: list[FittedTree], unit: float) -> list[ModeJump]:
    """A jump for each ordered pair. An edge's typical length is its estimate plus `unit`."""
    jumps = []
    for one, other in permutations(map(clades_of, optima), 2):
        lost = sorted(one.keys() - other.keys(), key=lambda clade: (one[clade], clade))
        gained = sorted(other.keys() - one.keys(), key=lambda clade: (other[clade], clade))
        heirs = {clade: clade for clade in one} | dict(zip(lost, gained))
        changes = {
            old: (new, (other[new] + unit) / (one[old] + unit)) for old, new in heirs.items()
        }
        jumps.append(ModeJump(frozenset(lost), changes))
    return jumps
