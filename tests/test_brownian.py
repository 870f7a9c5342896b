from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import phylomds
from phylomds.data.names import name_order
from phylomds.steiner.brownian_moves import improve
from phylomds.steiner.quantised import QuantisedDistances
from phylomds.steiner.summaries import Summaries, side_variances
from phylomds.tree.binary import BinaryTree
from phylomds.tree.subproblems import cut, rejoin
from tests.helpers import (
    SHAPES,
    additive,
    assert_same_tree,
    is_unrooted_binary,
    matrix_of,
    newick,
    noisy_matrix,
    seeds,
    split_lengths,
)


def dense_cost(paths, q):
    """The cost as a Gaussian likelihood of the differences from the first taxon."""
    covariance, observed = ((m[0, 1:] + m[1:, :1] - m[1:, 1:]) / 2 for m in (paths, q))
    return np.trace(np.linalg.solve(covariance, observed)) + np.linalg.slogdet(covariance)[1]


def editable(tree):
    return BinaryTree.of(tree.unrooted())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("taxa", [4, 5, 60, 700])
def test_path_lengths_give_back_their_tree_through_text(cli, shape, taxa):
    tree = phylomds.random_tree(taxa, shape, seed=taxa)
    lengths = tree.lengths.copy()
    lengths[taxa::3] = 1e-8 * tree.path_lengths().max()
    tree = replace(tree, lengths=lengths)
    phylomds.write_coordinates("x.csv", phylomds.classical_mds(additive(tree)).coordinates)
    found = newick(cli("steiner x.csv").out)
    assert phylomds.compare_trees(found, tree)["rf"] == 0
    assert_same_tree(found, tree, 1e-10)


@given(st.integers(4, 25), seeds)
def test_moves_gain_no_more_than_the_dense_cost_falls(taxa, seed):
    matrix = noisy_matrix(taxa, seed)
    tree = editable(phylomds.random_tree(taxa, seed=seed + 1))
    tree.lengths[:] += 1e-3

    def cost():
        return dense_cost(tree.to_tree(matrix.names).path_lengths(), matrix.values)

    before = cost()
    gain = improve(tree, matrix.values, np.zeros(taxa), 1e-3, moves=True)
    assert 0 <= gain <= before - cost() + 1e-3


@settings(max_examples=10)
@given(seeds)
def test_lengths_minimise_the_dense_cost(seed):
    matrix = noisy_matrix(8, seed, sites=2000)
    tree = phylomds.run(matrix)

    def cost(lengths):
        return dense_cost(tree.path_lengths(np.append(lengths, 0)), matrix.values)

    best = minimize(cost, tree.lengths[:-1] + 1e-3, bounds=[(1e-6, 5)] * tree.root)
    assert cost(tree.lengths[:-1] + 1e-6) <= best.fun + 1e-3


def test_a_piece_has_the_cost_differences_of_the_whole_tree():
    matrix = noisy_matrix(90, 2)
    quantised = QuantisedDistances(matrix.values, name_order(matrix.names))
    q = quantised.among(np.arange(len(quantised)))
    tree = editable(phylomds.random_tree(len(quantised), seed=3))
    subproblems = cut(
        tree.with_lengths(tree.lengths * quantised.scale), 12, np.random.default_rng(0)
    )
    variances = side_variances(tree.with_lengths(tree.lengths * quantised.scale))
    summaries, names = Summaries(quantised, subproblems, variances), matrix.names[: len(quantised)]
    assert len(subproblems) > 5

    def costs(subproblem):
        own = subproblem.tree.to_tree(names[: subproblem.tip_count]).path_lengths()
        own += np.add.outer(*[variances[subproblem.origins]] * 2) * (1 - np.eye(len(own)))
        whole = rejoin(subproblems).to_tree(names).path_lengths()
        return np.array([dense_cost(own, summaries.q(subproblem)), dense_cost(whole, q)])

    for subproblem in subproblems:
        before, saved = costs(subproblem), subproblem.tree.lengths.copy()
        inner = np.arange(len(subproblem.tree.adjacency))[:, None] >= subproblem.tip_count
        subproblem.tree.lengths[inner & (subproblem.tree.adjacency >= subproblem.tip_count)] *= 3
        own_change, whole_change = costs(subproblem) - before
        assert own_change == pytest.approx(whole_change, abs=1e-7)
        subproblem.tree.lengths[:] = saved


@pytest.mark.parametrize("taxa", [12, 40, 400])
def test_the_search_finds_the_tree_from_a_random_start(taxa):
    tree = phylomds.random_tree(taxa, seed=1)
    start = phylomds.random_tree(taxa, seed=2)
    found = phylomds.run(additive(tree), phylomds.Settings(search=phylomds.Search(start=start)))
    assert phylomds.compare_trees(found, tree)["nrf"] <= 0.01


def test_fewer_splits_are_missed_than_by_nj():
    tree = phylomds.random_tree(600, depth=0.5, seed=4)
    matrix = phylomds.distance_matrix(phylomds.evolve(tree, 600, seed=4))
    ours, nj = phylomds.run(matrix), phylomds.neighbour_joining(matrix)
    assert phylomds.compare_trees(tree, ours)["rf"] < 0.8 * phylomds.compare_trees(tree, nj)["rf"]


@given(st.integers(1, 10), seeds)
def test_copies_stay_together_at_length_zero(distinct, seed):
    rows = [*range(distinct), 0, 0, distinct - 1]
    matrix = matrix_of(noisy_matrix(distinct, seed).values[np.ix_(rows, rows)])
    tree = phylomds.run(matrix)
    assert is_unrooted_binary(tree)
    assert (tree.path_lengths()[matrix.values == 0] < 1e-15).all()


@pytest.mark.parametrize("scale", [1e-9, 3.0, 1e12])
def test_the_unit_of_distance_changes_nothing_else(scale):
    matrix = noisy_matrix(30, 6)
    scaled = phylomds.run(matrix_of(matrix.values * scale, matrix.names))
    assert_same_tree(replace(scaled, lengths=scaled.lengths / scale), phylomds.run(matrix), 1e-8)


def test_each_steiner_point_balances_its_neighbours():
    truth = phylomds.random_tree(9)
    leaves = phylomds.classical_mds(additive(truth)).coordinates
    tree = (network := phylomds.steiner_network(leaves)).tree
    inner = [node for node in tree.postorder() if node >= 9]
    points = np.vstack([leaves.points, network.steiner_points().points[np.argsort(inner)]])
    pulls = (points[:-1] - points[tree.parents[:-1]]) / tree.lengths[:-1, None]
    balance = np.zeros_like(points)
    np.add.at(balance, tree.parents[:-1], pulls)
    balance[:-1] -= pulls
    np.testing.assert_allclose(balance[9:], 0, atol=1e-9)
    assert split_lengths(tree).keys() == split_lengths(truth).keys()
