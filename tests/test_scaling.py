import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import phylomds
from tests.helpers import matrix_of, noisy_matrix, seeds


@pytest.mark.parametrize("name", ["eurodist", "UScitiesD"])
def test_matches_cmdscale(cli, data, name):
    cli("mds --transform none --dims 3 --eigenvalues e.tsv -o x.csv", data / f"matrices/{name}.phy")
    expected = f"{data}/expected/mds/{name}.cmdscale"
    points = np.loadtxt(f"{expected}.coordinates.tsv", skiprows=1, usecols=(1, 2, 3))
    ours = phylomds.read_coordinates("x.csv").points
    np.testing.assert_allclose(ours * np.sign(ours[0] * points[0]), points, atol=1e-5)
    values = [
        np.loadtxt(f, skiprows=1, usecols=-1) for f in ("e.tsv", f"{expected}.eigenvalues.tsv")
    ]
    np.testing.assert_allclose(*values, atol=1e-3)


@given(st.integers(2, 40), seeds)
def test_all_axes_lose_nothing(taxa, seed):
    matrix = noisy_matrix(taxa, seed)
    coordinates = phylomds.classical_mds(matrix).coordinates
    np.testing.assert_allclose(coordinates.squared_distances(), matrix.values, atol=1e-13)
    products = coordinates.points.T @ coordinates.points
    np.testing.assert_allclose(products, np.diag(products.diagonal()), atol=1e-12)


@given(seeds)
def test_the_order_of_the_rows_changes_nothing(seed):
    matrix, order = noisy_matrix(12, seed), np.random.default_rng(seed).permutation(12)
    shuffled = matrix_of(matrix.values[np.ix_(order, order)], [matrix.names[i] for i in order])
    one, other = (phylomds.classical_mds(m).coordinates.points for m in (matrix, shuffled))
    assert (one[order] == other).all()


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_auto_finds_a_planted_dimension(dims):
    points = np.random.default_rng(dims).normal(size=(40, dims))
    embedding = phylomds.classical_mds(matrix_of(squareform(pdist(points))), "none", "auto")
    assert embedding.coordinates.points.shape == (40, dims)


@pytest.mark.parametrize("transform", ["sqrt", "none"])
def test_the_partial_solver_agrees_with_the_full(transform):
    matrix = noisy_matrix(700, 1)
    partial = phylomds.classical_mds(matrix, transform, 3)
    full = phylomds.classical_mds(matrix, transform, 3, all_eigenvalues=True)
    assert (len(partial.eigenvalues), len(full.eigenvalues)) == (3, 700)
    np.testing.assert_allclose(partial.coordinates.points, full.coordinates.points, atol=1e-9)
    assert partial.negative_mass == pytest.approx(full.negative_mass, abs=0.02)
    assert partial.explained == pytest.approx(full.explained, abs=0.02)
