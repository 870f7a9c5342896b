"""Consensus trees, supports, roots, means and principal geodesics."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import ete3
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import phylomds
from phylomds.tree.clades import clade_bits, members
from phylomds.tree.splits import SplitTable
from phylomds.treespace.geodesic import Sample
from phylomds.treespace.pca import _interchanged
from tests.helpers import (
    assert_same_tree,
    bushy,
    inner_splits,
    newick,
    saved,
    seeds,
    split_lengths,
    trees,
)
from tests.test_spr import after_moves

QUARTETS = ["((a:1,b:1):{},c:1,d:1);", "((a:1,c:1):{},b:1,d:1);", "((a:1,d:1):{},b:1,c:1);"]


def sample(taxa, count, seed, moves=1):
    """Trees near one another, with random lengths."""
    centre, rng = phylomds.random_tree(taxa, seed=seed), np.random.default_rng(seed)
    near = [after_moves(centre, int(rng.integers(moves + 1)), seed + i) for i in range(count)]
    return [replace(t, lengths=t.lengths * rng.gamma(3, 0.1, len(t.lengths))) for t in near]


def supports(tree):
    values = np.array([float(label or "nan") for label in tree.labels])
    # Both edges at a root carry the support of their one split.
    values /= np.where((tree.parents == tree.root) & (tree.child_counts[-1] == 2), 2, 1)
    found = split_lengths(replace(tree, lengths=values))
    return {split: found[split] for split in inner_splits(tree)}


def geodesic(one, other):
    return phylomds.compare_trees(one, other, ["geodesic"])["geodesic"]


@given(st.integers(5, 70), st.integers(1, 8), seeds)
def test_consensus_counts_splits(taxa, count, seed):
    group = sample(taxa, count, seed, 2)
    counts = Counter(split for tree in group for split in inner_splits(tree))
    strict, majority, greedy = (
        phylomds.consensus(group, m) for m in ("strict", "majority", "greedy")
    )
    assert inner_splits(strict) == {s for s in counts if counts[s] == count}
    assert inner_splits(majority) == {s for s in counts if counts[s] > count / 2}
    kept = supports(greedy)
    assert kept == pytest.approx({s: counts[s] / count for s in kept}, abs=1e-5)
    for s in counts.keys() - kept.keys():
        assert any(s & k and s - k and k - s and counts[k] >= counts[s] for k in kept)
    lengths = [split_lengths(tree) for tree in group]
    for split, length in split_lengths(greedy).items():
        assert length == pytest.approx(np.mean([own[split] for own in lengths if split in own]))


def test_weights_and_burn_in(cli):
    lines = (f"tree t = [&W {w}] {q.format(1)}" for w, q in zip(("1/4", "0.7", "5e-2"), QUARTETS))
    saved("#NEXUS\nbegin trees;\n" + "\n".join(lines) + "\nend;")
    assert cli("consensus input").out == "(a:1,(b:1,d:1)0.7:1,c:1);\n"
    for amount in ("2", "0.7", "70%"):
        assert cli(f"consensus input --burn-in {amount}").out == "(a:1,(b:1,c:1)1:1,d:1);\n"
    assert "leaves none" in cli("consensus input --burn-in 3", status=1).err


@given(st.integers(5, 16), seeds)
def test_supports_follow_their_definitions(taxa, seed):
    group, tree = sample(taxa, 5, seed, 3), phylomds.random_tree(taxa, seed=seed)
    classical, transfer = (
        supports(phylomds.with_supports(tree, group, transfer=t)) for t in (False, True)
    )
    for split in inner_splits(tree):
        moved = [
            min(min(len(split ^ s), taxa - len(split ^ s)) for s in split_lengths(t)) for t in group
        ]
        smaller = min(len(split), taxa - len(split))
        assert classical[split] == pytest.approx(moved.count(0) / 5)
        assert transfer[split] == pytest.approx(1 - np.mean(moved) / (smaller - 1), abs=1e-5)


@given(trees(), seeds)
def test_rooting_keeps_lengths_and_supports(tree, seed):
    labelled = phylomds.with_supports(tree, sample(len(tree), 7, seed, 3), transfer=True)
    sides = sorted(map(sorted, split_lengths(tree)))
    outgroup = sides[seed % len(sides)]
    by_outgroup = phylomds.root_on_outgroup(labelled, outgroup)
    for rooted in (by_outgroup, phylomds.root_at_midpoint(labelled)):
        assert_same_tree(rooted, tree)
        assert supports(newick(phylomds.format_newick(rooted))) == pytest.approx(supports(labelled))
    assert outgroup in [
        sorted(x.get_leaf_names()) for x in ete3.Tree(phylomds.format_newick(by_outgroup)).children
    ]


@given(st.integers(2, 30), seeds)
def test_the_midpoint_halves_the_longest_path(taxa, seed):
    tree = bushy(taxa, seed)
    assert phylomds.root_at_midpoint(tree).depths().max() == pytest.approx(
        tree.path_lengths().max() / 2
    )


def test_outgroups_on_the_command_line(cli):
    assert "not a clade" in cli("root examples/mammals.nwk --outgroup cat,rat", status=1).err
    assert "lacks yak" in cli("run examples/mammals.fasta --outgroup yak", status=1).err
    cli("run examples/mammals.fasta -o t")
    assert_same_tree(
        newick(rooted := cli("run examples/mammals.fasta --outgroup cat,dog").out),
        phylomds.read_tree("t"),
    )
    assert rooted.startswith("((cat:")


@pytest.mark.parametrize(("first", "expected"), [(3, 1 / 3), (2.001, 0.001 / 3), (2, 0), (1, 0)])
def test_the_mean_of_three_quartets(first, expected):
    mean = phylomds.frechet_mean([newick(q.format(x)) for q, x in zip(QUARTETS, (first, 1, 1))])
    assert_same_tree(mean.tree, newick(QUARTETS[0].format(expected)))
    assert len(inner_splits(mean.tree)) == (expected > 0)


@settings(max_examples=30)
@given(st.integers(5, 12), seeds)
def test_the_mean_of_two_is_their_midpoint(taxa, seed):
    one, other = bushy(taxa, seed, 0), bushy(taxa, seed + 1)
    mean, half = phylomds.frechet_mean([one, other]), geodesic(one, other) / 2
    assert [geodesic(mean.tree, one), geodesic(mean.tree, other)] == pytest.approx(
        [half] * 2, rel=1e-5
    )
    assert mean.variance == pytest.approx(half**2)


@pytest.mark.parametrize("name", ["yeast_106", "apicomplexa_268"])
def test_real_means_beat_sturms(cli, data, name):
    outcome = cli("mean", data / f"trees/{name}.nwk")
    mean, group = newick(outcome.out), phylomds.read_trees(data / f"trees/{name}.nwk")
    sturms = phylomds.read_tree(data / f"expected/tree_comparison/{name}.sturm_mean.nwk")
    ours, theirs = (sum(geodesic(centre, t) ** 2 for t in group) for centre in (mean, sturms))
    assert float(outcome.err.split()[-1]) == pytest.approx(ours)
    assert ours <= theirs
    assert min(split_lengths(mean).values()) > 1e-5


@settings(max_examples=20)
@given(st.integers(4, 12), st.integers(3, 20), seeds)
def test_one_topology_gives_the_ordinary_mean_and_component(taxa, count, seed):
    group = sample(taxa, count, seed, 0)
    splits = list(split_lengths(group[0]))
    vectors = np.array([[split_lengths(tree)[s] for s in splits] for tree in group])
    mean = split_lengths(phylomds.frechet_mean(group).tree)
    assert [mean[s] for s in splits] == pytest.approx(vectors.mean(axis=0), abs=1e-12)
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(axis=0))
    line, scores = phylomds.principal_geodesic(group), left[:, 0] * sizes[0]
    assert line.scores == pytest.approx(scores * np.sign(scores @ line.scores), abs=1e-8)
    assert line.explained == pytest.approx(sizes[0] ** 2 / (sizes @ sizes))


@settings(max_examples=20)
@given(st.integers(5, 10), seeds)
def test_the_line_is_a_geodesic_and_scores_are_nearest_places(taxa, seed):
    group = sample(taxa, 8, seed, 3)
    line = phylomds.principal_geodesic(group, interior=True)

    def apart(one, other):
        return phylomds.compare_trees(one, other, ["geodesic"], interior=True)["geodesic"]

    assert apart(line.tree_at(-3), line.tree_at(2)) == pytest.approx(5)
    assert apart(line.tree_at(0), phylomds.frechet_mean(group).tree) < 1e-9
    for tree, score, residual in zip(group, line.scores, line.residuals):
        assert apart(tree, line.tree_at(score)) == pytest.approx(residual, abs=1e-6)
        assert (
            min(apart(tree, line.tree_at(score + step)) for step in (-1e-3, 1e-3))
            >= residual - 1e-9
        )


@settings(max_examples=30)
@given(st.integers(5, 200), seeds)
def test_regions_give_the_geodesic_of_the_whole(taxa, seed):
    base, rng = bushy(taxa, seed, 0), np.random.default_rng(seed)
    swaps = np.argsort(np.argsort(base.leaf_starts[:taxa] + rng.normal(0, 0.7, taxa)))
    names = np.array(base.names)[np.argsort(base.leaf_starts[:taxa])][swaps]
    other = replace(bushy(taxa, seed, 0.2), names=tuple(names.tolist()))
    sample = Sample.of(SplitTable.of([base, other]))
    whole = replace(sample, around=np.full_like(sample.around, -1))
    for point in zip(sample.ids, sample.lengths):
        for found, expected in zip(sample.seen_from(*point), whole.seen_from(*point)):
            np.testing.assert_allclose(found, expected, atol=1e-12)


@given(st.integers(4, 200), seeds)
def test_an_interchange_conflicts_with_its_own_split_alone(taxa, seed):
    table = SplitTable.of([bushy(taxa, seed, 0.2)])
    assume(table.count)
    bits, place = clade_bits(table), seed % table.count
    new = set(members(_interchanged(bits, np.arange(table.count), place, taxa)))
    clades = [set(members(clade)) for clade in bits]
    assert [k for k, x in enumerate(clades) if x & new and x - new and new - x] == [place]


def test_a_line_through_two_topologies_is_recovered(cli):
    saved("".join(QUARTETS[x < 0].format(abs(x)) for x in (-2, -1, 0.5, 2.5)))
    outcome = cli("pca input --path p")
    rows = np.loadtxt(outcome.out.splitlines()[1:], delimiter=",")
    assert abs(rows[:, 1:]) == pytest.approx(
        np.array([[2, 0], [1, 0], [0.5, 0], [2.5, 0]]), abs=1e-8
    )
    assert outcome.err.endswith("explained 1\n")
    assert len(Path("p").read_text().splitlines()) == 21
