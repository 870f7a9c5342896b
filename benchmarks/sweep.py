"""Every command and kind of input at three sizes, in the shell and in Python, beside a peer.

The Python time is for the library calls that read, compute and write, in a process that has
started already.
"""

import sys
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import phylomds as p
from benchmarks import aligner_peers, peers
from benchmarks.harness import THREADS, has_module, has_r_package, heading, program, row, timed
from benchmarks.multiple import famsa, mafft
from benchmarks.sweep_inputs import COPIES, require, start_with
from benchmarks.treespace import jar
from phylomds.plots.canvas import render
from phylomds.plots.page import tree_page
from phylomds.plots.trees import plot_tree
from phylomds.runtime.messages import silenced

PEER_SECONDS = 20
REFINED = p.Settings(refinement=p.Refinement())


class Case(NamedTuple):
    label: str
    arguments: str
    usual: int
    call: Callable[[], object]
    peer_name: str | None = None
    peer: str | None = None


def in_r(package, script):
    return has_r_package(package) and f"Rscript -e 'library({package}); {script}'"


def installed(command):
    return program(command.split()[0]) and command


def tree_from(build, read, source):
    return lambda: p.write_trees("out", build(read(source)))


def run_case(label, source, usual, *peer, read=p.read_sequences):
    return Case(f"`run`, {label}", f"run {source}", usual, tree_from(p.run, read, source), *peer)


def kinds_of_input():
    fasttree, sequences = program("FastTree", "fasttree"), p.read_sequences
    rapidnj = peers.rapidnj("m.fa -i fa -a jc")
    return [
        run_case("DNA", "a.fa", 1000, "RapidNJ", peers.rapidnj("a.fa -i fa -a jc")),
        run_case("protein", "protein.fa", 1000, "RapidNJ", peers.rapidnj("protein.fa -i fa -t p")),
        run_case(
            "unaligned",
            "loose.fa",
            100,
            "MAFFT, RapidNJ",
            program("mafft") and rapidnj and f"sh -c '{mafft('loose.fa')} && {rapidnj}'",
        ),
        run_case("matrix", "d", 1000, "RapidNJ", peers.rapidnj("d -i pd"), read=p.read_matrix),
        run_case(
            "outbreak FASTA", "outbreak.fa", 1000, "RapidNJ", peers.rapidnj("outbreak.fa -i fa")
        ),
        run_case("VCF", "a.vcf", 1000),
        run_case(
            "allele profiles",
            "profiles.tsv",
            500,
            "GrapeTree",
            installed(f"grapetree -p profiles.tsv -m RapidNJ -n {THREADS}"),
            read=p.read_profiles,
        ),
        run_case(
            "frequencies",
            "infile",
            50,
            "contml",
            program("phylip") and "sh -c 'rm -f outfile outtree; echo y | phylip contml'",
            read=p.read_traits,
        ),
        Case(
            "`run --genomes`",
            "run --genomes genomes",
            40,
            tree_from(p.run, p.read_genomes, "genomes"),
            "Mash",
            installed(f"mash triangle -p {THREADS} genomes/*"),
        ),
        Case(
            "`run --refine`, MAPLE",
            "run --refine a.maple",
            1000,
            tree_from(lambda data: p.run(data, REFINED), sequences, "a.maple"),
            "CMAPLE",
            installed(f"cmaple -aln a.maple -nt {THREADS} --overwrite --prefix c"),
        ),
        Case(
            "`batch`",
            "batch --list twenty --out-dir $(mktemp -d -p .)",
            200,
            lambda: p.write_trees("out", (p.run(sequences(name)) for name in COPIES)),
            "FastTree -noml",
            fasttree and f"xargs -a twenty -P2 -n1 {fasttree} -nt -noml -nosupport -quiet",
        ),
        Case(
            "`species`",
            "species genes",
            40,
            tree_from(lambda genes: p.species_tree(genes).tree, p.read_trees, "genes"),
            "ASTRAL-IV",
            installed(f"astral4 -t {THREADS} -o out genes"),
        ),
    ]


