"""Every command at three sizes, through the shell and through Python, beside its fastest peer.

The Python time is for the library calls that read, compute and write, in a process that has
started already.
"""

import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import phylomds as p
from benchmarks import aligner_peers, peers
from benchmarks.harness import has_module, has_r_package, heading, program, row, timed
from benchmarks.treespace import jar
from phylomds.plots.canvas import render
from phylomds.plots.trees import plot_tree
from phylomds.runtime.messages import silenced

SEED = 77
PEER_SECONDS = 20
COPIES = [f"copy{number}.fa" for number in range(20)]
JC = p.Model("jc69", "none")


class Case(NamedTuple):
    arguments: str
    usual: int
    call: Callable[[], object]
    peer_name: str | None = None
    peer: str | None = None


def in_r(package, script):
    return has_r_package(package) and f"Rscript -e 'library({package}); {script}'"


def tree_from(build, read, source):
    return lambda: p.write_trees("out", [build(read(source))])


def cases():
    matrix = 'x <- scan("d", "", quiet=TRUE); n <- as.integer(x[1]);'
    matrix += " d <- as.dist(matrix(as.numeric(matrix(x[-1], n + 1)[-1, ]), n));"
    sequences, trees = p.read_sequences, p.read_trees
    fasttree, sturm = program("FastTree", "fasttree"), jar("SturmMean.jar")
    return [
        Case(
            "run a.fa",
            1000,
            tree_from(p.run, sequences, "a.fa"),
            "RapidNJ",
            peers.rapidnj("a.fa -i fa -a jc"),
        ),
        Case(
            "distance a.fa",
            1000,
            lambda: p.write_matrix("out", p.distance_matrix(sequences("a.fa"))),
            "pairsnp",
            program("pairsnp") and "pairsnp -t 2 a.fa",
        ),
        Case(
            "nj d",
            1000,
            tree_from(p.neighbour_joining, p.read_matrix, "d"),
            "RapidNJ",
            peers.rapidnj("d -i pd"),
        ),
        Case(
            "upgma d",
            1000,
            tree_from(p.upgma, p.read_matrix, "d"),
            "QuickTree",
            program("quicktree") and "quicktree -in m -upgma d",
        ),
        Case(
            "mds d --dims 10",
            1000,
            lambda: p.write_coordinates(
                "out", p.classical_mds(p.read_matrix("d"), dims=10).coordinates
            ),
            "R cmdscale",
            in_r("stats", f"{matrix} write.csv(cmdscale(sqrt(d), 10))"),
        ),
        Case("steiner c.csv", 200, tree_from(p.steiner_tree, p.read_coordinates, "c.csv")),
        Case(
            "refine t --alignment a.fa",
            200,
            tree_from(lambda t: p.refine(sequences("a.fa"), t).tree, p.read_tree, "t"),
            "FastTree",
            # VeryFastTree 4.0.4 crashes on a start tree.
            peers.fasttree("a.fa", "out", "-nt -gtr -nome -intree t"),
        ),
        Case(
            "batch --list twenty --out-dir $(mktemp -d -p .)",
            200,
            lambda: p.write_trees("out", (p.run(sequences(name)) for name in COPIES)),
            "FastTree -noml",
            fasttree and f"xargs -a twenty -P2 -n1 {fasttree} -nt -noml -nosupport -quiet",
        ),
        Case(
            "align --pairs a.fa",
            30,
            lambda: p.write_pairs("out", p.align_pairs(sequences("a.fa"))),
            "parasail",
            has_module("parasail") and f"{sys.executable} {aligner_peers.__file__} parasail a.fa",
        ),
        Case(
            "bmds d --dims 2 --max-iterations 1000",
            30,
            lambda: p.write_coordinates(
                "out",
                p.bayesian_mds(
                    p.read_matrix("d"),
                    dims=2,
                    bayes=p.Bayes(schedule=p.Schedule(max_iterations=1000)),
                ).mean(),
            ),
        ),
        Case(
            "sample a.fa --model jc69 --rates none"
            " --burn-in 100 --iterations 250 --max-iterations 250",
            15,
            lambda: p.write_trees(
                "out",
                p.sample_trees(
                    sequences("a.fa"),
                    p.read_tree("t"),
                    p.Sampling(JC, schedule=p.Schedule(4, 100, 250, 250)),
                ).trees,
            ),
        ),
        Case(
            "compare t genes",
            1000,
            lambda: [p.compare_trees(one, other) for one in trees("t") for other in trees("genes")],
            "phangorn",
            in_r("phangorn", 'print(RF.dist(read.tree("genes"), read.tree("t")))'),
        ),
        Case(
            "consensus genes",
            1000,
            tree_from(p.consensus, trees, "genes"),
            "IQ-TREE",
            peers.iqtree("-con -minsup 0.5 -t genes"),
        ),
        Case(
            "mean genes",
            200,
            tree_from(lambda each: p.frechet_mean(each).tree, trees, "genes"),
            "SturmMean, 400 iterations",
            sturm and f"{sturm} -u -a rand_perm -n 400 -o out genes",
        ),
        Case("pca genes", 200, lambda: p.principal_geodesic(trees("genes"))),
        Case(
            "root --midpoint genes",
            1000,
            lambda: p.write_trees("out", map(p.root_at_midpoint, trees("genes"))),
            "phangorn",
            in_r("phangorn", 'write.tree(midpoint(read.tree("genes")), "out")'),
        ),
        Case(
            "simulate --tree t --sites 1500",
            1000,
            lambda: p.write_sequences("out", p.evolve(p.read_tree("t"), 1500)),
            "phangorn",
            in_r("phangorn", 'write.phyDat(simSeq(read.tree("t"), 1500), "out", "fasta")'),
        ),
        Case(
            "plot t -o t.svg",
            1000,
            lambda: Path("out").write_bytes(render(plot_tree(p.read_tree("t")), "svg")),
            "ape",
            in_r("ape", 'svg("r.svg"); plot(read.tree("t")); dev.off()'),
        ),
    ]


