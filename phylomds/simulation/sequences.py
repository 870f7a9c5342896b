"""Sequences evolved along a tree."""

import numpy as np

from phylomds.data.arrays import Bytes, Floats
from phylomds.data.sequences import Sequences
from phylomds.data.substitution import SubstitutionModel, substitution_model
from phylomds.data.tree import Tree
from phylomds.errors import DataError, OptionError
from phylomds.runtime.resources import require_memory

# After this many events a site has forgotten its state, so more need not be drawn.
_MOST_EVENTS = 500


def evolve(
    tree: Tree,
    sites: int,
    model: SubstitutionModel | None = None,
    *,
    gamma: float | None = None,
    seed: int = 1,
) -> Sequences:
    """An alignment of the leaves. With `gamma`, the sites' rates have that shape."""
    if sites < 1 or (gamma is not None and not 0 < gamma < np.inf):
        raise OptionError("the number of sites and the gamma shape must be positive")
    if not (np.isfinite(tree.lengths[:-1]) & (tree.lengths[:-1] >= 0)).all():
        raise DataError("every branch of the tree needs a length of 0 or more")
    require_memory((3.0 * len(tree) + 40) * sites, "this simulation", "ask for less")
    model = model or substitution_model()
    rng = np.random.default_rng([seed, 1])
    process = _Process(model, rng)
    rates = rng.gamma(gamma, 1 / gamma, sites) if gamma else np.ones(sites)
    states = {tree.root: process.stationary(sites)}
    for node in range(tree.root - 1, -1, -1):
        states[node] = process.run(states[tree.parents[node]], rates * tree.lengths[node])
    letters = model.alphabet.states.ljust(256)
    rows = tuple(states.pop(leaf).tobytes().translate(letters) for leaf in range(len(tree)))
    return Sequences(tree.names, rows, model.alphabet)


class _Process:
    """Substitution by uniformisation: events come at one rate, and some change nothing."""

    def __init__(self, model: SubstitutionModel, rng: np.random.Generator) -> None:
        rates = model.rates()
        self._rng, self._frequencies = rng, model.frequencies
        self._event_rate = 1.25 * -rates.diagonal().min()
        self._thresholds = np.cumsum(np.eye(len(rates)) + rates / self._event_rate, axis=1)[:, :-1]

    def stationary(self, sites: int) -> Bytes:
        states = self._rng.choice(len(self._frequencies), sites, p=self._frequencies)
        return states.astype(np.uint8)

    def run(self, states: Bytes, times: Floats) -> Bytes:
        """The states after each site has evolved for its own time."""
        states = states.copy()
        events = self._rng.poisson(np.minimum(times * self._event_rate, _MOST_EVENTS))
        sites = np.flatnonzero(events)
        while len(sites):
            draws = self._rng.random((len(sites), 1))
            states[sites] = (draws >= self._thresholds[states[sites]]).sum(axis=1)
            events[sites] -= 1
            sites = sites[events[sites] > 0]
        return states
