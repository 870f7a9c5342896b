"""Allele profiles, and single-linkage clusters."""

import numpy as np
import pytest
from hypothesis import given
from scipy.sparse.csgraph import connected_components

import phylomds
from phylomds.formats.metadata import read_groups
from phylomds.pipeline import clusters
from tests.helpers import assert_same_tree, inner_splits, matrix_of, newick, saved, seeds, sequences


def distances(cli, text, options=""):
    cli(f"distance -o matrix {options}", saved(text))
    matrix = phylomds.read_matrix("matrix")
    return matrix.names, matrix.values[np.triu_indices(len(matrix), 1)].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "FILE\tp\tq\tr\n7\t1\t5\t2\n8\tINF-1\t*9\tLNF\n9\t300\t9\tINF-*3\n",
        "#Name\tST\tp\tq\tr\tHC5\n7\t1\t1\t5\t2\t1\n8\t2\t1\t9\t-1\t2\n9\t3\t300\t9\t3\t3\n",
        "Typing\n\n#Strain;p;q;r\n7;1;5;2\n8;1;9;\n9;300;9;3\n",
        f'id,p,q,r\n"7",{"a1" * 16},5,2\n8,{"a1" * 16},9,-\n9,{"b2" * 16},9,3\n',
    ],
)
def test_layouts_of_profiles(cli, text):
    assert distances(cli, text) == (("7", "8", "9"), [1, 3, 1])


def test_whole_numbers_are_never_guessed(cli):
    text = "name,p,q,r,s\na,4,5,2,2\nb,4,9,0,2\nc,30,9,3,2\n"
    assert "--data profiles, or --data traits" in cli("run", saved(text), status=1).err
    assert distances(cli, text, "--data profiles")[1] == [1, 3, 1]
    assert "Brownian" in cli("run input --data traits").err
    assert "Brownian" in cli("run", saved("FILE,p,q\na,1.5,2\nb,3,4\nc,5,7\n")).err
    assert "matrix" in cli("run", saved("FILE,a,b,c\na,0,2,3\nb,2,0,4\nc,3,4,0\n")).err


@pytest.mark.parametrize(
    ("row", "cause"),
    [("b\t1\tUK", '"UK" under "q"'), ("b\t1", "line 3 has 2"), ("Total\t1\t2", "summary")],
)
def test_bad_profiles(row, cause):
    with pytest.raises(phylomds.DataError, match=cause):
        phylomds.read_profiles(saved(f"FILE\tp\tq\na\t1\t2\n{row}\n"))


@given(seeds)
def test_profile_distances_agree_with_naive_counting(seed):
    rng = np.random.default_rng(seed)
    alleles = rng.choice([0, -1, 1, 2, 70_000, 2**40], (rng.integers(2, 9), rng.integers(40, 200)))
    rows = ["\t".join(map(str, [f"s{i}", *row])) for i, row in enumerate(alleles)]
    header = "\t".join(["FILE", *(f"l{i}" for i in range(alleles.shape[1]))])
    found = phylomds.profile_distances(phylomds.read_profiles(saved("\n".join([header, *rows]))))
    one, other = alleles[:, None], alleles
    assert (found.values == ((one != other) & (one > 0) & (other > 0)).sum(axis=2)).all()


def test_hundreds_of_alleles_stay_apart():
    alleles = np.column_stack([np.arange(1, 601), np.ones(600, int)])
    profiles = phylomds.Profiles.from_array(map(str, range(600)), alleles)
    assert (phylomds.profile_distances(profiles).values == 1 - np.eye(600)).all()


@pytest.mark.parametrize("method", ["full", "large"])
def test_profiles_give_their_tree(method):
    tree = phylomds.random_tree(8, "balanced", depth=0.3)
    alignment = phylomds.evolve(tree, 2000)
    profiles = phylomds.Profiles.from_array(alignment.names, alignment.encoded() + 1)
    found = phylomds.analyse(profiles, phylomds.Settings(method=method, bootstrap=3))
    assert inner_splits(found.tree) == inner_splits(tree) and len(found.replicates) == 3


def test_numbering_of_alleles_does_not_matter(cli, reports):
    assert_same_tree(*(newick(cli(f"run {x}.tsv").out) for x in ("cgmlst", "cgmlst_renumbered")))


def test_real_profiles(cli, data):
    assert "67 taxa, 3,002 loci" in cli("run", data / "outbreaks/agona_cgmlst.tsv.gz").err


@given(seeds)
def test_clusters_are_connected_components(monkeypatch, seed):
    monkeypatch.setattr(clusters, "_BLOCK", 7)
    rng = np.random.default_rng(seed)
    letters = rng.choice([*"AC"], (30, 7))
    alignment = sequences(**{f"s{i}": "".join(row) for i, row in enumerate(letters)})
    snps = (letters[:, None] != letters).sum(axis=2)
    found = phylomds.single_linkage(matrix_of(snps, alignment.names), [0, 1, 2])
    assert found == phylomds.single_linkage(alignment.of_taxa(rng.permutation(30)), [0, 1, 2])
    for limit, numbers in enumerate(np.array([*found.values()]).T):
        expected = connected_components(snps <= limit)[1]
        assert ((numbers[:, None] == numbers) == (expected[:, None] == expected)).all()
        assert (np.diff(np.bincount(numbers)[1:]) <= 0).all()


def test_cluster_command(cli):
    saved(">=a\nAAAAAAAA\n>b\nCCCCAAAA\n>c\nCCCCAAAT\n>d\n----AAAA\n")
    assert "missing of d" in cli("cluster input --threshold 0").err
    table = cli("cluster input --threshold 1,4 --max-missing 0.1").out
    assert table == "name\tthreshold_1\tthreshold_4\n'=a\t2\t1\nb\t1\t1\nc\t1\t1\n"
    assert read_groups(saved(table), ["=a", "b", "c"]) == {"=a": "2", "b": "1", "c": "1"}
