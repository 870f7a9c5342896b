"""Assemblies to a tree, beside Mash and phylonium, each followed by neighbour joining."""

import gzip
import shutil
import tarfile
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import DATA, has_data, heading, program, row, timed

BASES = np.frombuffer(b"ACGT", np.uint8)
GENE = 1000
# Mash's default comes first. Its best setting is chosen for each set, by the reference tree.
MASH = [(21, 1000), (11, 5000), (15, 10_000), (21, 10_000), (17, 100_000)]
# (what, taxa, genes, depth)
SIMULATIONS = [
    ("one lineage", 30, 1000, 0.0003),
    ("one species", 30, 500, 0.01),
    ("one genus", 30, 500, 0.08),
]


def simulate(folder, taxa, genes, depth, seed):
    """Genes with rates of their own, of which a third come and go. Returns the true tree."""
    rng, tree = np.random.default_rng(seed), phylomds.random_tree(taxa, depth=depth, seed=seed)

    def new_genes(count):
        rates = rng.gamma(4, 1 / 4, (count, 1)) * np.resize([0.6, 0.3, 2.1], GENE)
        return rng.integers(4, size=(count, GENE), dtype=np.uint8), rates.astype(np.float32)

    genomes = {tree.root: new_genes(genes)}
    for node in range(tree.root - 1, -1, -1):
        (bases, rates), length = genomes[tree.parents[node]], tree.lengths[node]
        is_hit = rng.random(bases.shape, np.float32) < -np.expm1(-4 / 3 * length * rates)
        bases = bases.copy()
        bases[is_hit] = rng.integers(4, size=is_hit.sum())
        # Gains and losses come in bursts, whatever the edge's length.
        core = 2 * genes // 3
        is_kept = (rng.random(len(bases)) > rng.exponential(0.05)) | (np.arange(len(bases)) < core)
        gained = new_genes(int(rng.exponential(0.05) * (genes - core)))
        genomes[node] = [np.vstack([x[is_kept], y]) for x, y in zip((bases, rates), gained)]
    Path(folder).mkdir()
    for leaf, name in enumerate(tree.names):
        Path(folder, f"{name}.fa").write_bytes(assembly(genomes[leaf][0].ravel(), rng))
    return tree


def assembly(bases, rng):
    """Contigs in any order and strand, with up to a tenth of them lost."""
    contigs, lost = np.split(bases, np.sort(rng.integers(len(bases), size=60))), rng.integers(7)
    kept = (contigs[place] for place in rng.permutation(len(contigs))[lost:])
    turned = (each if rng.random() < 0.5 else 3 - each[::-1] for each in kept if len(each))
    return b"".join(b">c%d\n%s\n" % (n, BASES[each].tobytes()) for n, each in enumerate(turned))


def nrf(tree, reference):
    return phylomds.compare_trees(reference, tree)["nrf"]


def peer(command, reference):
    """The command writes a PHYLIP matrix, or its lower half. Joining is not timed."""
    seconds = timed(f"{command} > peer.phy || test -s peer.phy").seconds
    rows = [line.split() for line in Path("peer.phy").read_text().splitlines()[1:]]
    lower = np.zeros((len(rows), len(rows)))
    for place, cells in enumerate(rows):
        lower[place, :place] = cells[1 : place + 1]
    lower[np.isnan(lower)] = np.nanmax(lower)
    names = [Path(cells[0]).name.removesuffix(".fa") for cells in rows]
    matrix = phylomds.DistanceMatrix.from_array(names, lower + lower.T)
    return nrf(phylomds.neighbour_joining(matrix), reference), seconds


def scores(folder, reference):
    """(nRF, seconds) of ours, phylonium and each setting of Mash."""
    seconds = timed(f"phylomds run --genomes {folder} -t 1 -o ours.nwk").seconds
    found = [(nrf(phylomds.read_tree("ours.nwk"), reference), seconds)]
    commands = [f"phylonium -t 1 {folder}/*"]
    commands += [f"mash triangle -k {k} -s {size} {folder}/*" for k, size in MASH]
    return found + [
        peer(each, reference) if program(each.split()[0]) else (np.nan, np.nan) for each in commands
    ]


def report(what, replicates):
    ours, phylonium, *mash = np.mean(replicates, axis=0).tolist()
    best = min(range(len(MASH)), key=mash.__getitem__)
    row(what, *ours, *mash[0], "-k {} -s {}".format(*MASH[best]), *mash[best], *phylonium)


def real_sets():
    folder = DATA / "genomes"
    Path("fish").mkdir()
    for record in gzip.decompress((folder / "fish_mito.fasta.gz").read_bytes()).split(b">")[1:]:
        Path("fish", f"{record.split()[0].decode()}.fa").write_bytes(b">" + record)
    yield "25 fish mitochondria", "fish", phylomds.read_tree(folder / "fish_mito.nwk")
    with tarfile.open(folder / "pneumococci_20.tar.xz") as archive:
        archive.extractall(filter="data")
    yield "20 pneumococci", "spneumo20", phylomds.read_tree(folder / "pneumococci_616.nwk")


def main():
    heading(
        "Whole genomes: nRF to the reference tree, and seconds on one thread",
        *("genomes", "ours", "s", "Mash", "s", "Mash's best setting", "nRF", "s", "phylonium", "s"),
    )
    for what, folder, reference in real_sets() if has_data() else ():
        report(what, [scores(folder, reference)])
    for what, taxa, genes, depth in SIMULATIONS:
        replicates = []
        for seed in (1, 2):
            replicates.append(scores("simulated", simulate("simulated", taxa, genes, depth, seed)))
            shutil.rmtree("simulated")
        report(f"{what}: {taxa} x {genes * GENE / 1e6:g} Mb, depth {depth}", replicates)
    if has_data() and program("mash"):
        heading("100 assemblies (the pneumococci, five times)", "files", "ours, s", "Mash, s")
        Path("many").mkdir()
        for place, path in enumerate(5 * sorted(Path("spneumo20").iterdir())):
            shutil.copy(path, f"many/{place}.fa")
        for what, first in (("plain", "true"), ("gzip", "gzip -1 many/*")):
            timed(first)
            commands = "phylomds run -t 1 --genomes many", "mash triangle many/*"
            row(what, *(timed(f"{each} > /dev/null").seconds for each in commands))
