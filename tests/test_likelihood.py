import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.special import logsumexp

import phylomds
from phylomds import Model, Refinement, refine
from phylomds.likelihood.engine import adopt, log_likelihood
from phylomds.likelihood.gamma_grid import grid_search
from phylomds.likelihood.moves import NNI, SPR, Climb, hill_climb, perturb
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.site_models import site_rates
from tests.helpers import (
    assert_same_tree,
    fitted_tree,
    inner_splits,
    is_unrooted_binary,
    newick,
    saved,
    seeds,
    sequences,
    trees,
)

JC = Model("jc69", "none")
SHARES = [0.1, 0.2, 0.3, 0.4]
GTR = Model("gtr", gamma=0.5, frequencies=SHARES, exchanges=[1.5, 4, 0.7, 0.9, 6, 1])
MODELS = [JC, Model("k80", gamma=2, kappa=3), GTR, Model("wag", gamma=0.7), Model("lg", "none")]
SETS = {"R": "AG", "Y": "CT", "B": "CGT"}, {"B": "DN", "Z": "EQ"}
EXAMPLE = "examples/mammals.fasta"


def process_of(model):
    given = {name: getattr(model, name) for name in ("kappa", "frequencies", "exchanges")}
    return phylomds.substitution_model(model.name, **given)


def naive_likelihood(alignment, tree, model):
    """Pruning in logarithms, with each matrix from `expm`."""
    process, states = process_of(model), alignment.alphabet.states.decode()
    sets, rows = SETS[len(states) > 4], dict(zip(alignment.names, alignment.rows))
    by_rate = []
    for rate in site_rates(model).rates:
        below = {}
        for node, parent in enumerate(tree.parents[:-1]):
            if node < len(tree):
                allowed = [
                    sets.get(c, c if c in states else states)
                    for c in rows[tree.names[node]].decode()
                ]
                below[node] = np.where(
                    [[s in each for s in states] for each in allowed], 0, -np.inf
                )
            change = expm(process.rates() * rate * max(tree.lengths[node], 1e-8))
            top = below[node].max(axis=1, keepdims=True)
            below[parent] = (
                below.get(parent, 0) + top + np.log(np.exp(below[node] - top) @ change.T)
            )
        by_rate.append(logsumexp(below[tree.root], b=process.frequencies, axis=1))
    return logsumexp(by_rate, b=1 / len(by_rate), axis=0).sum()


def simulated(tree, sites, model, seed=1):
    alignment = phylomds.evolve(tree, sites, process_of(model), gamma=model.gamma, seed=seed)
    letters = np.array([list(row) for row in alignment.rows], np.uint8)
    rng, odd = np.random.default_rng(seed), "-?" + "".join(SETS[alignment.alphabet.name != "dna"])
    vague = rng.random(letters.shape) < 0.05
    letters[vague] = rng.choice(list(odd.encode()), vague.sum())
    return replace(alignment, rows=tuple(map(bytes, letters)))


def score(alignment, tree, model):
    return refine(alignment, tree, Refinement(model, "score")).log_likelihood


def test_check_values():
    alignment = sequences(a="ACGTAC", b="ACGTTC", c="AGGTTA", d="AGCTTA")
    fitted = fitted_tree(alignment, newick("((a:.1,b:.2):.05,c:.3,d:.4);"), JC)
    value, gradients = fitted.gradient()
    assert value == pytest.approx(-26.088481, abs=1e-6)
    assert gradients[-1] == pytest.approx(14.78999, abs=1e-5)


@given(trees(3, 20), st.sampled_from(MODELS), st.integers(1, 80), seeds)
def test_the_score_matches_the_naive_one(tree, model, sites, seed):
    alignment = simulated(tree, sites, model, seed)
    assert score(alignment, tree, model) == pytest.approx(
        naive_likelihood(alignment, tree.unrooted(), model), 1e-9, 1e-9
    )


