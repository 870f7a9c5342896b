"""The Steiner stage: from coordinates to a tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from phylomds.checks import require_type
from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.options.stages import Search
from phylomds.runtime.messages import tracked
from phylomds.steiner.balance import node_positions
from phylomds.steiner.brownian import brownian_tree
from phylomds.tree.tree import Tree
lazy from phylomds.steiner.length.shortest import shortest_tree


@dataclass(frozen=True, eq=False)
class Network:
    """A tree through points. `steiner_points()` gives the positions of its inner nodes.

    Attributes:
        tree: Unrooted and binary.
        terminals: The points that it joins.
        lower_bound: Under the length objective, no tree is shorter.
        positions: Of all nodes, if the search found them.
    """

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
    """The Steiner tree that joins points at the least cost found, with its geometry.

    Args:
        coordinates: The points, such as those of `classical_mds`.
        search: The objective, and how to look for the tree.
    """
    require_type("coordinates", coordinates, Coordinates)
    search = search or Search()
    if search.objective_for(coordinates.transform) == "brownian":
        q = coordinates.squared_distances()
        return Network(brownian_tree(coordinates.names, q, search.start, search.seed), coordinates)
    terminals = coordinates.without_negative_axes()
    options = search.start, search.exact, search.time_limit, search.seed
    tree, positions, lower_bound = shortest_tree(terminals, *options)
    return Network(tree, terminals, lower_bound, positions)


def steiner_networks(point_sets: Sequence[Coordinates], search: Search) -> list[Network]:
    """A network for each draw of a posterior."""
    solve = partial(steiner_network, search=search)
    return list(tracked("draws", len(point_sets), map(solve, point_sets)))


def steiner_tree(coordinates: Coordinates, search: Search | None = None) -> Tree:
    """The unrooted binary tree that joins points at the least cost found.

    Args:
        coordinates: The points, such as those of `classical_mds`.
        search: The objective, and how to look for the tree.

    Example:
        >>> embedding = phylomds.classical_mds(phylomds.read_matrix("examples/mammals.phy"))
        >>> len(steiner_tree(embedding.coordinates))
        11
    """
    return steiner_network(coordinates, search).tree
