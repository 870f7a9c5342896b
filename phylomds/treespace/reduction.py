"""Unrooted binary trees as graphs that can lose leaves, and the reductions that keep SPR distance.

A graph maps each node to its neighbours. Leaves keep their numbers, which are below all others.
"""

from phylomds.tree.tree import Tree

Graph = dict[int, tuple[int, ...]]


def graph_of(tree: Tree) -> Graph:
    graph: Graph = dict.fromkeys(range(len(tree.parents)), ())
    for node, parent in tree.edges().tolist():
        graph[node] += (parent,)
        graph[parent] += (node,)
    return graph


def clades_of(graph: Graph) -> frozenset[int]:
    """The leaves beyond each node as bits, seen from the first leaf: the same for equal trees."""
    first = min(graph)
    order, below = [(graph[first][0], first)], dict.fromkeys(graph, 0)
    for node, parent in order:
        order += [(child, node) for child in graph[node] if child != parent]
    for node, parent in reversed(order):
        below[node] = below[node] or 1 << node
        below[parent] |= below[node]
    below[first] = 1 << first
    return frozenset(below.values())


def _relink(graph: Graph, node: int, old: int, new: int) -> None:
    graph[node] = tuple(new if each == old else each for each in graph[node])


def _bypass(graph: Graph, attachment: int, subtree: int) -> tuple[int, int]:
    left, right = (each for each in graph[attachment] if each != subtree)
    _relink(graph, left, attachment, right)
    _relink(graph, right, attachment, left)
    return left, right


def moved(graph: Graph, attachment: int, subtree: int, one: int, other: int) -> Graph:
    """A copy in which the attachment, with its subtree, is on the edge (one, other)."""
    graph = dict(graph)
    _bypass(graph, attachment, subtree)
    _relink(graph, one, other, attachment)
    _relink(graph, other, one, attachment)
    graph[attachment] = subtree, one, other
    return graph


def _sisters(graph: Graph, leaf: int) -> set[int]:
    return {each for each in graph[graph[leaf][0]] if each != leaf and len(graph[each]) == 1}


def _next_in_chain(graph: Graph, leaf: int) -> set[int]:
    """The lone leaves that hang from the nodes next to a lone leaf's."""
    attachment = graph[leaf][0]
    hanging = (
        [x for x in graph[near] if len(graph[x]) == 1] for near in graph[attachment] if near != leaf
    )
    return set() if _sisters(graph, leaf) else {own[0] for own in hanging if len(own) == 1}


def reduced(one: Graph, other: Graph) -> tuple[Graph, Graph]:
    """Copies with each shared subtree one leaf, and each shared chain three; empty if equal."""
    one, other = dict(one), dict(other)

    def shared_chain(leaf: int) -> set[int]:
        return _next_in_chain(one, leaf) & _next_in_chain(other, leaf)

    def remove(leaf: int) -> None:
        for graph in (one, other):
            (attachment,) = graph.pop(leaf)
            _bypass(graph, attachment, leaf)
            del graph[attachment]

    waiting = [node for node in one if len(one[node]) == 1]
    while waiting and len(one) > 4:
        if (leaf := waiting.pop()) in one and (
            twins := _sisters(one, leaf) & _sisters(other, leaf)
        ):
            kept, dropped = sorted((leaf, twins.pop()))
            remove(dropped)
            waiting.append(kept)
    if len(one) <= 4:
        return {}, {}
    for leaf in [node for node in one if len(one[node]) == 1]:
        # Of four in a row, the second can go.
        if len(near := shared_chain(leaf)) == 2 and any(len(shared_chain(x)) == 2 for x in near):
            remove(leaf)
    return one, other
