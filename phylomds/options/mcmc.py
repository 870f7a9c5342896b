"""The options of Markov chains, and of Bayesian scaling.

A checkpoint's fingerprint holds the `repr` of these classes, so their fields must not change.
"""

from dataclasses import dataclass, field
from typing import Literal

from phylomds.checks import require_choices, require_count, require_positive
from phylomds.errors import OptionError


@dataclass(frozen=True)
class Schedule:
    """How long Markov chains run.

    Args:
        chains: Independent chains.
        burn_in: The iterations in which each tunes itself.
        iterations: The iterations after that, and the number of draws that each keeps.
        max_iterations: While the diagnostics are poor the length doubles, up to this.
        seed: For all random choices.
    """

    chains: int = 4
    burn_in: int = 500
    iterations: int = 1000
    max_iterations: int = 16_000
    seed: int = 1

    def __post_init__(self) -> None:
        require_count("chains", self.chains, 1)
        require_count("iterations", self.iterations, 20)
        for name in ("burn_in", "max_iterations", "seed"):
            require_count(name, getattr(self, name))


@dataclass(frozen=True)
class Bayes:
    """The options of `bayesian_mds`.

    Args:
        sampler: Hamiltonian Monte Carlo, or Zhang's particle sampler for a few points.
        schedule: The chains and their lengths.
        landmarks: If given, only the distances to so many random taxa are used.
        noise_prior: The (shape, scale) of the noise variance's inverse gamma prior, in the squared
            unit of the transformed distances. By default it is scaled to the data.
        axis_prior: The same, for the variance along each axis.
        particles: For "pmmh"; by default 2,000.
        step_size: Of its proposals; by default tuned.
    """

    sampler: Literal["hmc", "pmmh"] = "hmc"
    schedule: Schedule = field(default_factory=Schedule)
    landmarks: int | None = None
    noise_prior: tuple[float, float] | None = None
    axis_prior: tuple[float, float] | None = None
    particles: int | None = None
    step_size: float | None = None

    def __post_init__(self) -> None:
        require_choices(self)
        require_count("landmarks", self.landmarks, 3)
        require_count("particles", self.particles, 2)
        require_positive("step_size", self.step_size)
        if self.sampler == "hmc" and (self.particles or self.step_size):
            raise OptionError('`particles` and `step_size` are for `sampler="pmmh"`')
        for prior in filter(None, (self.noise_prior, self.axis_prior)):
            if len(prior) != 2 or not min(prior) > 0:
                raise OptionError("a prior is two positive numbers: its shape and its scale")
