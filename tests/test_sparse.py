"""Sparse genomes: each part against the same data spelt out."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

import phylomds
from phylomds import Model, Refinement, Sequences, Settings
from phylomds.data.alphabets import DNA, state_sets
from phylomds.data.sparse_rows import SparseBuilder, SparseRows
from phylomds.likelihood.counted_exchanges import with_counted_exchanges
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.problem import Problem
from phylomds.likelihood.sparse_score import sparse_log_likelihood
from phylomds.parsimony.genomes import Genomes
from phylomds.parsimony.reconstruction import mutations_on
from phylomds.parsimony.search import MutationSearch
from tests.helpers import newick, seeds


def outbreak(taxa, seed=1, sites=3000, depth=0.002, gamma=0.1):
    """With a masked stretch in every second genome, and a few ambiguity codes."""
    rng, tree = np.random.default_rng(seed), phylomds.random_tree(taxa, depth=depth, seed=seed)
    rows = phylomds.evolve(tree, sites, gamma=gamma, seed=seed).rows
    letters = np.array([np.frombuffer(row, np.uint8) for row in rows])
    for row in letters[::2]:
        start = rng.integers(sites)
        row[start : start + rng.integers(sites // 5)] = rng.choice([*b"N-"])
        row[rng.integers(sites)] = ord("Y")
    return Sequences(tree.names, tuple(map(bytes, letters)), DNA), tree


def spelt_out(alignment):
    """The same alignment, which the stages will not make sparse."""
    dense = replace(alignment, rows=tuple(alignment.rows))
    vars(dense)["for_analysis"] = dense
    return dense


def fitch(tree, alignment):
    sets = {
        leaf: state_sets(DNA)[np.frombuffer(row, np.uint8)]
        for leaf, row in enumerate(alignment.rows)
    }
    total = 0
    for node, parent in enumerate(tree.binary().parents[:-1]):
        both = sets.get(parent, 15) & sets[node]
        total += (both == 0).sum()
        sets[parent] = np.where(both, both, sets.get(parent, 15) | sets[node])
    return total


@given(seeds)
def test_sparse_rows_are_the_rows(seed):
    alignment, rng = outbreak(9, seed)[0], np.random.default_rng(seed)
    builder = SparseBuilder(alignment.rows[1:2])
    assert all(map(builder.append, alignment.rows))
    rows, sites = builder.rows(), np.sort(rng.integers(3000, size=3000))
    assert tuple(rows) == alignment.rows
    assert tuple(rows.of_sites(sites)) == alignment.of_sites(sites).rows
    assert list(rows.from_consensus) == [row.replace(b"-", b"N") for row in alignment.rows]
    assert (rows.from_consensus.composition() == alignment.composition()).all()


@pytest.mark.parametrize("model", [None, "snp", "tn93", "logdet"])
@pytest.mark.parametrize("gaps", ["pairwise", "complete"])
def test_distances_are_the_dense_ones(model, gaps):
    alignment = outbreak(12)[0]
    assert isinstance(alignment.for_analysis.rows, SparseRows)
    sparse, dense = (
        phylomds.distance_matrix(x, model, gaps=gaps) for x in (alignment, spelt_out(alignment))
    )
    assert sparse.values == pytest.approx(dense.values, abs=1e-10)


@given(seeds)
def test_mutations_are_the_fewest_and_the_search_keeps_count(seed):
    alignment, tree = outbreak(25, seed, gamma=0.02)
    rows, tree = alignment.for_analysis.rows, tree.binary()
    if not isinstance(rows, SparseRows):
        return
    assert (mutations_on(tree, Genomes.of(rows)).nodes < tree.root).sum() == fitch(tree, alignment)
    search = MutationSearch.of_tree(tree, rows)
    assert phylomds.compare_trees(search.tree(), tree)["rf"] == 0
    search.anneal(3, np.random.default_rng(seed))
    found = search.tree()
    assert (
        fitch(found, alignment)
        <= round(np.nansum(found.lengths) * 3000)
        <= fitch(tree, alignment) + 3
    )


@pytest.mark.parametrize("model", ["JC+R2{.5,.1,.5,2}", "HKY{4}+F{.1,.2,.3,.4}+I{.3}+G4{.5}"])
def test_the_sparse_likelihood_is_the_engines(model):
    alignment, tree = outbreak(30)
    dense = FittedTree.of(Patterns.of(spelt_out(alignment)), (Model(model),), tree)
    value = sparse_log_likelihood(tree, alignment.for_analysis.rows, Model(model))
    assert value == pytest.approx(dense.log_likelihood(), abs=1e-5)


def test_the_sparse_search_is_as_good_as_the_dense():
    alignment, tree = outbreak(260)
    found = phylomds.analyse(
        alignment, Settings(method="large", refinement=Refinement(support=True))
    )
    assert fitch(found.distance_tree, alignment) <= fitch(tree, alignment)
    dense = phylomds.refine(spelt_out(alignment), tree, Refinement(found.refined.model))
    assert found.log_likelihood > dense.log_likelihood - 5
    supports = np.array([float(x or "nan") for x in found.tree.labels])
    assert np.nanmax(supports[found.tree.lengths == 0]) == 0
    assert np.nanmedian(supports[found.tree.lengths > 1.5 / 3000]) > 0.8


@pytest.mark.parametrize("depth", [0.002, 0.2])
@pytest.mark.parametrize("effort", ["search", "lengths"])
def test_added_taxa_find_their_places(depth, effort):
    alignment, tree = outbreak(220, depth=depth, gamma=1)
    old = tree.pruned(np.flatnonzero(np.arange(220) % 10))
    found = phylomds.refine(alignment, old, Refinement(effort=effort, add=True)).tree
    assert found.names == tree.names
    assert fitch(found, alignment) <= 1.002 * fitch(tree, alignment)
    assert effort == "search" or phylomds.compare_trees(found, old)["rf"] == 0


def test_a_start_tree_may_lack_taxa(cli):
    whole = newick(cli("run examples/mammals.fasta").out)
    phylomds.write_trees("part", [whole.pruned(np.arange(7))])
    outcome = cli("run examples/mammals.fasta --start part")
    assert "start tree lacks" in outcome.err
    assert phylomds.compare_trees(newick(outcome.out), whole)["rf"] == 0


@pytest.mark.parametrize("taxa", [150, 418])
def test_edges_that_no_site_supports_are_zero(data, taxa):
    loose = phylomds.read_sequences(data / "outbreaks/ncov_418.fasta.gz").of_taxa(range(taxa))
    reference = phylomds.read_sequences(data / "outbreaks/ncov_reference.fasta.gz")
    tree = phylomds.run(loose, Settings(reference=reference, refinement=Refinement()))
    changes = tree.lengths[len(tree) : -1] * len(reference.rows[0])
    assert ((changes > 0) & (changes < 0.4)).sum() == 0


@pytest.mark.parametrize("name", ["GTR+F", "HKY+F"])
def test_counted_exchanges_are_those_of_the_whole_likelihood(name):
    tree = phylomds.random_tree(60, depth=0.002)
    uneven = phylomds.substitution_model(
        "gtr", frequencies=[0.3, 0.2, 0.2, 0.3], exchanges=[1, 4, 0.5, 1, 8, 1]
    )
    genomes = phylomds.evolve(tree, 30_000, uneven)
    options = phylomds.Refinement(phylomds.Model(name), "lengths")
    rows = genomes.for_analysis.rows
    problem = Problem.of(genomes, options, rows)
    counted = with_counted_exchanges(problem.models[0], tree, rows, problem.patterns)
    fitted = phylomds.refine(genomes, tree, options).model
    assert (counted.kappa or counted.exchanges) == pytest.approx(
        fitted.kappa or fitted.exchanges, rel=0.03
    )
