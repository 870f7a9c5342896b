"""Running chains until they have converged, in blocks after which the work can be saved.

A block's random numbers depend only on the seed, the chain and the iteration, so a run gives the
same draws whether it was interrupted or not, and wherever its chains ran.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from phylomds.options.mcmc import Schedule
from phylomds.runtime.cluster import distributing
from phylomds.runtime.messages import counted, log, progress
from phylomds.runtime.resources import require_memory

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Block:
    """`count` draws, `thin` iterations apart. In the burn-in, `tuned` iterations came before."""

    count: int
    thin: int = 1
    tuned: int = -1


class Verdict(Protocol):
    @property
    def is_good(self) -> bool: ...


class Sampler(Protocol):
    @property
    def block_size(self) -> int:
        """Iterations that take a moment, but not many seconds."""

    def start(self, chain: int, rng: np.random.Generator) -> Arrays:
        """A chain's state."""

    def advance(self, state: Arrays, block: Block, rng: np.random.Generator) -> Arrays:
        """Update the state in place, and return the draws."""

    def diagnose_chains(self, draws: Arrays) -> Verdict:
        """The diagnostics of arrays of (chains, draws, ...)."""


@dataclass(frozen=True)
class Progress:
    """All that is needed to go on. Each array's first axis is the chain; `kept` draws are real."""

    states: Arrays
    draws: Arrays = field(default_factory=dict)
    iteration: int = 0
    kept: int = 0
    thin: int = 1


class Checkpoint(Protocol):
    """Where progress is stored. `job` tells one input and its settings from another."""

    def is_for(self, job: str) -> bool: ...

    def load(self, job: str) -> Progress | None: ...

    def save(self, job: str, reached: Progress, *, now: bool) -> None: ...


def fingerprint(*parts: Any) -> str:
    """A short text that stands for arrays, and for values with a stable `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()


def scheduled(job: str, schedule: Schedule) -> str:
    """The fingerprint of a job under a schedule, whose greatest length may change."""
    return fingerprint(job, replace(schedule, max_iterations=0))


def run_chains(
    sampler: Sampler, schedule: Schedule, job: str, checkpoint: Checkpoint | None = None
) -> tuple[Progress, Any]:
    """The chains at their end, and the sampler's verdict. Draws gain an "iteration"."""
    job = scheduled(job, schedule)
    if reached := checkpoint and checkpoint.load(job):
        log.info(f"resuming at iteration {reached.iteration:,}")
    else:
        chains = range(schedule.chains)
        seeds = (np.random.default_rng([schedule.seed, chain]) for chain in chains)
        reached = Progress(_stacked([*map(sampler.start, chains, seeds)]))
    while True:
        for reached in _fill(sampler, schedule, reached):  # noqa: B020
            if checkpoint:
                checkpoint.save(job, reached, now=reached.kept == schedule.iterations)
        verdict = sampler.diagnose_chains(reached.draws)
        length = reached.iteration - schedule.burn_in
        if verdict.is_good or 2 * length > schedule.max_iterations:
            break
        log.info(f"sampling on after {length:,} iterations: {verdict}")
        reached = _thinned(reached)
    summary = f"{counted(schedule.chains, 'chain')} of {length:,} iterations: {verdict}"
    if verdict.is_good:
        log.info(summary)
    else:
        log.warning(
            f"the chains have not converged, so do not trust the result ({summary});"
            " raise `max_iterations`, though that cannot help chains that sit on different optima"
        )
    return reached, verdict


def _fill(sampler: Sampler, schedule: Schedule, reached: Progress) -> Iterator[Progress]:
    """Sample until there are enough draws, yielding after each block."""
    left = max(0, schedule.burn_in - reached.iteration)
    left += (schedule.iterations - reached.kept) * reached.thin
    with progress("iterations", left) as advance, distributing(partial(_advance, sampler)) as apply:
        while reached.kept < schedule.iterations:
            if (to_tune := schedule.burn_in - reached.iteration) > 0:
                block = Block(1, min(sampler.block_size, to_tune), reached.iteration)
            else:
                capacity = schedule.iterations - reached.kept
                block = Block(min(capacity, 1 + sampler.block_size // reached.thin), reached.thin)
            states = [
                (block, (schedule.seed, chain, reached.iteration), _chain_of(reached.states, chain))
                for chain in range(schedule.chains)
            ]
            after, drawn = map(_stacked, zip(*apply(states)))
            reached = Progress(
                after,
                _with_draws(reached, drawn, schedule.iterations),
                reached.iteration + block.count * block.thin,
                reached.kept + (block.count if to_tune <= 0 else 0),
                reached.thin,
            )
            advance(block.count * block.thin)
            yield reached


def _chain_of(arrays: Arrays, chain: int) -> Arrays:
    return {name: array[chain] for name, array in arrays.items()}


def _advance(
    sampler: Sampler, task: tuple[Block, tuple[int, int, int], Arrays]
) -> tuple[Arrays, Arrays]:
    block, (seed, chain, iteration), before = task
    # On a copy, so that a task that is run twice gives the same.
    state = {name: array.copy() for name, array in before.items()}
    draws = sampler.advance(state, block, np.random.default_rng([seed, chain, 1 + iteration]))
    return state, draws | {"iteration": iteration + block.thin * np.arange(1, block.count + 1)}


def _stacked(chains: Any) -> Arrays:
    return {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}


def _with_draws(reached: Progress, drawn: Arrays, capacity: int) -> Arrays:
    draws = reached.draws
    if not draws:
        needed = 3 * capacity * sum(new[:, 0].nbytes for new in drawn.values())
        require_memory(needed, "keeping the draws", "use fewer `iterations`")
        draws = {
            name: np.zeros((len(new), capacity, *new.shape[2:]), new.dtype)
            for name, new in drawn.items()
        }
    for name, new in drawn.items():
        draws[name][:, reached.kept : reached.kept + new.shape[1]] = new
    return draws


def _thinned(reached: Progress) -> Progress:
    """Keep every second draw, the last among them."""
    kept = reached.kept // 2
    for array in reached.draws.values():
        array[:, :kept] = array[:, reached.kept % 2 + 1 :: 2]
    return replace(reached, kept=kept, thin=2 * reached.thin)


def evenly_spaced(available: int, wanted: int) -> NDArray[np.int64]:
    """The positions of `wanted` draws, or of all if there are fewer."""
    wanted = min(wanted, available)
    return (np.arange(1, wanted + 1) * available) // wanted - 1
