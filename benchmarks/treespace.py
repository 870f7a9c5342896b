"""Comparing trees, beside TreeDist, phangorn, uspr, and Owen's GTP and SturmMean.

The two Java programs are looked for on PATH as gtp.jar and SturmMean.jar.
"""

import csv
import os
import re
from pathlib import Path

import phylomds
from benchmarks.harness import (
    DATA,
    has_data,
    has_r_package,
    noted,
    program,
    race,
    race_heading,
    timed,
)

PATIENCE = 120  # seconds


def jar(name):
    found = next((p / name for p in map(Path, os.get_exec_path()) if (p / name).exists()), None)
    return noted(name, found) and program("java") and f"java -jar {found}"


def in_r(package, call, path):
    script = f'library({package}); trees <- ape::read.tree("{path}"); d <- {call}(trees)'
    return has_r_package(package) and f"Rscript -e '{script}'"


def gene_trees(count):
    """NJ trees from short genes of one species tree: they share about half of their splits."""
    species = phylomds.random_tree(100)
    genes = (phylomds.evolve(species, 100, seed=seed) for seed in range(count))
    return [phylomds.neighbour_joining(phylomds.distance_matrix(gene, "raw")) for gene in genes]


def all_pairs():
    phylomds.write_trees("genes", gene_trees(2000))
    phylomds.write_trees(
        "random", (phylomds.random_tree(100, seed=s).unrooted() for s in range(500))
    )
    rf = "phylomds compare --all genes --metric rf"
    race(
        "`rf`, 2,000 gene trees x 100", rf, "TreeDist", in_r("TreeDist", "RobinsonFoulds", "genes")
    )
    race("`rf`, the same", rf, "phangorn", in_r("phangorn", "RF.dist", "genes"), peer_repeats=1)
    for label, path in (("the same", "genes"), ("500 random trees", "random")):
        ours, peer = (
            f"phylomds compare --all {path} --metric clustering",
            in_r("TreeDist", "ClusteringInfoDistance", path),
        )
        race(f"`clustering`, {label}", ours, "TreeDist", peer, repeats=1)


def large_pairs():
    for metric, taxa in (
        ("rf", 10_000),
        ("rf", 100_000),
        ("quartet", 5000),
        ("geodesic", 1000),
        ("spr", 1000),
    ):
        for seed in (1, 2):
            phylomds.write_trees(str(seed), [phylomds.random_tree(taxa, seed=seed)])
        race(
            f"`{metric}`, two random trees x {taxa:,}",
            f"phylomds compare 1 2 --metric {metric}",
            repeats=1,
        )


def posterior_sample():
    timed(f"gzip -dc {DATA}/trees/DS1_mrbayes_400.nwk.gz > ds1")
    gtp, sturm = jar("gtp.jar"), jar("SturmMean.jar")
    race(
        "`geodesic`, 400 trees of DS1",
        "phylomds compare --all ds1 --metric geodesic",
        "GTP",
        gtp and f"{gtp} -u -o d ds1",
        peer_repeats=1,
    )
    ours = "phylomds mean ds1 -o ours"
    timed(ours)
    # SturmMean gets the fewest iterations that bring it within a millionth of our sum of squares.
    iterations, peer, goal = 400, None, sum_of_squares("ours") * (1 + 1e-6)
    while sturm and (not peer or sum_of_squares("theirs") > goal) and iterations < 10**6:
        timed(peer := f"{sturm} -u -a rand_perm -n {iterations} -e 1e-12 -o theirs ds1")
        iterations *= 2
    race(
        "`mean`, the same", ours, f"SturmMean, {iterations // 2:,} iterations", peer, peer_repeats=1
    )
    race("`pca`, the same", "phylomds pca ds1")


def sum_of_squares(path):
    (mean,) = phylomds.parse_newick(re.search(r"\(.*\)", Path(path).read_text())[0])
    distances = (phylomds.compare_trees(mean, t, ["geodesic"]) for t in phylomds.read_trees("ds1"))
    return sum(each["geodesic"] ** 2 for each in distances)


def spr_pairs():
    def table(name):
        return list(csv.DictReader((DATA / name).read_text().splitlines(), delimiter="\t"))

    known = table("expected/tree_comparison/tree_pairs.distances.tsv")
    pairs = [p for p, k in zip(table("trees/tree_pairs.tsv"), known) if k["SPR_exact"] != "NA"]
    lines = [
        [re.sub(r":[^,);]+", "", p[side]) + "\n" for side in ("tree1", "tree2")]
        for p in pairs + table("trees/uspr_pairs.tsv")
    ]
    for name, texts in zip("ab", zip(*lines)):
        Path(name).write_text("".join(texts))
    Path("ab").write_text("".join(map("".join, lines)))
    uspr = program("uspr") and f"timeout {PATIENCE} uspr --uspr < ab || [ $? = 124 ]"
    race(
        f"`spr`, {len(lines)} reference pairs",
        "phylomds compare a b --metric spr",
        f"uspr, {PATIENCE} s at most",
        uspr,
        peer_repeats=1,
    )


def main():
    race_heading("Tree space")
    if has_data():
        posterior_sample()
        spr_pairs()
    large_pairs()
    all_pairs()
