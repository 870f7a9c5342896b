"""The likelihood of each program's topology on real alignments."""

import re
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import DATA, THREADS, has_data, heading, program, row, timed


def log_likelihood(tree):
    iqtree = program("iqtree2", "iqtree")
    timed(f"{iqtree} -s a.fa -te {tree} -m GTR+G -nt {THREADS} -seed 1 -keep-ident -redo -pre iq")
    return re.search(r"Log-likelihood of the tree: (\S+\.\d)", Path("iq.iqtree").read_text())[1]


def main():
    if not (has_data() and program("iqtree2", "iqtree")):
        return
    heading("Log-likelihood under GTR+G", "alignment", "ours", "FastME", "FastTree -noml")
    for name in ("zilla_rbcL_500", "raxml_714", "rbcL_2445"):
        timed(f"gzip -dc {DATA}/alignments/{name}.fasta.gz | tee a.fa | phylomds distance > a.phy")
        builders = (
            "phylomds run a.fa > t",
            peers.fastme("a.phy", "t"),
            peers.fasttree("a.fa", "t"),
        )
        row(name, *(command and timed(command) and log_likelihood("t") for command in builders))
