"""Nearly identical genomes, beside CMAPLE on one thread."""

import gzip
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import DATA, has_data, heading, program, row, timed
from phylomds.parsimony.genomes import Genomes
from phylomds.parsimony.reconstruction import mutations_on
from phylomds.tree.splits import split_keys

SITES = 30_000
CMAPLE = "cmaple -aln a.maple -nt 1 --overwrite --prefix c && mv c.treefile t"
RUNS = {
    "`run`": "phylomds run a.maple -t 1 -o t",
    "`run --method large`": "phylomds run a.maple -t 1 --method large -o t",
    "`run --refine`": "phylomds run a.maple -t 1 --refine -o t",
}


def simulate(taxa, seed):
    """About 0.7 changes an edge, at gamma rates, and masked stretches in half of the genomes."""
    rng, tree = np.random.default_rng(seed), phylomds.random_tree(taxa, seed=seed)
    reference, rates = rng.integers(4, size=SITES), rng.gamma(0.5, size=SITES)
    counts = rng.poisson(0.7 * tree.lengths[:-1] / tree.lengths[:-1].mean())
    sites = rng.choice(SITES, counts.sum(), p=rates / rates.sum()).tolist()
    steps = rng.choice([1, 2, 3], len(sites), p=[0.15, 0.7, 0.15]).tolist()
    genomes, waiting = {tree.root: {}}, tree.child_counts.tolist()
    with open("a.maple", "w") as file:
        file.write(f">reference\n{''.join('acgt'[base] for base in reference)}\n")
        for node in tree.postorder()[-2::-1].tolist():
            own = dict(genomes[parent := tree.parents[node]])
            waiting[parent] -= 1
            if not waiting[parent]:
                del genomes[parent]
            for _ in range(counts[node]):
                site = sites.pop()
                own[site] = own.get(site, 0) ^ steps.pop()
            if node >= taxa:
                genomes[node] = own
                continue
            start, size = rng.integers(SITES - 3000), rng.integers(-3000, 3000)
            lines = {
                s: f"{'acgt'[reference[s] ^ x]}\t{s + 1}\n"
                for s, x in own.items()
                if x and not start <= s < start + size
            }
            lines |= {start: f"n\t{start + 1}\t{size}\n"} if size > 0 else {}
            file.write(f">{tree.names[node]}\n{''.join(lines[s] for s in sorted(lines))}")
    phylomds.write_trees("true.nwk", [tree.collapsed(np.append(counts, 1) == 0)])


def parsimony(alignment, tree):
    places = {name: place for place, name in enumerate(alignment.names)}
    rows, tree = alignment.for_analysis.rows, tree.binary()
    rows = rows.of_sites(rows.variable_sites()).of_taxa(np.array([places[x] for x in tree.names]))
    return (mutations_on(tree, Genomes.of(rows)).nodes < tree.root).sum()


def wrong_splits():
    """The shares of the true splits that are missed, and of those found that are false.

    Only edges that carry a change count.
    """
    true, found = (phylomds.read_tree(x).unrooted() for x in ("true.nwk", "t"))
    true, found = (x.with_leaf_order(np.argsort(x.names)) for x in (true, found))
    inner = slice(len(true), true.root), slice(len(found), found.root)
    true, found = (
        split_keys(true)[inner[0]],
        split_keys(found)[inner[1]][found.lengths[inner[1]] > 0.01 / SITES],
    )
    return 1 - np.isin(true, found).mean(), 1 - np.isin(found, true).mean()


def programs():
    return RUNS | ({"CMAPLE": CMAPLE} if program("cmaple") else {})


def real():
    Path("a.maple").write_bytes(gzip.decompress((DATA / "outbreaks/B.1.429.maple.gz").read_bytes()))
    alignment = phylomds.read_sequences("a.maple")
    plain = phylomds.Refinement(phylomds.Model("GTR+F"), "lengths")
    heading("B.1.429", "program", "s", "GB", "parsimony", "log-likelihood")
    for label, command in programs().items():
        timing, tree = timed(command), phylomds.read_tree("t")
        value = phylomds.refine(alignment, tree, plain).log_likelihood
        row(label, *timing, f"{parsimony(alignment, tree):,}", f"{value:,.0f}")
        if "refine" in label:
            phylomds.write_trees("refined", [tree])
    adding(alignment)


def returned(whole, new, tree):
    """The share of the new leaves that are within one edge, not of length 0, of where they were."""
    old, found = np.flatnonzero(~new), []
    for leaf in np.flatnonzero(new):
        pair = [x.pruned(np.append(old, leaf)) for x in (whole, tree)]
        one, other = (set(split_keys(x)[x.lengths[:-1] > 0].tolist()) for x in pair)
        every = [set(split_keys(x).tolist()) for x in pair]
        found.append(max(len(one - every[1]), len(other - every[0])) <= 1)
    return np.mean(found)


def adding(alignment):
    """Into the tree of `run --refine`, from which a random 2% were taken."""
    whole = phylomds.read_tree("refined")
    whole, new = (
        whole.with_leaf_order(np.argsort(whole.names)),
        np.random.default_rng(1).random(len(whole)) < 0.02,
    )
    phylomds.write_trees("old", [whole.pruned(np.flatnonzero(~new))])
    heading("Adding 2%", "options", "s", "parsimony", "returned")
    for options in ("--add", "--add --keep-topology"):
        seconds, tree = (
            timed(f"phylomds refine old --alignment a.maple {options} -t 1 -o t").seconds,
            phylomds.read_tree("t"),
        )
        share = (
            returned(whole, new, tree.with_leaf_order(np.argsort(tree.names)))
            if "keep" in options
            else None
        )
        row(f"`{options}`", seconds, f"{parsimony(alignment, tree):,}", share)


def main():
    if has_data():
        real()
    heading("Simulated outbreaks", "genomes", "program", "s", "GB", "splits missed", "false")
    plain, refined = ({label: RUNS[label]} for label in ("`run`", "`run --refine`"))
    for taxa, seeds, commands in (
        (2000, 4, programs()),
        (100_000, 1, plain | refined),
        (1_000_000, 1, plain),
    ):
        found = []
        for seed in range(11, 11 + seeds):
            simulate(taxa, seed)
            found.append([(*timed(command), *wrong_splits()) for command in commands.values()])
        for label, means in zip(commands, np.mean(found, axis=0)):
            row(f"{taxa:,} x {seeds}", label, *means)
