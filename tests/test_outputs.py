"""No output is lost, and none destroys anything. Limits and signals hold."""

import json
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import highspy
import numpy as np
import pytest

import phylomds
from phylomds.plots.text import text_lines
from tests.helpers import newick, saved, shell

EXAMPLE = "examples/mammals.fasta"


@pytest.fixture
def alignment():
    shutil.copy("examples/mammals.nwk", "t.nwk")
    return shutil.copy(EXAMPLE, "a.fa")


@pytest.mark.parametrize(
    "command",
    [
        "run a.fa -o a.fa",
        "run a.fa --report ./a.fa",
        "run a.fa -o link",
        "run hard --html a.fa",
        "run -o a.fa < a.fa",
        "run a.fa >> a.fa",
        f"run {EXAMPLE} --reference a.fa -o a.fa",
        "refine t.nwk --alignment a.fa -o a.fa",
        "consensus t.nwk -o t.nwk",
        "refine t.nwk --alignment a.fa --report t.nwk",
        "run a.fa --keep . -o distances.phy",
        "run a.fa --keep kept",
        "run a.fa -o t.nwk --report tree_link",
    ],
)
def test_an_output_replaces_no_input_and_no_other_output(alignment, command):
    shell("ln -s a.fa link; ln a.fa hard; ln -s t.nwk tree_link; mkdir kept")
    shell("ln -s ../t.nwk kept/tree.nwk; ln -s ../t.nwk kept/distances.phy")
    before = Path("a.fa").read_text(), Path("t.nwk").read_text()
    assert shell(f"phylomds {command}").returncode == 2
    assert (Path("a.fa").read_text(), Path("t.nwk").read_text()) == before


def test_a_tree_may_be_rewritten_in_place(cli, alignment):
    cli("refine t.nwk --alignment a.fa --keep-topology -o t.nwk")
    cli("root t.nwk --midpoint -o t.nwk")
    assert phylomds.read_tree("t.nwk").is_rooted


def test_named_files_are_written_when_the_reader_leaves():
    shell("phylomds simulate --taxa 500 --tree-out t.nwk | head -n 1")
    shell(f"phylomds run {EXAMPLE} --html h.html --report r.json | true")
    assert len(phylomds.read_tree("t.nwk")) == 500
    assert Path("h.html").exists() and Path("r.json").exists()


def test_a_folder_called_fd_is_ordinary(cli):
    os.mkdir("fd")
    for _ in range(2):
        cli("nj examples/mammals.phy -o fd/3")
    assert len(phylomds.read_trees("fd/3")) == 1


def test_batch_removes_the_tree_of_an_input_that_now_fails(cli, alignment):
    cli("batch a.fa --out-dir out")
    cli("batch --out-dir out", saved(">a\nA%\n", "a.fa"), status=1)
    assert not list(Path("out").glob("*.nwk"))


def test_batch_counts_a_gene_once_when_a_namesake_arrives(cli, alignment):
    cli("batch a.fa --out-dir out")
    os.mkdir("more")
    for files in (["a.fa", shutil.copy("a.fa", "more")], ["more/a.fa"]):
        cli("batch --out-dir out", *files)
        assert len(list(Path("out").glob("*.nwk"))) == 2


def test_batch_keeps_what_is_not_its_own(cli, alignment):
    cli("batch a.fa --out-dir out")
    saved("edited", "out/a.nwk")
    assert "was edited" in cli("batch a.fa --out-dir out").err
    assert "was edited" in cli("batch a.fa --out-dir out --midpoint", status=1).err
    saved("mine", "out/summary.tsv")
    assert "not the summary" in cli("batch a.fa --out-dir out", status=1).err
    assert (Path("out/a.nwk").read_text(), Path("out/summary.tsv").read_text()) == (
        "edited",
        "mine",
    )


@pytest.mark.parametrize("record", [[], {"origin": "../a.fa", "outcome": 3}, "x"])
def test_batch_survives_a_damaged_record(cli, alignment, record):
    cli("batch a.fa --out-dir out")
    saved(json.dumps(record), "out/.phylomds/a.nwk")
    assert "Error" not in cli("batch a.fa --out-dir out", status=None).err


