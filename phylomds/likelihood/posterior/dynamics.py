"""Probabilistic-path Hamiltonian Monte Carlo (Dinh, Bilge, Zhang and Matsen 2017).

An edge moves in x, where length = unit (x + x^2 / 4). With the unit near one change per alignment,
x has about the same spread on every edge, long or short, and still reaches 0. There an inner edge
passes into one of the three topologies that meet.

The gradient jumps between topologies, so the dynamics follow a surrogate in which x is rounded off
below `smoothing`. The true energy decides acceptance.
"""

import math
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.surgery import beyond, interchange, is_leaf, set_length
from phylomds.likelihood.engine import Engine, differentiate, log_likelihood
from phylomds.runtime.jit import allocating_subroutine, inlined, subroutine

# A trajectory that crosses more often than this per edge has gone wild, and is rejected.
_MOST_CROSSINGS = 20


class Target(NamedTuple):
    """The posterior, with the likelihood raised to `power`."""

    power: float
    prior_mean: float
    unit: float


class _Path(NamedTuple):
    target: Target
    smoothing: float
    edges: Floats  # laid out like the lengths: each edge's number, which follows it through NNIs
    slopes: Floats
    places: Floats
    momenta: Floats
    masses: Floats
    forces: Floats


@inlined
def _rounded(place: float, smoothing: float) -> tuple[float, float]:
    """The surrogate's x, and its derivative."""
    if place >= smoothing:
        return place, 1.0
    return (place * place + smoothing * smoothing) / (2 * smoothing), place / smoothing


@subroutine
def _set_lengths(engine: Engine, path: _Path, smoothing: float) -> float:
    """Give the engine the path's lengths. Returns -ln prior, as a density in x."""
    energy, target = 0.0, path.target
    for node in range(len(engine.links)):
        engine.toward[node] = -1
        for slot in range(1 if is_leaf(engine.links, node) else 3):
            x = _rounded(path.places[int(path.edges[node, slot])], smoothing)[0]
            length = engine.lengths[node, slot] = target.unit * (x + x * x / 4)
            if engine.links[node, slot] > node:
                energy += length / target.prior_mean - math.log1p(x / 2)
    return energy


@subroutine
def _energy(engine: Engine, path: _Path) -> float:
    """The true Hamiltonian."""
    energy = _set_lengths(engine, path, 0.0) - path.target.power * log_likelihood(engine)
    for edge in range(len(path.places)):
        energy += path.momenta[edge] ** 2 / (2 * path.masses[edge])
    return energy


@subroutine
def _kick(engine: Engine, path: _Path, span: float) -> None:
    _set_lengths(engine, path, path.smoothing)
    differentiate(engine, path.slopes)
    target = path.target
    for node in range(len(engine.links)):
        for slot in range(3):
            if engine.links[node, slot] > node:
                edge = int(path.edges[node, slot])
                x, chain = _rounded(path.places[edge], path.smoothing)
                slope = target.power * path.slopes[node, slot] - 1 / target.prior_mean
                path.forces[edge] = chain * (slope * target.unit * (1 + x / 2) + 1 / (2 + x))
                path.momenta[edge] += span * path.forces[edge]


@allocating_subroutine
def _cross(engine: Engine, path: _Path, edge: int, rng: np.random.Generator) -> None:
    """An edge has reached 0. It enters a random topology if it has the energy, or turns back."""
    links, taxa = engine.links, len(engine.links) // 2 + 1
    path.momenta[edge], choice = -path.momenta[edge], int(3 * rng.random())
    if edge < taxa or choice == 2:
        return
    one = other = -1
    for node in range(taxa, len(links)):
        for slot in range(3):
            if path.edges[node, slot] == edge:
                one, other = node, links[node, slot]
    a, b = beyond(links, one, other)[0], beyond(links, other, one)[choice]
    _set_lengths(engine, path, path.smoothing)
    before = log_likelihood(engine)
    interchange(links, path.edges, one, a, other, b)
    _set_lengths(engine, path, path.smoothing)
    rise = path.target.power * (before - log_likelihood(engine))
    squared = path.momenta[edge] ** 2 - 2 * path.masses[edge] * rise
    if squared > 0:
        path.momenta[edge] = math.sqrt(squared)
    else:
        interchange(links, path.edges, one, b, other, a)


@allocating_subroutine
def _drift(engine: Engine, path: _Path, span: float, rng: np.random.Generator) -> bool:
    """Move for a time, taking the crossings in their order. Returns False if it gave up."""
    for _ in range(_MOST_CROSSINGS * len(path.places)):
        time, first = span, -1
        for edge in range(len(path.places)):
            speed = -path.momenta[edge] / path.masses[edge]
            if speed > 0 and path.places[edge] < time * speed:
                time, first = path.places[edge] / speed, edge
        for edge in range(len(path.places)):
            moved = path.places[edge] + time * path.momenta[edge] / path.masses[edge]
            path.places[edge] = 0.0 if edge == first else max(0.0, moved)
        if first < 0:
            return True
        span -= time
        _cross(engine, path, first, rng)
    return False


@allocating_subroutine
def trajectory(
    engine: Engine,
    target: Target,
    masses: Floats,
    step: float,
    steps: int,
    rng: np.random.Generator,
    forces: Floats,
) -> float:
    """Move the engine's tree along one path, and return ln of its Metropolis ratio.

    `masses` and `forces` are by edge, the leaves' first. Inner edges must share one mass.
    """
    links, count = engine.links, len(masses)
    layouts = np.zeros(links.shape), np.zeros(links.shape)
    # Smoothing over about one step's distance hides the jumps from the integrator.
    smoothing = step / math.sqrt(masses[count - 1])
    path = _Path(target, smoothing, *layouts, np.empty(count), np.empty(count), masses, forces)
    edge = 0
    for node in range(len(links)):
        for slot in range(3):
            if links[node, slot] > node:
                set_length(links, path.edges, node, links[node, slot], float(edge))
                path.places[edge] = 2 * math.sqrt(1 + engine.lengths[node, slot] / target.unit) - 2
                path.momenta[edge] = rng.standard_normal() * math.sqrt(masses[edge])
                edge += 1
    before = _energy(engine, path)
    _kick(engine, path, step / 2)
    for left in range(steps, 0, -1):
        if not _drift(engine, path, step, rng):
            return -math.inf
        _kick(engine, path, step if left > 1 else step / 2)
    return before - _energy(engine, path)
