"""The ridge, the lasso and the frequency model."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import DATA, has_data, heading, program, row, timed
from phylomds import Model, Penalty, Refinement, shrink
from phylomds.runtime.messages import silenced
from phylomds.tree.binary import BinaryTree, interchange
from phylomds.tree.splits import on_shared_leaves, split_keys

JC = Refinement(Model("jc69", "none"))


def distance(one, other, metric="geodesic"):
    return phylomds.compare_trees(one, other, [metric])[metric]


def lecture_example():
    heading("YKL120W orientation the tree of 106 genes", "C", "log-likelihood", "geodesic", "rf")
    gene, genome = (
        phylomds.read_sequences(DATA / "alignments" / name)
        for name in ("yeast_YKL120W.fasta", "yeast_106genes.fasta.gz")
    )
    guide = phylomds.run(genome, phylomds.Settings(refinement=JC))
    penalty = Penalty(
        "ridge", [*np.arange(0, 1.6, 0.25).tolist(), 5, 50], guide, guide_lengths=True
    )
    for each in shrink(gene, phylomds.run(gene), penalty, JC):
        apart = distance(each.tree, guide), int(distance(each.tree, guide, "rf"))
        row(each.strength, f"{each.log_likelihood:.2f}", *apart)


def nudged(tree, moves, rng):
    tree = tree.unrooted()
    edited = BinaryTree.of(tree)
    for _ in range(moves):
        one, other = rng.choice(edited.edges()[0][len(tree) :])
        a, b = (
            rng.choice(np.setdiff1d(edited.adjacency[x], y))
            for x, y in ((one, other), (other, one))
        )
        interchange(edited, one, a, other, b)
    return edited.to_tree(tree.names)


def short_genes(replicates=40):
    """20 taxa and 300 sites, with a guide that is 3 NNIs from the truth."""
    found = {}
    for seed in range(replicates):
        truth = phylomds.random_tree(20, depth=0.3, seed=seed)
        gene, guide = (
            phylomds.evolve(truth, 300, seed=seed),
            nudged(truth, 3, np.random.default_rng(seed)),
        )
        start = phylomds.run(gene)
        for label, penalty in (
            ("ML", Penalty("ridge", [0], guide)),
            ("C = 1", Penalty("ridge", [1], guide)),
            ("C chosen", Penalty("ridge", (), guide)),
            ("C = 1, `--guide-lengths`", Penalty("ridge", [1], guide, True)),
            ("C chosen, `--guide-lengths`", Penalty("ridge", (), guide, True)),
        ):
            tree = shrink(gene, start, penalty, JC)[0].tree
            found.setdefault(label, []).append([distance(tree, truth), distance(tree, truth, "rf")])
    heading("Ridge on short genes", "estimator", "geodesic", "less ML's (its error)", "rf")
    for label, values in found.items():
        change = np.subtract(values, found["ML"])[:, 0]
        mean, rf = np.mean(values, axis=0).tolist()
        row(label, mean, f"{change.mean():.4f} ({change.std() / replicates**0.5:.4f})", rf)


def sparse_trees(short, replicates=20):
    """Of 197 edges, 50 have length 0, some 0.002 (the authors have 15) and the rest 0.05."""
    found, fixed = {}, replace(JC, effort="lengths")
    for seed in range(replicates):
        lengths = np.random.default_rng(seed).permutation(
            [0] * 50 + [0.002] * short + [0.05] * (147 - short)
        )
        shape = phylomds.random_tree(100, seed=seed).unrooted()
        truth = replace(shape, lengths=np.append(lengths, np.nan))
        alignment = phylomds.evolve(truth, 1000, seed=seed)
        best = phylomds.refine(alignment, shape, fixed).tree
        estimates = {f"ML, cut at {cut:g}": (best, cut) for cut in (0, 2.5e-4, 5e-4, 1e-3)}
        for label, penalty in (
            ("lasso", Penalty("lasso")),
            ("adaptive lasso, 0.05", Penalty("adaptive-lasso", [0.05])),
            ("adaptive lasso", Penalty("adaptive-lasso")),
        ):
            estimates[label] = shrink(alignment, shape, penalty, fixed)[0].tree, 0
        for label, (tree, cut) in estimates.items():
            truth_, tree = on_shared_leaves([truth, tree])[0]
            is_zero = ~np.isin(split_keys(truth_), split_keys(tree)[tree.lengths[:-1] > cut])
            really = truth_.lengths[:-1] == 0
            found.setdefault(label, []).append(
                [(really & ~is_zero).sum(), (is_zero & ~really).sum()]
            )
    heading(
        f"Zero edges, beside {short} short ones",
        "estimator",
        "zeros missed",
        "invented",
        "together",
    )
    for label, values in found.items():
        missed, invented = np.mean(values, axis=0).tolist()
        row(label, missed, invented, missed + invented)


def frequencies(cases=((100, 10_000),)):
    columns = "ours, s", "log-likelihood", "contml, s", "log-likelihood", "speed-up"
    heading("Allele frequencies", "populations x loci", *columns)
    for size, loci in cases:
        timed(
            f"phylomds simulate --data frequencies --taxa {size} --sites {loci} --depth .02 >infile"
        )
        seconds = timed("phylomds run infile", 3).seconds
        value, peer = Path("stderr.log").read_text().split()[-1], [None] * 3
        if name := program("contml", "phylip"):
            command = "contml" if name == "contml" else "phylip contml"
            peer[0] = timed(f"rm -f outfile outtree; echo y | {command}").seconds
            peer[1] = re.search(r"Ln Likelihood = *(\S+)", Path("outfile").read_text())[1]
            peer[2] = peer[0] / seconds
        row(f"{size} x {loci:,}", seconds, value, *peer)


def main():
    with silenced():
        if has_data():
            lecture_example()
        short_genes()
        sparse_trees(15)
        sparse_trees(0)
    frequencies()
