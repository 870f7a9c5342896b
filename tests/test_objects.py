import io
import sys

import pytest
from Bio import Phylo, SeqIO
from hypothesis import given
from hypothesis import strategies as st

import phylomds
from phylomds import format_newick, from_biopython, from_ete3, to_biopython, to_ete3
from tests.helpers import assert_same_tree, bushy, newick, seeds, sequences

TEXT = "((a:1,'b (x)':2)0.9:0.5,(c:1,d:1)clade:0,e:3);\n"


@pytest.mark.parametrize(("there", "back"), [(to_biopython, from_biopython), (to_ete3, from_ete3)])
@given(st.integers(3, 30), seeds)
def test_a_tree_goes_there_and_back(there, back, taxa, seed):
    assert format_newick(back(there(bushy(taxa, seed)))) == format_newick(bushy(taxa, seed))
    assert format_newick(back(there(newick(TEXT)))) == TEXT


def test_the_other_libraries_see_the_same_tree():
    assert to_biopython(newick(TEXT)).distance("b (x)", "c") == 3.5
    assert to_ete3(newick(TEXT)).get_distance("b (x)", "c") == 3.5
    assert to_ete3(newick(TEXT)).get_common_ancestor("a", "b (x)").support == 0.9
    assert_same_tree(from_biopython(Phylo.read(io.StringIO(TEXT), "newick")), newick(TEXT))


def test_a_deep_tree_needs_no_recursion():
    tree = phylomds.random_tree(3000, "caterpillar")
    assert format_newick(from_biopython(to_biopython(tree))) == format_newick(tree)
    assert format_newick(from_ete3(to_ete3(tree))) == format_newick(tree)


def test_sequences_and_matrices():
    alignment = phylomds.read_sequences("examples/mammals.fasta")
    assert from_biopython(SeqIO.parse("examples/mammals.fasta", "fasta")) == alignment
    for each in (alignment, sequences(a="ACGT", b="AC")):
        assert from_biopython(to_biopython(each)) == each
    matrix = phylomds.distance_matrix(alignment)
    assert to_biopython(matrix)[matrix.names[1], matrix.names[4]] == matrix.values[1, 4]
    assert (from_biopython(to_biopython(matrix)).values == matrix.values).all()


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "ete3", None)
    with pytest.raises(ImportError, match=r"pip install '\.\[ete3\]'"):
        to_ete3(newick(TEXT))
