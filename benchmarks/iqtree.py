"""Searches, model choice and fast bootstrap beside IQ-TREE, on one thread each."""

import re
from pathlib import Path

import numpy as np

import phylomds
from benchmarks import peers
from benchmarks.harness import DATA, has_data, heading, program, row, timed
from benchmarks.real import real_alignments
from phylomds.tree.splits import split_keys

SEARCHED = ("DS1", "DS4", "DS5", "DS7", "DS8", "DS10", "DS11", "grasses_59", "raxml_150")
SELECTED = ("DS1", "DS4", "DS7", "DS8", "grasses_59")
SUPPORTED = ("DS1", "DS4", "DS8", "grasses_59")


def last_number(pattern, path):
    return float(re.findall(pattern + r"\s*(-?[\d.]+)", Path(path).read_text())[-1])


def supports(path):
    """Of the splits that have a length."""
    tree = phylomds.read_tree(path)
    tree = tree.with_leaf_order(np.argsort(tree.names))
    edges = zip(split_keys(tree).tolist(), tree.labels, tree.lengths)
    return {key: float(label) for key, label, length in edges if label and length > 1e-5}


def correlation(one, other):
    ours, theirs = supports(one), supports(other)
    return np.corrcoef([(ours[key], theirs[key]) for key in ours if key in theirs], rowvar=False)[
        0, 1
    ]


def main():
    if not (has_data() and program("iqtree2", "iqtree")):
        return
    alignments = dict(real_alignments())

    def table(title, names, options, arguments, measure):
        heading(title, "alignment", "ours, s", "IQ-TREE, s", "speed-up", title.split(": ")[1])
        for name in names:
            phylomds.write_sequences("a.fa", alignments[name])
            ours = timed(f"phylomds run a.fa -t 1 --refine {options} -o ours 2> log").seconds
            theirs = timed(peers.iqtree(f"-s a.fa {arguments}", 1)).seconds
            row(name, ours, theirs, theirs / ours, f"{measure():.2f}")

    def ahead():
        return last_number("log-likelihood:", "log") - peers.iqtree_likelihood()

    def bic_above():
        return last_number("with BIC", "log") - last_number(r"\(BIC\) score:", "iq.iqtree")

    def agreement():
        return correlation("ours", "iq.treefile")

    table("`--thorough`: log-likelihood ahead", SEARCHED, "--thorough", "-m GTR+F+G4", ahead)
    table("`--model auto`: BIC above", SELECTED, "--model auto", "-m MF", bic_above)
    fast = "--fast-bootstrap 1000"
    table("Fast bootstrap: correlation", SUPPORTED, fast, "-m GTR+F+G4 -B 1000", agreement)
    file = DATA / "alignments/turtle.partitions.nex"
    options = f"{fast} --model auto --partitions {file}"
    table("Partitioned: correlation", ["turtle"], options, f"-p {file} -B 1000", agreement)
