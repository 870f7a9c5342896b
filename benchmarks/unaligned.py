"""Unaligned sequences and proteins."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import phylomds
from benchmarks import peers
from benchmarks.harness import (
    DATA,
    has_data,
    has_module,
    heading,
    missed,
    row,
    timed,
)

PATIENCE = 30  # seconds
PROTEINS = "--sites 400 --depth .6 --gamma 1 --model lg"


def enlarged(source, size):
    """More sequences of the same kind: copies of the originals with 3% of their bases redrawn."""
    rows, rng = phylomds.read_sequences(source).rows, np.random.default_rng(1)
    for index in range(size):
        letters = np.frombuffer(rows[index % len(rows)], np.uint8).copy()
        changed = rng.random(len(letters)) < 0.03 * (index >= len(rows))
        letters[changed] = rng.choice(list(b"ACGT"), changed.sum())
        yield f"s{index}", letters.tobytes()


def ragged(sequences, seed):
    """Trim up to 15% from each end of each sequence."""
    trims = np.random.default_rng(seed).uniform(0, 0.15, (len(sequences), 2))
    rows = (r[int(a * len(r)) : int((1 - b) * len(r))] for r, (a, b) in zip(sequences.rows, trims))
    return replace(sequences, rows=tuple(rows))


def library_seconds(library, path):
    if not has_module(library):
        return np.nan
    script = Path(__file__).with_name("aligner_peers.py")
    return timed(
        f"timeout {PATIENCE} {sys.executable} {script} {library} {path} || [ $? = 124 ]"
    ).seconds


def all_pairs():
    libraries = ("parasail", "pyopal", "pywfa")
    heading(
        "All pairs with traceback, seconds",
        "input",
        "our whole `run --pairs`",
        *libraries,
        "speed-up",
    )
    timed(f"phylomds simulate --taxa 500 {PROTEINS} --indel-rate .05 -o proteins.fa")
    inputs = {"500 proteins": "proteins.fa"}
    if has_data():
        orchids = enlarged(DATA / "unaligned/ls_orchid.fasta", 500)
        phylomds.write_sequences("orchids.fa", phylomds.Sequences.from_records(orchids))
        timed(f"gzip -dc {DATA}/unaligned/zika_genomes.fasta.gz > zika.fa")
        inputs |= {"500 orchid ITS": "orchids.fa", "34 Zika genomes": "zika.fa"}
    for label, path in inputs.items():
        ours = timed(f"phylomds run --pairs {path}", 3).seconds
        # pywfa has no substitution matrices.
        theirs = [
            np.nan if (x, path) == ("pywfa", "proteins.fa") else library_seconds(x, path)
            for x in libraries
        ]
        shown = [
            None if np.isnan(x) else f"over {PATIENCE}" if x >= PATIENCE else x for x in theirs
        ]
        row(label, ours, *shown, float(np.fmin.reduce(theirs)) / ours)


def compare_builders(label, builders, prepare, replicates):
    """A row of the share missed and the seconds of each command, which writes t.nwk."""
    results = []
    for seed in range(1, replicates + 1):
        prepare(seed)
        results.append(
            [(timed(c).seconds, missed("t.nwk")) if c else (np.nan,) * 2 for c in builders]
        )
    row(label, *(f"{error:.3f} ({seconds:.2g} s)" for seconds, error in np.mean(results, axis=0)))


def aligned_proteins():
    heading("Splits missed on aligned proteins, 2,000 x 400", "rates", "ours", "FastTree -noml")
    builders = ["phylomds run a.fa -o t.nwk", peers.fasttree("a.fa", "t.nwk", "-noml")]
    for label, rates in (("equal", ""), ("gamma", "--gamma 1")):
        simulate = (
            f"phylomds simulate --taxa 2000 --sites 400 --depth .6 --model lg {rates} -o a.fa"
        )
        compare_builders(
            label, builders, lambda _, c=simulate: timed(f"{c} --tree-out true.nwk"), 1
        )


def main():
    all_pairs()
    aligned_proteins()
