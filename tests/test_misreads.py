"""Files that could be misread without a word: the reported ones, and others of their kinds."""

import bz2
import lzma
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylomds
from phylomds.formats.results import read_result
from phylomds.options.reading import Reading
from tests.helpers import assert_same_tree, inner_splits, newick, saved, seeds, split_lengths

ROWS = {"a": b"ACGTAC", "b": b"ACGTAA", "c": b"AC-TTT"}
MATRIX = "a ACGTAC\nb ACGTAA\nc AC-TTT"
WIDER = "a ACGTACGG\nb ACGTAAGC\nc AC-TTTCC"


def records(text):
    found = phylomds.read_sequences(saved(text))
    return dict(zip(found.names, found.rows))


def supports(tree):
    """{the smaller side: its support}."""
    lengths = [float(label or 0) for label in tree.labels]
    found = split_lengths(phylomds.Tree(tree.names, tree.parents, np.array(lengths)).unrooted())
    sides = {min(s, {*tree.names} - s, key=len).__iter__: x for s, x in found.items() if x}
    return {"+".join(sorted(side())): round(value, 3) for side, value in sides.items()}


def nexus(matrix, form="", sites=6, after=""):
    return (
        "#NEXUS\nbegin taxa; dimensions ntax=3; taxlabels a b c; end;\nbegin characters;"
        f" dimensions nchar={sites}; format {form}; matrix\n{matrix}\n; {after} end;"
    )


@pytest.mark.parametrize(
    ("command", "clean", "said"),
    [
        ("run aln.meg", "run plain.fasta", ""),
        ("run exset.nex", "run plain.fasta", "60 columns"),
        ("run dots.phy", "run plain.fasta", "--dots gaps"),
        ("run one_empty_record.fasta", "run plain.fasta", "willow"),
        ("run prot.pir", "run prot.fasta", "PIR"),
        ("nj plink_triangle.mdist", "nj plink_square.mdist", "without its diagonal"),
        ("nj pixy_fst.txt", "root --midpoint true.nwk", "avg_wc_fst"),
        ("nj dist.nex", "root --midpoint true.nwk", ""),
        ("run dist.meg", "root --midpoint true.nwk", ""),
    ],
)
def test_a_reported_file_gives_the_clean_result(cli, reports, command, clean, said):
    outcome = cli(command)
    assert_same_tree(newick(outcome.out), newick(cli(clean).out))
    assert said in outcome.err


@pytest.mark.parametrize("file", ["fastani.matrix", "pairs_with_labels.tsv"])
def test_the_tables_of_genome_tools(cli, reports, file):
    found = newick(cli("run", file).out.replace(".fna", ""))
    assert inner_splits(found) == inner_splits(phylomds.read_tree("true.nwk"))


def test_reported_names(cli, reports):
    assert "virus/New Vale/elm-1/2021|ID_3|2021-01-04" in newick(cli("run gisaid.fasta").out).names
    assert "virus/New" in newick(cli("run gisaid.fasta --names word").out).names
    assert len(newick(cli("run same_first_word.fasta").out)) == 7
    assert phylomds.read_sequences("names_on_own_lines.phy").rows == (
        phylomds.read_sequences("plain.fasta").rows
    )
    assert "A3M" in cli("run prot.a3m").err
    assert (
        phylomds.read_sequences("prot.a3m").rows[1] == phylomds.read_sequences("prot.fasta").rows[1]
    )


@pytest.mark.parametrize(
    "header",
    [
        "sp|P1|K_HUMAN Serine/threonine kinase OS=Homo",
        "FN3_RAT/1-9 a/b",
        "MN1.3 |SARS|China",
        "a b",
    ],
)
def test_an_ordinary_description_is_no_part_of_the_name(header):
    assert list(records(f">{header}\nACGT\n>z y\nACGA\n")) == [header.split()[0], "z"]


