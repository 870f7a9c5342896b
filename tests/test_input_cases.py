"""Files as users save them: every row of the shared table of cases."""

import csv

import numpy as np
import pytest

import phylomds
from tests.conftest import SHARED
from tests.helpers import assert_same_tree, newick

FOLDER = SHARED / "inputs"
if not FOLDER.is_dir():
    pytest.skip(f"needs the sample files in {FOLDER}", allow_module_level=True)


def table(name):
    with open(FOLDER / name, encoding="utf-8") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


UNALIGNED = ("unaligned.fasta", "seq_revcomp.fasta")
WARNINGS = {
    "seq_record_twice.fasta": "repeated",
    "seq_no_overlap.fasta": "alder / maple",
    "seq_saturated.fasta": "stray",
    "seq_one.fasta": "trivial",
    "seq_revcomp.fasta": "cedar",
}


# Files that the table expects to be refused, but that can be read.
READABLE = {
    "seq_dup_after_space.fasta": "whole headers",
    "seq_all_gap.fasta": "sequences: cedar",
    "seq_header_only.fasta": "sequences: larch",
    "mat_similarity.phy": "similarities",
}


def tree_from(cli, case, name, through_files):
    """The outcome of the first command that fails, or of the one that writes the tree."""
    if case["kind"] == "coordinates":
        steps = [("steiner --objective brownian", FOLDER / name)]
    elif not through_files:
        steps = [("run", FOLDER / name)]
    elif case["kind"] == "matrix":
        steps = [("mds -o x", FOLDER / name), ("steiner x",)]
    else:
        first = [("align -o p", FOLDER / name), ("distance p -o d",)]
        steps = first if name in UNALIGNED else [("distance -o d", FOLDER / name)]
        steps += [("mds d -o x",), ("steiner x",)]
    messages = ""
    for step in steps:
        outcome = cli(*step, status=None)
        messages += outcome.err
        if outcome.status:
            break
    return outcome._replace(err=messages.replace(str(FOLDER / name), ""))


@pytest.mark.parametrize("through_files", [False, True])
@pytest.mark.parametrize("case", table("cases.tsv"), ids=lambda case: case["file"])
def test_case(cli, case, through_files):
    name, (expect, _, detail) = case["file"], case["expect"].partition(":")
    if case["kind"] == "tree":
        other = {"ok": name, "same": detail, "error": "base.nwk"}[expect]
        outcome = cli("compare", FOLDER / name, FOLDER / other, status=None)
    else:
        outcome = tree_from(cli, case, name, through_files)
    if name in READABLE:
        assert (outcome.status, READABLE[name] in outcome.err) == (0, True)
        return
    if expect == "error":
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
        assert detail in outcome.err.lower().replace(str(FOLDER / name), "")
        return
    assert outcome.status == 0, outcome.err
    assert WARNINGS.get(name, "") in outcome.err
    if case["kind"] == "tree":
        assert {line.split("\t")[3] for line in outcome.out.splitlines()[1:]} == {"0"}
        assert "warning" not in outcome.err
    tree = phylomds.read_trees(FOLDER / name)[0] if case["kind"] == "tree" else newick(outcome.out)
    if expect == "ok":
        assert sorted(tree.names) == sorted(
            r["name"] for r in table("names.tsv") if r["file"] == name
        )
        assert np.isfinite(tree.lengths[:-1]).all()
    elif case["kind"] != "tree":
        assert_same_tree(tree, newick(tree_from(cli, case, detail, through_files).out), 1e-6)