@pytest.mark.parametrize(("taxa", "shape"), [(700, "yule"), (20_000, "caterpillar")])
def test_large_trees_neither_underflow_nor_lose_anything_at_cuts(taxa, shape):
    tree = phylomds.random_tree(taxa, shape)
    tree = replace(tree, lengths=np.random.default_rng(0).exponential(0.1, len(tree.parents)))
    model = replace(GTR, categories=2)
    alignment = simulated(tree, 6, model)
    # Constant in one half and varied in the other, so that each rate in turn all but vanishes.
    rows = tuple(row + (b"A" if i < taxa // 2 else row[:1]) for i, row in enumerate(alignment.rows))
    alignment = replace(alignment, rows=rows)
    assert score(alignment, tree, model) == pytest.approx(
        naive_likelihood(alignment, tree, model), 1e-9
    )


@pytest.mark.parametrize(("taxa", "model"), [*((9, model) for model in MODELS), (400, GTR)])
def test_derivatives_match_finite_differences(taxa, model):
    tree = phylomds.random_tree(taxa, seed=2)
    fitted = fitted_tree(simulated(tree, 60, model), tree, model)
    lengths, numbers = fitted.tree.edges()[1], fitted.tree.edge_numbers()
    direction = np.random.default_rng(0).normal(size=len(lengths)) * lengths
    up, down = (fitted.with_lengths((lengths + h * direction)[numbers]) for h in (1e-4, -1e-4))
    expected = (up.log_likelihood() - down.log_likelihood()) / 2e-4
    assert fitted.gradient()[1] @ direction == pytest.approx(expected, 1e-5)


def test_phangorn_and_iqtree_agree(cli, data):
    folder = data / "expected/likelihood"
    for row in csv.DictReader(
        (folder / "jc69_fixed_topology.tsv").read_text().splitlines(), delimiter="\t"
    ):
        option = "--score-only" if row["branch_lengths"] == "fixed" else "--keep-topology"
        command = f"refine --model jc69 --rates none {option} --alignment"
        paths = (
            data / f"alignments/{row['alignment']}.fasta",
            folder / f"{row['alignment']}.fixed.nwk",
        )
        label, value = cli(command, *paths).err.splitlines()[-1].split()
        assert label == "log-likelihood:"
        assert float(value) == pytest.approx(float(row["lnL_phangorn"]), rel=1e-6)


# IQ-TREE 2.0.7 with -te TREE -blfix.
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("jc69 --rates none", -72.3585),
        ("k80 --kappa 3 --gamma 2", -76.4827),
        ("hky --kappa 5 --frequencies .1,.2,.3,.4 --gamma .3", -85.4286),
        ("gtr --exchanges 2,4,.7,.9,6,1 --frequencies .4,.2,.3,.1 --gamma 1", -83.5035),
        ("lg --gamma .5", -124.5664),
        ("wag --rates none", -122.0079),
        ("jtt --gamma 1.5", -123.8806),
    ],
)
def test_every_model_agrees_with_iqtree(cli, options, expected):
    dna = (
        "ACGTACGTRAC-TTGA",
        "ACGTTCGAAACNTTGA",
        "AGGTTAGAYACGCTGA",
        "AGCTTAGTGTCGCTBA",
        "TGCTTACTGACGCTGA",
    )
    protein = (
        "MKVLAWDEBGH-RSTY",
        "MKILAWDQNGHXRSTF",
        "MRILSWEZNGYPKSTF",
        "MRVLSFEENGYPKATF",
        "LRVISFEQDGCPKATF",
    )
    rows = protein if options.split()[0] in ("lg", "wag", "jtt") else dna
    saved("".join(f">{name}\n{row}\n" for name, row in zip("abcde", rows)), "a")
    saved("((a:.1,b:.2):.05,c:.3,(d:.04,e:.15):.12);", "t")
    found = cli(f"refine t --alignment a --score-only --model {options}").err.split()[-1]
    assert float(found) == pytest.approx(expected, abs=1e-4)


