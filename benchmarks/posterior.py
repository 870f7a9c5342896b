"""`sample` on DS1, beside MrBayes. Both are judged by a very long run's split frequencies."""

from collections import Counter
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import DATA, has_data, heading, program, row, timed
from phylomds.tree.splits import on_shared_leaves, shares, split_keys

GOOD = 0.02
GENERATIONS = 3_000_000
SEEDS = (1, 2, 3)


def splits_of(trees):
    return [split_keys(tree)[len(tree) :].tolist() for tree in on_shared_leaves(trees)[0]]


def frequencies(splits, weights):
    found = Counter()
    for keys, weight in zip(splits, weights):
        found.update(dict.fromkeys(keys, weight))
    return found


def error(splits, golden):
    """The RMS difference over the splits that either has above 1%."""
    found = frequencies(splits, np.full(len(splits), 1 / len(splits)))
    keys = [key for key in found | golden if max(found[key], golden[key]) > 0.01]
    return float(np.sqrt(np.mean([(found[key] - golden[key]) ** 2 for key in keys])))


def golden_frequencies():
    trees = phylomds.read_trees(DATA / "trees/DS1_golden.trprobs.nex")
    return frequencies(splits_of(trees), shares(trees))


def run_mrbayes(name, seed, model, generations):
    alignment = phylomds.read_sequences(DATA / f"alignments/{name}.fasta")
    rows = "\n".join(f"{n} {row.decode()}" for n, row in zip(alignment.names, alignment.rows))
    Path("a.nex").write_text(
        f"#NEXUS\nbegin data; dimensions ntax={len(alignment)} nchar={alignment.site_count()};"
        f" format datatype=dna gap=- missing=?; matrix\n{rows}\n; end;\n"
        f"begin mrbayes; set autoclose=yes nowarn=yes seed={seed} swapseed={seed}; {model}"
        " brlenspr=unconstrained:exp(10);"
        f" mcmc ngen={generations} samplefreq=500 printfreq=100000; end;\n"
    )
    return timed("mb a.nex").seconds


def parameters():
    """The primates under GTR+G, with the same priors in both."""
    heading("Primates, GTR+FO+G4", "program", "s", "tree length", "gamma shape", "RMS of splits")
    model = "lset nst=6 rates=gamma; prset shapepr=exp(1)"
    seconds, trees = run_mrbayes("primates", 1, model, 150_000), []
    draws = np.hstack(
        [np.genfromtxt(f"a.nex.run{x}.p", skip_header=1, names=True)[50:] for x in (1, 2)]
    )
    for run in (1, 2):
        trees += phylomds.read_trees(f"a.nex.run{run}.t")[50:]
    golden = frequencies(splits_of(trees), shares(trees))
    row(
        "MrBayes",
        seconds,
        *(f"{draws[x].mean():.3f} ({draws[x].std():.3f})" for x in ("TL", "alpha")),
        None,
    )
    command = f"phylomds sample {DATA}/alignments/primates.fasta --model GTR+FO+G4 --trace p -o t"
    seconds, draws = timed(command).seconds, np.genfromtxt("p", names=True)
    found = (f"{draws[x].mean():.3f} ({draws[x].std():.3f})" for x in ("tree_length", "gamma"))
    row("`sample`", seconds, *found, error(splits_of(phylomds.read_trees("t")), golden))


def mrbayes(seed, golden):
    """The seconds after which its default run, less a quarter of burn-in, stays good; the error."""
    model = "lset nst=1; prset statefreqpr=fixed(equal)"
    seconds = run_mrbayes("DS1", seed, model, GENERATIONS)
    runs = [splits_of(phylomds.read_trees(f"a.nex.run{run}.t")) for run in (1, 2)]
    ends = np.linspace(0, len(runs[0]), 61, dtype=int)[1:]
    errors = [error([s for run in runs for s in run[end // 4 : end]], golden) for end in ends]
    needed = 1 + max((place + 1 for place, each in enumerate(errors) if each > GOOD), default=0)
    return f"{seconds * needed / 60:.0f}" if needed <= 60 else f"over {seconds:.0f}", errors[-1]


def ours(seed, golden):
    command = f"phylomds sample {DATA}/alignments/DS1.fasta --model jc69 --rates none --trees 4000"
    seconds = timed(f"{command} --seed {seed} > trees").seconds
    return seconds, error(splits_of(phylomds.read_trees("trees")), golden)


def main():
    if has_data():
        if program("mb"):
            parameters()
        heading("DS1", "seed", "ours, s", "RMS", "MrBayes to 0.02, s", "RMS at its end")
        golden = golden_frequencies()
        for seed in SEEDS:
            row(
                seed,
                *ours(seed, golden),
                *(mrbayes(seed, golden) if seed == 1 and program("mb") else [None] * 2),
            )
