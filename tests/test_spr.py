import random
from functools import cache
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phylomds
from phylomds.tree.splits import on_shared_leaves
from phylomds.treespace.reduction import clades_of, graph_of, moved, reduced
from phylomds.treespace.spr import _Search
from tests.helpers import bushy, newick, saved, seeds
from tests.test_compare import table


def bounds(one, other, **options):
    result = phylomds.compare_trees(one, other, ["spr"], **options)
    return result["spr"], result["spr_min"]


def tbr_distance(one, other):
    """The search's lower bound, with no limit on its steps."""
    tree, target = reduced(*map(graph_of, on_shared_leaves([one, other])[0]))
    search = _Search(1 << 62)
    return next(cuts for cuts in count() if not tree or search.within(tree, target, cuts))


def moves_of(graph, joint, subtree):
    edges = [(joint, node) for node in graph[joint] if node != subtree]
    for before, node in edges:
        edges += [(node, after) for after in graph[node] if after != before]
    return [(joint, subtree, *edge) for edge in edges[2:]]


def tree_of(graph, names):
    edges = [(a, b) for a in graph for b in graph[a] if a < b]
    return phylomds.Tree.from_edges(names, edges, [1.0] * len(edges), len(names))


@cache
def breadth_first(shape):
    """Every tree of eight leaves, with its distance from one of them."""
    start = phylomds.random_tree(8, shape).unrooted()
    found, seen = [(graph_of(start), 0)], {clades_of(graph_of(start))}
    for graph, distance in found:
        for joint in range(8, 14 if len(found) < 10395 else 8):
            for move in (m for subtree in graph[joint] for m in moves_of(graph, joint, subtree)):
                if (clades := clades_of(neighbour := moved(graph, *move))) not in seen:
                    seen.add(clades)
                    found.append((neighbour, distance + 1))
    return start, found


@settings(max_examples=400)
@given(st.sampled_from(["caterpillar", "balanced"]), seeds)
def test_matches_breadth_first_search(shape, seed):
    start, found = breadth_first(shape)
    graph, distance = random.Random(seed).choice(found)
    assert bounds(start, tree_of(graph, start.names)) == (distance, distance)


def after_moves(tree, count, seed):
    graph, rng = graph_of(tree.unrooted()), random.Random(seed)
    while count:
        joint = rng.randrange(len(tree), len(graph))
        if moves := moves_of(graph, joint, rng.choice(graph[joint])):
            graph, count = moved(graph, *rng.choice(moves)), count - 1
    return tree_of(graph, tree.names)


@given(
    st.sampled_from([15, 40, 200]),
    st.sampled_from(["yule", "caterpillar"]),
    st.integers(1, 4),
    seeds,
)
def test_a_few_moves_are_found_exactly(taxa, shape, count, seed):
    tree = phylomds.random_tree(taxa, shape, seed=seed)
    found, least = bounds(tree, after_moves(tree, count, seed))
    assert least == found <= count


def test_reference_pairs(data):
    expected = table(data / "expected/tree_comparison/tree_pairs.distances.tsv")
    pairs = [a | b for a, b in zip(table(data / "trees/tree_pairs.tsv"), expected)]
    for row in pairs + table(data / "trees/uspr_pairs.tsv"):
        both, spr = (newick(row["tree1"]), newick(row["tree2"])), row.get("SPR") or row["SPR_exact"]
        assert tbr_distance(*both) == int(row.get("TBR") or row["TBR_exact"])
        if spr != "NA":
            assert bounds(*both) == (int(spr), int(spr)), row["pair"]


def test_an_estimate_is_not_passed_off_as_exact(cli):
    tree = phylomds.random_tree(1000)
    phylomds.write_trees("a", [tree])
    phylomds.write_trees("b", [after_moves(tree, 60, 1)])
    outcome = cli("compare a b --metric spr --budget 0.2")
    found, least = map(int, outcome.out.split()[-2:])
    assert 20 < least <= 60 and least < found < 120
    assert "not exact" in outcome.err
    saved(phylomds.format_newick(tree) + phylomds.format_newick(after_moves(tree, 60, 1)), "both")
    assert "upper bound" in cli("compare --all both --metric spr --budget 0.2").err


@given(st.integers(5, 12), seeds)
def test_polytomies_resolve_as_suits_them(taxa, seed):
    tree, other = bushy(taxa, seed, 0), bushy(taxa, seed + 1, 0)
    assert bounds(tree, bushy(taxa, seed)) == (0, 0)
    found, least = bounds(bushy(taxa, seed), bushy(taxa, seed + 1))
    assert least <= min(found, bounds(tree, other)[0])


@pytest.mark.parametrize("budget", [1e-6, 1e-4, 1e-3])
@given(seeds)
def test_any_budget_gives_true_bounds(budget, seed):
    pair = bushy(11, seed, 0), bushy(11, seed + 1, 0)
    found, least = bounds(*pair, budget=budget)
    assert least <= bounds(*pair)[0] <= found
