from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import phylomds
from phylomds import Settings, Traits, drift, evolve_traits
from tests.helpers import assert_same_tree, newick, saved, seeds, shell, trees

SHARES = {
    "Pop 1": [0.2, 0.3, 0.6],
    "b": [0.1, 0.7, 0.5],
    "population12": [0.4, 0.4, 0.9],
    "7": [0.5, 0.1, 0.2],
}
CONTML = "4 2\n3 2\nPop 1     .2 .3 .6\nb  0.1 0.7\n 0.5\npopulation12 .4 .4 .9\n7 .5 .1 .2\n"


def dense_likelihood(values, covariance):
    constant = values.size * np.log(2 * np.pi) / 2
    return multivariate_normal(cov=covariance).logpdf(values.T).sum() + constant


@given(trees(3, 15), seeds)
def test_the_likelihood_is_that_of_the_differences(tree, seed):
    traits, paths = evolve_traits(tree, 7, seed=seed), tree.path_lengths()
    covariance = (paths[0, 1:, None] + paths[0, 1:] - paths[1:, 1:]) / 2
    expected = dense_likelihood(traits.values[1:] - traits.values[0], covariance)
    assert drift(traits, scale=False).log_likelihood(tree) == pytest.approx(expected, abs=1e-3)


def test_contml_is_reproduced(cli, data):
    stem = data / "frequencies/human_5pop_10loci.contml"
    result = cli("run --zeros contml", f"{stem}.txt")
    assert_same_tree(newick(result.out), phylomds.read_tree(f"{stem}.nwk"), 1e-5)
    assert float(result.err.split()[-1]) == pytest.approx(38.71914, abs=2e-5)
    pipe = f"phylomds distance --zeros contml {stem}.txt | phylomds mds | phylomds steiner"
    piped = shell(pipe).stdout
    assert_same_tree(newick(piped), newick(result.out), 1e-7)


def test_smooth_zeros_are_the_limit_of_small_frequencies():
    at_zero, near = (
        Traits.frequencies("abc", [[x, 0.2], [0.5, 0.6], [0.9, 0.1]]) for x in (0, 1e-14)
    )
    assert drift(at_zero).matrix.values == pytest.approx(drift(near).matrix.values, 1e-5)


@pytest.mark.parametrize("frequencies", [False, True])
def test_the_error_falls_as_loci_grow(frequencies):
    tree, errors = phylomds.random_tree(15, depth=0.03), []
    for loci in (100, 2000, 40_000):
        traits = evolve_traits(tree, loci, frequencies=frequencies)
        found = phylomds.run(traits, Settings(scale=frequencies))
        errors.append(phylomds.compare_trees(tree, found, ["geodesic"])["geodesic"])
    assert errors[2] < errors[1] < errors[0]
    assert errors[2] < errors[0] / 5


def test_a_known_root(cli):
    tree = phylomds.random_tree(8, depth=1)
    traits = evolve_traits(tree, 20_000)
    phylomds.write_traits("t", replace(traits, values=traits.values + 3))
    result = cli("run t --no-scale --root-value 3")
    found = newick(result.out)
    assert found.child_counts[-1] == 2
    order = [found.names.index(name) for name in tree.names]
    assert found.depths()[order] == pytest.approx(tree.depths()[:8], rel=0.06)
    depths = found.depths()[:8] + float(result.out.rstrip(";\n").rpartition(":")[2])
    shared = (depths[:, None] + depths - found.path_lengths()) / 2
    expected = dense_likelihood(traits.values, shared[np.ix_(order, order)])
    assert float(result.err.split()[-1]) == pytest.approx(expected, abs=0.01)


def test_standardised_traits_have_no_unit():
    traits = evolve_traits(phylomds.random_tree(6), 5)
    other = np.column_stack([traits.values * [1, 1e3, 1e-3, 7, -1] + 50, np.ones(6)])
    expected = drift(traits).matrix.values
    assert drift(replace(traits, values=other)).matrix.values == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize(
    "text",
    [
        CONTML,
        "Blood groups\n\n" + CONTML.replace("\n", "\r\n\r\n"),
        "4 2\n3\n2\n"
        + "".join(
            f"{n:<10} {a} {b} {1 - a - b:.1f} {c} {1 - c:.1f}\n" for n, (a, b, c) in SHARES.items()
        ),
        "pop,abo.A,abo.B,abo.O,rh\n"
        + "".join(f"{n},{a},{b},{1 - a - b:.1f},{c}\n" for n, (a, b, c) in SHARES.items()),
    ],
)
def test_one_table_in_several_forms(text):
    found = phylomds.read_traits(saved(text), "frequencies")
    expected = Traits.frequencies(SHARES, list(SHARES.values()), [3, 2])
    assert found.names == expected.names
    assert drift(found).matrix.values == pytest.approx(drift(expected).matrix.values)


@given(st.integers(2, 9), st.integers(2, 40), st.booleans(), seeds)
def test_what_is_written_is_read(size, loci, frequencies, seed):
    traits = evolve_traits(phylomds.random_tree(size), loci, frequencies=frequencies, seed=seed)
    phylomds.write_traits("t", traits)
    found = phylomds.read_traits("t", None if frequencies else "traits")
    assert found.names == traits.names
    assert found.values == pytest.approx(traits.values, abs=1e-8)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("name,x,y\na,.1,.2\nb,.3,.4\nc,.5,.1\n", "", "--data frequencies"),
        ("name,x,y\na,10,20\nb,30,40\nc,50,10\n", "--data frequencies", "not shares"),
        ("name,x,y\na,1,2\nb,3,NA\nc,5,1\n", "", '"b" has a value that is missing'),
        ("a,90,20,5\nb,20,80,7\nc,5,7,70\n", "", "square table"),
        (CONTML.replace(" 0.5\n", ""), "", '"b" does not have'),
        (CONTML.replace("4 2", "5 2"), "", "5 populations"),
        (">a\nAC\n>b\nAG\n", "--data traits", "these are sequences"),
    ],
)
def test_what_is_unclear_is_said(cli, text, options, cause):
    for command in ("run", "distance"):
        assert cause in cli(f"{command} {options}", saved(text), status=1).err
