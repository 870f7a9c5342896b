"""Small jobs that between them call every kernel."""

import gc
import sys
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import phylomds
from phylomds.runtime.messages import silenced

_SCRATCH = Path("scratch")


def warm_up(jobs: Sequence[str]) -> None:
    """Do the named jobs."""
    with silenced(), TemporaryDirectory() as folder, chdir(folder):
        for job in jobs:
            (JOBS | _FIRST_RUNS)[job]()


def _refine_once(model: str) -> None:
    """The kernels that every likelihood search needs."""
    tree = phylomds.random_tree(6, depth=1)
    phylomds.refine(phylomds.evolve(tree, 50, phylomds.substitution_model(model)), tree)


def _build_trees() -> None:
    # Enough taxa to be searched in subproblems, two of which do not overlap.
    sequences = phylomds.evolve(phylomds.random_tree(400, depth=0.5), 200)
    one, other, *rest = sequences.rows
    rows = (one[:100].ljust(200, b"-"), other[100:].rjust(200, b"-"), *rest)
    phylomds.write_matrix(_SCRATCH, phylomds.distance_matrix(replace(sequences, rows=rows)))
    matrix = phylomds.read_matrix(_SCRATCH)
    phylomds.upgma(matrix)
    phylomds.run(sequences, phylomds.Settings(bootstrap=1))
    phylomds.write_coordinates(_SCRATCH, phylomds.classical_mds(matrix).coordinates)
    phylomds.steiner_tree(phylomds.read_coordinates(_SCRATCH))
    _SCRATCH.write_text("3\na 1 2\nb 3\nc\n")
    phylomds.read_matrix(_SCRATCH)


def _measure_distances() -> None:
    tree = phylomds.random_tree(20)
    for model in ("lg", "jc69"):
        sequences = phylomds.evolve(tree, 100, phylomds.substitution_model(model))
        phylomds.distance_matrix(sequences)
        phylomds.align(sequences)
        for scoring in (phylomds.Scoring(), phylomds.Scoring(gap_open=100)):
            phylomds.distance_matrix(phylomds.align_pairs(sequences, scoring))
    phylomds.align(phylomds.evolve(tree, 400), effort="fast")
    phylomds.write_matrix(_SCRATCH, phylomds.distance_matrix(sequences, "tn93"), "pairs")
    phylomds.read_matrix(_SCRATCH)


def _compare_trees() -> None:
    trees = [phylomds.random_tree(10, seed=seed) for seed in range(4)]
    for metric in ("quartet", "clustering", "geodesic", "spr"):
        phylomds.compare_all(trees, metric)
    # One TBR move apart but two SPR moves, so that the bounds alone cannot settle it.
    pair = phylomds.parse_newick("(a,b,(c,(d,(e,(f,(g,h))))));(a,(b,(c,d)),(((e,f),g),h));")
    phylomds.compare_all(list(pair), "spr")
    phylomds.compare_all([trees[0], trees[1].pruned(np.arange(6))])
    phylomds.with_supports(trees[0], trees, transfer=True)
    phylomds.consensus(trees, "greedy")
    phylomds.principal_geodesic(trees)
    species = phylomds.random_tree(12, depth=1)
    phylomds.species_tree(phylomds.coalescent_genes(species, 8, missing=0.5))


def _sample_points() -> None:
    matrix = phylomds.distance_matrix(phylomds.evolve(phylomds.random_tree(4), 100))
    brief = phylomds.Bayes("hmc", phylomds.Schedule(1, 0, 20, 20), noise_prior=(1, 1))
    for bayes in (brief, replace(brief, sampler="pmmh")):
        phylomds.bayesian_mds(matrix, dims=1, bayes=bayes)


def _refine_trees() -> None:
    plain = phylomds.Refinement(phylomds.Model("jc69", "none"), support=True)
    # The first has enough taxa to be cut into subproblems.
    for taxa, refinement in ((250, plain), (6, replace(plain, effort="thorough"))):
        tree = phylomds.random_tree(taxa, depth=1)
        phylomds.refine(alignment := phylomds.evolve(tree, 200), tree, refinement)
    phylomds.refine(alignment, tree.pruned(np.arange(4)), replace(plain, add=True))
    ridge = phylomds.Penalty("ridge", [1000], phylomds.random_tree(6, seed=2))
    phylomds.shrink(alignment, tree, ridge, replace(plain, support=False))
    brief = phylomds.Schedule(2, 0, 20, 20)
    phylomds.sample_trees(alignment, tree, phylomds.Sampling(plain.model, 1, schedule=brief))


def _refine_proteins() -> None:
    tree = phylomds.random_tree(250, depth=1)
    proteins = phylomds.evolve(tree, 50, phylomds.substitution_model("lg"))
    phylomds.refine(proteins, tree, phylomds.Refinement(support=True, constraint=tree))


def _trace_outbreaks() -> None:
    # More genomes than the sample on which the model is estimated.
    genomes = phylomds.evolve(phylomds.random_tree(600, depth=0.001), 5000)
    phylomds.run(genomes, phylomds.Settings(method="large", refinement=phylomds.Refinement()))
    phylomds.distance_matrix(genomes)
    phylomds.single_linkage(genomes, [5])
    profiles = phylomds.Profiles.from_array("abcd", np.arange(12).reshape(4, 3) % 5)
    phylomds.run(profiles, phylomds.Settings(bootstrap=1))
    phylomds.single_linkage(profiles, [1])
    assemblies = [f"{name}.fa" for name in "abcd"]
    for taxon, file in enumerate(assemblies):
        phylomds.write_sequences(file, genomes.of_taxa([taxon]))
    phylomds.run(phylomds.read_genomes(assemblies), phylomds.Settings(bootstrap=1))
    vcf = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a\n1 1 . A C . . . GT 1\n"
    for text in (vcf, ">reference\nACGT\n>a\nc 1\n"):
        _SCRATCH.write_text(text)
        phylomds.read_sequences(_SCRATCH)


def _shorten_networks() -> None:
    for size, axes in ((30, 2), (5, 3)):
        points = np.random.default_rng(0).random((size, axes))
        phylomds.steiner_tree(phylomds.Coordinates.from_array(map(str, range(size)), points))


#: In an order that two processes share evenly, as they take every second job.
JOBS = {
    "trees": _build_trees,
    "likelihood": _refine_trees,
    "distances": _measure_distances,
    "outbreaks": _trace_outbreaks,
    "comparisons": _compare_trees,
    "proteins": _refine_proteins,
    "networks": _shorten_networks,
    "points": _sample_points,
}
_FIRST_RUNS = {"dna": partial(_refine_once, "jc69"), "protein": partial(_refine_once, "lg")}

if __name__ == "__main__":
    gc.set_threshold(200_000)
    warm_up(sys.argv[1:])
