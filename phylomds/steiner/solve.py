"""The Steiner stage: from coordinates to a tree."""

from typing import Literal

import numpy as np

from phylomds.data.coordinates import Coordinates, Transform
from phylomds.data.tree import Tree
from phylomds.errors import OptionError
from phylomds.steiner.brownian import brownian_tree

Objective = Literal["brownian", "length"]


def objective_for(transform: Transform, objective: Objective | None) -> Objective:
    """The objective that was asked for, or else the one that suits the geometry."""
    if objective not in (None, "brownian", "length"):
        raise OptionError(f"there is no objective {objective!r}")
    objective = objective or ("brownian" if transform == "sqrt" else "length")
    if objective == "length":
        raise OptionError("the length objective is not available yet; use --objective brownian")
    return objective


def steiner_tree(
    coordinates: Coordinates,
    objective: Objective | None = None,
    *,
    start: Tree | None = None,
    seed: int = 1,
) -> Tree:
    """The unrooted binary tree that joins the points at the least cost found."""
    objective_for(coordinates.transform, objective)
    return brownian_tree(coordinates.names, coordinates.squared_distances(), start, seed)


def steiner_points(tree: Tree, coordinates: Coordinates) -> Coordinates:
    """Where the inner nodes of `steiner_tree`'s result are, in the order that Newick closes them.

    Each is the mean of its neighbours, weighted by the inverse lengths of the edges. That is the
    Brownian estimate of an ancestor, and also the balance of pulls in a tree of least length.
    """
    size, parents = len(tree), tree.parents.tolist()
    lengths = np.nan_to_num(tree.lengths)
    reach = np.maximum(lengths, 1e-14 * lengths.max() or 1.0)
    # Upward, a node holds the mean of its subtree; `pull` is the inverse of that mean's variance.
    points = np.vstack(
        [coordinates.points, np.zeros((len(parents) - size, coordinates.points.shape[1]))]
    )
    pull = np.concatenate([np.full(size, np.inf), np.zeros(len(parents) - size)])
    for node, parent in enumerate(parents[:-1]):
        weight = 1 / (reach[node] + 1 / pull[node])
        pull[parent] += weight
        points[parent] += (points[node] - points[parent]) * (weight / pull[parent])
    for node in range(tree.root - 1, size - 1, -1):
        points[node] += (points[parents[node]] - points[node]) / (1 + reach[node] * pull[node])
    inner = [node for node in tree.postorder().tolist() if node >= size]
    names = tuple(f"steiner{number + 1}" for number in range(len(inner)))
    return Coordinates(names, points[inner], coordinates.transform, coordinates.negative_axes)