@pytest.mark.parametrize(
    "text",
    [
        nexus(MATRIX, "datatype=mixed(DNA:1-3,DNA:4-6)"),
        nexus(WIDER.replace("GG", "01"), "datatype=mixed(dna:1-6, standard:7-.)", 8),
        nexus(MATRIX.replace("\n", " ")),
        nexus("a\nACG\nTAC b ACG TAA\nc AC-\nTTT"),
        nexus("ACGTAC ACGTAA\nAC-TTT", "nolabels"),
        nexus("1 AAA\n2 CCC\n3 GG-\n4 TTT\n5 AAT\n6 CAT", "transpose"),
        nexus("a ACG\nb ...\nc ..x\n\na TAC\nb ..A\nc .TT", "interleave matchchar=. gap=x"),
        nexus(MATRIX.replace("TTT", "z z z"), 'equate="z=T"'),
        nexus(WIDER, sites=8, after="eliminate 7-8;"),
        nexus(WIDER, sites=8, after="end; begin assumptions; exset * x (vector) = 00000011;"),
        nexus(
            WIDER, sites=8, after="end; begin sets; charset e = 7 - .; end; begin paup; exclude E;"
        ),
        nexus(WIDER, sites=8, after="end; begin mrbayes; exclude 1-.; include 1-6\\2 2 4 6;"),
        nexus(WIDER, sites=8, after="end; begin paup; exset x = 7 8; assume exset=x;"),
        nexus(MATRIX, after="end; begin assumptions; exset unused = 1-3; wtset * w = 1: 1-6;"),
        nexus("a ACG\nb ACG\nc AC-", sites=3) + nexus("a TAC\nb TAA\nc TTT", sites=3)[6:],
        ">a\nACGTAC\n>b\n.....A\n>c\n..-.TT\n",
        ">a\nACGTAC\n>b\nACGTAA\n>c\nAC.TTT\n",
        ">ss_pred\nCCHHHC\n>a\nACGTAC\n>b\nACGggTAA\n>c\nAC-TTTa\n",
        ">DL;a\ntitle\nACGTAC*\n>DL;b\n\nACGTAA*\n>DL;c\nx\nAC-TTT*\n",
        "#mega\nTITLE: x\n#a_{one} ACG\n#b ...\n#c ..-\n[x]\n#a TAC\n#b ..A\n#c .TT\n",
    ],
)
def test_one_alignment_in_many_layouts(text):
    assert records(text) == ROWS


def test_what_nexus_deletes_or_weights():
    assert list(records(nexus(MATRIX, after="end; begin paup; delete B;"))) == ["a", "c"]
    with pytest.raises(phylomds.DataError, match="weights"):
        records(nexus(MATRIX, after="end; begin assumptions; wtset * w = 2: 1-3, 1: 4-6;"))


def laid_out(values, layout):
    size, cells = len(values), values.round(8).astype(str)
    named = {
        "square": [f"t{i} " + " ".join(cells[i]) for i in range(size)],
        "lower": [f"t{i} " + " ".join(cells[i, :i]) for i in range(size)],
    }
    if layout in named:
        return "\n".join([str(size), *named[layout]])
    if layout == "pairs":
        return "\n".join(f"t{j}\tt{i}\t{cells[i, j]}\t99" for i in range(size) for j in range(i))
    rows = {
        "bare lower": [cells[i, :i] for i in range(1, size)],
        "bare diagonal": [cells[i, : i + 1] for i in range(size)],
        "bare upper": [cells[i, i + 1 :] for i in range(size - 1)],
        "square0": np.tril(values).astype(str),
    }[layout]
    return "\n".join(map("\t".join, rows))


LAYOUTS = ["square", "lower", "pairs", "bare lower", "bare diagonal", "bare upper", "square0"]


@given(st.integers(6, 14), seeds, st.sampled_from(LAYOUTS), st.sampled_from([0, 1, 100]))
def test_distances_and_identities_in_any_layout(taxa, seed, layout, top):
    paths = phylomds.random_tree(taxa, depth=0.04, seed=seed).path_lengths()
    text = laid_out(top * (1 - paths) if top else paths, layout)
    assert phylomds.read_matrix(saved(text)).values == pytest.approx(paths, abs=1e-7)


def test_distances_that_look_like_percentages(cli):
    paths = phylomds.random_tree(9, depth=5).path_lengths()
    values = paths + 75 * (paths > 1e-9)
    assert phylomds.read_matrix(saved(laid_out(values, "lower"))).values == pytest.approx(values)
    assert "--values distances" in cli("nj", saved("3\na\nb 91.5\nc 95 97\n"), status=1).err
    assert "44.75" in cli("nj input --values distances").out


def test_a_column_is_chosen_only_if_it_is_clear(cli):
    table = saved("p q p_value gst jost\na b .9 1 2\na c .8 1 2\nb c .7 1 2\n")
    assert "--column to one of p_value, gst, jost" in cli("nj", table, status=1).err
    assert cli("nj input --column Jost").out == cli("nj input --column 5").out == "(a:1,b:1,c:1);\n"


def test_plink_names_its_rows_in_another_file():
    saved("f a\nf b\nf c\n", "p.mdist.id")
    assert phylomds.read_matrix(saved("0.1\n0.2\t0.3\n", "p.mdist")).names == ("a", "b", "c")


