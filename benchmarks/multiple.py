"""Multiple alignments beside MAFFT, MUSCLE and FAMSA, and the trees that follow from them."""

import sys
from pathlib import Path

import numpy as np

import phylomds
from benchmarks import peers
from benchmarks.accuracy import HKY
from benchmarks.harness import (
    DATA,
    THREADS,
    has_data,
    has_module,
    heading,
    missed,
    program,
    row,
    timed,
)
from benchmarks.references import archive, recovered, reference_sets
from benchmarks.unaligned import ragged

# The parameters were chosen on the odd sets; these are even ones.
SETS = {"balibase3": 10, "balifam1000_half": 2, "balifam10000_six": 1, "crw_16S": 1}
INDELS = {
    "DNA, shallow": f"--sites 1000 --depth .05 --gamma 1 {HKY}",
    "DNA, deep": f"--sites 1000 --depth .3 --gamma 1 {HKY}",
    "protein": "--sites 400 --depth .6 --gamma 1 --model lg",
}


def mafft(source="a.fa"):
    return f"mafft --auto --anysymbol --quiet --thread {THREADS} {source} > m.fa"


def famsa(source="a.fa"):
    script = (
        f"import sys, pyfamsa as f; text = open('{source}').read().split();"
        " rows = [f.Sequence(n[1:].encode(), r.encode()) for n, r in zip(text[::2], text[1::2])];"
        f" done = f.Aligner(threads={THREADS}).align(rows);"
        " print(*(f'>{r.id.decode()} \\n{r.sequence.decode()}' for r in done), sep='\\n')"
    )
    return f'{sys.executable} -c "{script}" > m.fa'


def aligners(name):
    is_small = name == "balibase3"
    yield "ours", "phylomds align a.fa -o m.fa"
    if is_small:
        yield "`--thorough`", "phylomds align a.fa --thorough -o m.fa"
    if "10000" not in name and program("mafft"):
        yield "MAFFT `--auto`", mafft()
    if is_small and program("muscle"):
        yield "MUSCLE5", f"muscle -align a.fa -output m.fa -threads {THREADS}"
    if name != "crw_16S" and has_module("pyfamsa"):
        yield "FAMSA2", famsa()


def references():
    heading("Reference alignments", "data", "sets", "program", "SP", "TC", "s in all")
    for name, step in SETS.items():
        sets = list(reference_sets(name))[::step]
        for label, command in aligners(name):
            found = []
            for _, loose, reference in sets:
                phylomds.write_sequences("a.fa", loose)
                seconds = timed(command).seconds
                found.append((*recovered(phylomds.read_sequences("m.fa"), reference), seconds))
            pairs, columns, seconds = np.mean(found, axis=0)
            row(name, len(sets), label, f"{pairs:.3f}", f"{columns:.3f}", seconds * len(sets))


def simulated(options, taxa, replicates):
    for seed in range(1, replicates + 1):
        simulate = f"phylomds simulate --taxa {taxa} {options} --indel-rate .08 --seed {seed}"
        timed(f"{simulate} --tree-out true.nwk -o a.fa")
        phylomds.write_sequences("a.fa", ragged(phylomds.read_sequences("a.fa"), seed))
        yield


def swisstree():
    files = archive("swisstree")
    for folder in sorted({path.parent for path in files}):
        Path("a.fa").write_text(files[folder / "sequences.fa"])
        Path("true.nwk").write_text(files[folder / "tree.ids.newick"])
        yield


def trees(label, inputs, kind):
    found = []
    for _ in inputs:
        aligning, own = timed(mafft()).seconds, []
        for command, before in (
            ("phylomds run a.fa -o t.nwk", 0),
            (peers.fasttree("m.fa", "t.nwk", f"{kind} -noml"), aligning),
            ("phylomds run a.fa --refine -o t.nwk", 0),
            (peers.fasttree("m.fa", "t.nwk", kind), aligning),
        ):
            own.append((before + timed(command).seconds, missed("t.nwk")))
        found.append(own)
    row(label, *(f"{error:.3f} ({seconds:.3g} s)" for seconds, error in np.mean(found, axis=0)))


def main():
    if has_data():
        references()
    if program("mafft") and program("FastTree", "fasttree"):
        columns = ("`run`", "MAFFT, FastTree -noml", "`run --refine`", "MAFFT, FastTree")
        heading("Splits missed with indels and ragged ends", "data", *columns)
        for label, options in INDELS.items():
            for taxa, replicates in ((100, 2), (1000, 1)):
                inputs = simulated(options, taxa, replicates)
                trees(f"{label}, {taxa:,} x {replicates}", inputs, "-nt" * ("DNA" in label))
        if DATA.is_dir():
            trees("SwissTree, 11 families", swisstree(), "")
