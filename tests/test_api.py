"""What a notebook user relies on, and the files that earlier releases stored."""

import doctest
import inspect
import json
import os
import platform
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import phylomds
from tests.conftest import ROOT
from tests.helpers import newick, shell
from tools.reference import reference

EXAMPLE = "examples/mammals.fasta"


@pytest.mark.parametrize("name", phylomds.__all__)
def test_a_public_name_explains_itself(name):
    value = getattr(phylomds, name)
    text = inspect.getdoc(value)
    if not (isinstance(value, type) and issubclass(value, Exception)):
        assert [
            p for p in inspect.signature(value).parameters if p[0] != "_" and f"{p}:" not in text
        ] == []
    test = doctest.DocTestParser().get_doctest(
        text, {"phylomds": phylomds, name: value}, name, "", 0
    )
    test.globs |= {each: getattr(phylomds, each) for each in phylomds.__all__}
    assert doctest.DocTestRunner().run(test).failed == 0


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run: make shell-files"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("Model(gamma=-1)", "`gamma` must be a positive number"),
        ("Model('GTR+X')", "no part"),
        ("run('file.fasta')", "read a file with"),
        ("write_matrix('x', distance_matrix(a), 'csv')", "choose from phylip"),
        ("Settings(gaps='all')", "choose from pairwise"),
        ("Settings(bootstrap=-1)", "whole number"),
        ("Scoring(end_gaps=True)", "choose from auto"),
        ("refine('a.fa', run(a))", "alignment must be Sequences"),
        ("consensus([])", "no tree"),
        ("consensus('trees.nwk')", "must be Tree"),
        ("neighbour_joining(a)", "must be DistanceMatrix"),
        ("compare_trees(run(a), run(a), 'xx')", "no metric 'xx'"),
        ("Sequences.from_records([('a', 'AC')], 'rna')", "choose from dna"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    names = {name: getattr(phylomds, name) for name in phylomds.__all__}
    with pytest.raises((TypeError, ValueError), match=message):
        eval(call, names | {"a": phylomds.read_sequences(EXAMPLE)})


def test_the_library_speaks_of_no_flags():
    sources = (p for p in (ROOT / "phylomds").rglob("*.py") if "cli" not in p.parts)
    texts = (p.read_text() for p in sources if p.name not in ("slurm.py", "__init__.py"))
    assert [flag for text in texts for flag in re.findall(r"[ \"(]--[a-z][a-z-]+", text)] == []


def test_an_analysis_has_its_warnings():
    alignment = phylomds.read_sequences(EXAMPLE)
    blank = replace(alignment, rows=(b"-" * alignment.site_count(), *alignment.rows[1:]))
    found = phylomds.analyse(blank, phylomds.Settings(bootstrap=3, embed=True))
    assert (len(found.replicates), len(found.embedding.coordinates)) == (3, 10)
    assert "human" in found.warnings[0] and "site rates" in found.model


@pytest.mark.parametrize("command", [f"sample {EXAMPLE}", "bmds examples/mammals.phy --dims 2"])
def test_a_report_says_whether_the_chains_converged(cli, command):
    cli(f"{command} --burn-in 5 --iterations 20 --max-iterations 20 --report r")
    report = json.loads(Path("r").read_text())
    assert report["converged"] is False and report["diagnostics"]["bulk_size"] < 400


def test_the_files_of_the_first_release(cli, data):
    shutil.copytree(data.parent / "released", ".", dirs_exist_ok=True)
    chains = "--burn-in 100 --iterations 50 --chains 2 --max-iterations 100 --checkpoint"
    for command in (
        f"sample mammals.fasta --trees 20 {chains} sample.npz",
        f"bmds mammals.phy --dims 2 {chains} bmds.npz",
    ):
        assert "resuming at iteration 150" in cli(command).err
    cli("batch mammals.fasta --out-dir batch")
    assert [path.name for path in Path("batch").glob("*.nwk")] == ["mammals.nwk"]
    assert cli("distance pairs.fasta").out.startswith("5\n")
    assert len(newick(cli("steiner points.csv").out)) == 11


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 CPU")
def test_the_kernels_give_the_same_with_avx2_alone(cli):
    cli("simulate --taxa 20 --sites 300 --indel-rate 0.1 -o loose")
    cli("simulate --taxa 3 --sites 3000 --indel-rate 0.1 -o long")
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+popcnt,+bmi2"}
    older["PHYLOMDS_CACHE_DIR"] = os.path.abspath("cache")
    for command in ("align loose --pairs", "align long --pairs", "align long --fast"):
        assert shell(f"phylomds {command}", **older).stdout == cli(command).out
    scoring = f"refine examples/mammals.nwk --alignment {EXAMPLE} --keep-topology"
    value = float(shell(f"phylomds {scoring}", **older).stderr.split()[-1])
    assert value == pytest.approx(float(cli(scoring).err.split()[-1]), abs=0.01)