def test_parameters_are_recovered():
    tree = phylomds.random_tree(20, depth=0.5)
    alignment = phylomds.evolve(tree, 20_000, process_of(GTR), gamma=0.5)
    found = refine(alignment, tree, Refinement(Model(categories=16), "lengths"))
    assert found.model.gamma == pytest.approx(0.5, rel=0.15)
    assert found.model.exchanges == pytest.approx(GTR.exchanges, rel=0.15)
    assert inner_splits(found.tree) == inner_splits(tree)


@pytest.mark.parametrize(("taxa", "model"), [(12, MODELS[3]), (40, GTR), (260, JC)])
def test_a_random_start_ends_as_likely_as_the_true_tree(taxa, model):
    tree = phylomds.random_tree(taxa, depth=0.4)
    alignment = simulated(tree, 400, model)
    found = refine(alignment, phylomds.random_tree(taxa, seed=9), Refinement(model))
    assert is_unrooted_binary(found.tree)
    assert (
        found.log_likelihood
        > refine(alignment, tree, Refinement(model, "lengths")).log_likelihood - 0.1
    )
    assert found.log_likelihood == pytest.approx(score(alignment, found.tree, model), abs=1e-6)


def test_threads_and_record_order_change_nothing():
    alignment = simulated(phylomds.random_tree(300), 150, GTR)
    settings = phylomds.Settings(refinement=Refinement(support=True))
    with phylomds.use_threads(1):
        one = phylomds.run(alignment, settings)
    other = phylomds.run(
        replace(alignment, names=alignment.names[::-1], rows=alignment.rows[::-1]), settings
    )
    assert phylomds.format_newick(one) == phylomds.format_newick(other)
    assert sum(map(bool, one.labels)) == 297


def test_copies_get_no_length_and_no_support():
    alignment = phylomds.evolve(phylomds.random_tree(6, depth=1), 2000)
    copies = sequences(**dict(zip("abcdefghi", alignment.rows[:1] * 3 + alignment.rows)))
    tree = phylomds.run(copies, phylomds.Settings(refinement=Refinement(JC, support=True)))
    supports = {
        (float(label), length > 0) for label, length in zip(tree.labels, tree.lengths) if label
    }
    assert {support for support, is_real in supports if not is_real} == {0}
    assert min(support for support, is_real in supports if is_real) > 0.7
    same = sequences(**dict.fromkeys("abcde", "ACGTT"))
    assert np.nansum(refine(same, newick("((a,b),c,(d,e));")).tree.lengths) == 0


@pytest.mark.parametrize("name", ["DS1", "DS5", "DS11"])
def test_thorough_reaches_the_best_known(data, name):
    rows = (data / "expected/likelihood/jc69_best_found.tsv").read_text().splitlines()
    best = next(float(row.split()[1]) for row in rows if row.split()[0] == name)
    alignment = phylomds.read_sequences(data / f"alignments/{name}.fasta")
    found = refine(alignment, phylomds.run(alignment), Refinement(JC, "thorough"))
    assert found.log_likelihood > best - 0.1


def test_the_commands(cli):
    result = cli(f"run {EXAMPLE} --refine --report r")
    report = json.loads(Path("r").read_text())
    assert result.err.splitlines()[-1] == f"log-likelihood: {report['log_likelihood']:.6f}"
    assert set(report["parameters"]) == {
        "model",
        "rates",
        "gamma",
        "frequencies",
        "exchanges",
        "notation",
    }
    saved(cli(f"run {EXAMPLE}").out * 2)
    twice = cli(f"refine --alignment {EXAMPLE} input")
    assert twice.err.count("log-likelihood:") == 2
    assert_same_tree(newick(twice.out.splitlines()[1]), newick(result.out), 1e-3)
    scored = cli(f"refine --alignment {EXAMPLE} examples/mammals.nwk --score-only").out
    assert scored == phylomds.format_newick(phylomds.read_tree("examples/mammals.nwk"))


