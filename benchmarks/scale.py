"""Large and wide alignments, the bootstrap, and many genes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import phylomds
from benchmarks import peers
from benchmarks.harness import THREADS, heading, missed, program, race, race_heading, row, timed
from benchmarks.supports import SUPPORT_BANDS, support_hits, true_shares

# VeryFastTree is stopped when it has taken this many times as long as we did.
PATIENCE = 12


def simulate(taxa, options="--sites 1500 --depth .3 --gamma 1"):
    timed(f"phylomds simulate --taxa {taxa} {options} --seed 31 -o a.fa --tree-out true.nwk")


def large():
    columns = "ours, s", "GB", "missed", "`full`: missed", "VeryFastTree -noml, s", "missed"
    heading("`--method large`, 1,500 sites", "taxa", *columns)
    for taxa in (5000, 10_000, 20_000, 50_000, 100_000):
        simulate(taxa)
        own, full, peer = timed("phylomds run --method large a.fa > ours"), None, [None] * 2
        if taxa <= 20_000:
            timed("phylomds run --method full a.fa > full")
            full = missed("full")
        if taxa in (10_000, 100_000) and (
            command := peers.veryfasttree("a.fa", "theirs", "-nt -noml")
        ):
            limit = round(PATIENCE * own.seconds) if taxa > 20_000 else 0
            seconds = timed(f"timeout {limit} {command} || test $? = 124").seconds
            peer = [f"over {limit}", None] if 0 < limit <= seconds else [seconds, missed("theirs")]
        row(f"{taxa:,}", *own, missed("ours"), full, *peer)
    race_heading("100,000 taxa")
    race("`mds --dims 10`", "phylomds mds --dims 10 a.fa", repeats=1)


def write_outbreak():
    """Many genomes are identical, and half have up to five runs of N."""
    rng = np.random.default_rng(1)
    tree = phylomds.random_tree(10_000, depth=4e-4, seed=31)
    alignment, rows = phylomds.evolve(tree, 30_000), []
    for row_ in map(bytearray, alignment.rows):
        for start in rng.integers(29_700, size=rng.integers(1, 6) * rng.integers(2)):
            row_[start : start + 300] = b"N" * 300
        rows.append(bytes(row_))
    phylomds.write_trees("true.nwk", [tree])
    phylomds.write_sequences("a.fa", replace(alignment, rows=rows))
    return len(set(alignment.rows))


def outbreak():
    distinct = write_outbreak()
    heading(f"Outbreak, 10,000 x 30,000 ({distinct:,} distinct)", "program", "s", "GB", "missed")
    for label, command in (
        ("`run`", "phylomds run a.fa"),
        ("`run --method large`", "phylomds run --method large a.fa"),
        ("RapidNJ", peers.rapidnj("a.fa -i fa -a jc")),
    ):
        if command:
            row(label, *timed(f"{command} > t"), missed("t"))


def wide():
    """Repeats of 50,000 sites, which are as much work as any others."""
    alignment = phylomds.evolve(phylomds.random_tree(200, depth=0.01), 50_000)
    with open("a.fa", "wb") as stream:
        for name, sites in zip(alignment.names, alignment.rows):
            stream.write(b">%s\n%s\n" % (name.encode(), sites * 100))
    race_heading("Wide, 200 x 5,000,000 (0.375 GB packed)")
    race("`run`", "phylomds run a.fa", "RapidNJ", peers.rapidnj("a.fa -i fa -a jc"), repeats=1)


def bootstrap():
    simulate(1000)
    race_heading("Bootstrap, 1,000 x 1,500")
    race("one `run`", "phylomds run a.fa")
    rapidnj = peers.rapidnj("a.fa -i fa -a jc -b 100")
    race("`--bootstrap 100`", "phylomds run a.fa --bootstrap 100", "RapidNJ -b 100", rapidnj, 1)


def calibration():
    heading("Supports, 20 trees of 100 taxa x 500 sites", "kind", *SUPPORT_BANDS)
    truths = [phylomds.random_tree(100, depth=0.3, seed=seed) for seed in range(20)]
    data = [phylomds.evolve(truth, 500, gamma=1, seed=seed) for seed, truth in enumerate(truths)]
    for label, settings in (
        ("`--bootstrap 100`", phylomds.Settings(bootstrap=100)),
        ("with `--transfer`", phylomds.Settings(bootstrap=100, transfer=True)),
        ("`--refine --support`", phylomds.Settings(refinement=phylomds.Refinement(support=True))),
        (
            "`--fast-bootstrap 1000`",
            phylomds.Settings(refinement=phylomds.Refinement(fast_bootstrap=1000)),
        ),
    ):
        row(label, *true_shares(support_hits(truths, [phylomds.run(x, settings) for x in data])))


def many_genes():
    Path("genes").mkdir(exist_ok=True)
    for seed in range(1000):
        gene = phylomds.evolve(
            phylomds.random_tree(50, depth=0.3, seed=seed), 1000, gamma=1, seed=seed
        )
        phylomds.write_sequences(f"genes/{seed}.fa", gene)
    race_heading("Genes of 50 x 1,000")
    for count, own, options in ((1000, "", "-noml"), (200, "--refine", "")):
        name, files = program("FastTree", "fasttree"), f"ls genes/*.fa | sed -n 1,{count}p"
        peer = name and f"{files} | xargs -P{THREADS} -n1 {name} -nt {options} -nosupport -quiet"
        ours = f"rm -rf out; {files} | phylomds batch --list - --out-dir out {own}"
        race(f"`batch {own}`, {count:,}", ours, f"FastTree {options}", peer, repeats=1)


def main():
    for table in (large, outbreak, wide, bootstrap, calibration, many_genes):
        table()
