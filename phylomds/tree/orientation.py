"""Summaries that follow a search around a tree.

The Brownian and likelihood searches keep one summary at each node: of all that lies behind it, as
seen from the neighbour `orientation[node]`, or none if that is -1. All face the place last worked
on. So a change there spoils none of them, and moving on to the next edge turns only one or two.
"""

from phylomds.data.arrays import Ints
from phylomds.runtime.jit import inlined, kernel
from phylomds.tree.binary import beyond, is_leaf


@inlined
def plan_reorientation(
    adjacency: Ints, orientation: Ints, node: int, target: int, plan: Ints
) -> int:
    """Turn a node to a neighbour, with whatever behind it faces away. Returns how many turned.

    Their summaries are to be made anew: those of `plan`'s first column, from last to first.
    """
    plan[0, 0], done, count = node, 0, int(orientation[node] != target)
    orientation[node] = target
    while done < count:
        node, done = plan[done, 0], done + 1
        if not is_leaf(adjacency, node):
            for child in beyond(adjacency, node, orientation[node]):
                if orientation[child] != node:
                    plan[count, 0], orientation[child], count = child, node, count + 1
    return count


@inlined
def invalidate_path(orientation: Ints, node: int, focus: int) -> None:
    """Give up the summaries from a node to the one that all face."""
    while node != focus:
        orientation[node], node = -1, orientation[node]


@kernel
def mark_dirty(adjacency: Ints, node: int, bits: int, flags: Ints) -> None:
    """Set bits for the nodes within two edges of an inner node, for a search to come back to."""
    for neighbour in adjacency[node]:
        flags[neighbour] |= bits
        for further in adjacency[neighbour]:
            if further >= 0:
                flags[further] |= bits
