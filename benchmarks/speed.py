"""Whole processes, from text to text, on alignments of 1,500 sites."""

import sys
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import THREADS, program, race, race_heading, timed

BARE_KERNEL = "import numba\n@numba.njit(cache=True)\ndef f(x):\n    return x + 1\nf(1)\n"


def simulate(taxa):
    timed(
        f"phylomds simulate --taxa {taxa} --sites 1500 --depth .3 --gamma 1 --seed 7 -o {taxa}.fa"
    )
    return f"{taxa}.fa"


def main():
    race_heading("Speed")
    tiny, small, usual, large = map(simulate, (12, 2000, 5000, 20000))
    run = f"phylomds run {usual}"
    race("`run`, 5,000 taxa", run, "RapidNJ", peers.rapidnj(f"{usual} -i fa -a jc"))
    race("`run`, 5,000", run, "FastTree -noml", peers.fasttree(usual, "t.nwk"), peer_repeats=1)
    call = f"import phylomds as p; p.write_trees('-', [p.run(p.read_sequences('{usual}'))])"
    race("`phylomds.run` from Python, 5,000", f'{sys.executable} -c "{call}"')
    race(
        "`run`, 20,000",
        f"phylomds run {large}",
        "RapidNJ",
        peers.rapidnj(f"{large} -i fa -a jc"),
        peer_repeats=1,
    )

    distance = f"rm -f d.phy; phylomds distance {usual} > d.phy"
    pairsnp = program("pairsnp") and f"rm -f d; pairsnp -t {THREADS} {usual} > d"
    race("`distance`, 5,000", distance, "pairsnp", pairsnp)
    rapidnj = peers.rapidnj(f"{usual} -i fa -a jc -o m")
    race("`distance`, 5,000", distance, "RapidNJ -o m", rapidnj and f"rm -f d; {rapidnj} > d")
    race("`nj`, 5,000", "phylomds nj d.phy", "RapidNJ", peers.rapidnj("d.phy -i pd"))
    quicktree = program("quicktree") and "quicktree -in m -upgma d.phy"
    race("`upgma`, 5,000", "phylomds upgma d.phy", "QuickTree", quicktree, peer_repeats=1)
    race("`mds --dims 2`, 5,000", "phylomds mds --dims 2 d.phy")

    pipe = f"phylomds distance {small} | phylomds mds | phylomds steiner"
    race("the three-stage pipe, 2,000", pipe, "our `run`", f"phylomds run {small}")
    Path("bare.py").write_text(BARE_KERNEL)
    timed(bare := f"{sys.executable} bare.py")
    race("`run`, 12", f"phylomds run {tiny}", "a cached numba kernel", bare, repeats=5)
    first = f"rm -rf cache; PHYLOMDS_CACHE_DIR=cache phylomds run {tiny}"
    race("first-ever `run`, 12", first, "a cached numba kernel", bare)