def make_inputs(taxa, needed):
    """1,500 sites; and 100 gene trees, in each of which a few leaves have traded names."""
    tree = p.random_tree(taxa, depth=0.3, seed=SEED).unrooted()
    p.write_trees("t", [tree])
    p.write_sequences("a.fa", alignment := p.evolve(tree, 1500, gamma=1, seed=SEED))
    if "twenty" in needed:
        Path("twenty").write_text("".join(shutil.copy("a.fa", name) + "\n" for name in COPIES))
    if {"d", "c.csv"} & needed:
        p.write_matrix("d", matrix := p.distance_matrix(alignment))
    if "c.csv" in needed:
        p.write_coordinates("c.csv", p.classical_mds(matrix).coordinates)
    if "genes" in needed:
        rng, order = np.random.default_rng(SEED), np.argsort(tree.leaf_starts[:taxa])
        genes = []
        for _ in range(100):
            places = np.argsort(np.arange(taxa) + rng.normal(0, 0.4, taxa))
            names = np.array(tree.names)[order[places]][tree.leaf_starts[:taxa]].tolist()
            lengths = tree.lengths * rng.lognormal(0, 0.2, len(tree.lengths))
            genes.append(replace(tree, names=tuple(names), lengths=lengths))
        p.write_trees("genes", genes)


def measure(case):
    own = timed(f"phylomds {case.arguments}")
    if own.seconds < 1:
        own = timed(f"phylomds {case.arguments}", 3)
    started = time.perf_counter()
    case.call()
    cells = [*own, time.perf_counter() - started, case.peer_name]
    if not case.peer:
        return [*cells, None, None]
    seconds = timed(f"timeout {PEER_SECONDS} {case.peer} || test $? = 124").seconds
    if seconds >= PEER_SECONDS:
        return [*cells, f"over {PEER_SECONDS}", f"over {PEER_SECONDS / own.seconds:.2g}"]
    return [*cells, seconds, seconds / own.seconds]


def main(only=()):
    rows, chosen = {}, [case for case in cases() if not only or case.arguments.split()[0] in only]
    sizes = [(max(6, case.usual // 20), case.usual, 10 * case.usual) for case in chosen]
    with silenced():
        for taxa in sorted({taxa for three in sizes for taxa in three}):
            due = [index for index, three in enumerate(sizes) if taxa in three]
            make_inputs(taxa, {word for index in due for word in chosen[index].arguments.split()})
            for index in due:
                if taxa == sizes[index][0]:
                    chosen[index].call()
                print(f"{taxa:,} taxa: {chosen[index].arguments}", file=sys.stderr)
                rows[index, taxa] = measure(chosen[index])
    heading(
        "Every command", "command", "taxa", "shell, s", "GB", "Python, s", "peer", "s", "speed-up"
    )
    for (index, taxa), cells in sorted(rows.items()):
        row(f"`{chosen[index].arguments.split()[0]}`", f"{taxa:,}", *cells)
