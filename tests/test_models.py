"""Models, partitions, model choice, SNP data, constraints and the fast bootstrap."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import phylomds
from phylomds import Model, Partition, Refinement, Sampling, Schedule, refine
from phylomds.data.variable_sites import has_only_variable_sites
from tests.helpers import (
    bushy,
    fitted_tree,
    inner_splits,
    newick,
    saved,
    seeds,
    shell,
    split_lengths,
)

EXAMPLE = "examples/mammals.fasta"
needs_iqtree = pytest.mark.skipif(not shutil.which("iqtree2"), reason="needs iqtree2")


def iqtree(arguments):
    assert shell(f"iqtree2 {arguments} -nt 1 -redo -pre iq -keep-ident -quiet").returncode == 0
    return float(re.search(r"Log-likelihood of the tree: (\S+)", Path("iq.iqtree").read_text())[1])


def value_of(outcome):
    return float(outcome.err.split()[-1])


def only_variable(alignment):
    return alignment.of_sites(np.flatnonzero(np.ptp(alignment.encoded(), axis=0)))


@needs_iqtree
@pytest.mark.parametrize(
    "model",
    [
        "F81+F{.1,.2,.3,.4}",
        "TN{2,5}+F+I{.3}",
        "TIM{2,.5,4}+F+I{.2}+G4{.7}",
        "TIM2{2,3,4}+F+G6{.4}",
        "TPM3u{2,4}+F",
        "TVM{2,5,.5,.8}+F+R3{.5,.2,.3,1,.2,3}",
        "SYM{2,5,.5,.8,6}+I{.1}",
        "K3P{3,.5}+ASC+G4{2}",
        "mtREV+F+G4{.5}",
        "cpREV+I{.2}",
        "mtMAM+G4{1}",
        "mtInv+R2{.5,.4,.5,1.6}",
    ],
)
def test_fixed_models_match_iqtree(cli, model):
    process = "lg" if model[0].islower() else "hky"
    cli(f"simulate --taxa 9 --gamma 1 --model {process} -o a --tree-out t")
    if "ASC" in model:
        phylomds.write_sequences("a", only_variable(phylomds.read_sequences("a")))
    ours = value_of(cli(f"refine t --alignment a --score-only --model {model}"))
    assert ours == pytest.approx(iqtree(f"-s a -te t -blfix -m '{model}'"), rel=1e-6)


@needs_iqtree
@pytest.mark.parametrize("model", ["GTR+F+I+G4", "TN+F+R3", "HKY+FO+I", "TVM+F+G4"])
def test_free_parameters_reach_iqtrees(cli, model):
    ours = cli(f"refine examples/mammals.nwk --alignment {EXAMPLE} --keep-topology --model {model}")
    assert value_of(ours) > iqtree(f"-s {EXAMPLE} -te examples/mammals.nwk -m {model}") - 0.1


@needs_iqtree
def test_partitions_reach_iqtrees(cli):
    saved("HKY+F+G4, a = 1-600\\3, 2-600\\3\nTN+F+I, b = 3-600\\3\n", "p")
    ours = cli(f"refine examples/mammals.nwk --alignment {EXAMPLE} --keep-topology --partitions p")
    theirs = iqtree(f"-s {EXAMPLE} -te examples/mammals.nwk -p p")
    assert theirs - 0.1 < value_of(ours) < theirs + 1


@given(seeds)
def test_partitions_add_up(seed):
    tree = phylomds.random_tree(6, seed=seed)
    alignment, rates = phylomds.evolve(tree, 90, seed=seed), (0.5, 1.25)
    models = Model("K2P{3}+I{.2}"), Model("JC+R3{.5,.2,.3,1,.2,3}")
    sites = range(0, 90, 3), [site for site in range(90) if site % 3]
    parts = [Partition("p", own, replace(m, rate=r)) for own, m, r in zip(sites, models, rates)]
    apart = [
        fitted_tree(
            alignment.of_sites(list(own)), replace(tree, lengths=tree.lengths * rate), model
        )
        for own, model, rate in zip(sites, models, rates)
    ]
    together = refine(alignment, tree, Refinement(effort="score", partitions=parts))
    assert together.log_likelihood == pytest.approx(sum(each.log_likelihood() for each in apart))


def test_the_gradient_under_lewis_correction():
    tree = phylomds.random_tree(7)
    fitted = fitted_tree(only_variable(phylomds.evolve(tree, 200)), tree, Model("JC+ASC+G4{1}"))
    up, down = (
        fitted.with_lengths(fitted.tree.lengths * (1 + h)).log_likelihood() for h in (1e-5, -1e-5)
    )
    assert fitted.gradient()[1] @ fitted.tree.edges()[1] == pytest.approx((up - down) / 2e-5, 1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "DNA, a = 1-9\\3, 2-9\\3\r\n\nDNA,b=3-9/3",
        "#nexus\nbegin sets; charset a = 1-9\\3 2-.\\3; charset b = 3 6 9; end;",
        "#nexus\nbegin sets; charset x=1-2 4-5 7-8; charset b=3-9\\3;"
        " charpartition p = a:x, b: b; end;",
        "#NEXUS\nbegin mrbayes; charset a=1 2 4 5 7 8; charset b=3-9\\3; charset c=1-9;"
        " partition p=2:a,b; end;",
    ],
)
def test_partitions_in_several_forms(text):
    found = phylomds.read_partitions(saved(text), 9)
    assert [(x.name, x.sites, x.model) for x in found] == [
        ("a", [0, 1, 3, 4, 6, 7], None),
        ("b", [2, 5, 8], None),
    ]


def test_partitions_name_their_models(cli):
    text = "#nexus\nbegin sets; charset a=1-4; charset b=5-9;"
    text += " charpartition m = TN{2,3}+I:a, JC+G: b; end;"
    assert [str(x.model) for x in phylomds.read_partitions(saved(text), 9)] == ["TN+F+I", "JC+G4"]
    overlapping = saved("DNA, a = 1-300\nDNA, b = 300-600")
    assert (
        "site 300 is in both"
        in cli(f"run {EXAMPLE} --refine --partitions", overlapping, status=1).err
    )


def test_genes_are_joined_by_name_and_alike_ones_merged(cli):
    tree = phylomds.random_tree(10)
    Path("genes").mkdir()
    for number, rate in enumerate((0.3, 0.3, 3, 3)):
        gene = phylomds.evolve(replace(tree, lengths=tree.lengths * rate), 500, seed=number)
        phylomds.write_sequences(f"genes/g{number}.fa", gene.of_taxa(range(9, number - 1, -1)))
    assert len(newick(cli("run genes --refine --model auto --report r").out)) == 10
    found = json.loads(Path("r").read_text())["partitions"]
    assert sorted(found) == ["g0+g1", "g2+g3"]
    assert found["g2+g3"]["rate"] / found["g0+g1"]["rate"] == pytest.approx(10, rel=0.25)


def test_the_true_model_is_chosen(cli):
    process = "--model hky --kappa 5 --frequencies .4,.1,.2,.3 --gamma .5"
    cli(f"simulate --taxa 15 --sites 3000 {process} -o a")
    # The simulation's rates are continuous, so free rates may beat four gamma categories.
    assert "chose HKY+F+" in cli("run a --refine --model auto").err


def test_the_model_of_run_serves_the_likelihood(cli):
    cli(f"run {EXAMPLE} --refine --model k80 --gamma 2 --report r")
    found = json.loads(Path("r").read_text())["parameters"]
    assert (found["model"], found["gamma"]) == ("k80", 2)
    assert "under HKY" in cli(f"run {EXAMPLE} --refine --model k80 --ml-model hky").err
    assert "needs --refine" in cli(f"run {EXAMPLE} --model GTR+G", status=2).err


def test_turtles_need_their_partitions(cli, data):
    stem = data / "alignments/turtle"
    tree = newick(cli(f"run {stem}.fasta.gz --refine --partitions {stem}.partitions.nex").out)
    archosaurs = frozenset({"Gallus", "Taeniopygia", "alligator", "caiman"})
    assert {archosaurs, frozenset(tree.names) - archosaurs} & inner_splits(tree)


def test_snps_alone_are_recognised_and_saturation_is_not(cli, reports):
    assert not has_only_variable_sites(phylomds.evolve(phylomds.random_tree(12, depth=9), 500))
    assert "+ASC" in cli("run snp_only.fasta --refine").err
    for options, tolerance in (("--refine", 0.01), ("", 0.1)):
        tree = newick(cli(f"run snp_only.fasta {options} --constant-sites 1209,1206,1232,1222").out)
        lengths = split_lengths(tree)
        found = [lengths[frozenset([name])] for name in ("cedar", "elm")]
        assert found == pytest.approx([0.00321, 0.0016], rel=tolerance)


@settings(max_examples=15)
@given(seeds)
def test_a_constraint_is_kept(seed):
    taxa = (14, 260)[seed % 7 == 0]
    alignment = phylomds.evolve(phylomds.random_tree(taxa, seed=seed), 150, seed=seed)
    constraint = bushy(taxa, seed + 1).pruned(np.arange(seed % 5, taxa))
    options = Refinement(Model("JC", "none"), constraint=constraint)
    trees = [phylomds.run(alignment, phylomds.Settings(refinement=options))]
    if taxa < 20:
        brief = Sampling(options.model, 10, schedule=Schedule(2, 5, 20, 20), constraint=constraint)
        trees += phylomds.sample_trees(alignment, trees[0], brief).trees
    for tree in trees:
        kept = tree.pruned(np.array([tree.names.index(name) for name in constraint.names]))
        assert inner_splits(constraint) <= inner_splits(kept)


def test_high_fast_bootstrap_supports_are_true():
    true = []
    for seed in range(6):
        tree = phylomds.random_tree(25, seed=seed)
        options = phylomds.Settings(refinement=Refinement(Model("JC", "none"), fast_bootstrap=200))
        found = phylomds.run(phylomds.evolve(tree, 200, seed=seed), options)
        supports = split_lengths(
            replace(found, lengths=np.array([float(x or 0) for x in found.labels]))
        )
        true += [
            split in inner_splits(tree) for split, support in supports.items() if support >= 0.95
        ]
    assert len(true) > 40 and np.mean(true) >= 0.95


def test_a_search_resumes(cli):
    command = f"run {EXAMPLE} --refine --thorough"
    first, again = (cli(f"{command} --checkpoint c") for _ in range(2))
    assert "resuming" in again.err and first.out == again.out == cli(command).out


def test_without_data_the_parameters_follow_their_priors():
    blank = phylomds.Sequences.from_records((name, "----") for name in "abcd")
    sampling = Sampling(Model("HKY+I+G"), temperatures=1, schedule=Schedule(2, 200, 1500, 1500))
    trace = phylomds.sample_trees(blank, newick("(a,b,(c,d));"), sampling).trace
    means = [np.median(trace[name]) for name in ("gamma", "invariant", "kappa", "frequency_A")]
    assert means == pytest.approx([np.log(2), 0.5, 1, 0.206], rel=0.25)
    assert trace["tree_length"].mean() == pytest.approx(0.5, rel=0.1)
