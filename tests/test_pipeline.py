import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import phylomds
from benchmarks.damage import in_fragments
from tests.helpers import assert_same_tree, name_lists, newick, saved


def piped(cli, source, mds_options=""):
    cli("distance -o d.phy", source)
    cli(f"mds d.phy -o x.csv {mds_options}")
    return newick(cli("steiner x.csv").out)


@pytest.mark.parametrize(
    "design", ["--taxa 30", "--taxa 400 --depth 0.01", "--taxa 400 --depth 1.5 --sites 200"]
)
@pytest.mark.parametrize("fragments", [False, True])
def test_run_equals_the_pipe_whatever_the_threads_or_order(cli, design, fragments):
    cli(f"simulate {design} -o a.fa")
    if fragments:
        whole = phylomds.read_sequences("a.fa")
        phylomds.write_sequences("a.fa", in_fragments(whole, np.random.default_rng(1)))
    text = cli("run a.fa --threads 3").out
    assert_same_tree(piped(cli, "a.fa"), newick(text))
    forward = phylomds.read_sequences("a.fa")
    backward = replace(forward, names=forward.names[::-1], rows=forward.rows[::-1])
    phylomds.write_sequences("b.fa", backward)
    assert_same_tree(newick(cli("run b.fa --threads 1").out), newick(text))


def test_run_equals_the_pipe_on_real_data(cli, data):
    source = data / "alignments/raxml_714.fasta.gz"
    assert_same_tree(piped(cli, source), newick(cli("run", source).out))


def test_run_equals_the_pipe_with_few_axes(cli):
    ours = newick(cli("run examples/mammals.fasta --dims 4").out)
    assert_same_tree(piped(cli, "examples/mammals.fasta", "--dims 4"), ours)


@settings(max_examples=40)
@given(name_lists)
def test_any_names_pass_through_the_pipe(cli, names):
    sequences = phylomds.evolve(phylomds.random_tree(len(names)), 200)
    phylomds.write_sequences("a.fa", replace(sequences, names=tuple(names)))
    assert_same_tree(piped(cli, "a.fa"), phylomds.run(replace(sequences, names=tuple(names))))


@pytest.mark.parametrize("taxa", [1, 2, 3])
def test_the_smallest_inputs(cli, taxa):
    cli(f"simulate --taxa {taxa} -o a.fa")
    trees = [piped(cli, "a.fa"), *(newick(cli(f"{c} d.phy").out) for c in ("run", "nj"))]
    matrix = phylomds.read_matrix("d.phy")
    for tree in trees:
        order = [tree.names.index(name) for name in matrix.names]
        np.testing.assert_allclose(
            tree.path_lengths()[np.ix_(order, order)], matrix.values, atol=1e-9
        )
    assert len(newick(cli("upgma d.phy").out)) == taxa


def test_keep_saves_what_each_stage_would_write(cli):
    tree = cli("run examples/mammals.fasta --keep out --points p.csv").out
    assert Path("out/tree.nwk").read_text() == tree
    assert Path("out/distances.phy").read_text() == cli("distance examples/mammals.fasta").out
    assert Path("out/coordinates.csv").read_text() == cli("mds out/distances.phy").out
    assert len(phylomds.read_coordinates("p.csv")) == 9


def test_the_report_tells_how_to_repeat_the_run(cli):
    cli("run --model k80 --seed 5 --report r.json", saved(">a\nAAAA\n>b\nCCCC\n>c\nAAAA\n"))
    report = json.loads(Path("r.json").read_text())
    assert (report["seed"], report["options"]["model"], report["taxa"]) == (5, "k80", 3)
    assert report["versions"]["phylomds"] == phylomds.__version__
    assert {"distance", "steiner"} <= report["timings"].keys()
    assert "saturated" in report["warnings"][0]


def test_each_draw_gets_a_tree(cli):
    rows = [
        f"{d},{n},{x}"
        for d in (1, 2)
        for n, x in zip("abcd", (0, 1, 5, 6) if d == 1 else (0, 5, 1, 6))
    ]
    trees = cli("steiner", saved("\n".join(["draw,name,sqrt1", *rows]))).out.splitlines()
    assert phylomds.compare_trees(*map(newick, trees))["rf"] == 2
