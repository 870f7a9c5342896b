"""Whether the uncertainty that `bmds` and `run --bayes` state is true."""

import numpy as np
from scipy.spatial.distance import pdist

import phylomds
from benchmarks.harness import heading, row
from benchmarks.planted import planted, rank_uniformity
from benchmarks.supports import SUPPORT_BANDS, missed_share, support_hits, true_shares
from phylomds.runtime.messages import silenced


def ranks():
    heading("Uniformity of ranks, p", "sampler", "replicates", "noise", "variance", "distance")
    row("hmc, 5 points", 1000, *rank_uniformity("hmc", 1000, 5, 1000, bins=10))
    row("hmc, 8 points", 1000, *rank_uniformity("hmc", 1000, 8, 1000, bins=10))
    row("pmmh, 4 points", 200, *rank_uniformity("pmmh", 200, 4, 800, bins=10))


def coverage():
    heading("95% intervals", "points", "replicates", "coverage", "RMSE", "classical RMSE")
    for size, replicates in ((5, 400), (10, 200), (15, 100), (20, 100), (200, 10)):
        found = []
        for seed in range(replicates):
            true, matrix = planted(size, seed)
            mean, lower, upper = np.vstack([*phylomds.bayesian_mds(matrix, dims=2).intervals()]).T
            classical = pdist(phylomds.classical_mds(matrix, "none", 2).coordinates.points)
            covered = (lower <= true) & (true <= upper)
            found.append(np.mean([covered, (mean - true) ** 2, (classical - true) ** 2], axis=1))
        covered, *squares = np.mean(found, axis=0).tolist()
        row(size, replicates, covered, *(square**0.5 for square in squares))


def dimensions():
    heading("`--dims auto` at 100 points", "planted axes", "found, of 20")
    brief = phylomds.Bayes(schedule=phylomds.Schedule(1, 0, 20, 20))
    for dims in range(2, 7):
        matrices = (planted(100, seed, np.linspace(1, 0.64, dims))[1] for seed in range(20))
        chosen = [phylomds.bayesian_mds(each, bayes=brief).points.shape[2] for each in matrices]
        row(dims, chosen.count(dims))


def trees():
    heading("`run --bayes`", "taxa", "axes", "splits missed", *SUPPORT_BANDS)
    brief = phylomds.Bayes(schedule=phylomds.Schedule(2, 300, 500, 500))
    for taxa, replicates in ((15, 20), (50, 6)):
        truths = [phylomds.random_tree(taxa, depth=0.3, seed=100 + s) for s in range(replicates)]
        data = [phylomds.evolve(truth, 500, seed=seed) for seed, truth in enumerate(truths)]
        row(taxa, "plain `run`", missed_share(truths, map(phylomds.run, data)), *[None] * 4)
        for dims in (2, taxa // 4, "auto", "all", taxa - 3):
            built = [phylomds.run(each, phylomds.Settings(dims=dims, bayes=brief)) for each in data]
            label = f"{taxa // 2 + 2} (default)" if dims == "all" else dims
            row(taxa, label, missed_share(truths, built), *true_shares(support_hits(truths, built)))


def main():
    with silenced():
        for table in (dimensions, coverage, ranks, trees):
            table()
