"""Measured peaks, and whether `--memory` lets through what fits and refuses what does not."""

from benchmarks.harness import heading, row, timed

TOO_LITTLE, ENOUGH = 0.7, 1.4
INPUTS = (
    "phylomds simulate --taxa 5000 --sites 1500 --gamma 1 --tree-out 5k.nwk -o 5k.fa",
    "phylomds simulate --taxa 50000 --sites 1500 --tree-out 50k.nwk -o 50k.fa",
    "phylomds simulate --taxa 50000 --sites 1 --seed 2 --tree-out other.nwk -o x",
    "phylomds simulate --taxa 200 --sites 20000 --gamma 1 -o wide.fa",
    "phylomds simulate --taxa 5000 --sites 1 --shape caterpillar --tree-out ladder.nwk -o x",
    "phylomds distance 5k.fa -o 5k.phy; head -n 4000 5k.fa | phylomds distance -o 2k.phy",
)
JOBS = {
    "`run`, 5,000 taxa x 1,500 sites": "run 5k.fa",
    "`run --method large`, 5,000": "run 5k.fa --method large",
    "`run`, 50,000": "run 50k.fa",
    "`run --refine`, 5,000": "run 5k.fa --refine",
    "`run --refine`, 200 x 20,000": "run wide.fa --refine",
    "`distance`, 5,000": "distance 5k.fa",
    "`nj`, 5,000": "nj 5k.phy",
    "`mds --dims 2`, 5,000": "mds 5k.phy --dims 2",
    "`mds`, 2,000": "mds 2k.phy",
    "`run --refit`, 2,000": "run 2k.phy --refit",
    "`compare --metric path`, 5,000": "compare 5k.nwk 5k.nwk --metric path",
    "`compare --metric clustering`, 5,000": "compare 5k.nwk 5k.nwk --metric clustering",
    "`consensus --method greedy`, 2 x 50,000": "consensus 50k.nwk other.nwk --method greedy",
    "`plot` as text, a caterpillar of 5,000": "plot ladder.nwk",
}


def outcome(job, gigabytes):
    try:
        peak = timed(f"phylomds {job} --memory {gigabytes * 1e9 / 2**20:.0f}M > x").gigabytes
    except RuntimeError as error:
        if "of memory" not in str(error):
            raise
        return "refused"
    return "runs" if peak <= gigabytes else "exceeds it"


def main():
    for command in INPUTS:
        timed(command)
    heading("Memory", "job", "peak, GB", f"given {TOO_LITTLE} of that", f"given {ENOUGH} times")
    for label, job in JOBS.items():
        peak = timed(f"phylomds {job} > x").gigabytes
        row(label, f"{peak:.2f}", outcome(job, TOO_LITTLE * peak), outcome(job, ENOUGH * peak))
