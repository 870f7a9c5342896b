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
from phylomds.likelihood.engine import Engine, differentiate, log_likelihood, set_tree
from phylomds.likelihood.moves import Climb, is_allowed
from phylomds.runtime.jit import allocating_subroutine, inlined, subroutine
from phylomds.tree.binary import BinaryTree, beyond, interchange, is_leaf, set_length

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
    tree: BinaryTree
    numbered: BinaryTree  # the same, with each edge's number for its length
    gradient: Floats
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
    """Give the engine the path's tree. Returns -ln prior, as a density in x."""
    energy, target, (adjacency, lengths) = 0.0, path.target, path.tree
    for node in range(len(adjacency)):
        for slot in range(1 if is_leaf(adjacency, node) else 3):
            x = _rounded(path.places[int(path.numbered.lengths[node, slot])], smoothing)[0]
            length = lengths[node, slot] = target.unit * (x + x * x / 4)
            if adjacency[node, slot] > node:
                energy += length / target.prior_mean - math.log1p(x / 2)
    set_tree(engine, path.tree)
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
    differentiate(engine, path.gradient)
    target = path.target
    for node in range(len(path.tree.adjacency)):
        for slot in range(3):
            if path.tree.adjacency[node, slot] > node:
                edge = int(path.numbered.lengths[node, slot])
                x, chain = _rounded(path.places[edge], path.smoothing)
                slope = target.power * path.gradient[node, slot] - 1 / target.prior_mean
                path.forces[edge] = chain * (slope * target.unit * (1 + x / 2) + 1 / (2 + x))
                path.momenta[edge] += span * path.forces[edge]


@allocating_subroutine
def _cross(engine: Engine, limits: Climb, path: _Path, edge: int, rng: np.random.Generator) -> None:
    """An edge has reached 0. It enters a random topology if it has the energy, or turns back."""
    adjacency, taxa = path.tree.adjacency, len(path.tree.adjacency) // 2 + 1
    path.momenta[edge], choice = -path.momenta[edge], int(3 * rng.random())
    if edge < taxa or choice == 2:
        return
    one = other = -1
    for node in range(taxa, len(adjacency)):
        for slot in range(3):
            if path.numbered.lengths[node, slot] == edge:
                one, other = node, adjacency[node, slot]
    a, b = beyond(adjacency, one, other)[0], beyond(adjacency, other, one)[choice]
    _set_lengths(engine, path, path.smoothing)
    before = log_likelihood(engine)
    interchange(path.numbered, one, a, other, b)
    _set_lengths(engine, path, path.smoothing)
    rise = path.target.power * (before - log_likelihood(engine))
    squared = path.momenta[edge] ** 2 - 2 * path.masses[edge] * rise
    if squared > 0 and is_allowed(limits, adjacency):
        path.momenta[edge] = math.sqrt(squared)
    else:
        interchange(path.numbered, one, b, other, a)


@allocating_subroutine
def _drift(
    engine: Engine, limits: Climb, path: _Path, span: float, rng: np.random.Generator
) -> bool:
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
        _cross(engine, limits, path, first, rng)
    return False


@allocating_subroutine
def trajectory(
    engine: Engine,
    limits: Climb,
    target: Target,
    masses: Floats,
    leapfrog: tuple[float, int],
    rng: np.random.Generator,
    forces: Floats,
) -> float:
    """Move the engine's tree along one path, and return ln of its Metropolis ratio.

    `leapfrog` is the size and number of the steps. `masses` and `forces` are by edge,
    the leaves' first. Inner edges must share one mass.
    """
    adjacency, count, (step, steps) = engine.tree.adjacency.copy(), len(masses), leapfrog
    # Smoothing over about one step's distance hides the jumps from the integrator.
    smoothing = step / math.sqrt(masses[count - 1])
    path = _Path(
        target,
        smoothing,
        tree=BinaryTree(adjacency, np.zeros(adjacency.shape)),
        numbered=BinaryTree(adjacency, np.zeros(adjacency.shape)),
        gradient=np.zeros(adjacency.shape),
        places=np.empty(count),
        momenta=np.empty(count),
        masses=masses,
        forces=forces,
    )
    edge = 0
    for node in range(len(adjacency)):
        for slot in range(3):
            if adjacency[node, slot] > node:
                set_length(path.numbered, node, adjacency[node, slot], float(edge))
                path.places[edge] = (
                    2 * math.sqrt(1 + engine.tree.lengths[node, slot] / target.unit) - 2
                )
                path.momenta[edge] = rng.standard_normal() * math.sqrt(masses[edge])
                edge += 1
    before = _energy(engine, path)
    _kick(engine, path, step / 2)
    for left in range(steps, 0, -1):
        if not _drift(engine, limits, path, step, rng):
            return -math.inf
        _kick(engine, path, step if left > 1 else step / 2)
    return before - _energy(engine, path)
