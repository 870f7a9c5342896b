"""`bmds`: effective draws per second beside NumPyro, and how its cost grows."""

import sys
import timeit
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import has_module, heading, row, timed
from benchmarks.planted import planted
from phylomds.mcmc.diagnostics import measures
from phylomds.mds.bayesian.model import LANES, pair_sums
from phylomds.mds.bayesian.observations import observe

ROOT = Path(__file__).parents[1]


def smallest_size(points, noise):
    """The least bulk effective size over the noise and 500 distances."""
    ones, others = np.triu_indices(points.shape[2], 1)
    pairs = np.random.default_rng(0).permutation(len(ones))[:500]
    distances = np.linalg.norm(points[:, :, ones[pairs]] - points[:, :, others[pairs]], axis=3)
    return measures(np.vstack([noise[None], np.moveaxis(distances, 2, 0)]))[1].min()


def numpyro(iterations):
    timed(f"PYTHONPATH={ROOT} {sys.executable} -m benchmarks.numpyro_peer d p {iterations} > s")
    draws = np.load("p.npz")
    return float(Path("s").read_text()), draws["points"], draws["noise"]


def race_numpyro():
    heading("Effective draws", "points", "ours, s", "per s", "NumPyro, s", "per s", "speed-up")
    for size, iterations in ((50, 1000), (200, 1000), (1000, 200)):
        phylomds.write_matrix("d", planted(size, 11)[1])
        seconds = timed("phylomds bmds d --dims 2").seconds
        ours = phylomds.bayesian_mds(phylomds.read_matrix("d"), dims=2)
        noise = ours.trace["noise_variance"]
        rate = smallest_size(ours.points.reshape(*noise.shape, size, 2), noise) / seconds
        if not has_module("numpyro"):
            row(size, seconds, rate, None, None, None)
            continue
        peer_seconds, *draws = numpyro(iterations)
        peer_rate = smallest_size(*draws) / peer_seconds
        row(size, seconds, round(rate), peer_seconds, float(peer_rate), float(rate / peer_rate))


def five_points():
    heading("Five points: posterior mean (its error)", "sampler", "first distance", "ln noise")
    matrix = planted(5, 2, noise=0.09)[1]
    phylomds.write_matrix("d", matrix)
    found = {}
    for sampler in ("hmc", "pmmh"):
        bayes = phylomds.Bayes(sampler, phylomds.Schedule(iterations=16_000))
        posterior = phylomds.bayesian_mds(matrix, dims=2, bayes=bayes)
        found[sampler] = posterior.points.reshape(4, -1, 5, 2), posterior.trace["noise_variance"]
    if has_module("numpyro"):
        found["NumPyro"] = numpyro(40_000)[1:]
    for sampler, (points, noise) in found.items():
        draws = np.array([np.linalg.norm(points[:, :, 0] - points[:, :, 1], axis=2), np.log(noise)])
        errors = draws.std(axis=(1, 2)) / np.sqrt(measures(draws)[1])
        row(sampler, *(f"{x.mean():.3f} ({error:.3f})" for x, error in zip(draws, errors)))


def growth():
    heading("With 50 landmarks", "points", "microseconds per gradient", "per point")
    for size in (1000, 3000, 10_000):
        seen = observe(planted(size, 1)[1], "none", 2, 50, 1)
        points = np.zeros((2, seen.table.shape[1]))
        points[:, :size] = seen.classical.T
        arguments = seen.table, points, 0.01 / seen.unit**2, points.copy(), np.empty((2, LANES))
        seconds = min(timeit.repeat(lambda: pair_sums(*arguments), number=1, repeat=50))  # noqa: B023
        row(size, round(1e6 * seconds), 1e6 * seconds / size)
    phylomds.write_matrix("d", planted(5, 1)[1])
    zhang = "--noise-prior 1,1 --axis-prior 1,1 --chains 1 --max-iterations 1000"
    seconds = timed(f"phylomds bmds d --dims 2 --sampler pmmh {zhang}", 3).seconds
    print(f"\nPMMH at Zhang's settings: {seconds:.2f} s")


def main():
    growth()
    five_points()
    race_numpyro()
