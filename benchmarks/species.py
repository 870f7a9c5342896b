"""Species trees beside ASTRAL-IV: missed splits, quartet scores, time and memory."""

import gzip
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import DATA, THREADS, has_data, heading, missed, program, row, timed
from phylomds.runtime.messages import silenced
from phylomds.simulation.genes import coalescent_genes
from phylomds.species.summary import species_tree

TAXA = 100
# Each replicate costs ASTRAL over a minute.
REPLICATES = int(os.environ.get("PHYLOMDS_REPLICATES", "1"))
REGIMES = (200, 0.0), (200, 0.4), (400, 0.75)
SITES, CHANGES_PER_UNIT = 200, 0.05


def simulate(taxa, count, missing, seed, estimated=False):
    """Write true.nwk and genes.nwk."""
    truth = phylomds.random_tree(taxa, depth=2, clock=True, seed=seed)
    genes = coalescent_genes(truth, count, missing=missing, seed=seed)
    if estimated:
        genes = [estimate(gene, seed * count + number) for number, gene in enumerate(genes)]
    phylomds.write_trees("true.nwk", truth)
    phylomds.write_trees("genes.nwk", genes)


def estimate(gene, seed):
    """Neighbour joining on a short alignment, with a lognormal rate on each edge."""
    rates = CHANGES_PER_UNIT * np.random.default_rng(seed).lognormal(0, 0.5, len(gene.lengths))
    alignment = phylomds.evolve(replace(gene, lengths=gene.lengths * rates), SITES, seed=seed)
    with silenced():
        return phylomds.neighbour_joining(phylomds.distance_matrix(alignment))


def both(astral):
    """Seconds for ours.nwk and, if there is ASTRAL, astral.nwk."""
    ours = timed(f"phylomds species genes.nwk -t {THREADS} -o ours.nwk").seconds
    return ours, timed(f"{astral} -t {THREADS} -o astral.nwk genes.nwk").seconds if astral else None


def accuracy(astral):
    columns = "ours", "s", "ASTRAL-IV", "s", "speed-up"
    title = f"Species trees: splits missed, {TAXA} taxa, replicates: {REPLICATES}"
    heading(title, "gene trees", "genes", "taxa missing", *columns)
    for kind in ("true", "estimated"):
        for count, missing in REGIMES:
            results = []
            for seed in range(1, REPLICATES + 1):
                simulate(TAXA, count, missing, seed, kind == "estimated")
                own, peer = both(astral)
                results.append([missed("ours.nwk"), own])
                results[-1] += [missed("astral.nwk"), peer] if astral else []
            means = np.mean(results, axis=0).tolist()
            row(kind, count, f"{missing:.0%}", *means, *([means[3] / means[1]] if astral else []))


def real_sets(astral):
    heading("Quartet scores", "set", "ours", "s", "ASTRAL-IV", "s", "share of its score")
    for name in ("plants_1kp_424", "mammals_424"):
        Path("genes.nwk").write_bytes(gzip.decompress((DATA / f"trees/{name}.nwk.gz").read_bytes()))
        (own, peer), genes = both(astral), phylomds.read_trees("genes.nwk")
        ours = species_tree(genes, onto=phylomds.read_tree("ours.nwk")).quartet_score
        if astral:
            theirs = species_tree(genes, onto=phylomds.read_tree("astral.nwk")).quartet_score
            row(name, f"{ours:,}", own, f"{theirs:,}", peer, f"{ours / theirs:.3%}")
        else:
            row(name, f"{ours:,}", own)


def main():
    astral = program("astral4")
    accuracy(astral)
    if has_data():
        real_sets(astral)
    heading("A large species tree", "taxa x genes", "s", "GB", "splits missed")
    simulate(1000, 1000, 0.0, 1)
    timing = timed(f"phylomds species genes.nwk -t {THREADS} -o ours.nwk")
    row("1,000 x 1,000", *timing, missed("ours.nwk"))
