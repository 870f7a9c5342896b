"""Maximum flow in a bipartite graph, and with it the vertex cover of least weight.

Nodes are numbered rows first, then columns. Edges are unlimited; nodes have capacities.
"""

from phylomds.data.arrays import Flags, Floats, Ints
from phylomds.runtime.jit import kernel, subroutine

UNREACHED = -2
_SOURCE = -1
# Capacities are about 1; what is less than this is rounding.
_TRICKLE = 1e-15


@kernel
def saturate(
    edges: Flags,
    own: Ints,
    others: Ints,
    capacity: Floats,
    flow: Floats,
    came_from: Ints,
    queue: Ints,
) -> None:
    """Send all that fits from the rows `own` to the columns `others`, using up their `capacity`.

    `came_from` is left UNREACHED at the nodes that no more flow could get to.
    """
    rows = len(edges)
    for row in own:
        for node in others:
            sent = flow[row, node - rows] = (
                min(capacity[row], capacity[node]) * edges[row, node - rows]
            )
            capacity[row], capacity[node] = capacity[row] - sent, capacity[node] - sent
    has_grown = True
    while has_grown:
        tail = 0
        for node in others:
            came_from[node] = UNREACHED
        for row in own:
            came_from[row] = _SOURCE if capacity[row] > _TRICKLE else UNREACHED
            queue[tail], tail = row, tail + (capacity[row] > _TRICKLE)
        head = 0
        while head < tail:
            at, head = queue[head], head + 1
            for node in others if at < rows else own:
                if came_from[node] == UNREACHED and (
                    edges[at, node - rows] if at < rows else flow[node, at - rows] > _TRICKLE
                ):
                    came_from[node], queue[tail], tail = at, node, tail + 1
        has_grown = False
        for end in others:
            if came_from[end] != UNREACHED and capacity[end] > _TRICKLE:
                has_grown = True
                _augment(rows, end, capacity, flow, came_from)


@subroutine
def _augment(rows: int, end: int, capacity: Floats, flow: Floats, came_from: Ints) -> None:
    """Send what still fits along the search's path to a column."""
    amount, row = capacity[end], came_from[end]
    while came_from[row] != _SOURCE:
        amount, row = min(amount, flow[row, came_from[row] - rows]), came_from[came_from[row]]
    amount = min(amount, capacity[row])
    capacity[row], capacity[end] = capacity[row] - amount, capacity[end] - amount
    while end != _SOURCE:
        row = came_from[end]
        flow[row, end - rows], end = flow[row, end - rows] + amount, came_from[row]
        if end != _SOURCE:
            flow[row, end - rows] -= amount
