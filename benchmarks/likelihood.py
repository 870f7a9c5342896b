"""`run --refine` beside VeryFastTree, FastTree and IQ-TREE."""

from itertools import product

from benchmarks import peers
from benchmarks.harness import DATA, has_data, heading, missed, row, timed

LARGE = ("zilla_rbcL_500", "raxml_714", "rbcL_2445")
SEEDS = (21, 22, 23)


def simulated():
    columns = "ours, s", "GB", "missed", "VeryFastTree, s", "missed", "speed-up"
    heading("Simulated, with gamma rates", "alignment", "seed", *columns)
    kinds = (
        ("DNA, 5,000 x 1,500", "--taxa 5000 --sites 1500 --depth .3", "-nt -gtr"),
        ("protein, 2,000 x 400", "--taxa 2000 --sites 400 --depth .6 --model lg", "-lg"),
    )
    for (label, simulation, options), seed in product(kinds, SEEDS):
        timed(f"phylomds simulate {simulation} --gamma 1 --seed {seed} -o a.fa --tree-out true.nwk")
        own, peer = timed("phylomds run --refine a.fa > ours"), [None] * 3
        if command := peers.veryfasttree("a.fa", "theirs", options):
            seconds = timed(command).seconds
            peer = seconds, missed("theirs"), seconds / own.seconds
        row(label, seed, *own, missed("ours"), *peer)


def real(names=None):
    columns = "ours, s", "ours", "ahead of FastTree", "of `iqtree2 -fast`", "its time, s"
    heading("Real alignments, rescored by IQ-TREE", "alignment", *columns)
    for path in sorted((DATA / "alignments").glob("*.fasta*")):
        if (name := path.name.split(".")[0]) not in (names or [name]):
            continue
        model, options = ("LG+G", "-lg") if "protein" in name else ("GTR+G", "-nt -gtr")
        # The programs agree on what - means.
        timed(f"gzip -dcf {path} | sed '/^>/!s/[.*?]/-/g' > a.fa")
        seconds = timed("phylomds run --refine a.fa > ours").seconds
        own, fast, command = peers.rescored("ours", model), [None] * 2, None
        if name in LARGE:
            fast[1] = timed(peers.iqtree(f"-s a.fa -m {model} -fast")).seconds
            timed("cp iq.treefile theirs")
            fast[0] = f"{own - peers.rescored('theirs', model):.1f}"
        if command := peers.fasttree("a.fa", "theirs", options):
            timed(command)
        lead = command and f"{own - peers.rescored('theirs', model):.1f}"
        row(name, seconds, f"{own:.1f}", lead, *fast)


def main():
    simulated()
    if has_data() and peers.iqtree(""):
        real()
