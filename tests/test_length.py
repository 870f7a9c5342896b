import math
import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize, nnls
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

import phylomds
from benchmarks.instances import as_coordinates, planar, spatial
from phylomds import Search
from phylomds.steiner.length import shortest
from phylomds.steiner.length.budget import Budget
from phylomds.steiner.length.smith import smith
from phylomds.steiner.length.spanning import nearest, spanning_edges
from tests.helpers import (
    assert_same_tree,
    bushy,
    is_unrooted_binary,
    newick,
    noisy_matrix,
    saved,
    seeds,
    split_lengths,
)

SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def cloud(size, axes, seed):
    return np.random.default_rng(seed).random((size, axes))


def length(points, **options):
    """The length of a tree, whose edges must be the distances between its nodes."""
    network = phylomds.steiner_network(as_coordinates(points), Search(**options))
    tree, order = network.tree, network.tree.postorder()
    inner = network.steiner_points().points[np.argsort(order[order >= len(tree)])]
    nodes = np.vstack([points, inner])
    edges = np.linalg.norm(nodes[:-1] - nodes[tree.parents[:-1]], axis=1)
    np.testing.assert_allclose(tree.lengths[:-1], edges, atol=1e-11 * np.ptp(points))
    assert len(points) < 3 or is_unrooted_binary(tree)
    assert not options.get("exact") or network.lower_bound == tree.lengths[:-1].sum()
    return tree.lengths[:-1].sum()


def by_enumeration(points):
    """Every topology, each minimised by a general optimiser on a slightly smoothed length."""
    size, best = len(points), math.inf
    for choices in product(*(range(2 * k - 3) for k in range(3, size))):
        edges = [(0, size), (1, size), (2, size)]
        for leaf, choice in enumerate(choices, 3):
            (a, b), joint = edges.pop(choice), size + leaf - 2
            edges += [(a, joint), (b, joint), (leaf, joint)]
        ones, others = np.array(edges).T

        def total(inner, smoothing, ones=ones, others=others):
            nodes = np.vstack([points, inner.reshape(size - 2, -1)])
            return np.sqrt(np.square(nodes[ones] - nodes[others]).sum(axis=1) + smoothing**2).sum()

        inner = points[2:].ravel()
        for smoothing in (1e-2, 1e-4, 1e-6):
            inner = minimize(total, inner, (smoothing,)).x
        best = min(best, total(inner, 0))
    return best


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_known_lengths_at_any_scale(exact, scale):
    for points, expected in (
        (SQUARE, 1 + math.sqrt(3)),
        (np.vstack([SQUARE, SQUARE[:2], SQUARE[:1]]) + 100, 1 + math.sqrt(3)),
        (np.eye(4) / math.sqrt(2), (1 + math.sqrt(6)) / math.sqrt(2)),
        (np.array([*product((0, 1), repeat=3)]), 1 + 3 * math.sqrt(3)),
        (np.outer([0, 3, 1, 7, 7, 2], [3, 4]), 35),
        (
            np.array([[math.cos(a), math.sin(a)] for a in np.arange(12) * math.pi / 6]),
            22 * math.sin(math.pi / 12),
        ),
        (np.array([*product(range(4), repeat=2)]), 5 * (1 + math.sqrt(3))),
        (np.zeros((5, 2)), 0),
        (SQUARE[:2], 1),
    ):
        assert length(points * scale, exact=exact) == pytest.approx(expected * scale, rel=1e-8)


@settings(max_examples=6)
@given(st.integers(2, 4), seeds)
def test_matches_enumeration(axes, seed):
    points = cloud(5, axes, seed)
    assert length(points, exact=True) == pytest.approx(by_enumeration(points), abs=1e-5)


@settings(max_examples=150)
@given(st.integers(4, 9), st.sampled_from([3, 6, 10**6]), seeds)
def test_the_two_exact_solvers_agree_without_a_good_start(size, grid, seed):
    points = np.unique(np.rint(cloud(size, 2, seed) * grid) / grid, axis=0)
    if len(points) > 3:
        poor = phylomds.random_tree(len(points), depth=100).unrooted()
        tree, bound = smith(points, poor, Budget(None))
        planar_length = length(points, exact=True)
        assert bound <= planar_length * (1 + 1e-12)
        assert bound == pytest.approx(planar_length, rel=1e-6)
        assert len(tree) == len(points)


