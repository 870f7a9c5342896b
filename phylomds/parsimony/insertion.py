"""Putting a genome, or a subtree, where it costs least.

On such short edges, an edge with k mutations has at its best length a log-likelihood of
k ln k - k plus the logarithms of their rates. The cost is minus that: nearly parsimony, with ties
settled as likelihood would. A better place must explain a mutation that the present one does not,
so only the edges that hold such a mutation are tried.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Floats, Ints
from phylomds.parsimony.genomes import Genomes
from phylomds.parsimony.mutation_tree import (
    MutationTree,
    add_mutation,
    hang,
    insert_above,
    is_taxon,
    prune,
    put_on_edge,
    take_list,
)
from phylomds.runtime.jit import inlined, kernel, signed, subroutine

# The bases that the query may have; and the last walk, and the last search, to have met the site.
SITE = np.dtype([("possible", np.int64), ("walk", np.int64), ("scan", np.int64)])
QUERY = np.dtype(
    [(name, np.int64) for name in ("size", "walk", "search", "steps", "edge")]
    + [(name, np.float64) for name in ("from_root", "cost")]
)
_NEARBY_EDGES, _FEW_EDGES = 3, 50
# A query that needs fewer mutations is taken to be near its place. The edges with a common
# mutation are then not all tried, as that would make the time grow with the square of the taxa.
_MISPLACED = 4
# How many times the temperature a worse place may seem better by.
_MOST_NOISE = 4.0


class Placer(NamedTuple):
    """The query is the genome that is being placed."""

    costs: Floats  # (4, 16): of the cheapest change from a base into a set of bases
    targets: Ints  # (4, 16): the base that it leads to
    sites: NDArray[np.void]
    differing: Ints  # the sites at which the query cannot have the root's base
    mismatches: Ints  # (sites, 2): the sites at which it cannot have a place's base; that base
    query: NDArray[np.void]  # one record. `edge` and `cost` are those of the best place so far
    temperature: float = 0.0
    most_edges: int = 1 << 30  # with a mutation that is not common
    steps: int = 0  # the mutations that a search may walk, beyond the edges that it must try

    @classmethod
    def of(cls, genomes: Genomes, rates: Floats) -> Placer:
        """`rates` are from base to base, in a unit of time in which a genome changes once."""
        has = np.arange(16)[:, None] >> np.arange(4) & 1
        costs = np.where(has, np.where(np.eye(4), 0, -np.log(abs(rates)))[:, None], np.inf)
        count = len(genomes.reference)
        sites = np.zeros(count, SITE)
        lists = np.empty(count, np.int64), np.empty((count, 2), np.int64)
        sites["possible"] = 1 << genomes.reference
        return cls(costs.min(axis=2), costs.argmin(axis=2), sites, *lists, np.zeros(1, QUERY))


@inlined
def _edge_cost(count: int) -> float:
    return count - count * math.log(count) if count > 1 else float(count)


@subroutine
def _load_query(tree: MutationTree, genomes: Genomes, placer: Placer, node: int) -> None:
    """Make a node's genome the query."""
    query, sites, reference = placer.query[0], placer.sites, genomes.reference
    query["size"], query["from_root"] = 0, 0.0
    query["walk"] += 1
    if is_taxon(genomes, node):
        for entry in range(genomes.bounds[node], genomes.bounds[node + 1]):
            for site in range(genomes.starts[entry], genomes.stops[entry]):
                _allow(placer, site, genomes.sets[entry], reference[site])
        return
    while node >= 0:
        mutation, node = tree.nodes[node]["first"], tree.nodes[node]["parent"]
        while mutation >= 0:
            own, mutation = tree.mutations[mutation], tree.mutations[mutation]["next"]
            if sites[own["site"]]["walk"] != query["walk"]:
                sites[own["site"]]["walk"] = query["walk"]
                _allow(placer, own["site"], 1 << own["new"], reference[own["site"]])


@inlined
def _allow(placer: Placer, site: int, possible: int, at_root: int) -> None:
    query, placer.sites[site]["possible"] = placer.query[0], possible
    if not possible >> at_root & 1:
        placer.differing[query["size"]] = site
        query["size"] += 1
        query["from_root"] += placer.costs[at_root, possible]


@subroutine
def _unload_query(genomes: Genomes, placer: Placer, node: int) -> None:
    for site in placer.differing[: placer.query[0]["size"]]:
        placer.sites[site]["possible"] = 1 << genomes.reference[site]
    if is_taxon(genomes, node):
        for entry in range(genomes.bounds[node], genomes.bounds[node + 1]):
            for site in range(genomes.starts[entry], genomes.stops[entry]):
                placer.sites[site]["possible"] = 1 << genomes.reference[site]


