"""The share of true splits missed on simulated alignments."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import phylomds
from benchmarks import peers
from benchmarks.harness import heading, missed, row, timed
from phylomds.distances.packed import Packed, count_pairs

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
PATIENCE = 180  # seconds


def break_into_fragments(path, seed):
    """Leave half of the sequences a random window of 20% to 50% of the sites."""
    sequences, rng = phylomds.read_sequences(path), np.random.default_rng(seed)
    rows, sites = list(sequences.rows), sequences.site_count()
    for index in rng.permutation(len(rows))[: len(rows) // 2]:
        width = int(sites * rng.uniform(0.2, 0.5))
        start = rng.integers(sites - width + 1)
        rows[index] = (b"-" * start + rows[index][start : start + width]).ljust(sites, b"-")
    phylomds.write_sequences(path, replace(sequences, rows=tuple(rows)))


def plain_matrix(alignment, target):
    """JC69 as other programs give it, with the mean for the cells that they leave undefined."""
    sequences = phylomds.read_sequences(alignment)
    everyone = slice(0, len(sequences))
    shared, differing = count_pairs(Packed.of(sequences).planes, everyone, everyone)
    with np.errstate(all="ignore"):
        values = -0.75 * np.log(1 - differing / shared / 0.75)
    values[~np.isfinite(values)] = values[np.isfinite(values)].mean()
    phylomds.write_matrix(target, phylomds.DistanceMatrix.from_array(sequences.names, values))


def missed_by_peers(*builders):
    """Run (tree file, command) pairs side by side. One that is missing or too slow gives NaN."""
    jobs = [f"rm -f {tree}; timeout {PATIENCE} {command or 'true'} &" for tree, command in builders]
    timed(" ".join(jobs) + " wait")
    return [missed(tree) if Path(tree).exists() else np.nan for tree, _ in builders]


def errors(regime, taxa, seed):
    """Ours, NJ, FastME and FastTree; then the same where NJ and FastME get our own matrix."""
    options = f"--taxa {taxa} {REGIMES[regime]} --seed {seed}"
    timed(f"phylomds simulate {options} --tree-out true.nwk -o a.fa")
    if regime == "fragments":
        break_into_fragments("a.fa", seed)
    plain_matrix("a.fa", "a.phy")
    ours = ("ours", "phylomds run a.fa -o ours")
    nj, fastme = ("nj", "phylomds nj a.phy -o nj"), ("me", peers.fastme("a.phy", "me"))
    found = helped = missed_by_peers(ours, nj, fastme, ("ft", peers.fasttree("a.fa", "ft")))
    if regime == "fragments":
        timed("phylomds distance a.fa -o a.phy")
        helped = [found[0], *missed_by_peers(nj, fastme), found[3]]
    return found, helped


def report(label, size, means):
    ours, nj, *others = means
    gains = 1 - ours / nj, 1 - ours / np.fmin(*others)
    row(label, size, *(f"{x:.3f}".replace("nan", "") for x in means), *(f"{x:.0%}" for x in gains))
    return gains


def main():
    columns = ("ours", "NJ", "FastME", "FastTree -noml", "fewer than NJ", "fewer than the better")
    heading("True splits missed", "regime", "taxa x replicates", *columns)
    gains, gains_if_helped = [], []
    for regime in REGIMES:
        for taxa, replicates in REPLICATES.items():
            runs = [errors(regime, taxa, seed) for seed in range(1, replicates + 1)]
            (found, helped), size = np.mean(runs, axis=0), f"{taxa:,} x {replicates}"
            gains.append(report(regime, size, found))
            is_helped = regime == "fragments"
            gains_if_helped.append(
                report("... on our matrix", size, helped) if is_helped else gains[-1]
            )
    for label, each in (("**mean**", gains), ("... on our matrix", gains_if_helped)):
        row(label, *[None] * 5, *(f"{gain:.1%}" for gain in np.mean(each, axis=0)))
