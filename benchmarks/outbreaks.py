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


def missed_splits():
    """Of the true tree's edges that carry a change, those that the tree's own do not show."""
    true, found = (phylomds.read_tree(x).unrooted() for x in ("true.nwk", "t"))
    true, found = (x.with_leaf_order(np.argsort(x.names)) for x in (true, found))
    kept = split_keys(found)[found.lengths[: len(split_keys(found))] > 0.01 / SITES]
    return 1 - np.isin(split_keys(true)[len(true) :], kept).mean()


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
    whole, new = phylomds.read_tree("t"), np.random.default_rng(1).random(len(alignment)) < 0.02
    phylomds.write_trees("old", [whole.pruned(np.flatnonzero(~new))])
    timing = timed("phylomds refine old --alignment a.maple --add -t 1 -o t")
    row("`refine --add` of 2%", *timing, f"{parsimony(alignment, phylomds.read_tree('t')):,}", None)


def main():
    if has_data():
        real()
    heading("Simulated outbreaks", "genomes", "program", "s", "GB", "splits missed")
    chosen = {2000: programs(), 100_000: {x: RUNS[x] for x in ("`run`", "`run --refine`")}}
    for taxa, commands in (chosen | {1_000_000: {"`run`": RUNS["`run`"]}}).items():
        simulate(taxa, 1)
        for label, command in commands.items():
            row(f"{taxa:,}", label, *timed(command), missed_splits())
