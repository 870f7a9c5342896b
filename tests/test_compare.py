import csv
import math
from collections import Counter
from dataclasses import replace
from itertools import combinations, permutations, product

import ete3
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import phylomds
from tests.helpers import bushy, inner_splits, newick, saved, seeds, split_lengths, trees

METRICS = ["rf", "nrf", "wrf", "branch-score", "path", "weighted-path"]
METRICS += ["quartet", "clustering", "geodesic"]


def distance(one, other, metric, **options):
    return phylomds.compare_trees(one, other, [metric], **options)[metric]


def several(count, least=4, most=30):
    """Trees on the same leaves; about half have polytomies."""
    return st.builds(
        lambda taxa, numbers: [bushy(taxa, seed, seed % 2 * 0.4) for seed in numbers],
        st.integers(least, most),
        st.lists(seeds, min_size=count, max_size=count),
    )


def table(path):
    with open(path) as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


@given(trees(), seeds)
def test_rf_matches_ete3(one, seed):
    other = phylomds.random_tree(len(one), seed=seed)
    first, second = (ete3.Tree(phylomds.format_newick(tree)) for tree in (one, other))
    rf, most, *_ = first.robinson_foulds(second, unrooted_trees=True)
    assert phylomds.compare_trees(one, other) == {"taxa": len(one), "rf": rf, "nrf": rf / most}


def test_reference_pairs(data):
    columns = {"rf": "RF", "wrf": "wRF", "branch-score": "KF", "path": "path"}
    columns |= {"weighted-path": "path_weighted", "geodesic": "BHV"}
    expected = table(data / "expected/tree_comparison/tree_pairs.distances.tsv")
    for pair, row in zip(table(data / "trees/tree_pairs.tsv"), expected, strict=True):
        both = newick(pair["tree1"]), newick(pair["tree2"])
        ours = [distance(*both, name) for name in columns] + [
            distance(*both, "geodesic", interior=True)
        ]
        theirs = [float(row[column]) for column in [*columns.values(), "BHV_interior"]]
        assert ours == pytest.approx(theirs, abs=1e-8)


@pytest.mark.parametrize(("option", "column"), [("", 2), ("--interior", 3)])
def test_all_yeast_geodesics(cli, data, option, column):
    cli(f"compare --all --metric geodesic {option} -o m", data / "trees/yeast_106.nwk")
    expected = np.loadtxt(data / "expected/tree_comparison/yeast_106.bhv.tsv", skiprows=1)
    ours = phylomds.read_matrix("m").values[np.triu_indices(106, 1)]
    np.testing.assert_allclose(ours, expected[:, column], atol=1e-8, rtol=0)


@given(several(3))
def test_the_axioms(three):
    for metric in METRICS:
        d = phylomds.compare_all([*three, three[0]], metric).values
        assert d[0, 3] == 0
        assert d[0, 1] == pytest.approx(distance(three[0], three[1], metric), abs=1e-7)
        assert all(d[a, c] <= d[a, b] + d[b, c] + 1e-7 for a, b, c in permutations(range(3)))


@given(several(2, most=90))
def test_the_geodesic_lies_between_branch_scores(pair):
    straight = distance(*pair, "branch-score")
    assert straight - 1e-12 <= distance(*pair, "geodesic") <= math.sqrt(2) * straight + 1e-12


@given(several(2, most=8))
def test_the_geodesic_is_the_shortest_of_all_orders(pair):
    one, other = map(split_lengths, pair)

    def conflict(a, b):
        return a & b and a - b and b - a

    left = [a for a in one if any(conflict(a, b) for b in other)]
    right = [b for b in other if any(conflict(a, b) for a in one)]
    rest = sum((one.get(s, 0) - other.get(s, 0)) ** 2 for s in {*one, *other} - {*left, *right})
    best = 0 if not left else math.inf
    for turns in product(range(len(left)), repeat=len(left)):
        # A split can appear once all that conflict with it have gone.
        entries = [max(t for a, t in zip(left, turns) if conflict(a, b)) for b in right]
        groups = [
            (
                math.hypot(*(one[a] for a, t in zip(left, turns) if t == turn)),
                math.hypot(*(other[b] for b, t in zip(right, entries) if t == turn)),
            )
            for turn in sorted(set(turns))
        ]
        if all(a * d <= b * c for (a, b), (c, d) in zip(groups, groups[1:])):  # noqa: RUF007
            best = min(best, sum((a + b) ** 2 for a, b in groups))
    assert distance(*pair, "geodesic") == pytest.approx(math.sqrt(best + rest))


