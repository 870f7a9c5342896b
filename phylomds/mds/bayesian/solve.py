"""From a matrix to a posterior: choose the dimension, scale the priors, and sample."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from phylomds.checks import require_type
from phylomds.data.matrix import DistanceMatrix, PartialMatrix
from phylomds.errors import DataError, OptionError
from phylomds.mcmc.chains import Checkpoint, fingerprint, run_chains
from phylomds.mds.bayesian.dimension import MOST_AUTO_DIMS, Fit, best_fit, least_squares
from phylomds.mds.bayesian.hamiltonian import Hamiltonian
from phylomds.mds.bayesian.model import Prior
from phylomds.mds.bayesian.observations import Observations, observe
from phylomds.mds.bayesian.particles import Particles
from phylomds.mds.bayesian.posterior import Posterior, superimpose
from phylomds.options.mcmc import Bayes, Schedule
from phylomds.options.stages import Transform
from phylomds.runtime.messages import counted, log, some
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import use_threads

# Worth half an observation. Oh and Raftery's 5 makes intervals too narrow for a few points.
_NOISE_SHAPE = 0.25
_AXIS_SHAPE = 0.5
_PARTICLES = 2000


def bayesian_mds(
    matrix: DistanceMatrix | PartialMatrix,
    transform: Transform = "none",
    dims: int | Literal["auto"] = "auto",
    bayes: Bayes | None = None,
    checkpoint: Checkpoint | None = None,
) -> Posterior:
    """The posterior of points whose distances a matrix measures with noise.

    Args:
        matrix: A `PartialMatrix` may have unknown cells.
        transform: "sqrt" scales the square roots of the distances.
        dims: The number of axes, or "auto" to choose by MDSIC.
        bayes: The priors, the sampler and the chains' lengths.
        checkpoint: Where to save progress and resume from, such as a `CheckpointFile`.
    """
    require_type("matrix", matrix, DistanceMatrix, PartialMatrix)
    bayes = bayes or Bayes()
    # The start must not depend on the thread count, even in its last digit.
    with use_threads(1):
        seen, fit = _start(matrix, transform, dims, bayes)
    prior = _prior(seen, fit, bayes)
    sampler: Hamiltonian | Particles = Hamiltonian(seen, fit, prior)
    if bayes.sampler == "pmmh":
        sampler = Particles(seen, fit, prior, bayes.particles or _PARTICLES, bayes.step_size)
    job = fingerprint(seen.table, len(fit.points), replace(bayes, schedule=Schedule()))
    reached, diagnosis = run_chains(sampler, bayes.schedule, job, checkpoint)

    draws, unit = reached.draws, seen.unit
    per_unit, evidence = seen.pairs * math.log(unit), None
    if isinstance(sampler, Particles):
        value, error = sampler.log_evidence(draws, bayes.schedule.seed)
        evidence = value - per_unit, error
        log.info(f"log evidence: {evidence[0]:.2f} (standard error {error:.2f})")
    points = draws["points"].reshape(-1, len(fit.points), len(seen))
    superimpose(points, fit.points[:, : len(seen)])
    points *= unit
    trace = {
        "iteration": draws["iteration"],
        "log_likelihood": draws["log_likelihood"] - per_unit,
        "noise_variance": draws["noise"] * unit**2,
    }
    for axis in range(len(fit.points)):
        trace[f"axis_variance{axis + 1}"] = draws["variances"][..., axis] * unit**2
    in_order = points.transpose(0, 2, 1)[:, np.argsort(seen.rows)]
    return Posterior(matrix.names, transform, in_order, trace, diagnosis, evidence)


def _start(
    matrix: DistanceMatrix | PartialMatrix, transform: Transform, dims: int | str, bayes: Bayes
) -> tuple[Observations, Fit]:
    if transform not in ("sqrt", "none"):
        raise OptionError(f"there is no transform {transform!r}")
    if dims != "auto" and (isinstance(dims, str) or dims < 1):
        raise OptionError("Bayesian scaling needs dims to be auto or a positive number")
    size = len(matrix)
    if size < 3:
        raise DataError("Bayesian scaling needs at least 3 taxa")
    landmarks, widest = min(size, bayes.landmarks or size), MOST_AUTO_DIMS
    widest = widest if isinstance(dims, str) else dims
    require_memory(48.0 * size * landmarks, f"Bayesian scaling of {size:,} taxa", "use `landmarks`")
    seen = observe(matrix, transform, min(widest, size), landmarks, bayes.schedule.seed)
    most = sum(seen.freedom(axes) > 0 for axes in range(1, landmarks))
    if not isinstance(dims, str) and (dims <= most or (bayes.noise_prior and dims <= size)):
        fit = least_squares(seen, dims)
    elif isinstance(dims, str) and most:
        fit = best_fit(seen, min(most, widest))
    else:
        raise DataError(
            f"{counted(seen.pairs, 'distance')} among {size:,} taxa can tell noise from signal"
            f" in {counted(most, 'axis', 'axes')} at most; ask for fewer, or set `noise_prior`"
        )
    loose = seen.rows[seen.degrees[:size] <= min(len(fit.points), size - 2)]
    if names := [matrix.names[row] for row in loose.tolist()]:
        log.warning(f"too few distances are known to fix the place of {some(names)}")
    return seen, fit


def _prior(seen: Observations, fit: Fit, bayes: Bayes) -> Prior:
    dims, area = len(fit.points), seen.unit**2
    if bayes.noise_prior:
        noise = float(bayes.noise_prior[0]), bayes.noise_prior[1] / area
    else:
        noise = _NOISE_SHAPE, _NOISE_SHAPE * fit.squares / seen.freedom(dims)
    if bayes.axis_prior:
        return Prior(*noise, float(bayes.axis_prior[0]), np.full(dims, bayes.axis_prior[1] / area))
    return Prior(*noise, _AXIS_SHAPE, _AXIS_SHAPE * fit.spreads / len(seen))
