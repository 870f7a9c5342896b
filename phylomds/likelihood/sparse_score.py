"""The exact likelihood of sparse genomes.

The sites of one reference base are taken in order. From one to the next, only a few leaves change,
so only the partials between those and the root are updated. They are kept as logarithms, in which
one child's share of a polytomy can be replaced.
"""

import math
from typing import NamedTuple

import numpy as np

from phylomds.data.alphabets import DNA, state_sets
from phylomds.data.arrays import Floats, Ints
from phylomds.data.sparse_rows import BASES, SparseRows
from phylomds.likelihood.engine import SHORTEST
from phylomds.likelihood.site_models import process_for, site_rates
from phylomds.options.model import Model
from phylomds.runtime.jit import kernel, subroutine
from phylomds.runtime.threads import parallel_map
from phylomds.tree.tree import Tree


class _Sweep(NamedTuple):
    parents: Ints
    matrices: Floats  # (nodes, 4, 4). Each row of the root's is the frequencies
    below: Floats  # (nodes + 1, 4): the partials at each node; the last is the site's likelihood
    sent: Floats  # (nodes, 4): the same, at the top of its edge
    waiting: Ints  # for each node, its children that are out of date


def sparse_log_likelihood(tree: Tree, rows: SparseRows, model: Model) -> float:
    """The rows are in the order of the leaves, and their reference has only bases."""
    tree = tree.collapsed(tree.lengths == 0)
    process = process_for(model)
    mixture = site_rates(model)
    values, right, left = process.spectrum()
    sites, weights = rows.distinct_sites()

    def of_base(state: int) -> float:
        is_own = rows.reference[sites] == BASES[state]
        own, nodes = rows.of_sites(sites[is_own]), len(tree.parents)
        events, logs = _events(own, state), np.empty((len(mixture.rates), own.sites))
        for category, rate in enumerate(mixture.rates):
            lost = np.expm1(np.outer(rate * np.fmax(tree.lengths, SHORTEST), values))
            matrices = np.maximum(np.eye(4) + (right * lost[:, None]) @ left, 1e-200)
            matrices[-1] = process.frequencies
            scratch = np.zeros((nodes + 1, 4)), np.zeros((nodes, 4)), np.zeros(nodes + 1, np.int64)
            _sweep(_Sweep(tree.parents, matrices, *scratch), events, logs[category])
        total = np.logaddexp.reduce(logs + np.log(mixture.weights)[:, None])
        if model.invariant:
            total = np.logaddexp(total, _invariant_logs(own, model.invariant * process.frequencies))
        return float(total @ weights[is_own])

    return sum(parallel_map(of_base, range(len(BASES))))


def _events(rows: SparseRows, state: int) -> Ints:
    """Rows of (site, taxon, its possible states from there on), in the order of the sites."""
    sites = np.concatenate([np.zeros(len(rows), np.int64), rows.stops, rows.starts])
    taxa = np.concatenate([np.arange(len(rows)), rows.owners, rows.owners])
    sets = np.append(
        np.full(len(rows) + len(rows.stops), 1 << state), state_sets(DNA)[rows.symbols]
    )
    return np.column_stack([sites, taxa, sets])[np.argsort(sites, kind="stable")]


def _invariant_logs(rows: SparseRows, shares: Floats) -> Floats:
    chances, sets = np.zeros(rows.sites), state_sets(DNA)[rows.symbols]
    for state, share in enumerate(shares):
        agreeing = rows.only(sets >> state & 1 == 1).depth()
        agreeing += (rows.reference == BASES[state]) * (len(rows) - rows.depth())
        chances += share * (agreeing == len(rows))
    return np.log(chances, out=np.full(rows.sites, -np.inf), where=chances > 0)


@subroutine
def _send(sweep: _Sweep, node: int) -> None:
    below, matrix = sweep.below[node], sweep.matrices[node]
    top = max(below[0], below[1], below[2], below[3])
    a, c = math.exp(below[0] - top), math.exp(below[1] - top)
    g, t = math.exp(below[2] - top), math.exp(below[3] - top)
    for state in range(4):
        row = matrix[state]
        value = top + math.log(row[0] * a + row[1] * c + row[2] * g + row[3] * t)
        sweep.below[sweep.parents[node], state] += value - sweep.sent[node, state]
        sweep.sent[node, state] = value


@kernel
def _sweep(sweep: _Sweep, events: Ints, logs: Floats) -> None:
    first, waiting = 0, sweep.waiting
    for site in range(len(logs)):
        stop = first
        while stop < len(events) and events[stop, 0] == site:
            node = events[stop, 1]
            for state in range(4):
                sweep.below[node, state] = 0.0 if events[stop, 2] >> state & 1 else -math.inf
            stop, waiting[node] = stop + 1, waiting[node] + 1
            while node >= 0 and waiting[node] == 1:
                node = sweep.parents[node]
                waiting[node] += 1
        for event in range(first, stop):
            node = events[event, 1]
            waiting[node] -= 1
            while node >= 0 and not waiting[node]:
                _send(sweep, node)
                node = sweep.parents[node]
                waiting[node] -= 1
        first, logs[site] = stop, sweep.below[-1, 0]
