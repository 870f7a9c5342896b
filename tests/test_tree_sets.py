"""Sets of trees as they really come: named, rooted, and lacking taxa. And editing them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import phylomds
from tests.helpers import bushy, newick, saved, seeds

NAMED = """#NEXUS
begin trees; tree '=cox1' = (a:1,b:1,(c:1,d:2):1); tree rbcL = (a:1,c:1,(b:1,d:1):2); end;"""


@given(seeds)
def test_partial_trees_are_compared_as_pairs_are(seed):
    rng = np.random.default_rng(seed)
    trees = [
        bushy(12, seed + x).pruned(rng.permutation(12)[: rng.integers(3, 12)]) for x in range(4)
    ]
    trees.append(phylomds.random_tree(12, seed=seed))
    for metric in ("rf", None):
        found = phylomds.compare_all(trees, metric).values[-1, :-1]
        expected = [phylomds.compare_trees(trees[-1], x)[metric or "nrf"] for x in trees[:-1]]
        assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("transfer", ["", "--transfer"])
def test_a_split_is_counted_among_the_trees_that_can_decide_it(cli, transfer):
    genes = saved("((a,b),(c,d));((a,c),(b,d));((a,b),(c,e));(a,(c,f),(d,e));(x,y,z);")
    out = cli(f"consensus {genes} {transfer} --onto", saved("((a,b),c,(d,(e,f)));", "onto")).out
    assert out == "((a,b)0.666667,c,(d,(e,f)0)0);\n"


def test_gene_trees_are_sent_to_species(cli, data):
    assert (
        "phylomds species" in cli("consensus", data / "trees/plants_1kp_424.nwk.gz", status=1).err
    )


def test_the_most_credible_tree_has_mean_heights(cli):
    sample = "(((a:1,b:1):1,c:2):2,d:4);(((a:2,b:2):2,c:4):2,d:6);((a:3,b:3):2,(c:1,d:1):4);"
    assert (
        cli("consensus --method mcc", saved(sample)).out == "(((a:2,b:2)1:1,c:3)0.666667:2,d:5);\n"
    )


def test_trees_keep_their_names(cli):
    assert cli("compare --all", saved(NAMED)).out.split()[1::3] == ["=cox1", "rbcL"]
    assert [x.split(",")[0] for x in cli("pca input").out.split()] == ["tree", "'=cox1", "rbcL"]
    assert cli("compare input input").out.split()[-2:] == ["rbcL", "rbcL"]
    Path("genes").mkdir()
    saved("(a,b,(c,d));", "genes/one.nwk"), saved("(a,b,(c,d));(a,c,(b,d));", "genes/two.nwk")
    assert cli("compare --all genes").out.split()[1::4] == ["one", "two_1", "two_2"]
    assert cli("edit input -o plain").out + cli("compare --all plain").out.split()[1] == "tree1"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--keep a,c,d,e", "(a:2,(c:1,d:1)90:0.1,e:2);"),
        ("--drop list", "(a:2,(c:1,d:1)90:0.1,e:2);"),
        ("--drop e", "(a:1,'b b':1,(c:1,d:1)90:1.1);"),
        ("--min-support 0.7", "(a:2,'b b':2,(c:1,d:1)90:0.1,e:2);"),
        ("--min-length 0.5", "((a:1,'b b':1)40:1,c:1.1,d:1.1,e:2);"),
        ("--rename table --keep a,b_b,e", "('A, (x)':1,'a, (X)':1,e:3);"),
    ],
)
def test_edit(cli, options, expected):
    saved("b_b\r\n\r\n", "list"), saved("id;label\na;A, (x)\nb b;a, (X)\n", "table")
    found = newick(cli(f"edit {options}", saved("((a:1,'b b':1)40:1,(c:1,d:1)90:0.1,e:2);")).out)
    assert phylomds.compare_trees(found, wanted := newick(expected), "wrf")["wrf"] < 1e-12
    assert sorted(found.names) == sorted(wanted.names)
    assert len(found.parents) == len(wanted.parents)


def test_edit_loses_no_weight_and_merges_no_names(cli):
    assert newick(cli("edit --drop e", saved("[&W 0.25] (a,b,(c,(d,e)));")).out).weight == 0.25
    assert "twice" in cli("edit input --rename", saved("a\tb\n", "table"), status=1).err
    assert "lacks" in cli("edit input --drop q", status=1).err
