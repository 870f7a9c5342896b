"""A rooted tree with polytomies, whose edges hold mutations. The root is the reference.

Each mutation is in two linked lists: that of its edge, and that of the mutations that lead to the
same base at the same site. The second finds a genome's relatives anywhere in the tree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Ints
from phylomds.parsimony.genomes import Genomes, possible_at
from phylomds.runtime.jit import inlined, kernel, signed, subroutine

# `first` is the edge's first mutation, and `visit` the last search to have tried the edge.
NODE = np.dtype(
    [
        (name, np.int32)
        for name in ("parent", "first", "children", "child", "sister", "previous", "visit")
    ]
)
MUTATION = np.dtype(
    [(name, np.int32) for name in ("site", "old", "new", "node", "next", "later", "earlier")]
)
FREE = np.dtype([(name, np.int64) for name in ("node", "mutation", "mutations")])


class MutationTree(NamedTuple):
    """The leaves are the first nodes, and the root is the last.

    Unused nodes are chained by `sister`, and unused mutations by `next`. -1 ends every list.
    """

    nodes: NDArray[np.void]
    mutations: NDArray[np.void]
    alike: Ints  # (sites, 4, 2): the first mutation to that base, and their number
    # One record: the first unused node and mutation, and the number of unused mutations.
    free: NDArray[np.void]
    slots: Ints  # (sites,): scratch, -1 between uses

    @classmethod
    def empty(cls, taxa: int, sites: int, inner: int) -> MutationTree:
        """The first `inner` nodes after the leaves are the caller's to use."""
        nodes = np.zeros(2 * taxa + inner + 2, NODE)
        nodes["parent"] = nodes["first"] = nodes["child"] = -1
        nodes["sister"][taxa + inner : -1] = np.arange(taxa + inner + 1, len(nodes))
        free = np.array([(taxa + inner, -1, 0)], FREE)
        return cls(
            nodes, np.empty(0, MUTATION), np.tile([-1, 0], (sites, 4, 1)), free, np.full(sites, -1)
        )

    def with_spare_mutations(self, count: int) -> MutationTree:
        """With at least so many unused mutations."""
        if self.free["mutations"][0] >= count:
            return self
        size = len(self.mutations)
        more = np.full(size // 2 + 2 * count, -1, MUTATION)
        more["next"] = np.append(np.arange(size + 1, size + len(more)), self.free["mutation"])
        self.free["mutation"], self.free["mutations"] = size, self.free["mutations"] + len(more)
        return self._replace(mutations=np.concatenate([self.mutations, more]))

    def counts(self) -> Ints:
        """The mutations on the edge above each node."""
        return np.bincount(self.mutations["node"] + 1, minlength=len(self.nodes) + 1)[1:]


@inlined
def is_taxon(genomes: Genomes, node: int) -> bool:
    return node < len(genomes.bounds) - 1


@inlined
def hang(tree: MutationTree, node: int, parent: int) -> None:
    own, above = tree.nodes[node], tree.nodes[parent]
    own["parent"], own["sister"], own["previous"] = parent, above["child"], -1
    if own["sister"] >= 0:
        tree.nodes[own["sister"]]["previous"] = node
    above["child"], above["children"] = node, above["children"] + 1


@inlined
def unhang(tree: MutationTree, node: int) -> int:
    own = tree.nodes[node]
    parent, own["parent"] = own["parent"], -1
    tree.nodes[parent]["children"] -= 1
    if own["previous"] >= 0:
        tree.nodes[own["previous"]]["sister"] = own["sister"]
    else:
        tree.nodes[parent]["child"] = own["sister"]
    if own["sister"] >= 0:
        tree.nodes[own["sister"]]["previous"] = own["previous"]
    return signed(parent)


@inlined
def put_on_edge(tree: MutationTree, mutation: int, node: int) -> None:
    own = tree.mutations[mutation]
    own["node"], own["next"], tree.nodes[node]["first"] = node, tree.nodes[node]["first"], mutation


@inlined
def take_list(tree: MutationTree, node: int) -> int:
    """Empty an edge. Returns the first of its mutations, each of which must be put or deleted."""
    first, tree.nodes[node]["first"] = tree.nodes[node]["first"], -1
    return signed(first)


@subroutine
def add_mutation(tree: MutationTree, node: int, site: int, old: int, new: int) -> None:
    mutation = tree.free[0]["mutation"]
    own = tree.mutations[mutation]
    tree.free[0]["mutation"] = own["next"]
    tree.free[0]["mutations"] -= 1
    own["site"], own["old"], own["new"] = site, old, new
    own["earlier"], own["later"], tree.alike[site, new, 0] = -1, tree.alike[site, new, 0], mutation
    tree.alike[site, new, 1] += 1
    if own["later"] >= 0:
        tree.mutations[own["later"]]["earlier"] = mutation
    put_on_edge(tree, mutation, node)


@subroutine
def _delete(tree: MutationTree, mutation: int) -> None:
    own = tree.mutations[mutation]
    if own["earlier"] >= 0:
        tree.mutations[own["earlier"]]["later"] = own["later"]
    else:
        tree.alike[own["site"], own["new"], 0] = own["later"]
    tree.alike[own["site"], own["new"], 1] -= 1
    if own["later"] >= 0:
        tree.mutations[own["later"]]["earlier"] = own["earlier"]
    own["node"], own["next"], tree.free[0]["mutation"] = -1, tree.free[0]["mutation"], mutation
    tree.free[0]["mutations"] += 1


@subroutine
def insert_above(tree: MutationTree, node: int) -> int:
    """A new node at the top of an edge."""
    new = tree.free[0]["node"]
    tree.free[0]["node"] = tree.nodes[new]["sister"]
    hang(tree, new, unhang(tree, node))
    hang(tree, node, new)
    return signed(new)


@subroutine
def prune(tree: MutationTree, genomes: Genomes, node: int) -> int:
    """Take a subtree out, without the mutations above it. Returns the node nearest to its place."""
    mutations, mutation = tree.mutations, take_list(tree, node)
    while mutation >= 0:
        following = mutations[mutation]["next"]
        _delete(tree, mutation)
        mutation = following
    parent = unhang(tree, node)
    if tree.nodes[parent]["children"] > 1 or parent == len(tree.nodes) - 1:
        return parent
    # The sister's edge and the parent's become one. Two mutations at a site become one, or none.
    sister = signed(tree.nodes[parent]["child"])
    for edge in (sister, parent):
        mutation = take_list(tree, edge)
        while mutation >= 0:
            own, following = mutations[mutation], mutations[mutation]["next"]
            if tree.slots[own["site"]] >= 0:
                mutations[tree.slots[own["site"]]]["old"] = own["old"]
                _delete(tree, mutation)
            else:
                tree.slots[own["site"]] = mutation
                put_on_edge(tree, mutation, sister)
            mutation = following
    mutation = take_list(tree, sister)
    while mutation >= 0:
        own, following = mutations[mutation], mutations[mutation]["next"]
        tree.slots[own["site"]] = -1
        is_leaf = is_taxon(genomes, sister)
        possible = possible_at(genomes, sister, own["site"]) if is_leaf else 1 << own["new"]
        if possible >> own["old"] & 1:
            _delete(tree, mutation)
        else:
            put_on_edge(tree, mutation, sister)
        mutation = following
    unhang(tree, sister)
    hang(tree, sister, unhang(tree, parent))
    tree.nodes[parent]["sister"], tree.free[0]["node"] = tree.free[0]["node"], parent
    return sister


@kernel
def fill(tree: MutationTree, edges: Ints, changes: Ints) -> None:
    """From rows of (node, parent), and of (node, site, old, new)."""
    for row in range(len(edges)):
        hang(tree, edges[row, 0], edges[row, 1])
    for row in range(len(changes)):
        add_mutation(tree, changes[row, 0], changes[row, 1], changes[row, 2], changes[row, 3])


@kernel
def settle(tree: MutationTree, genomes: Genomes, taxa: Ints, forks: Ints, bounds: Ints) -> None:
    """A genome that is unknown at all of an edge's mutations fits either end of it.

    It goes to the end with more genomes, as that is the likelier. A node's inner children are
    `forks[bounds[node] : bounds[node + 1]]`.
    """
    nodes = tree.nodes
    for taxon in taxa:
        host, best = -1, signed(nodes[taxon]["parent"])
        while best != host and nodes[best]["children"] > 2:
            host = best
            most = nodes[host]["children"] - (bounds[host + 1] - bounds[host]) - 2
            for fork in forks[bounds[host] : bounds[host + 1]]:
                leaves = nodes[fork]["children"] - (bounds[fork + 1] - bounds[fork])
                mutation = nodes[fork]["first"]
                while leaves > most and mutation >= 0:
                    own = tree.mutations[mutation]
                    possible = possible_at(genomes, taxon, own["site"])
                    if not possible >> own["old"] & possible >> own["new"] & 1:
                        break
                    mutation = own["next"]
                if leaves > most and mutation < 0:
                    best, most = fork, leaves
            unhang(tree, taxon)
            hang(tree, taxon, best)
