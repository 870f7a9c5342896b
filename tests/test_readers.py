"""Each kind of file, in the ways that it is really saved."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from Bio import AlignIO
from hypothesis import given, settings
from hypothesis import strategies as st

import phylomds
from tests.helpers import (
    assert_same_tree,
    matrix_of,
    name_lists,
    newick,
    noisy_matrix,
    saved,
    shell,
)

ALIGNMENT = {"ant": b"ACGTACGTAC-T", "bee": b"ACGTACCTACGT", "wasp": b"TCGTAC?TACGA"}
ALIGNMENTS = [
    "Three insects\n>ant x>y\nacgu acgu\nac.u\n\n> bee\nACGTACCTACGT\r\n\ufeff>wasp\nTCGTAC?TACGA",
    "3 12\nant ACGTAC\nGTAC-T\nbee ACGTAC\nCTACGT\nwasp TCGTAC\n?TACGA\n",
    " 3 12 I\nant ACGTAC\nbee ACGTAC\nwasp TCGTAC\n\nGTAC-T\nCTACGT\n?TACGA\n",
    "# STOCKHOLM 1.0\n#=GF ID x\nant ACGTACGTAC.T\nbee ACGTACCTACGT\nwasp TCGTAC?TACGA\n//\n",
    "MUSCLE (3.8) multiple sequence alignment\n\nant ACGTACGTAC-T 11\nbee ACGTACCTACGT 12\n"
    "wasp TCGTAC?TACGA 12\n      *****\n",
    "#nexus\nbegin taxa; dimensions ntax=3; taxlabels ant bee wasp; end;\nbegin characters;"
    " dimensions nchar = 12; format datatype=dna interleave gap=# matchchar=.;\nmatrix\n"
    "ant ACGTAC [it's; 6]\n'bee' ......\nwasp T.....\n\n"
    "ant GTAC#T\nbee C...G.\nwasp {AG}...GA\n;end;",
    "#NEXUS\nbegin data; dimensions ntax=3 nchar=12;\nmatrix\nant\nACGTAC\nGTAC-T\n"
    "bee ACGTACCTACGT\nwasp TCGTAC\n?TACGA;\nend;",
]

DISTANCES = [[0, 1.5, 2], [1.5, 0, 3], [2, 3, 0]]
MATRICES = [
    "3\na 0 1.5 2\nb 1.5 0 3\nc 2 3 0",
    "My distances\n3 3\na 0 1,5\n  2\nb 1,5 0\n  3\nc 2 3\n  0\n",
    "3\na 0 1.5 2\nb 0 3\nc 0\n",
    "3,,,\na,0,1.5,2\nb,1.5,0,3\nc,2,3,0\n",
    "a b c\na 0 1.5 2\nb 1.5 0 3\nc 2 3 0\n",
    "a,b,c\n0,1.5,2\n1.5,0,3\n2,3,0\n",
    ",c,a,b\na,2,0,1.5\nb,3,1.5,0\nc,0,2,3\n",
    "\tA\t\tB\tC\na\t0\t\t1.5\t2\nb\t1.5\t\t0\t3\nc\t2\t\t3\t0\n",
    ",V1,V2,V3\na,0,1.5,2\nb,1.5,0,3\nc,2,3,0\n",
    "Table 1\n\n;a;b;c\na;;;\nb;1,5;;\nc;2;3;\n;;;\n",
    "name\ta\tb\tc\na\t-\t1.5\t2\nb\t\t-\t3\nc\t\t\t-\n",
    "ID1,ID2,sites,Distance\na,b,9,1.5\na,c,9,2\nc,b,9,3\n",
    ",Var1,Var2,value\n1,a,b,1.5\n2,a,c,2\n3,b,c,3\n",
    "a\tb\t1.5\t0\t9/10\na\tc\t2\t0\t8/10\nb\tc\t3\t0\t7/10\n",
]

POINTS = [[0.5, 1], [2, -3], [4, 5]]
TABLES = [
    "name,x,y\na,0.5,1\nb,2,-3\nc,4,5",
    "x y\na 0.5 1\nb\t2  -3\nc 4 5\n",
    "X,Y,Species\n0.5,1,a\n2,-3,b\n4,5,c\n",
    'Survey,2024\nid,x,y,group\n"a","0,5",1,wet\n# checked\nb, 2 ,-3,dry\nc,4e0,+5,dry\n',
    "sep=;\nname;x;y;\na;0,5;1;\nb;2;-3;\nc;4;5;\n",
    ",name,x,,y\n,a,0.5,,1\n,b,2,,-3\n,c,4,,5\n",
    "name,0,1\na,0.5,1\nb,2,-3\nc,4,5\n",
]


@pytest.mark.parametrize("text", ALIGNMENTS)
def test_alignments(text):
    found = phylomds.read_sequences(saved(text))
    assert dict(zip(found.names, found.rows)) == ALIGNMENT


@pytest.mark.parametrize(
    "kind", ["clustal", "nexus", "phylip", "phylip-relaxed", "phylip-sequential", "stockholm"]
)
def test_what_biopython_writes(kind):
    AlignIO.convert("examples/mammals.fasta", "fasta", "converted", kind, "DNA")
    assert phylomds.read_sequences("converted") == phylomds.read_sequences("examples/mammals.fasta")


@pytest.mark.parametrize("text", MATRICES)
def test_matrices(text):
    found = phylomds.read_matrix(saved(text))
    assert (found.names, found.values.tolist()) == (("a", "b", "c"), DISTANCES)


@pytest.mark.parametrize("text", TABLES)
def test_coordinates(text):
    found = phylomds.read_coordinates(saved(text))
    assert (found.names, found.points.tolist()) == (("a", "b", "c"), POINTS)


@pytest.mark.parametrize("text", ["x,y\n0.5,1\n2,-3\n4,5", "0.5\t1\n2\t-3\n4\t5"])
def test_points_without_names_are_numbered(text):
    found = phylomds.read_coordinates(saved(text))
    assert (found.names, found.points.tolist()) == (("1", "2", "3"), POINTS)


def test_nexus_trees():
    text = "#NEXUS\n[a;b] Begin Trees; Translate 1 'x, y', 2 b,3 c;\n"
    text += "TREE * t [&p=1] = [&R] (1:1,2:2,3:3);"
    (tree,) = phylomds.read_trees(saved(text + "\nEnd;"))
    assert_same_tree(tree, newick("('x, y':1,b:2,c:3);"))


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (phylomds.read_sequences, "2 4\na ACGT\nb ACG\n", '"b" has 3 sites'),
        (phylomds.read_sequences, "1000000000 4\na ACGT\n", "only 1 lines"),
        (phylomds.read_sequences, "# STOCKHOLM 1.0\na ACGT\n", "truncated"),
        (phylomds.read_sequences, "CLUSTAL\n\na AC\nb AC\n\na GT\n", "truncated"),
        (phylomds.read_sequences, ALIGNMENTS[-1][:-12], "truncated"),
        (phylomds.read_sequences, b">caf\xe9\nACGT\n", "UTF-8"),
        (phylomds.read_sequences, b"PK\3\4\0\0", "binary"),
        (phylomds.read_matrix, "1000000000\na 0\n", "GB of memory"),
        (phylomds.read_matrix, "2\na 0 1\nb 1 0\n2\na 0 2\nb 2 0\n", "one matrix per file"),
        (phylomds.read_matrix, "2\na 0 1\nb 1 0 5\n", "3 values"),
        (phylomds.read_matrix, "a,b,1\na,c,2\n", '"b" to "c" is missing'),
        (phylomds.read_matrix, "a,b,1\na,b,2\n", "second, different value"),
        (phylomds.read_matrix, "\ta\tb\na\t0\t1,234\nb\t1,234\t0\n", "decimals or thousands"),
        (phylomds.read_matrix, ">a\nACGT\n", "these are sequences"),
        (phylomds.read_coordinates, "name,x,y\na,1,2\nb,1,2O\n", '"b" has a coordinate'),
        (phylomds.read_coordinates, "name,x,y\na,1,2\nb,1,2,5\nc,3,3\n", "line 3 has 4 cells"),
        (phylomds.read_coordinates, "name,x\na,1\nb,2\nTotal,3\n", "summary"),
        (phylomds.read_coordinates, 'name,x\n"a\nb",1\nc,2\n', "one line"),
        (phylomds.read_coordinates, MATRICES[0], "distance matrix"),
        (phylomds.read_coordinates, MATRICES[4], "distance matrix"),
        (phylomds.read_matrix, "0,1,2\n1,0,3\n", "only 2 rows"),
        (phylomds.read_coordinates, "1,.5,2\n2,.1,3\n3,.7,1\n4,0,0\n", "names or an axis"),
    ],
)
def test_damage_is_named(read, text, cause):
    with pytest.raises(phylomds.DataError, match=cause):
        read(saved(text))


@settings(max_examples=200)
@given(name_lists, st.sampled_from(["phylip", "lower", "tsv", "pairs"]))
def test_every_layout_reads_back(names, layout):
    matrix = matrix_of(noisy_matrix(len(names), 1).values, names)
    phylomds.write_matrix("m", matrix, layout)
    found = phylomds.read_matrix("m")
    assert found.names == matrix.names
    assert (found.values == matrix.values).all()


def test_pairs_have_their_sites_and_guarded_names(cli):
    text = cli("distance --model snp --format pairs", saved(">=a\nACG-\n>b\nACTT\n")).out
    assert text == "a\tb\tdistance\tsites\n'=a\tb\t1\t3\n"


def test_tables_longer_than_a_block():
    matrix = noisy_matrix(450, 1)
    for layout in ("phylip", "tsv", "pairs"):
        phylomds.write_matrix("m", matrix, layout)
        assert Path("m").stat().st_size > 2 << 20
        np.testing.assert_array_equal(phylomds.read_matrix("m").values, matrix.values)


@settings(max_examples=1000)
@given(
    st.sampled_from(ALIGNMENTS + MATRICES + TABLES),
    st.integers(0, 150),
    st.integers(0, 12),
    st.text(" \t\n,;'\"[]#>01.a", max_size=3),
)
def test_any_damage_gives_a_value_or_a_clear_error(text, place, cut, insert):
    saved(text[: place % len(text)] + insert + text[place % len(text) + cut :])
    for read in (phylomds.read_sequences, phylomds.read_matrix, phylomds.read_point_sets):
        with suppress(phylomds.DataError):
            assert len(read("input")) > 0


def test_a_job_beyond_the_memory_cap_is_refused():
    saved("".join(f">t{number}\nAC-T\n" for number in range(30_000)))
    result = shell("ulimit -v 3000000; phylomds run input --method full")
    assert result.returncode == 1
    assert "needs 10.80 GB of memory" in result.stderr
