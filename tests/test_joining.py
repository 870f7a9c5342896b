import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import average, cophenet
from scipy.spatial.distance import squareform

import phylomds
from tests.helpers import (
    additive,
    assert_same_tree,
    is_unrooted_binary,
    matrix_of,
    newick,
    seeds,
    split_lengths,
    trees,
)


def naive_joining(matrix, bionj):
    """Straight from the papers."""
    d, v, clades = matrix.values.copy(), matrix.values.copy(), list(matrix.names)
    while (r := len(d)) > 3:
        sums = d.sum(axis=1)
        q = (r - 2) * d - sums - sums[:, None] + np.diag(np.full(r, np.inf))
        # Four nodes always tie, in two complementary pairs: the last taxon waits.
        best = np.argwhere(np.tril(q <= q.min() + 1e-11))
        j, i = min(best, key=lambda pair: any(matrix.names[-1] in clades[k] for k in pair))
        left = d[i, j] / 2 + (sums[i] - sums[j]) / (2 * (r - 2))
        right = d[i, j] - left
        lean = (v[j].sum() - v[i].sum()) / (2 * (r - 2) * v[i, j])
        w = np.clip(0.5 + lean, 0, 1) if bionj else 0.5
        d[i] = d[:, i] = w * (d[i] - left) + (1 - w) * (d[j] - right)
        v[i] = v[:, i] = w * v[i] + (1 - w) * v[j] - w * (1 - w) * v[i, j]
        d[i, i] = v[i, i] = 0
        clades[i] = f"({clades[i]}:{left},{clades[j]}:{right})"
        keep = [r - 1 if k == j else k for k in range(r - 1)]
        d, v, clades = d[np.ix_(keep, keep)], v[np.ix_(keep, keep)], [clades[k] for k in keep]
    lengths = d.sum(axis=1) - d.sum() / 4
    return newick("(" + ",".join(f"{c}:{x}" for c, x in zip(clades, lengths)) + ");")


def random_matrix(size, seed):
    return matrix_of(squareform(np.random.default_rng(seed).uniform(1, 2, size * (size - 1) // 2)))


@given(st.integers(3, 40) | st.just(300), seeds, st.booleans())
def test_matches_the_naive_algorithm(size, seed, bionj):
    matrix = random_matrix(size, seed)
    ours = phylomds.neighbour_joining(matrix, bionj=bionj, negative_lengths=True)
    assert_same_tree(ours, naive_joining(matrix, bionj))


@given(trees(), st.booleans())
def test_path_lengths_give_back_their_tree(tree, bionj):
    assert_same_tree(phylomds.neighbour_joining(additive(tree), bionj=bionj), tree)


@pytest.mark.parametrize("value", [0, 1])
def test_a_star_is_all_ties(value):
    matrix = matrix_of(value * (1 - np.eye(30)))
    for tree in (phylomds.neighbour_joining(matrix), phylomds.upgma(matrix).unrooted()):
        assert is_unrooted_binary(tree)
        np.testing.assert_allclose(tree.path_lengths(), matrix.values, atol=1e-12)


@given(st.integers(2, 60), seeds)
def test_upgma_matches_scipy(size, seed):
    matrix = random_matrix(size, seed)
    expected = squareform(cophenet(average(squareform(matrix.values))))
    np.testing.assert_allclose(phylomds.upgma(matrix).path_lengths(), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["primates", "DS1"])
@pytest.mark.parametrize(
    ("method", "command", "tolerance"),
    [
        ("nj", "nj --negative-lengths", 1e-9),
        ("bionj", "nj --bionj --negative-lengths", 1e-6),  # ape's is in single precision
        ("upgma", "upgma", 1e-9),
    ],
)
def test_matches_r(cli, data, name, method, command, tolerance):
    ours = newick(cli(command, data / f"expected/distances/{name}.JC69.phy").out)
    expected = phylomds.read_tree(data / f"expected/trees/{name}.JC69.{method}.nwk")
    assert_same_tree(ours, expected, tolerance)


def test_negative_lengths_only_on_request():
    matrix = matrix_of([[0, 1, 1], [1, 0, 4], [1, 4, 0]])
    assert min(split_lengths(phylomds.neighbour_joining(matrix)).values()) == 0
    assert np.nanmin(phylomds.neighbour_joining(matrix, negative_lengths=True).lengths) == -1