@given(several(2, most=13))
def test_quartets_match_enumeration(pair):
    def shape(splits, four):
        return {frozenset([s & four, four - s]) for s in splits if len(s & four) == 2}

    one, other = map(inner_splits, pair)
    fours = [frozenset(four) for four in combinations(pair[0].names, 4)]
    differing = sum(shape(one, four) != shape(other, four) for four in fours)
    assert distance(*pair, "quartet") == differing / len(fours)


@settings(max_examples=100)
@given(several(2, most=20) | several(2, 60, 80))
def test_clustering_matches_scipys_assignment(pair):
    def entropy(*splits):
        counts = Counter(tuple(name in s for s in splits) for name in pair[0].names).values()
        return -sum(k / len(pair[0]) * math.log2(k / len(pair[0])) for k in counts)

    one, other = ([*inner_splits(tree), frozenset()] for tree in pair)
    own, others = ([entropy(split) for split in splits] for splits in (one, other))
    shared = np.add.outer(own, others) - [[entropy(a, b) for b in other] for a in one]
    best = shared[linear_sum_assignment(shared, maximize=True)].sum()
    assert distance(*pair, "clustering") == pytest.approx(sum(own + others) - 2 * best, abs=1e-8)


@pytest.mark.parametrize(
    ("other", "tqdist", "treedist"),
    [
        ("((a,(c,h)),(b,(d,i)),((e,g),f));", 0.8492063492063492, 8.77813415770),
        ("((a,b,e),(c,i),d,(f,g,h));", 0.5952380952380952, 4.76162087701),
    ],
)
def test_values_of_tqdist_and_treedist(other, tqdist, treedist):
    one = newick("((a,b),(c,d,e),(f,(g,(h,i))));")
    assert distance(one, newick(other), "quartet") == pytest.approx(tqdist, abs=1e-8)
    assert distance(one, newick(other), "clustering") == pytest.approx(treedist, abs=1e-8)


@pytest.mark.parametrize("text", ["(a:1);", "(a:1,b:2);", "(a:1,b:2,c:3);", "(a:1,b:2,c:3,d:4);"])
def test_the_smallest_trees(text):
    result = phylomds.compare_trees(newick(text), newick(text), [*METRICS, "spr"])
    assert set(list(result.values())[1:]) == {0}


def test_only_shared_leaves_count(caplog):
    one, other = newick("((a,x),b,(c,d));"), newick("((a,b),y,(c,d));")
    assert phylomds.compare_trees(one, other) == {"taxa": 4, "rf": 0, "nrf": 0}
    assert "x, y" in caplog.text
    third = newick("((a,c),b,(x,d));")
    assert phylomds.compare_all([one, other, third]).values[2].tolist() == [1, 1, 0]
    assert phylomds.compare_all([one, other, third], "rf").values[2].tolist() == [4, 2, 0]


@pytest.mark.parametrize("metric", ["wrf", "branch-score", "weighted-path", "geodesic"])
def test_a_metric_that_needs_lengths_says_so(metric):
    tree = phylomds.random_tree(5)
    with pytest.raises(phylomds.DataError, match="needs branch lengths"):
        distance(tree, replace(tree, lengths=tree.lengths * np.nan), metric)


def test_one_tree_meets_all_and_lists_pair_up(cli):
    saved("((a,b),c,d);", "one")
    saved("((a,b),c,d);((a,c),b,d);", "two")
    saved("(a,b,c,d);" * 3, "three")
    assert cli("compare one two").out.splitlines()[1:] == ["1\t1\t4\t0\t0", "1\t2\t4\t2\t1"]
    assert cli("compare two two --metric rf").out.startswith("tree1\ttree2\ttaxa\trf\n")
    assert "2 trees cannot be paired with 3" in cli("compare two three", status=1).err
    assert cli("compare --all two").out == "2\ntree1      0 2\ntree2      2 0\n"
