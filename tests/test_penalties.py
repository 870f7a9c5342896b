import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import phylomds
from phylomds import Model, Penalty, Refinement, refine, shrink
from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.lasso import lasso
from phylomds.likelihood.penalised import edge_lengths
from tests.helpers import assert_same_tree, fitted_tree, inner_splits, newick, saved

JC = Refinement(Model("jc69", "none"))
FIXED = replace(JC, effort="lengths")
REFINE = "refine --alignment examples/mammals.fasta examples/mammals.nwk"


def geodesic(one, other):
    return phylomds.compare_trees(one, other, ["geodesic"])["geodesic"]


def sparse_tree(taxa=20, zeros=8):
    tree = phylomds.random_tree(taxa).unrooted()
    lengths = np.full(len(tree.parents), 0.05)
    lengths[np.random.default_rng(1).permutation(tree.root)[:zeros]] = 0
    return replace(tree, lengths=lengths)


@pytest.mark.parametrize("model", ["jc69", "hky", "lg"])
def test_the_ridge_runs_from_the_likeliest_tree_to_the_guide(model):
    tree, guide = phylomds.random_tree(9, depth=0.4), phylomds.random_tree(9, seed=5)
    alignment = phylomds.evolve(tree, 200, phylomds.substitution_model(model))
    refinement = Refinement(Model(model))
    path = shrink(alignment, tree, Penalty("ridge", [0, 1, 30, 1e9], guide, True), refinement)
    assert_same_tree(path[0].tree, refine(alignment, tree, refinement).tree)
    assert_same_tree(path[-1].tree, guide, 1e-5)
    assert (np.diff([geodesic(each.tree, guide) for each in path]) < 0).all()
    assert (np.diff([each.log_likelihood for each in path]) < 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_nothing_near_the_ridge_tree_is_better(seed):
    tree, guide = phylomds.random_tree(5, seed=seed), phylomds.random_tree(5, seed=seed + 9)
    alignment, rng = phylomds.evolve(tree, 100, seed=seed), np.random.default_rng(seed)
    (found,) = shrink(alignment, tree, Penalty("ridge", [5], guide, True), JC)

    def objective(tree):
        value = refine(alignment, tree, replace(JC, effort="score")).log_likelihood
        return -value / 100 + 5 / 100**0.25 * geodesic(tree, guide) ** 2

    shaken = (abs(found.tree.lengths + rng.normal(0, 1e-3, 8)) for _ in range(20))
    rivals = [replace(found.tree, lengths=lengths) for lengths in shaken]
    for other in (phylomds.random_tree(5, seed=other) for other in range(30)):
        rivals.append(shrink(alignment, other, Penalty("ridge", [5], guide, True), FIXED)[0].tree)
    assert objective(found.tree) < min(map(objective, rivals)) + 1e-5


def test_a_guide_is_pruned_and_refitted_and_keeps_its_polytomies(cli):
    names = phylomds.read_sequences("examples/mammals.fasta").names
    saved(f"(({names[0]},{names[1]},yeti),{','.join(names[2:])});")
    found = newick(cli(f"{REFINE} --penalty ridge --guide input --strength 1e9").out)
    assert len(inner_splits(found.collapsed(found.lengths < 1e-4))) == 1
    assert found.lengths[: len(found)].min() > 1e-3
    assert "lengths" in cli(f"{REFINE} --penalty ridge --guide input --guide-lengths", status=1).err


def test_cross_validation_trusts_only_a_good_guide():
    tree = phylomds.random_tree(12, depth=0.3)
    alignment = phylomds.evolve(tree, 300)
    good, bad = (
        shrink(alignment, tree, Penalty("ridge", (), guide, True), JC)[0].strength
        for guide in (tree, phylomds.random_tree(12, seed=7))
    )
    assert bad <= 1 < good


@pytest.mark.parametrize("strength", [0.05, 1])
def test_the_lasso_meets_its_optimality_conditions(strength):
    tree = sparse_tree()
    refined = phylomds.refine(
        alignment := phylomds.evolve(tree, 500), tree, Refinement(Model("hky"), "lengths")
    )
    best = fitted_tree(alignment, refined.tree, refined.model)
    found = lasso(best, strength, adaptive=False)
    gradient = strength - found.gradient()[1] / 500
    is_zero = edge_lengths(found) <= SHORTEST
    assert is_zero.any()
    assert abs(gradient[~is_zero]).max() < 1e-3
    assert gradient[is_zero].min() > -1e-3


def test_the_adaptive_lasso_finds_the_zero_edges():
    tree = sparse_tree()
    (found,) = shrink(phylomds.evolve(tree, 1000), tree, Penalty("adaptive-lasso"), FIXED)
    assert found.strength > 0
    assert inner_splits(found.tree) == inner_splits(tree.collapsed(tree.lengths == 0))
    assert ((found.tree.lengths == 0)[:20] == (tree.lengths == 0)[:20]).all()


def test_the_command(cli):
    result = cli(f"{REFINE} --penalty lasso --strength 0,0.5,5 --report r")
    totals = [np.nansum(tree.lengths) for tree in phylomds.parse_newick(result.out)]
    assert totals == sorted(totals, reverse=True)
    assert [each["strength"] for each in json.loads(Path("r").read_text())["trees"]] == [0, 0.5, 5]
    assert "needs --guide" in cli(f"{REFINE} --penalty ridge", status=2).err
    assert "needs --penalty" in cli(f"{REFINE} --strength 1", status=2).err
