import csv
import io
import json
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import arviz
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.spatial.distance import pdist, squareform
from scipy.special import logsumexp
from scipy.stats import truncnorm

import phylomds
from benchmarks.planted import planted, rank_uniformity
from phylomds import Bayes, Schedule, bayesian_mds
from phylomds.mcmc.diagnostics import measures
from phylomds.mds.bayesian.dimension import least_squares
from phylomds.mds.bayesian.model import LANES, log_likelihood, padded, pair_sums
from phylomds.mds.bayesian.observations import observe
from phylomds.mds.bayesian.particles import Particles
from tests.helpers import inner_splits, matrix_of, newick, saved, seeds, shell

BRIEF = Bayes(schedule=Schedule(2, 100, 100, 100))
TABLE_4_3 = [1.558, 0.846, 1.248, 0.696, 1.479, 1.671, 2.146, 0.407, 1.163, 1.468]


def kernel_likelihood(square, points, noise):
    size = len(points)
    table, wide = np.full((size, padded(size)), -1.0), np.zeros((points.shape[1], padded(size)))
    table[:, :size] = np.where(np.triu(~np.isnan(square), 1), square, -1)
    wide[:, :size] = points.T
    gradient = np.empty_like(wide)
    squares, truncations, _ = pair_sums(table, wide, noise, gradient, np.empty((len(wide), LANES)))
    return log_likelihood.py_func((table >= 0).sum(), squares, truncations, noise), -gradient.T


def naive_likelihood(observed, points, noise):
    latent, sd = pdist(points), noise**0.5
    return np.nansum(truncnorm.logpdf(observed, -latent / sd, np.inf, latent, sd))


def distances(posterior):
    return np.array([pdist(points) for points in posterior.points])


