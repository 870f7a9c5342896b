from contextlib import suppress
from dataclasses import replace

import ete3
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylomds
from tests.helpers import assert_same_tree, name_lists, newick, trees

CLEAN = "((a:1,b:2):3,c:4,d:5);"


@given(name_lists)
def test_any_names_survive(names):
    tree = replace(phylomds.random_tree(len(names)), names=tuple(names))
    assert_same_tree(newick(phylomds.format_newick(tree)), tree)


@given(trees())
def test_ete3_reads_what_we_write(tree):
    theirs = ete3.Tree(phylomds.format_newick(tree))
    for leaf in range(1, len(tree)):
        distance = theirs.get_distance(tree.names[0], tree.names[leaf])
        assert distance == pytest.approx(tree.path_lengths()[0, leaf])


@given(st.text("(),:;'[] a1.\n", max_size=25))
def test_any_text_gives_trees_or_a_clear_error(text):
    with suppress(phylomds.DataError):
        for tree in phylomds.parse_newick(text):
            assert sorted(newick(phylomds.format_newick(tree)).names) == sorted(tree.names)


def test_a_caterpillar_of_100000_leaves_is_ordinary():
    tree = phylomds.random_tree(100_000, "caterpillar")
    assert phylomds.compare_trees(tree, newick(phylomds.format_newick(tree)))["rf"] == 0


@pytest.mark.parametrize(
    "text",
    [
        "[&R] ((a[&x={1,2}]:1,b:[&r=1]2):1,(c:4[it's],d:5):2);",
        "(\n ( 'a' : 1 ,\n\"b\":2e0 )95/100 : 3,\n c:4, d:5\n)",
        "((((a:0.5):0.5,b:2):3,c:4,d:5)root:0);",
    ],
)
def test_dialects(text):
    assert_same_tree(newick(text), newick(CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("((a,b),c", "parentheses close"),
        ("(a,b));", "outside all parentheses"),
        ("(a,b)(c,d);", "semicolon is missing"),
        ("(a:0,1,b:0,2);", "decimal comma"),
        ("(a:x,b);", "no branch length"),
        ("(a,a,b);", '"a" appears twice'),
        ("(a,,b);", "no name"),
    ],
)
def test_damage_is_named(text, cause):
    with pytest.raises(phylomds.DataError, match=cause):
        newick(text)