@pytest.mark.parametrize("name", ["1", "10", "30", "60", "100"])
def test_planar_optima(data, name):
    for points, optimum in planar(data / "steiner", f"estein{name}.txt"):
        assert length(points, exact=True) == pytest.approx(optimum, rel=1e-8)


def test_spatial_optima(data):
    for points, optimum in spatial(data / "steiner"):
        assert length(points, exact=True) == pytest.approx(optimum, rel=1e-7)


@pytest.mark.parametrize(("size", "axes"), [(120, 2), (10, 3), (9, 200)])
def test_the_heuristic_is_near_the_optimum(size, axes):
    clouds = [cloud(size, axes, seed) for seed in range(6)]
    excess = [length(each, exact=False) / length(each, exact=True) - 1 for each in clouds]
    assert min(excess) > -1e-8
    assert np.mean(excess) < 5e-4


@pytest.mark.parametrize(("size", "axes"), [(50, 2), (50, 9), (4100, 2), (4100, 3)])
def test_spanning_trees_and_neighbours_match_scipy(size, axes):
    points = cloud(size, axes, 1)
    edges, distances = spanning_edges(points), squareform(pdist(points))
    near = np.where(distances < 0.2 + (size < 99) * 9, distances, 0)
    assert distances[*edges.T].sum() == pytest.approx(minimum_spanning_tree(near).sum())
    assert (nearest(points, 5)[:50] == np.argsort(distances[:50])[:, :5]).all()


@pytest.mark.parametrize(("size", "axes"), [(30, 3), (1500, 2)])
def test_a_time_limit_gives_a_gap_and_no_claim(cli, size, axes):
    phylomds.write_coordinates("x", as_coordinates(cloud(size, axes, 0)))
    outcome = cli("steiner x --exact --time-limit 0.05")
    assert len(newick(outcome.out)) == size
    assert "gap of" in outcome.err and "optimal" not in outcome.err


def test_the_default_says_what_it_did(cli, monkeypatch):
    phylomds.write_coordinates("x", as_coordinates(cloud(40, 2, 0)))
    outcome = cli("steiner x")
    stated = float(re.search(r"exact, optimal: length (\S+), ratio", outcome.err)[1])
    assert stated == pytest.approx(np.nansum(newick(outcome.out).lengths))
    monkeypatch.setattr(shortest, "_DEFAULT_WORK", 1e-9)
    assert "heuristic: length" in cli("steiner x").err


@pytest.mark.parametrize(("axes", "option"), [(2, ""), (3, ""), (3, "--heuristic")])
def test_order_and_threads_change_nothing(cli, axes, option):
    rows = [f"p{i}," + ",".join(map(str, p)) for i, p in enumerate(np.rint(cloud(11, axes, 2) * 3))]
    forward, backward = saved("\n".join(rows), "a"), saved("\n".join(rows[::-1]), "b")
    one, other = (cli(f"steiner {option} -t {t}", f).out for t, f in ((1, forward), (3, backward)))
    assert_same_tree(newick(one), newick(other))


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("refit", [False, True])
def test_zhangs_method_equals_its_pipe(cli, dims, refit):
    cli(f"mds examples/mammals.phy --transform none --dims {dims} -o x")
    piped = cli("steiner x" + refit * " --refit examples/mammals.phy").out
    whole = cli(f"run examples/mammals.phy --transform none --dims {dims}" + refit * " --refit").out
    assert_same_tree(newick(whole), newick(piped), 1e-7)


@given(st.integers(3, 25), seeds)
def test_refitting_matches_scipys_nnls(taxa, seed):
    tree, matrix = bushy(taxa, seed + 1, seed % 2 * 0.3), noisy_matrix(taxa, seed)
    splits, pairs = list(split_lengths(tree)), np.triu_indices(taxa, 1)
    sides = np.array([[name in split for name in matrix.names] for split in splits])
    expected, _ = nnls((sides[:, pairs[0]] != sides[:, pairs[1]]).T, matrix.values[pairs])
    found = split_lengths(phylomds.refit(tree, matrix))
    assert [found[split] for split in splits] == pytest.approx(expected, abs=1e-8)