def stages():
    sequences, matrix = p.read_sequences, p.read_matrix
    in_matrix = 'x <- scan("d", "", quiet=TRUE); n <- as.integer(x[1]);'
    in_matrix += " d <- as.dist(matrix(as.numeric(matrix(x[-1], n + 1)[-1, ]), n));"
    brief = p.Bayes(schedule=p.Schedule(max_iterations=1000))
    return [
        Case(
            "`align`, DNA",
            "align loose.fa",
            100,
            lambda: p.write_sequences("out", p.align(sequences("loose.fa"))),
            "MAFFT",
            program("mafft") and mafft("loose.fa"),
        ),
        Case(
            "`align`, protein",
            "align loose.faa",
            300,
            lambda: p.write_sequences("out", p.align(sequences("loose.faa"))),
            "FAMSA2",
            has_module("pyfamsa") and famsa("loose.faa"),
        ),
        Case(
            "`align --pairs`",
            "align --pairs a.fa",
            30,
            lambda: p.write_pairs("out", p.align_pairs(sequences("a.fa"))),
            "parasail",
            has_module("parasail") and f"{sys.executable} {aligner_peers.__file__} parasail a.fa",
        ),
        Case(
            "`distance`",
            "distance a.fa",
            1000,
            lambda: p.write_matrix("out", p.distance_matrix(sequences("a.fa"))),
            "pairsnp",
            installed(f"pairsnp -t {THREADS} a.fa"),
        ),
        Case(
            "`cluster`",
            "cluster outbreak.fa --threshold 5",
            1000,
            lambda: p.single_linkage(sequences("outbreak.fa"), [5]),
            "pairsnp",
            installed(f"pairsnp -t {THREADS} -s -d 5 outbreak.fa"),
        ),
        Case(
            "`nj`",
            "nj d",
            1000,
            tree_from(p.neighbour_joining, matrix, "d"),
            "RapidNJ",
            peers.rapidnj("d -i pd"),
        ),
        Case(
            "`upgma`",
            "upgma d",
            1000,
            tree_from(p.upgma, matrix, "d"),
            "QuickTree",
            installed("quicktree -in m -upgma d"),
        ),
        Case(
            "`mds --dims 10`",
            "mds d --dims 10",
            1000,
            lambda: p.write_coordinates("out", p.classical_mds(matrix("d"), dims=10).coordinates),
            "R cmdscale",
            in_r("stats", f"{in_matrix} write.csv(cmdscale(sqrt(d), 10))"),
        ),
        Case(
            "`bmds`",
            "bmds d --dims 2 --max-iterations 1000",
            30,
            lambda: p.write_coordinates(
                "out", p.bayesian_mds(matrix("d"), dims=2, bayes=brief).mean()
            ),
        ),
        Case(
            "`steiner`",
            "steiner c.csv",
            200,
            tree_from(p.steiner_tree, p.read_coordinates, "c.csv"),
        ),
        Case(
            "the three-stage pipe",
            "distance a.fa | phylomds mds | phylomds steiner",
            200,
            tree_from(
                lambda data: p.steiner_tree(p.classical_mds(p.distance_matrix(data)).coordinates),
                sequences,
                "a.fa",
            ),
        ),
    ]


def likelihood():
    def refined(start, *options):
        return lambda: p.write_trees(
            "out", p.refine(p.read_sequences("a.fa"), p.read_tree(start), *options).tree
        )

    sampling = p.Sampling(p.Model("jc69", "none"), schedule=p.Schedule(4, 100, 250, 250))
    return [
        Case(
            "`refine`",
            "refine t --alignment a.fa",
            200,
            refined("t"),
            "FastTree",
            # VeryFastTree 4.0.4 crashes on a start tree.
            peers.fasttree("a.fa", "out", "-nt -gtr -nome -intree t"),
        ),
        Case(
            "`refine --add`",
            "refine most --alignment a.fa --add",
            200,
            refined("most", p.Refinement(add=True)),
        ),
        Case(
            "`sample`",
            "sample a.fa --model jc69 --rates none"
            " --burn-in 100 --iterations 250 --max-iterations 250",
            10,
            lambda: p.write_trees(
                "out", p.sample_trees(p.read_sequences("a.fa"), p.read_tree("t"), sampling).trees
            ),
        ),
    ]


