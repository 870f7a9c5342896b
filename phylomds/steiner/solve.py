"""The Steiner stage: from coordinates to a tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates, Transform
from phylomds.data.tree import Tree
from phylomds.errors import OptionError
from phylomds.runtime.messages import tracked
from phylomds.steiner.balance import node_positions
from phylomds.steiner.brownian import brownian_tree

Objective = Literal["brownian", "length"]


@dataclass(frozen=True)
class Search:
    """How to look for the tree.

    For the length objective, `exact` is None to solve exactly only where that takes seconds, and
    `time_limit` ends an exact search early.
    """

    objective: Objective | None = None
    start: Tree | None = None
    exact: bool | None = None
    time_limit: float | None = None
    seed: int = 1

    def objective_for(self, transform: Transform) -> Objective:
        """The objective that was asked for, or else the one that suits the geometry."""
        if self.objective not in (None, "brownian", "length"):
            raise OptionError(f"there is no objective {self.objective!r}")
        objective = self.objective or ("brownian" if transform == "sqrt" else "length")
        if objective == "brownian" and (self.exact is not None or self.time_limit):
            raise OptionError("only the length objective has an exact search and a heuristic one")
        if self.exact is False and self.time_limit:
            raise OptionError("--time-limit is for an exact search")
        return objective


@dataclass(frozen=True, eq=False)
class Network:
    """A tree through points. For the length objective, no tree is shorter than `lower_bound`."""

    tree: Tree
    terminals: Coordinates
    lower_bound: float | None = None
    positions: Floats | None = None

    def steiner_points(self) -> Coordinates:
        """The inner nodes, in the order in which the tree's Newick text closes them."""
        tree, terminals = self.tree, self.terminals
        points = (
            node_positions(tree, terminals.points) if self.positions is None else self.positions
        )
        inner = [node for node in tree.postorder().tolist() if node >= len(tree)]
        names = tuple(f"steiner{number + 1}" for number in range(len(inner)))
        return Coordinates(names, points[inner], terminals.transform, terminals.negative_axes)


def steiner_network(coordinates: Coordinates, search: Search | None = None) -> Network:
    """The unrooted binary tree that joins the points at the least cost found, and its geometry."""
    search = search or Search()
    if search.objective_for(coordinates.transform) == "brownian":
        q = coordinates.squared_distances()
        return Network(brownian_tree(coordinates.names, q, search.start, search.seed), coordinates)
    from phylomds.steiner.length.shortest import shortest_tree

    terminals = coordinates.without_negative_axes()
    options = search.start, search.exact, search.time_limit, search.seed
    tree, positions, lower_bound = shortest_tree(terminals, *options)
    return Network(tree, terminals, lower_bound, positions)


def steiner_networks(point_sets: Sequence[Coordinates], search: Search) -> list[Network]:
    """A network for each draw of a posterior."""
    solve = partial(steiner_network, search=search)
    return list(tracked("draws", len(point_sets), map(solve, point_sets)))


def steiner_tree(coordinates: Coordinates, search: Search | None = None) -> Tree:
    """The tree of `steiner_network`."""
    return steiner_network(coordinates, search).tree
