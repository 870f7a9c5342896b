"""The share of true splits missed on simulated alignments."""

from pathlib import Path

import numpy as np

import phylomds
from benchmarks import damage, peers
from benchmarks.harness import heading, missed, row, timed

HKY = "--model hky --kappa 4 --frequencies .3,.2,.2,.3"
GTR = "--model gtr --exchanges 1.3,4.5,.9,1.1,6.5,1 --frequencies .28,.2,.23,.29"
REGIMES = {
    "outbreak": f"--sites 2000 --depth .02 {HKY}",
    "medium": f"--sites 1000 --depth .2 {HKY}",
    "deep": f"--sites 500 --depth .6 {HKY}",
    "gamma rates": f"--sites 1500 --depth .3 --gamma .5 {GTR}",
    "fragments": f"--sites 1500 --depth .2 --gamma 1 {HKY}",
    "missing genes": "--sites 1 --depth .2",
    "masked genomes": f"--sites 10000 --depth .002 {HKY}",
}
REPLICATES = {50: 20, 500: 3}
PATIENCE = 180  # seconds


def simulate(regime, taxa, seed):
    options = f"--taxa {taxa} {REGIMES[regime]} --seed {seed}"
    timed(f"phylomds simulate {options} --tree-out true.nwk -o a.fa")
    alignment, rng = phylomds.read_sequences("a.fa"), np.random.default_rng(seed)
    if regime == "fragments":
        alignment = damage.in_fragments(alignment, rng)
    elif regime == "masked genomes":
        alignment = damage.masked(alignment, rng)
    elif regime == "missing genes":
        model = phylomds.substitution_model("hky", kappa=4)
        alignment = damage.with_missing_genes(phylomds.read_tree("true.nwk"), model, seed)
    phylomds.write_sequences("a.fa", alignment)
    phylomds.write_matrix("a.phy", phylomds.distance_matrix(alignment))


def missed_by(*builders):
    """Run (tree file, command) pairs side by side. One that is missing or too slow gives NaN."""
    jobs = [f"rm -f {tree}; timeout {PATIENCE} {command or 'true'} &" for tree, command in builders]
    timed(" ".join(jobs) + " wait")
    return [missed(tree) if Path(tree).exists() else np.nan for tree, _ in builders]


def errors(regime, taxa, seed):
    """Ours, NJ, FastME and FastTree. NJ and FastME get our own matrix."""
    simulate(regime, taxa, seed)
    return missed_by(
        ("ours", "phylomds run a.fa -o ours"),
        ("nj", "phylomds nj a.phy -o nj"),
        ("me", peers.fastme("a.phy", "me")),
        ("ft", peers.fasttree("a.fa", "ft")),
    )


def main():
    columns = ("ours", "NJ", "FastME", "FastTree -noml", "fewer than NJ", "fewer than the better")
    heading("True splits missed", "regime", "taxa x replicates", *columns)
    all_gains = []
    for regime in REGIMES:
        for taxa, replicates in REPLICATES.items():
            runs = [errors(regime, taxa, seed) for seed in range(1, replicates + 1)]
            ours, nj, *others = means = np.mean(runs, axis=0)
            all_gains.append(gains := (1 - ours / nj, 1 - ours / np.fmin(*others)))
            shares = (f"{share:.3f}".replace("nan", "") for share in means)
            row(regime, f"{taxa:,} x {replicates}", *shares, *(f"{x:.0%}" for x in gains))
    row("**mean**", *[None] * 5, *(f"{gain:.1%}" for gain in np.mean(all_gains, axis=0)))