def test_what_cannot_work_is_said(cli):
    cli("simulate --indel-rate 0.2 -o loose")
    assert "one alignment" in cli("run loose --refine --pairs", status=2).err
    assert "log-likelihood" in cli("run loose --refine --reference t01").err
    assert "alignment" in cli("run examples/mammals.phy --refine", status=1).err
    assert "no lg model" in cli(f"run {EXAMPLE} --refine --ml-model lg", status=2).err
    assert "needs --refine" in cli(f"run {EXAMPLE} --support", status=2).err
    refining = f"refine --alignment {EXAMPLE}"
    assert "lacks yeti" in cli(refining, saved("(human,yeti,mouse);"), status=1).err
    assert "lengths" in cli(f"{refining} --score-only", saved("(human,rat,mouse);"), status=1).err
    assert "no kappa" in cli(f"{refining} examples/mammals.nwk --kappa 2", status=2).err


@pytest.mark.parametrize("shape", [0.05, 0.5, 3])
def test_the_grid_search_is_as_good_as_a_grid_of_true_likelihoods(shape):
    truth = phylomds.random_tree(300, depth=0.3, seed=4)
    fitted = fitted_tree(
        phylomds.evolve(truth, 200, gamma=shape, seed=4), truth, Model("jc69", gamma=1.2 * shape)
    )

    def true_value(changes):
        gamma, factor = np.exp(changes) * [1.2 * shape, 1]
        moved = replace(fitted, models=(Model("jc69", gamma=gamma, rate=factor),))
        return moved.log_likelihood()

    grid = [(a, b) for a in np.linspace(-0.4, 0.4, 9) for b in np.linspace(-0.3, 0.3, 9)]
    assert true_value(grid_search(fitted)) >= max(map(true_value, grid)) - 0.05


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_default_search_leaves_ds1s_lower_optima(data, seed):
    alignment = phylomds.read_sequences(data / "alignments/DS1.fasta")
    found = refine(alignment, phylomds.run(alignment), Refinement(seed=seed))
    # FastTree's topology, refitted by IQ-TREE under GTR+G.
    assert found.log_likelihood > -6484.0


def test_one_fit_reaches_a_shape_far_from_its_start():
    truth = phylomds.random_tree(300, depth=0.3, seed=4)
    fitted = fitted_tree(phylomds.evolve(truth, 500, seed=4), truth, Model("jc69"))
    assert ParameterFit(fitted.models).improve(fitted, 0.1)[0].models[0].gamma > 50


@given(trees(4, 25), seeds)
def test_no_move_leaves_stale_partials(tree, seed):
    fitted, rng = (
        fitted_tree(simulated(tree, 40, GTR, seed), tree, GTR),
        np.random.default_rng(seed),
    )
    engine, climb = fitted.engine(), Climb.of(fitted.tree, 0.01, fitted.constraint)
    perturb(fitted.tree, climb, rng.integers([len(tree), 0, 0], [2 * len(tree) - 2, 3, 2], (40, 3)))
    before = adopt(engine, fitted.tree)
    hill_climb(engine, climb, NNI | SPR)
    afresh = replace(fitted, tree=engine.tree).log_likelihood()
    assert before - 0.01 < log_likelihood(engine) == pytest.approx(afresh, abs=0.01)


def test_buffers_do_not_outlive_a_change_of_model():
    tree = phylomds.random_tree(12)
    fitted = fitted_tree(alignment := simulated(tree, 300, GTR), tree, GTR)
    for model in (GTR, JC, replace(GTR, categories=8)):
        value = replace(fitted, models=(model,)).log_likelihood()
        assert value == pytest.approx(naive_likelihood(alignment, tree.unrooted(), model))
