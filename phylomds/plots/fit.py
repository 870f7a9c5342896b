"""How well a tree fits the distances that it was built from."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from phylomds.data.arrays import Floats
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import find_all_names
from phylomds.plots.canvas import COLOURS, INK, styled
from phylomds.steiner.refit import refit
from phylomds.tree.tree import Tree

_MOST_DOTS = 4000
# Each verdict holds below its misfit.
_VERDICTS = {
    0.07: ("well", ""),
    0.15: (
        "moderately well",
        " Few differences, missing data or uneven rates can each cause this much.",
    ),
    np.inf: (
        "poorly",
        " Look for few differences, much missing data, misaligned or saturated sequences,"
        " recombination, or data that no tree describes.",
    ),
}


@dataclass(frozen=True, eq=False)
class Fit:
    """For each pair of taxa, its distance and the length of its path in the tree."""

    distances: Floats
    paths: Floats

    @classmethod
    def of(cls, tree: Tree, matrix: DistanceMatrix) -> Fit:
        """The fit of a tree with its own lengths, to a matrix of some or all of its taxa."""
        pairs = np.triu_indices(len(matrix), 1)
        return cls(matrix.values[pairs], _pruned(tree, matrix).path_lengths()[pairs])

    @classmethod
    def of_topology(cls, tree: Tree, matrix: DistanceMatrix) -> Fit:
        """With the lengths that suit the distances best: another model's are on another scale."""
        return cls.of(refit(_pruned(tree, matrix), matrix), matrix)

    @property
    def misfit(self) -> float:
        """The root mean square difference, as a share of the root mean square distance."""
        size = np.linalg.norm(self.distances)
        return float(np.linalg.norm(self.paths - self.distances) / (size or 1))

    def verdict(self) -> str:
        """The misfit in words."""
        if len(self.distances) <= 3:
            return "With fewer than four taxa there is only one topology, and nothing to judge."
        if not self.distances.any():
            return "All the distances are 0, so they say nothing about the tree."
        grade, causes = next(words for most, words in _VERDICTS.items() if self.misfit < most)
        difference = f"its paths differ from them by {self.misfit:.1%}"
        return f"The tree fits the distances {grade}: {difference}.{causes}"


def _pruned(tree: Tree, matrix: DistanceMatrix) -> Tree:
    return tree.pruned(find_all_names(matrix.names, tree.names, "the tree"))


@styled
def scatter_of(fit: Fit) -> Figure:
    """Paths against distances, for all the pairs or a sample of them."""
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="distance", ylabel="length of the path in the tree")
    shown = np.random.default_rng(0).permutation(len(fit.paths))[:_MOST_DOTS]
    axes.plot(fit.distances[shown], fit.paths[shown], ".", color=COLOURS[0], alpha=0.5, mew=0)
    axes.axline((0, 0), slope=1, color=INK, linewidth=0.6)
    axes.set_title(f"{len(shown):,} of {len(fit.paths):,} pairs", loc="left", size=9)
    return figure
