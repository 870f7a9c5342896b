"""The share of true splits missed on simulated alignments."""

from dataclasses import replace

import numpy as np

import phylomds
from benchmarks import peers
from benchmarks.harness import heading, missed, row, timed

HKY = "--model hky --kappa 4 --frequencies .3,.2,.2,.3"
GTR = "--model gtr --exchanges 1.3,4.5,.9,1.1,6.5,1 --frequencies .28,.2,.23,.29"
REGIMES = {
    "outbreak": f"--sites 2000 --depth .02 {HKY}",
    "medium": f"--sites 1000 --depth .2 {HKY}",
    "deep": f"--sites 500 --depth .6 {HKY}",
    "gamma rates": f"--sites 1500 --depth .3 --gamma .5 {GTR}",
    "fragments": f"--sites 1500 --depth .2 --gamma 1 {HKY}",
}
REPLICATES = {50: 20, 500: 3, 5000: 1}


def break_into_fragments(path, seed):
    """Leave half of the sequences a random window of 20% to 50% of the sites."""
    sequences, rng = phylomds.read_sequences(path), np.random.default_rng(seed)
    rows, sites = list(sequences.rows), sequences.site_count()
    for index in rng.permutation(len(rows))[: len(rows) // 2]:
        width = int(sites * rng.uniform(0.2, 0.5))
        start = rng.integers(sites - width + 1)
        rows[index] = (b"-" * start + rows[index][start : start + width]).ljust(sites, b"-")
    phylomds.write_sequences(path, replace(sequences, rows=tuple(rows)))


def errors(regime, taxa, seed):
    options = f"--taxa {taxa} {REGIMES[regime]} --seed {seed}"
    timed(f"phylomds simulate {options} --tree-out true.nwk -o a.fa")
    if regime == "fragments":
        break_into_fragments("a.fa", seed)
    # The distance methods get our matrix: they cannot run on one with undefined cells.
    timed(
        "phylomds run a.fa -o ours.nwk; phylomds distance a.fa | tee a.phy | phylomds nj -o nj.nwk"
    )
    others = {"me.nwk": peers.fastme("a.phy", "me.nwk"), "ft.nwk": peers.fasttree("a.fa", "ft.nwk")}
    timed(" ".join(f"{command} &" for command in others.values() if command) + " wait")
    found = [missed(tree) if command else np.nan for tree, command in others.items()]
    return missed("ours.nwk"), missed("nj.nwk"), *found


def main():
    columns = ("ours", "NJ", "FastME", "FastTree -noml", "fewer than NJ", "fewer than the better")
    heading("True splits missed", "regime", "taxa x replicates", *columns)
    gains = []
    for regime in REGIMES:
        for taxa, replicates in REPLICATES.items():
            runs = [errors(regime, taxa, seed) for seed in range(1, replicates + 1)]
            ours, nj, *others = means = np.mean(runs, axis=0)
            gains.append((1 - ours / nj, 1 - ours / np.fmin(*others)))
            shown = [f"{x:.3f}" for x in means] + [f"{x:.0%}" for x in gains[-1]]
            row(regime, f"{taxa:,} x {replicates}", *shown)
    row("**mean**", *[None] * 5, *(f"**{gain:.1%}**" for gain in np.mean(gains, axis=0)))
