"""How far each program's topology is below the likelihood's, on every real alignment."""

import numpy as np

import phylomds
from benchmarks import peers
from benchmarks.harness import DATA, has_data, heading, row, timed

LEAST_TAXA = 50


def real_alignments():
    for path in [*sorted(DATA.glob("alignments/*")), DATA / "msa/crw_16S.fasta.gz"]:
        if "partitions" not in path.name:
            yield path.name.split(".")[0], phylomds.read_sequences(path)


def gaps(alignment):
    """Ours, FastME and FastTree, each with lengths and model refitted, below `run --refine`."""
    phylomds.write_sequences("a.fa", alignment)
    timed("phylomds distance a.fa > a.phy")
    best = phylomds.refine(alignment, phylomds.run(alignment))
    options = "-nt -noml" if alignment.alphabet.name == "dna" else "-noml"
    for command in (
        "phylomds run a.fa > t",
        peers.fastme("a.phy", "t"),
        peers.fasttree("a.fa", "t", options),
    ):
        if command and timed(command):
            refitted = phylomds.Refinement(best.model, "lengths")
            found = phylomds.refine(alignment, phylomds.read_tree("t"), refitted)
        yield best.log_likelihood - found.log_likelihood if command else np.nan


def main():
    if not has_data():
        return
    columns = ("ours", "FastME", "FastTree -noml", "ours / FastTree")
    heading("Log-likelihood below `run --refine`", "alignment", "taxa", *columns)
    ratios = []
    for name, alignment in real_alignments():
        if len(alignment) >= LEAST_TAXA:
            found = list(gaps(alignment))
            ratios.append(found[0] / found[2])
            row(name, f"{len(alignment):,}", *(f"{gap:,.0f}" for gap in found), f"{ratios[-1]:.2f}")
    row("**mean**", *[None] * 4, f"{np.mean(ratios):.2f}")
