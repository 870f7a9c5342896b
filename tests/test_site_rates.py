"""The default distances, and the default tree on data with missing parts."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.optimize import minimize_scalar

import phylomds
from benchmarks import damage
from phylomds.distances.by_class import distances_by_class
from phylomds.distances.ml import tabulate_gradients
from phylomds.distances.packed import Packed
from phylomds.distances.site_changes import site_changes
from phylomds.steiner.padding import leaf_padding
from tests.helpers import matrix_of, newick, saved, seeds, split_lengths


def naive_fitch(tree, column):
    sets = [set("ACGT") if letter == "-" else {letter} for letter in column]
    sets += [set("ACGT") for _ in tree.parents[len(tree) :]]
    changes = 0
    for node, parent in enumerate(tree.parents[:-1]):
        changes += not sets[node] & sets[parent]
        sets[parent] = sets[node] & sets[parent] or sets[node] | sets[parent]
    return changes


def parsimony(alignment, tree):
    rows = np.array([alignment.names.index(name) for name in tree.names])
    return site_changes(Packed.of(alignment), rows, tree).changes.sum()


def paths_in_order(tree, names):
    order = [tree.names.index(name) for name in names]
    return tree.path_lengths()[np.ix_(order, order)]


@given(st.integers(4, 12), st.integers(1, 140), seeds)
def test_changes_and_spans_match_a_plain_count(taxa, sites, seed):
    tree = phylomds.random_tree(taxa, seed=seed)
    letters = np.random.default_rng(seed).choice(list("AAACGT--"), (taxa, sites))
    alignment = phylomds.Sequences.from_records(zip(tree.names, map("".join, letters)), "dna")
    changes, span = site_changes(Packed.of(alignment), np.arange(taxa), tree)
    assert changes.tolist() == [naive_fitch(tree, column) for column in letters.T]
    known = [{n for n, x in zip(tree.names, column) if x != "-"} for column in letters.T]
    edges = split_lengths(tree).items()
    assert span == pytest.approx([sum(x for s, x in edges if k & s and k - s) for k in known])


@settings(max_examples=15)
@given(seeds, st.sampled_from([0.01, 0.1, 0.4]))
def test_distances_by_class_maximise_the_likelihood(seed, depth):
    model, rates = phylomds.substitution_model("k80", kappa=3), [0.3, 1.0, 2.5]
    pair = phylomds.evolve(phylomds.random_tree(2, depth=depth), 5000, model, seed=seed)
    classes = np.random.default_rng(seed).integers(3, size=5000).astype(np.uint8)
    one, other = pair.encoded()

    def cost(distance):
        chances = np.array([expm(model.rates() * rate * distance) for rate in rates])
        return -np.log(chances[classes, one, other]).sum()

    # A against A, G and C: a match, a transition and a transversion.
    gradients = np.stack([tabulate_gradients(model, None, rate)[0, [0, 2, 1]] for rate in rates])
    packed = Packed.of(pair).in_classes(classes)
    shared, distance = distances_by_class(packed, gradients, slice(0, 1), slice(1, 2))
    assert shared == 5000
    assert distance == pytest.approx(minimize_scalar(cost, bounds=(1e-4, 5)).x, rel=0.01)


def test_pairs_measured_on_different_genes_are_on_one_scale():
    tree = phylomds.random_tree(60, depth=0.2, seed=3)
    alignment = damage.with_missing_genes(tree, phylomds.substitution_model("hky", kappa=4), 3)
    paths = tree.path_lengths()
    default, plain = (
        (phylomds.distance_matrix(alignment, model).values[paths > 0.2] / paths[paths > 0.2]).std()
        for model in (None, "jc69")
    )
    assert default < 0.75 * plain


def test_site_rates_miss_fewer_splits_under_gamma_rates():
    missed = {None: 0, "jc69": 0}
    for seed in range(4):
        tree = phylomds.random_tree(200, depth=0.4, seed=seed)
        model = phylomds.substitution_model("hky", kappa=4)
        alignment = phylomds.evolve(tree, 1000, model, gamma=0.5, seed=seed)
        for name in missed:
            found = phylomds.run(alignment, phylomds.Settings(model=name))
            missed[name] += phylomds.compare_trees(tree, found)["rf"]
    assert missed[None] < 0.9 * missed["jc69"]


def test_the_hippo_goes_with_the_whales(data):
    tree = phylomds.run(phylomds.read_sequences(data / "alignments/mammals_128.phy.gz"))
    whales = {name for name in tree.names if "_Cet" in name}
    (hippo,) = (name for name in tree.names if name.startswith("Hippopotamus"))
    assert {frozenset(whales | {hippo}), frozenset(tree.names) - whales - {hippo}} & {
        *split_lengths(tree)
    }


@given(st.integers(3, 12), seeds)
def test_padding_leaves_no_gross_break_of_the_triangle_inequality(taxa, seed):
    upper = np.triu(np.random.default_rng(seed).choice([0, 10, 120, 300], (taxa, taxa)), 1)
    q = (upper + upper.T).astype(float)
    padding = leaf_padding(q)
    naive = [
        max(0, *((q[j, k] - own[j] - own[k]) / 2 for j in range(taxa) for k in range(taxa)))
        for own in q
    ]
    assert (padding <= naive).all()
    contradicts = [((own == 0)[:, None] & (own == 0) & (q > 0)).any() for own in q]
    assert padding[contradicts].all()


@given(st.integers(5, 40), st.integers(1, 4), seeds)
def test_taxa_at_no_distance_from_others_do_not_collapse_the_tree(taxa, blind, seed):
    tree, rng = phylomds.random_tree(taxa, seed=seed), np.random.default_rng(seed)
    true = tree.path_lengths()
    # Each extra taxon is at distance 0 from two that differ, as a masked genome can be.
    pairs = [rng.choice(taxa, 2, replace=False) for _ in range(blind)]
    extra = np.array([true[pair].min(axis=0) for pair in pairs])
    among = np.array([extra[:, pair].min(axis=1) for pair in pairs])
    matrix = matrix_of(np.block([[true, extra.T], [extra, among]]))
    paths = paths_in_order(phylomds.run(matrix), matrix.names)[:taxa, :taxa]
    assert (paths >= 0.2 * true).all()


def test_a_masked_genome_links_no_two_that_differ(cli, data):
    tree = newick(cli("run", data.parent / "reports/masked_genome.tsv").out)
    assert 10 <= paths_in_order(tree, "AB")[0, 1] <= 14


def assert_sounder_than_nj(alignment, method=None):
    counts = phylomds.distance_matrix(alignment, "snp")
    ours = phylomds.run(alignment, phylomds.Settings(model="snp", method=method, align=False))
    trees = ours, phylomds.neighbour_joining(counts)
    too_short = [
        ((counts.values >= 4) & (paths_in_order(tree, counts.names) < counts.values / 2)).sum()
        for tree in trees
    ]
    assert too_short[0] <= too_short[1]
    assert parsimony(alignment, ours) < parsimony(alignment, trees[1])


@pytest.mark.parametrize("method", ["full", "large"])
def test_a_masked_outbreak_keeps_its_distances(method):
    genomes = phylomds.evolve(phylomds.random_tree(400, depth=6e-4, seed=2), 20_000, seed=2)
    assert_sounder_than_nj(damage.masked(genomes, np.random.default_rng(2)), method)


def test_a_real_outbreak_keeps_its_distances(data):
    genomes, reference = (
        phylomds.read_sequences(data / f"outbreaks/ncov_{name}.fasta.gz")
        for name in ("418", "reference")
    )
    assert_sounder_than_nj(phylomds.align_to_reference(genomes, reference))


def test_exact_lengths_are_written_exactly(cli):
    matrix = saved("4\na 0 2 3 3\nb 2 0 3 3\nc 3 3 0 2\nd 3 3 2 0\n")
    assert cli("run", matrix).out == "(a:1,b:1,(c:1,d:1):1);\n"


def test_run_says_what_it_read_and_did(cli):
    line = cli("run examples/mammals.fasta").err.splitlines()[-1]
    assert re.fullmatch(r"phylomds: 11 taxa, [\d,]+ sites, .* missing; .*site rates", line)


def test_a_poor_fit_points_to_the_likelihood(cli, data):
    assert "try --refine" in cli("run", data / "alignments/grasses_59.phy.gz").err


def test_complete_deletion_says_what_it_drops(cli):
    outcome = cli("distance --gaps complete", saved(">a\nACGTAC\n>b\nAC--AC\n>c\nACGTAN\n"))
    assert "left out 3 of 6 sites" in outcome.err


def test_repairing_most_pairs_takes_little_more_than_the_matrix():
    whole, rng = phylomds.evolve(phylomds.random_tree(1000), 1500), np.random.default_rng(1)
    rows = [
        (b"-" * start + row[start : start + 300]).ljust(1500, b"-")
        for row, start in zip(whole.rows, rng.integers(1201, size=1000))
    ]
    phylomds.distance_matrix(fragments := replace(whole, rows=rows), "jc69")
    tracemalloc.start()
    phylomds.distance_matrix(fragments, "jc69")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 8 * 1000**2
