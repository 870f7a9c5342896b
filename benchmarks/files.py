"""Reading and writing 10,000 taxa from Python, beside pandas and Biopython."""

import os
import timeit

import numpy as np
from Bio import AlignIO, Phylo, SeqIO

import phylomds
from benchmarks.harness import has_module, heading, row
from phylomds.cli.warm_up import warm_up

TAXA = 10_000
# pandas takes minutes to write a whole matrix of this size.
SHARE_WRITTEN = 20


def seconds(job):
    """The best of three, unless one takes over a second."""
    first = timeit.timeit(job, number=1)
    return first if first > 1 else min(first, *timeit.repeat(job, number=1, repeat=2))


def compare(label, ours, peer_name, peer, peer_factor=1):
    own, other = seconds(ours), seconds(peer) * peer_factor
    row(label, own, peer_name, other, other / own)


def sequence_files(sequences):
    phylomds.write_sequences("f", sequences)
    records = list(SeqIO.parse("f", "fasta"))
    write = (
        lambda: phylomds.write_sequences("w", sequences),
        lambda: SeqIO.write(records, "x", "fasta"),
    )
    compare("write FASTA", write[0], "Biopython", write[1])
    compare(
        "read FASTA",
        lambda: phylomds.read_sequences("f"),
        "Biopython",
        lambda: list(SeqIO.parse("f", "fasta")),
    )
    # Biopython takes minutes to read NEXUS of this size.
    for kind in ("phylip-relaxed", "clustal", "stockholm"):
        AlignIO.convert("f", "fasta", "x", kind, "DNA")
        compare(
            f"read {kind}",
            lambda: phylomds.read_sequences("x"),
            "Biopython",
            lambda k=kind: AlignIO.read("x", k),
        )


def table_files(matrix):
    import pandas

    part = pandas.DataFrame(matrix.values[: TAXA // SHARE_WRITTEN])
    compare(
        "write a matrix",
        lambda: phylomds.write_matrix("m", matrix),
        "pandas",
        lambda: part.to_csv("x"),
        SHARE_WRITTEN,
    )
    for layout, options in (
        ("phylip", {"sep": r"\s+", "skiprows": 1, "header": None}),
        ("tsv", {"sep": "\t"}),
        ("pairs", {"sep": "\t"}),
    ):
        os.remove("m")
        phylomds.write_matrix("m", matrix, layout)
        compare(
            f"read a matrix, {layout}",
            lambda: phylomds.read_matrix("m"),
            "pandas",
            lambda o=options: pandas.read_csv("m", **o),
        )
    for axes in (2, 1000):
        points = np.random.default_rng(0).normal(size=(TAXA, axes))
        ours, theirs = (
            phylomds.Coordinates.from_array(matrix.names, points),
            pandas.DataFrame(points, matrix.names),
        )
        compare(
            f"write {axes:,} axes",
            lambda c=ours: phylomds.write_coordinates("c", c),
            "pandas",
            lambda t=theirs: t.to_csv("x"),
        )
        compare(
            f"read {axes:,} axes",
            lambda: phylomds.read_coordinates("c"),
            "pandas",
            lambda: pandas.read_csv("c"),
        )


def main():
    heading("Files of 10,000 taxa", "task", "ours, s", "peer", "peer, s", "speed-up")
    tree = phylomds.random_tree(TAXA)
    sequences = phylomds.evolve(tree, 1500)
    sequence_files(sequences)
    phylomds.write_trees("t", [tree])
    compare(
        "read Newick",
        lambda: phylomds.read_tree("t"),
        "Biopython",
        lambda: Phylo.read("t", "newick"),
    )
    theirs = Phylo.read("t", "newick")
    compare(
        "write Newick",
        lambda: phylomds.write_trees("w", [tree]),
        "Biopython",
        lambda: Phylo.write(theirs, "x", "newick"),
    )
    if has_module("pandas"):
        # Loading the kernels is start-up, which is not counted for pandas either.
        warm_up()
        table_files(phylomds.distance_matrix(sequences))
