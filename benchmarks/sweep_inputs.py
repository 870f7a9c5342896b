"""The sweep's inputs, each made from a tree `t` when a command first names it."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

import phylomds as p
from benchmarks import genomes, outbreaks

SEED = 91
COPIES = [f"copy{number}.fa" for number in range(20)]


def alignment(tree, **options):
    return p.evolve(tree, 1500, gamma=1, seed=SEED, **options)


def proteins(tree, **options):
    return p.evolve(tree, 400, p.substitution_model("lg"), gamma=1, seed=SEED, **options)


def twenty(name, _):
    require("a.fa")
    Path(name).write_text("".join(shutil.copy("a.fa", copy) + "\n" for copy in COPIES))


def similar_trees(name, tree):
    """100 trees, in each of which a few leaves have traded names."""
    rng, taxa, trees = np.random.default_rng(SEED), len(tree), []
    in_order = np.array(tree.names)[np.argsort(tree.leaf_starts[:taxa])]
    for _ in range(100):
        places = np.argsort(np.arange(taxa) + rng.normal(0, 0.4, taxa))
        names = in_order[places][tree.leaf_starts[:taxa]].tolist()
        lengths = tree.lengths * rng.lognormal(0, 0.2, len(tree.lengths))
        trees.append(replace(tree, names=tuple(names), lengths=lengths))
    p.write_trees(name, trees)


def gene_trees(name, tree):
    species = p.random_tree(len(tree), depth=5, clock=True, seed=SEED)
    p.write_trees(name, p.coalescent_genes(species, 200, missing=0.2, seed=SEED))


def outbreak_fasta(name, _):
    require("a.maple")
    p.write_sequences(name, p.read_sequences("a.maple"))


def vcf(name, _):
    require("a.maple")
    samples = p.read_sequences("a.maple")
    letters = np.array([np.frombuffer(row.upper(), np.uint8) for row in samples.rows])
    with open(name, "w") as file:
        print(f"##fileformat=VCFv4.2\n##contig=<ID=1,length={letters.shape[1]}>", file=file)
        fields = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"
        print(fields, *samples.names, sep="\t", file=file)
        for site, column in enumerate(letters.T, 1):
            counts = np.bincount(column, minlength=256)
            bases = sorted((x for x in b"ACGT" if counts[x]), key=lambda x: -counts[x])
            if len(bases) > 1:
                calls = bytearray(b"\t." * len(column))
                calls[1::2] = bytes(column).translate(
                    bytes.maketrans(b"N" + bytes(bases), b".0123"[: len(bases) + 1])
                )
                first, *others = map(chr, bases)
                line = f"1\t{site}\t.\t{first}\t{','.join(others)}\t.\tPASS\t.\tGT"
                print(line + calls.decode(), file=file)


def profiles(name, tree):
    """3,000 loci, of which 1% are not called. An amino acid's letter numbers the allele."""
    slow = replace(tree, lengths=tree.lengths / 10)
    rows = p.evolve(slow, 3000, p.substitution_model("lg"), seed=SEED).rows
    alleles = np.array([np.frombuffer(row, np.uint8) for row in rows]) - ord("A") + 1
    alleles[np.random.default_rng(SEED).random(alleles.shape) < 0.01] = 0
    with open(name, "w") as file:
        print("#Strain", *(f"locus{number}" for number in range(3000)), sep="\t", file=file)
        for taxon, row in zip(tree.names, alleles):
            print(taxon, *row.tolist(), sep="\t", file=file)


MAKERS = {
    "a.fa": lambda name, tree: p.write_sequences(name, alignment(tree)),
    "protein.fa": lambda name, tree: p.write_sequences(name, proteins(tree)),
    "loose.fa": lambda name, tree: p.write_sequences(name, alignment(tree, indel_rate=0.05)),
    "loose.faa": lambda name, tree: p.write_sequences(name, proteins(tree, indel_rate=0.05)),
    "twenty": twenty,
    "d": lambda name, tree: p.write_matrix(name, p.distance_matrix(alignment(tree))),
    "c.csv": lambda name, tree: p.write_coordinates(
        name, p.classical_mds(p.distance_matrix(alignment(tree))).coordinates
    ),
    "trees": similar_trees,
    "genes": gene_trees,
    "most": lambda name, tree: p.write_trees(name, tree.pruned(np.arange(len(tree) * 49 // 50))),
    "half": lambda name, tree: Path(name).write_text("\n".join(tree.names[::2]) + "\n"),
    "a.maple": lambda _, tree: outbreaks.simulate(len(tree), SEED),
    "outbreak.fa": outbreak_fasta,
    "a.vcf": vcf,
    "profiles.tsv": profiles,
    "infile": lambda name, tree: p.write_traits(
        name, p.evolve_traits(replace(tree, lengths=tree.lengths / 15), 1000, frequencies=True)
    ),
    "genomes": lambda name, tree: genomes.simulate(name, len(tree), 2000, 0.01, SEED),
}


def start_with(taxa):
    """In an empty folder."""
    p.write_trees("t", p.random_tree(taxa, depth=0.3, seed=SEED).unrooted())


def require(*words):
    for name in words:
        if name in MAKERS and not Path(name).exists():
            MAKERS[name](name, p.read_tree("t"))