def table(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def test_check_value():
    points = np.array([[0.0, 0], [1, 0], [0, 1]])
    found, _ = kernel_likelihood(squareform([1.1, 0.9, 1.5]), points, 0.25)
    assert found == pytest.approx(-0.683725, abs=1e-6)


@given(st.integers(2, 70), st.integers(1, 5), st.sampled_from([1e-3, 0.05, 4.0]), seeds)
def test_likelihood_and_gradient_match_the_naive_ones(size, dims, noise, seed):
    rng = np.random.default_rng(seed)
    points, direction = rng.normal(size=(2, size, dims))
    observed = abs(pdist(points) + rng.normal(0, noise**0.5, size * (size - 1) // 2))
    observed[rng.random(len(observed)) < 0.2] = np.nan
    value, gradient = kernel_likelihood(squareform(observed, checks=False), points, noise)
    assert value == pytest.approx(naive_likelihood(observed, points, noise), rel=1e-9, abs=1e-9)
    up, down = (naive_likelihood(observed, points + h * direction, noise) for h in (1e-7, -1e-7))
    assert (gradient[:size] * direction).sum() == pytest.approx((up - down) / 2e-7, 1e-4, 1e-3)


def test_the_particle_estimate_of_the_evidence():
    seen = observe(matrix_of(squareform(TABLE_4_3)), "none", 2, None, 1)
    sampler, rng = (
        Particles(seen, least_squares(seen, 2), None, 2000, None),
        np.random.default_rng(0),
    )
    theta = np.log([1, 0.64, 0.01]) - 2 * np.log(seen.unit)
    estimates = [sampler.filter(theta, rng)[0] - 10 * np.log(seen.unit) for _ in range(1000)]
    assert logsumexp(estimates) - np.log(1000) == pytest.approx(-4.62, abs=0.1)


@pytest.mark.parametrize("sampler", ["hmc", "pmmh"])
def test_zhangs_priors_give_the_corrected_table(sampler):
    bayes = Bayes(sampler, Schedule(iterations=2000), noise_prior=(1, 1), axis_prior=(1, 1))
    bayes = replace(bayes, particles=200) if sampler == "pmmh" else bayes
    posterior = bayesian_mds(matrix_of(squareform(TABLE_4_3)), dims=2, bayes=bayes)
    assert next(posterior.intervals())[0] == pytest.approx([1.45, 0.42, 2.46], abs=0.07)
    assert posterior.trace["noise_variance"].mean() == pytest.approx(0.61, abs=0.05)


def test_the_evidence_is_the_mean_likelihood_under_the_prior():
    rng, observed, count = np.random.default_rng(0), np.array([1.1, 0.9, 1.5]), 400_000
    points = rng.normal(size=(3, count)) * np.sqrt(2 / rng.gamma(3, size=count))
    latent, sd = abs(points[[0, 0, 1]] - points[[1, 2, 2]]), rng.gamma(2, size=count) ** -0.5
    logs = truncnorm.logpdf(observed[:, None], -latent / sd, np.inf, latent, sd).sum(axis=0)
    bayes = replace(BRIEF, sampler="pmmh", noise_prior=(2, 1), axis_prior=(3, 2))
    found, _ = bayesian_mds(matrix_of(squareform(observed)), dims=1, bayes=bayes).log_evidence
    assert found == pytest.approx(logsumexp(logs) - np.log(count), abs=0.1)


@pytest.mark.parametrize(("sampler", "options"), [("hmc", {}), ("pmmh", {"particles": 500})])
def test_simulation_based_calibration(sampler, options):
    replicates = 150 if sampler == "hmc" else 50
    assert min(rank_uniformity(sampler, replicates, 4, 300, **options)) > 0.005


@pytest.mark.parametrize(("memory", "length"), [(0, 100), (0.9, 1000), (-0.5, 501), (0.999, 60)])
def test_diagnostics_match_arviz(memory, length):
    draws = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(3, 4, length)))
    draws[1], draws[2, 0] = draws[1].round(), draws[2, 0] * 2 + 1
    expected = [
        [arviz.rhat(x), arviz.ess(x), arviz.ess(x, method="tail", prob=(0.05, 0.95))] for x in draws
    ]
    assert pytest.approx(np.array(expected), rel=1e-3) == measures(draws).T


def test_intervals_cover_the_truth():
    true, matrix = planted(60, 1)
    posterior = bayesian_mds(matrix)
    mean, lower, upper = np.vstack([*posterior.intervals()]).T
    assert posterior.diagnosis.is_good
    assert 0.9 < ((lower < true) & (true < upper)).mean() < 0.99
    assert mean == pytest.approx(distances(posterior).mean(axis=0))
    assert pdist(posterior.mean().points) == pytest.approx(mean, abs=0.03)


@pytest.mark.parametrize("dims", [1, 3, 5])
def test_auto_finds_the_dimension(dims):
    assert bayesian_mds(planted(60, 2, [1] * dims)[1], bayes=BRIEF).points.shape[2] == dims


@pytest.mark.parametrize("transform", ["none", "sqrt"])
def test_unit_order_and_threads_change_nothing(transform):
    matrix = planted(9, 3)[1]
    order = np.random.default_rng(0).permutation(9)
    other = matrix_of(2540 * matrix.values[np.ix_(order, order)], [matrix.names[i] for i in order])
    with phylomds.use_threads(1):
        expected = bayesian_mds(matrix, transform, bayes=BRIEF).points[:, order]
    factor = 2540 ** (0.5 if transform == "sqrt" else 1)
    assert bayesian_mds(other, transform, bayes=BRIEF).points / factor == pytest.approx(expected)


def test_landmarks_place_every_point():
    true, matrix = planted(150, 4)
    posterior = bayesian_mds(matrix, bayes=replace(BRIEF, landmarks=25))
    assert np.std(pdist(posterior.mean().points) - true) < 0.06


@pytest.mark.parametrize("mark", ["NA", "nan", "-1", "?", ""])
def test_missing_distances_are_predicted(cli, mark):
    true, matrix = planted(12, 5)
    cells = matrix.values.astype(str)
    cells[0, 1] = cells[1, 0] = cells[2, 0] = mark
    rows = (",".join([name, *row]) for name, row in zip(matrix.names, cells))
    saved("\n".join([",".join(["name", *matrix.names]), *rows]))
    assert "Bayesian scaling" in cli("bmds input", status=1).err
    first, second, *_ = table(cli("bmds input --allow-missing --intervals -").out)
    assert first["observed"] == "NA"
    assert float(first["mean"]) == pytest.approx(true[0], abs=0.2)
    assert float(second["observed"]) == pytest.approx(matrix.values[0, 2])


def test_taxa_that_nothing_links_are_named():
    values = planted(8, 1)[1].values
    values[7, :7] = values[:7, 7] = np.nan
    with pytest.raises(phylomds.DataError, match="link h to the rest"):
        bayesian_mds(phylomds.PartialMatrix.from_array("abcdefgh", values))


def test_exact_distances_and_copies_can_be_sampled():
    points = np.random.default_rng(0).normal(size=(10, 2))[[0, *range(10)]]
    posterior = bayesian_mds(matrix_of(squareform(pdist(points))))
    assert posterior.points.shape[2] == 2
    assert pdist(posterior.mean().points) == pytest.approx(pdist(points), abs=1e-5)


def test_the_outputs(cli):
    command = (
        "bmds examples/mammals.phy --transform sqrt --dims 4 --draws d --trace t --intervals i"
    )
    result = cli(f"{command} --report r")
    assert result.out.startswith("name,sqrt1,sqrt2,sqrt3,sqrt4\n")
    assert "R-hat 1.0" in result.err
    assert json.loads(Path("r").read_text())["converged"] is True
    assert len(phylomds.read_point_sets("d")) == 200
    assert {row["chain"] for row in table(Path("t").read_text())} == set("1234")
    pairs = table(Path("i").read_text())
    assert list(pairs[0]) == ["a", "b", "observed", "mean", "lower", "upper"]
    assert np.mean([float(p["mean"]) / float(p["observed"]) for p in pairs]) == pytest.approx(
        1, 0.1
    )


def test_what_cannot_work_is_said(cli):
    phylomds.write_matrix("d", planted(20, 1)[1])
    assert "--sampler hmc" in cli("bmds d --sampler pmmh", status=1).err
    assert "18 axes at most" in cli("bmds d --dims 19", status=1).err
    assert "not converged" in cli("bmds d -q --iterations 30 --max-iterations 60").err
    assert "for --sampler pmmh" in cli("bmds d --particles 9", status=2).err
    assert "needs --bayes" in cli("run d --chains 2", status=2).err


def test_a_killed_job_resumes_to_the_same_result(cli):
    phylomds.write_matrix("d", planted(150, 1)[1])
    command = "bmds d --dims 2 --iterations 1500"
    process = subprocess.Popen(
        [sys.executable, "-m", "phylomds", *command.split(), "--checkpoint=c"]
    )
    while not Path("c").exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    resumed = cli(f"{command} --checkpoint c")
    assert "resuming" in resumed.err
    assert resumed.out == cli(command).out
    assert "other input or options" in cli(f"{command} --checkpoint c --seed 2", status=1).err
    Path("other").write_text("mine")
    assert "not a checkpoint" in cli(f"{command} --checkpoint other", status=1).err
    assert Path("other").read_text() == "mine"


def test_run_bayes_is_the_pipe(cli):
    options = "--dims 7 --iterations 200 --max-iterations 200"
    tree = newick(cli(f"run --bayes examples/mammals.fasta {options}").out)
    piped = shell(
        f"phylomds distance examples/mammals.fasta | phylomds bmds --transform sqrt {options}"
        " --draws - | phylomds steiner | phylomds consensus --method greedy"
    )
    assert tree.labels == newick(piped.stdout).labels
    assert len(inner_splits(tree) - inner_splits(phylomds.read_tree("examples/mammals.nwk"))) < 2
