from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

import phylomds
from benchmarks.posterior import error, golden_frequencies, splits_of
from phylomds import Model, Sampling, Schedule, sample_trees
from phylomds.likelihood.posterior import sampler
from phylomds.likelihood.posterior.modes import clades_of, jumps_between, with_clades
from tests.helpers import fitted_tree, inner_splits, newick, saved, sequences

JC = Model("jc69", "none")
QUARTET = sequences(
    a="AAAACCGGTTACGTAA", b="AAAACCGGTTACGTCC", c="AAAACCGGTTGTGTCA", d="AAAACCGGTTGTACAC"
)


def quartet_posterior(alignment, prior_mean):
    """By importance sampling from the prior: each topology's chance, and the mean total length."""
    lengths = np.random.default_rng(0).exponential(prior_mean, (5, 1_000_000, 1))
    decay, codes, masses, totals = np.exp(-4 / 3 * lengths), alignment.encoded(), [], []
    for order in ([0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]):
        likelihood = 1.0
        for column, count in zip(*np.unique(codes[order].T, axis=0, return_counts=True)):
            a, b, c, d = ((1 - y) / 4 + y * np.eye(4)[x] for y, x in zip(decay, column))
            far = decay[4] * c * d + (1 - decay[4]) / 4 * (c * d).sum(axis=1, keepdims=True)
            likelihood = likelihood * (a * b * far).sum(axis=1) ** count
        masses.append(likelihood.sum())
        totals.append(likelihood @ lengths.sum(axis=0)[:, 0])
    return np.array(masses) / sum(masses), sum(totals) / sum(masses)


@pytest.fixture(scope="module")
def integrated():
    return quartet_posterior(QUARTET, 0.1)


@pytest.mark.parametrize("alone", ["everything", "dynamics", "jumps"])
def test_four_taxa_match_numerical_integration(integrated, monkeypatch, alone):
    if alone != "everything":
        monkeypatch.setattr(sampler, "_SPR_TRIES", 0)
    if alone == "dynamics":
        monkeypatch.setattr(sampler, "jumps_between", lambda *_: [])
    if alone == "jumps":
        shapes = (
            "((a:.1,b:.2):.2,c:.1,d:.1);((a:.2,c:.1):.05,b:.1,d:.3);((a:.1,d:.1):.1,c:.2,b:.1);"
        )
        optima = [fitted_tree(QUARTET, tree, JC) for tree in phylomds.parse_newick(shapes)]
        monkeypatch.setattr(sampler, "find_optima", lambda *_: optima)
    sampling = Sampling(JC, 12_000, temperatures=2 if alone == "everything" else 1)
    trees = sample_trees(QUARTET, newick("(a,b,(c,d));"), sampling).trees
    counts = Counter("".join(sorted(*inner_splits(tree))) for tree in trees)
    chances, total = integrated
    assert [counts[side] / 12_000 for side in ("cd", "bd", "bc")] == pytest.approx(
        chances, abs=0.025
    )
    assert np.mean([np.nansum(tree.lengths) for tree in trees]) == pytest.approx(total, rel=0.02)


def test_no_data_gives_the_prior(cli):
    saved("".join(f">{name}\n----\n" for name in "abcdef"))
    trees = list(
        phylomds.parse_newick(
            cli("sample input --model JC --rates none --prior-mean 0.3 --trees 4000").out
        )
    )
    counts = Counter(frozenset(inner_splits(tree)) for tree in trees)
    assert len(counts) == 105
    assert chisquare(list(counts.values())).pvalue > 0.001
    lengths = np.array([tree.lengths[:-1] for tree in trees])
    assert lengths.mean(axis=0) == pytest.approx(0.3, rel=0.1)
    assert (lengths < 0.03).mean() == pytest.approx(1 - np.exp(-0.1), rel=0.1)


def test_a_mode_jump_and_its_opposite_cancel():
    alignment, rng = phylomds.evolve(phylomds.random_tree(9), 10), np.random.default_rng(0)
    optima = [fitted_tree(alignment, phylomds.random_tree(9, seed=s), JC) for s in (1, 2)]
    (there, back), clades = jumps_between(optima, 0.01), clades_of(optima[0])
    moved, jacobian = there.apply(clades)
    assert clades_of(replace(optima[0], tree=with_clades(9, moved, rng))) == moved
    assert moved.keys() == clades_of(optima[1]).keys()
    assert back.apply(moved) == (pytest.approx(clades), pytest.approx(-jacobian))
    half_way = {min(there.needed): 1.0} | moved
    del half_way[max(moved.keys() - clades.keys())]
    assert with_clades(9, half_way, rng) is None


def test_ds1(data, monkeypatch):
    alignment = phylomds.read_sequences(data / "alignments/DS1.fasta")
    start = phylomds.run(alignment)
    found = sample_trees(alignment, start, Sampling(JC, 4000))
    assert found.diagnosis.is_good
    assert error(splits_of(found.trees), golden_frequencies()) < 0.02

    monkeypatch.setattr(sampler, "jumps_between", lambda *_: [])
    stuck = Sampling(JC, temperatures=1, schedule=Schedule(burn_in=100, max_iterations=1000))
    assert not sample_trees(alignment, start, stuck).diagnosis.is_good


def test_the_command_resumes_and_ignores_the_thread_count(cli):
    command = (
        "sample examples/mammals.fasta --trees 30 --iterations 40 --burn-in 30 --max-iterations"
    )
    assert "not converged" in cli(f"{command} 40 --checkpoint c").err
    resumed = cli(f"{command} 80 --checkpoint c --trace t")
    assert resumed.out == cli(f"{command} 80 --threads 1").out
    assert resumed.out.count(";\n") == 30
    assert Path("t").read_text().startswith("chain\titeration\tlog_likelihood\ttree_length\tgamma")
