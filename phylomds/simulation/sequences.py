"""Sequences evolved along a tree."""

import numpy as np

from phylomds.checks import require_type
from phylomds.data.alphabets import ALPHABETS
from phylomds.data.arrays import Bytes, Floats
from phylomds.data.sequences import Sequences
from phylomds.errors import OptionError
from phylomds.models.substitution import SubstitutionModel, substitution_model
from phylomds.runtime.resources import require_memory
from phylomds.simulation.trees import require_lengths
from phylomds.tree.tree import Tree

# After this many events a site has forgotten its state, so more need not be drawn.
_MOST_EVENTS = 500


def evolve(
    tree: Tree,
    sites: int,
    model: SubstitutionModel | None = None,
    *,
    gamma: float | None = None,
    indel_rate: float = 0.0,
    indel_length: float = 3.0,
    seed: int = 1,
) -> Sequences:
    """Simulate the sequences of a tree's leaves. They are aligned unless there are indels.

    Args:
        tree: With lengths in substitutions per site.
        sites: The length at the root.
        model: From `substitution_model`; by default JC69.
        gamma: The shape of the sites' rates, if they are to vary.
        indel_rate: Indels for each substitution, half of them insertions.
        indel_length: Their mean length, which is geometric.
        seed: For the random choices.

    Example:
        >>> evolve(phylomds.random_tree(5), 100).site_count()
        100
    """
    require_type("tree", tree, Tree)
    if not (0 <= indel_rate <= 1 and 1 <= indel_length <= 1000):
        raise OptionError("the indel rate must be from 0 to 1, and the length from 1 to 1,000")
    if sites < 1 or (gamma is not None and not 0 < gamma < np.inf):
        raise OptionError("the number of sites and the gamma shape must be positive")
    require_lengths(tree)
    require_memory((3.0 * len(tree) + 40) * sites, "this simulation", "ask for less")
    model = model or substitution_model()
    rng = np.random.default_rng([seed, 1])
    process = _Process(model, rng)

    def new_sites(count: int) -> tuple[Bytes, Floats]:
        rates = rng.gamma(gamma, 1 / gamma, count) if gamma else np.ones(count)
        return process.stationary(count), rates

    at_node = {tree.root: new_sites(sites)}
    for node in range(tree.root - 1, -1, -1):
        (states, rates), length = at_node[tree.parents[node]], tree.lengths[node]
        states = process.run(states, rates * length)
        for _ in range(rng.poisson(indel_rate * min(length, 10) * len(states))):
            start, count = int(rng.integers(len(states))), int(rng.geometric(1 / indel_length))
            inserted, deleted = (
                (count, 0)
                if rng.random() < 0.5
                else (0, min(count, len(states) - start, len(states) - 1))
            )
            new_states, new_rates = new_sites(inserted)
            states = np.concatenate([states[:start], new_states, states[start + deleted :]])
            rates = np.concatenate([rates[:start], new_rates, rates[start + deleted :]])
        at_node[node] = states, rates
    letters = (alphabet := ALPHABETS[model.alphabet]).states.ljust(256)
    rows = tuple(at_node.pop(leaf)[0].tobytes().translate(letters) for leaf in range(len(tree)))
    return Sequences(tree.names, rows, alphabet)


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
