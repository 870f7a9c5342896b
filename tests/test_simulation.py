import numpy as np
import pytest
from scipy.linalg import expm

import phylomds
from tests.helpers import SHAPES, newick


@pytest.mark.parametrize("shape", SHAPES)
def test_depth_and_clock(shape):
    with_clock = phylomds.random_tree(21, shape, depth=0.4, clock=True).depths()[:21]
    without = phylomds.random_tree(21, shape, depth=0.4).depths()[:21]
    np.testing.assert_allclose(with_clock, 0.4)
    assert without.mean() == pytest.approx(0.4)
    assert without.std() > 0.01


@pytest.mark.parametrize(
    ("shape", "cherries"), [("yule", 1000), ("caterpillar", 1), ("balanced", 1500)]
)
def test_shapes_have_their_number_of_cherries(shape, cherries):
    found = (phylomds.random_tree(3000, shape).leaf_counts == 2).sum()
    assert found == pytest.approx(cherries, rel=0.05)


def test_site_patterns_follow_the_matrix_exponential():
    model = phylomds.substitution_model(
        "gtr", exchanges=[1, 5, 2, 1, 7, 1], frequencies=[1, 2, 3, 4]
    )
    a, b = phylomds.evolve(newick("(a:0.2,b:0.3);"), 400_000, model).encoded()
    observed = np.bincount(4 * a + b).reshape(4, 4) / len(a)
    expected = model.frequencies[:, None] * expm(0.5 * model.rates())
    np.testing.assert_allclose(observed, expected, atol=2e-3)


def test_gamma_rates_follow_their_formula():
    a, b = phylomds.evolve(newick("(a:0.5,b:0.5);"), 200_000, gamma=0.5).encoded()
    assert (a != b).mean() == pytest.approx(0.75 * (1 - (1 + 4 / 3 / 0.5) ** -0.5), abs=4e-3)


def test_the_command_is_seeded_and_takes_a_tree(cli):
    first = cli("simulate --taxa 5 --tree-out t.nwk").out
    assert first == cli("simulate --taxa 5").out != cli("simulate --taxa 5 --seed 2").out
    assert cli("simulate --tree t.nwk --model hky --sites 7").out.count(">") == 5
    assert "has no kappa" in cli("simulate --kappa 3", status=2).err