@pytest.mark.parametrize(
    ("form", "matrix"),
    [
        ("triangle=upper nodiagonal", "a 1 2\nb 3\nc"),
        ("triangle=both nolabels", "0 1 2\n1 0 3 2 3 0"),
        ("interleave", "a 0\nb 1 0\nc 2 3\nc 0"),
    ],
)
def test_nexus_distances(form, matrix):
    text = nexus(matrix, form).replace("characters", "distances")
    assert phylomds.read_matrix(saved(text)).values.tolist() == [[0, 1, 2], [1, 0, 3], [2, 3, 0]]


@pytest.mark.parametrize("library", [bz2, lzma])
def test_every_stream_of_an_archive_counts(library):
    first, second = library.compress(b">a\nACGT\n"), library.compress(b">b\nACGA\n")
    assert list(records(first + second)) == ["a", "b"]
    for damaged in (b"x" + second[1:], second[:-9], second[:20] + b"xx" + second[22:]):
        with pytest.raises(phylomds.DataError, match="damaged"):
            records(first + damaged)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("both_runs.t", {"ash+cedar": 0.6, "beech+elm": 0.6, "fir+hazel": 1}),
        ("run1.t run2.t", {"ash+cedar": 0.6, "beech+elm": 0.6, "fir+hazel": 1}),
        ("both_runs.t --burn-in 2", {"ash+cedar": 0.667, "beech+elm": 0.667, "fir+hazel": 1}),
        ("phylip_weights.tre", {"ash+beech": 0.667, "cedar+elm": 0.667, "fir+hazel": 0.889}),
        ("revbayes.trees", {"ash+beech": 0.75, "cedar+elm": 0.75, "fir+hazel": 1}),
    ],
)
def test_reported_sets_of_trees(cli, reports, files, expected):
    assert supports(newick(cli(f"consensus {files}").out)) == expected


@pytest.mark.parametrize(
    "clade",
    [
        "(a:1,b:1)[&rate=2,posterior=0.9]:1",
        "(a:1,b:1):[&prob=9e-1,prob(percent)=90] 1",
        "(a:1,b:1):1[0.9]",
        "(a:1,b:1):1[&&NHX:B=0.9]",
        "(a[x]:1,b:1)0.9[&posterior=0.1]:1",
    ],
)
def test_supports_in_comments(clade):
    assert phylomds.format_newick(newick(f"({clade},c:1,d:1);")) == "((a:1,b:1)0.9:1,c:1,d:1);\n"


def test_the_supports_of_mrbayes_and_beast(cli, reports, data):
    assert {*newick(cli("root mrbayes.con.tre --outgroup fir").out).labels} == {"", "1"}
    beast = phylomds.read_tree(data / "trees/beast_mcc.nex")
    assert sum(map(bool, beast.labels)) == len(beast) - 2


def test_rooted_trees_keep_their_root(cli, reports):
    found = cli("consensus clock.trees").out.replace(")1:", "):")
    assert found == Path("clock.trees").read_text().splitlines(True)[0]
    assert not newick(cli("consensus clock.trees --unrooted").out).is_rooted


def test_an_outgroup_may_be_partly_absent(cli, reports):
    outcome = cli("root genes_outgroup.nwk --outgroup fir,hazel")
    assert outcome.out.endswith(",fir:0.5);\n") and "lacks hazel" in outcome.err
    assert "tree 2: " in cli("root genes_outgroup.nwk --outgroup hazel", status=1).err


def test_too_few_common_leaves(cli, reports):
    for command in ("consensus", "mean", "pca"):
        assert "only 1 of" in cli(command, "one_common_leaf.nwk", status=1).err
    outcome = cli("compare --all few_common_leaves.nwk --metric nrf")
    assert outcome.out.splitlines()[-1].split()[1:4] == ["NA"] * 3
    assert "3 pairs" in outcome.err


def test_a_lattice_gets_its_tree(cli, reports):
    assert len(newick(cli("steiner lattice_16.csv").out)) == 16


@pytest.mark.parametrize(
    "text",
    [
        "[ID: 12]\nGen\tLnL\tTL\n0\t-9\t1\n10\t-8\t2\n",
        "# BEAST v1\n#\nstate\tposterior\tTL\t\n0\t-9\t1\t\n10\t-8\t2\t\n",
    ],
)
def test_the_traces_of_other_samplers(text):
    trace = read_result(saved(text), Reading())
    assert (trace["iteration"].tolist(), trace["TL"].tolist()) == ([[0, 10]], [[1, 2]])
