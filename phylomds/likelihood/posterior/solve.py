"""From an alignment to a sample of trees."""

from dataclasses import dataclass, field, replace

import numpy as np

from phylomds.data.sequences import Sequences
from phylomds.data.tree import Tree
from phylomds.errors import OptionError
from phylomds.likelihood.model import Model
from phylomds.likelihood.posterior.sampler import TreeDiagnosis, TreeSampler
from phylomds.likelihood.refine import likeliest, matched
from phylomds.runtime.messages import log
from phylomds.sampling.chains import (
    Arrays,
    Checkpoint,
    Schedule,
    evenly_spaced,
    fingerprint,
    run_chains,
)


@dataclass(frozen=True)
class Sampling:
    """`prior_mean` is that of each length. A chain has `temperatures` trees, one of them cold."""

    model: Model = field(default_factory=Model)
    trees: int = 1000
    prior_mean: float = 0.1
    temperatures: int = 2
    schedule: Schedule = field(default_factory=lambda: Schedule(burn_in=300))

    def __post_init__(self) -> None:
        if self.schedule.chains < 2:
            raise OptionError("it takes two chains to tell whether they agree")
        if self.trees < 1 or self.temperatures < 1 or not 1e-6 <= self.prior_mean <= 100:
            raise OptionError(
                "sampling needs a tree, a temperature, and a prior mean of 1e-6 to 100"
            )


@dataclass(frozen=True, eq=False)
class TreeSample:
    """The trees come chain after chain, without the burn-in. `trace` has (chains, draws) arrays."""

    trees: list[Tree]
    model: Model
    trace: Arrays
    diagnosis: TreeDiagnosis


def sample_trees(
    alignment: Sequences,
    start: Tree,
    sampling: Sampling | None = None,
    checkpoint: Checkpoint | None = None,
) -> TreeSample:
    """Unknown parameters of the model are held at their estimates on the likeliest tree."""
    sampling = sampling or Sampling()
    patterns, start = matched(alignment, start)
    schedule = sampling.schedule
    schedule = replace(
        schedule, iterations=max(schedule.iterations, -(-sampling.trees // schedule.chains))
    )
    model, rng = sampling.model.for_data(patterns), np.random.default_rng(schedule.seed)
    best = likeliest(patterns, model, start, "search", rng)
    if model.unknown:
        estimates = (
            f"{name} {np.round(getattr(best.model, name), 3)}"
            for name in dict.fromkeys(model.unknown)
        )
        log.info(f"holding the model at its estimates: {', '.join(estimates)}")
    sampler = TreeSampler(best, sampling.prior_mean, sampling.temperatures, schedule.seed)
    job = fingerprint(
        patterns.names,
        patterns.symbols,
        patterns.weights,
        model,
        sampling.prior_mean,
        sampling.temperatures,
    )
    reached, diagnosis = run_chains(sampler, schedule, job, checkpoint)

    draws = reached.draws
    parents, lengths = (draws[name].reshape(-1, len(best.links)) for name in ("parents", "lengths"))
    chosen = evenly_spaced(len(parents), sampling.trees)
    trace = {name: draws[name] for name in ("iteration", "log_likelihood")}
    trace["tree_length"] = np.nansum(draws["lengths"], axis=2)
    trees = [Tree(patterns.names, parents[draw], lengths[draw]) for draw in chosen]
    return TreeSample(trees, best.model, trace, diagnosis)