def test_pairs_can_be_used_twice():
    pairs = phylomds.align_pairs(phylomds.read_sequences(EXAMPLE))
    first = phylomds.distance_matrix(pairs).values
    phylomds.write_pairs("p", pairs)
    assert (phylomds.distance_matrix(pairs).values == first).all()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run <(printf '3 2\\n%05000d 2\\na .1 .2\\nb .2 .3\\nc .3 .1\\n' 2)", ""),
        ("root --midpoint <(echo '(a:1e308,b:1e308,c:1);')", "rescale"),
        ("bmds examples/mammals.phy --dims 2 --checkpoint /dev/null", "not a file"),
        ("run <&-", "no input"),
        ("run - <&-", "closed"),
        ("nj examples/mammals.phy >&-", "closed"),
        ("nj examples/mammals.phy -o loop", "symbolic links"),
        ("bmds examples/mammals.phy --dims 2 --checkpoint cut.npz", "truncated"),
        ("steiner <(printf '3 \\xef\\xbb\\xbf\\n# 1.5 999999999')", "row of numbers"),
        ("run examples/mammals.phy --alphabet dna", "--alphabet does not apply"),
        (f"run {EXAMPLE} --column 3", "--column does not apply"),
        (f"run {EXAMPLE} --heuristic", "length objective"),
        ("bmds examples/mammals.phy --draw-count 5", "needs --draws"),
        ("simulate --indel-length 5", "needs --indel-rate"),
    ],
)
def test_a_mistake_is_named(command, cause):
    os.symlink("loop", "loop")
    np.savez("whole.npz", version=np.zeros(999))
    saved(Path("whole.npz").read_bytes()[:999], "cut.npz")
    result = shell(f"phylomds {command}")
    assert result.returncode in (1, 2) and "Traceback" not in result.stderr
    assert cause in result.stderr


def test_a_full_disk_is_blamed_on_the_checkpoint():
    result = shell("ulimit -f 1; phylomds bmds examples/mammals.phy --dims 2 --checkpoint c.npz")
    assert "c.npz: File too large" in result.stderr


def test_a_signal_does_not_wait_for_a_kernel():
    script = """
import numba
from phylomds.formats.streams import writing
from phylomds.runtime.signals import exit_on_signals

@numba.njit("float64(int64)", nogil=True)
def spin(steps):
    value = 0.1
    for _ in range(steps):
        value = 3.9 * value * (1 - value)
    return value

exit_on_signals()
with writing("out"):
    print(flush=True)
    spin(10**11)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.1)
        process.terminate()
        assert process.wait(20) == 143
    assert os.listdir() == ["examples"]


def peak_of(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_text_plot_and_a_consensus_take_linear_memory():
    ladder = phylomds.random_tree(3000, "caterpillar")
    assert peak_of(lambda: sum(map(len, text_lines(ladder)))) < 2000 * 3000
    trees = [phylomds.random_tree(20_000, seed=seed) for seed in (1, 2)]
    phylomds.consensus([ladder], "greedy")
    assert peak_of(lambda: phylomds.consensus(trees, "greedy")) < 2000 * 20_000


def test_memory_is_refused_early_and_only_where_it_lacks(cli):
    cli("simulate --taxa 1000 -o a.fa")
    cli("run a.fa --method large")
    assert shell("phylomds run a.fa --method large --memory 250M").returncode == 0
    cli("simulate --taxa 300 --sites 30000 -o b.fa")
    refused = shell("phylomds run b.fa --refine --memory 400M")
    assert "likelihood needs" in refused.stderr and "distances by" not in refused.stderr


def test_highs_may_have_been_used_with_other_threads():
    solver = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 3}.items():
        solver.setOptionValue(option, value)
    solver.addVars(1, np.zeros(1), np.ones(1))
    solver.run()
    points = phylomds.Coordinates.from_array("abcdefgh", np.random.default_rng(1).random((8, 2)))
    network = phylomds.steiner_network(points, phylomds.Search(exact=True))
    assert network.lower_bound == pytest.approx(np.nansum(network.tree.lengths))


def test_names_that_other_readers_refuse_are_quoted():
    assert phylomds.format_newick(newick("(a=1,b{c},d\\e);")) == "('a=1','b{c}','d\\e');\n"


def test_batch_takes_a_folder(cli):
    Path("genes").mkdir()
    for name in ("a.fasta", "b.fa", "notes.txt"):
        Path("genes", name).write_bytes(Path("examples/mammals.fasta").read_bytes())
    cli("batch genes --out-dir trees")
    assert sorted(path.name for path in Path("trees").glob("*.nwk")) == ["a.nwk", "b.nwk"]


def test_the_report_of_a_bayesian_run_says_whether_it_converged(cli):
    cli("run examples/mammals.fasta --bayes --iterations 20 --max-iterations 20 --report r.json")
    assert json.loads(Path("r.json").read_text())["converged"] is False