@inlined
def _is_shared(placer: Placer, mutation: np.void) -> bool:
    possible = placer.sites[mutation["site"]]["possible"]
    return bool(possible >> mutation["new"] & ~(possible >> mutation["old"]) & 1)


@subroutine
def _split_mutations(tree: MutationTree, placer: Placer, edge: int) -> tuple[int, int]:
    """The mutations of an edge that would lie above the query, and those that would lie below."""
    mutation, shared, total, fits_all = tree.nodes[edge]["first"], 0, 0, True
    while mutation >= 0:
        own, mutation = tree.mutations[mutation], tree.mutations[mutation]["next"]
        shared, total = shared + _is_shared(placer, own), total + 1
        fits_all &= placer.sites[own["site"]]["possible"] >> own["new"] & 1 == 1
    placer.query[0]["steps"] += total
    return (total, 0) if fits_all and shared else (shared, total - shared)


@subroutine
def _cost_on_edge(
    tree: MutationTree, genomes: Genomes, placer: Placer, edge: int, most: float
) -> tuple[float, int, int]:
    """The cost of the query on an edge: infinite if that is over `most`, or if the edge is pruned.

    Also returns how many `mismatches` it listed, and how many more are with the root's bases.
    """
    query, sites, node = placer.query[0], placer.sites, edge
    above, below = _split_mutations(tree, placer, edge)
    cost = _edge_cost(above) + _edge_cost(below) - _edge_cost(above + below)
    count, unmet, unmet_cost = 0, query["size"], query["from_root"]
    query["walk"] += 1
    while node != len(tree.nodes) - 1:
        if node < 0:
            return math.inf, 0, 0
        mutation = tree.nodes[node]["first"]
        while mutation >= 0:
            own, mutation = tree.mutations[mutation], tree.mutations[mutation]["next"]
            site = sites[own["site"]]
            if site["walk"] == query["walk"] or (node == edge and not _is_shared(placer, own)):
                continue
            site["walk"] = query["walk"]
            possible = site["possible"]
            at_root = genomes.reference[own["site"]]
            query["steps"] += 1
            if not possible >> at_root & 1:
                unmet, unmet_cost = unmet - 1, unmet_cost - placer.costs[at_root, possible]
            if not possible >> own["new"] & 1:
                placer.mismatches[count, 0], placer.mismatches[count, 1] = own["site"], own["new"]
                count, cost = count + 1, cost + placer.costs[own["new"], possible]
                if cost + _edge_cost(count) > most:
                    return math.inf, 0, 0
        node = tree.nodes[node]["parent"]
    return cost + unmet_cost + _edge_cost(count + unmet), count, unmet


@subroutine
def _list_mismatches(tree: MutationTree, genomes: Genomes, placer: Placer, mismatches: Ints) -> int:
    """Those of the best place so far. Returns their number."""
    query = placer.query[0]
    _, count, _ = _cost_on_edge(tree, genomes, placer, query["edge"], math.inf)
    for row in range(count):
        mismatches[row, 0] = placer.mismatches[row, 0]
        mismatches[row, 1] = placer.mismatches[row, 1]
    for site in placer.differing[: query["size"]]:
        if placer.sites[site]["walk"] != query["walk"]:
            mismatches[count, 0] = site
            mismatches[count, 1] = genomes.reference[site]
            count = count + 1
    return count


@inlined
def _random(seed: int) -> float:
    """Uniform on (0, 1), by SplitMix64."""
    x = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (float(x >> np.uint64(12)) + 0.5) / 2.0**52


@subroutine
def _try(tree: MutationTree, genomes: Genomes, placer: Placer, edge: int) -> bool:
    """Whether an edge is the best so far. With Gumbel noise, that is a draw by likelihood."""
    query = placer.query[0]
    if tree.nodes[edge]["visit"] == query["search"]:
        return False
    tree.nodes[edge]["visit"] = query["search"]
    most = query["cost"] + _MOST_NOISE * placer.temperature
    cost = _cost_on_edge(tree, genomes, placer, edge, most)[0]
    if cost < most and placer.temperature:
        cost += placer.temperature * math.log(-math.log(_random(query["walk"])))
    if cost >= query["cost"] - 1e-9:
        return False
    query["edge"], query["cost"] = edge, cost
    return True