def trees_and_pictures():
    trees, sturm = p.read_trees, jar("SturmMean.jar")
    return [
        Case(
            "`compare`",
            "compare t trees",
            1000,
            lambda: [p.compare_trees(one, other) for one in trees("t") for other in trees("trees")],
            "phangorn",
            in_r("phangorn", 'print(RF.dist(read.tree("trees"), read.tree("t")))'),
        ),
        Case(
            "`consensus`",
            "consensus trees",
            1000,
            tree_from(p.consensus, trees, "trees"),
            "IQ-TREE",
            peers.iqtree("-con -minsup 0.5 -t trees"),
        ),
        Case(
            "`mean`",
            "mean trees",
            200,
            tree_from(lambda each: p.frechet_mean(each).tree, trees, "trees"),
            "SturmMean, 400 iterations",
            sturm and f"{sturm} -u -a rand_perm -n 400 -o out trees",
        ),
        Case("`pca`", "pca trees", 200, lambda: p.principal_geodesic(trees("trees"))),
        Case(
            "`root`",
            "root --midpoint trees",
            1000,
            lambda: p.write_trees("out", map(p.root_at_midpoint, trees("trees"))),
            "phangorn",
            in_r("phangorn", 'write.tree(midpoint(read.tree("trees")), "out")'),
        ),
        Case(
            "`edit`",
            "edit t --keep half",
            10_000,
            tree_from(
                lambda tree: p.edit_tree(tree, keep=Path("half").read_text().split()),
                p.read_tree,
                "t",
            ),
            "ape",
            in_r("ape", 'write.tree(keep.tip(read.tree("t"), readLines("half")), "out")'),
        ),
        Case(
            "`simulate`",
            "simulate --tree t --sites 1500",
            1000,
            lambda: p.write_sequences("out", p.evolve(p.read_tree("t"), 1500)),
            "phangorn",
            in_r("phangorn", 'write.phyDat(simSeq(read.tree("t"), 1500), "out", "fasta")'),
        ),
        Case(
            "`plot`, SVG",
            "plot t -o t.svg",
            1000,
            lambda: Path("out").write_bytes(render(plot_tree(p.read_tree("t")), "svg")),
            "ape",
            in_r("ape", 'svg("r.svg"); plot(read.tree("t")); dev.off()'),
        ),
        Case(
            "`plot`, HTML",
            "plot t -o t.html",
            10_000,
            lambda: Path("out").write_text(tree_page("t", p.read_tree("t"))),
        ),
    ]


def measure(case, peer_is_too_slow):
    """Returns the cells of a row, and whether the peer had to be stopped."""
    own = timed(f"phylomds {case.arguments}")
    if own.seconds < 1:
        own = timed(f"phylomds {case.arguments}", 3)
    started = time.perf_counter()
    case.call()
    cells = [*own, time.perf_counter() - started]
    if not case.peer:
        return [*cells, None, None, None], False
    if not peer_is_too_slow:
        seconds = timed(f"timeout {PEER_SECONDS} {case.peer} || test $? = 124").seconds
        if seconds < PEER_SECONDS:
            return [*cells, case.peer_name, seconds, seconds / own.seconds], False
    lead = f"over {PEER_SECONDS / own.seconds:.2g}"
    return [*cells, case.peer_name, f"over {PEER_SECONDS}", lead], True


def main(only=""):
    cases = [*kinds_of_input(), *stages(), *likelihood(), *trees_and_pictures()]
    cases = [case for case in cases if any(x in case.label for x in only.split("|"))]
    sizes = [(max(6, case.usual // 20), case.usual, 10 * case.usual) for case in cases]
    rows, stopped = {}, {}
    for taxa in sorted({taxa for three in sizes for taxa in three}):
        with silenced(), TemporaryDirectory() as folder, chdir(folder):
            start_with(taxa)
            for index, case in enumerate(cases):
                if taxa in sizes[index]:
                    require(*case.arguments.split())
                    if taxa == sizes[index][0]:
                        case.call()
                    rows[index, taxa], stopped[index] = measure(case, stopped.get(index))
                    print(f"{taxa:,} taxa:", case.label, *rows[index, taxa], file=sys.stderr)
    heading(
        "Every command", "command", "taxa", "shell, s", "GB", "Python, s", "peer", "s", "speed-up"
    )
    for (index, taxa), cells in sorted(rows.items()):
        row(cases[index].label, f"{taxa:,}", *cells)