@subroutine
def _try_edges_changing(
    tree: MutationTree, genomes: Genomes, placer: Placer, site: int, most: int
) -> bool:
    """Try the edges, if at most so many, that change a site as the query has it.

    Returns whether one was the best.
    """
    own, is_best = placer.sites[site], False
    if own["scan"] != placer.query[0]["search"]:
        own["scan"] = placer.query[0]["search"]
        for base in range(4):
            is_due = own["possible"] >> base & 1 and tree.alike[site, base, 1] <= most
            mutation = tree.alike[site, base, 0] if is_due else -1
            while mutation >= 0:
                is_best |= _try(tree, genomes, placer, tree.mutations[mutation]["node"])
                mutation = tree.mutations[mutation]["later"]
    return is_best


@subroutine
def _descend(tree: MutationTree, genomes: Genomes, placer: Placer) -> bool:
    """Go down through the children that share a mutation. Returns whether all were looked at."""
    query, nodes, edge = placer.query[0], tree.nodes, -1
    while edge != query["edge"]:
        edge = query["edge"]
        for host in (edge, signed(nodes[edge]["parent"])):
            if host >= 0 and nodes[host]["children"] > _FEW_EDGES:
                return False
            child = signed(nodes[host]["child"]) if host >= 0 else -1
            while child >= 0:
                if _split_mutations(tree, placer, child)[0]:
                    _try(tree, genomes, placer, child)
                child = signed(nodes[child]["sister"])
    return True


@subroutine
def _find_best_edge(
    tree: MutationTree, genomes: Genomes, placer: Placer, home: int, mismatches: Ints
) -> None:
    query = placer.query[0]
    query["search"] += 1
    query["edge"], query["cost"], query["steps"] = home, math.inf, 0
    for _ in range(_NEARBY_EDGES):
        if home >= 0:
            _try(tree, genomes, placer, home)
            home = tree.nodes[home]["parent"]
    has_moved = True
    while has_moved:
        has_moved, is_settled = False, _descend(tree, genomes, placer)
        count = _list_mismatches(tree, genomes, placer, mismatches)
        most = placer.most_edges if is_settled and count < _MISPLACED else len(tree.nodes)
        for row in range(count):
            has_moved = _try_edges_changing(tree, genomes, placer, mismatches[row, 0], most)
            if has_moved:
                break
    if query["cost"] < 1:
        return
    # A place may explain the same mutations in another order.
    query["steps"], first = 0, int(_random(query["walk"]) * query["size"])
    for place in range(first, first + query["size"]):
        if query["steps"] < placer.steps:
            _try_edges_changing(
                tree, genomes, placer, placer.differing[place % query["size"]], placer.most_edges
            )


@subroutine
def _attach(
    tree: MutationTree, genomes: Genomes, placer: Placer, node: int, mismatches: Ints
) -> None:
    count, host = _list_mismatches(tree, genomes, placer, mismatches), placer.query[0]["edge"]
    above, below = _split_mutations(tree, placer, host)
    if above and (below or is_taxon(genomes, host)):
        lower, host = host, insert_above(tree, host)
        mutation = take_list(tree, lower)
        while mutation >= 0:
            own, following = tree.mutations[mutation], tree.mutations[mutation]["next"]
            put_on_edge(tree, mutation, host if _is_shared(placer, own) or not below else lower)
            mutation = following
    while host != len(tree.nodes) - 1 and not (above and tree.nodes[host]["first"] >= 0):
        host, above = tree.nodes[host]["parent"], 1
    hang(tree, node, host)
    for row in range(count):
        site, old = mismatches[row, 0], mismatches[row, 1]
        add_mutation(tree, node, site, old, placer.targets[old, placer.sites[site]["possible"]])


@kernel
def place(
    tree: MutationTree, genomes: Genomes, placer: Placer, nodes: Ints, mismatches: Ints
) -> int:
    """Insert each of these taxa, or move each node that is in the tree, while there is room.

    Returns how many were done. `mismatches` is scratch, like the placer's.
    """
    for number in range(len(nodes)):
        node, home = nodes[number], len(tree.nodes) - 1
        if tree.free[0]["mutations"] < len(placer.sites):
            return number
        is_placed = tree.nodes[node]["parent"] >= 0
        if is_placed or is_taxon(genomes, node):
            _load_query(tree, genomes, placer, node)
            _find_best_edge(
                tree, genomes, placer, prune(tree, genomes, node) if is_placed else home, mismatches
            )
            _attach(tree, genomes, placer, node, mismatches)
            _unload_query(genomes, placer, node)
    return len(nodes)
