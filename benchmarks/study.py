"""Zhang's (2019) three simulations, through our own commands. Also draws docs/study.svg."""

import csv
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import THREADS, has_module, heading, row
from phylomds.cli.main import invoke

REPLICATES = 100
FIGURE = Path(__file__).parents[1] / "docs" / "study.svg"
SIMULATE = (
    "simulate --model hky --kappa 1.1 --frequencies .2,.3,.2,.3 --sites 2000 --clock --depth .5"
)
METHODS = {"Zhang": "run --transform none --dims 2", "UPGMA": "upgma", "NJ": "nj", "default": "run"}
DIMENSIONS = (2, 3, 4, 5, 9)
GEOMETRIES = [(t, o) for t in ("none", "sqrt") for o in ("length", "brownian")]


def replicate(taxa, model, commands, metrics, seed):
    """For each command, the metrics between its tree and the true one."""
    with TemporaryDirectory() as scratch:

        def call(command):
            if invoke([*command.format(f"{scratch}/").split(), "-q", "-t", "1"]):
                raise RuntimeError(command)

        call(f"{SIMULATE} --taxa {taxa} --seed {seed} --tree-out {{0}}true -o {{0}}fasta")
        call(f"distance {{0}}fasta --model {model} -o {{0}}matrix")
        results = []
        for command in commands:
            call(command + " {0}matrix -o {0}tree")
            call(f"compare {{0}}true {{0}}tree --metric {metrics} --budget 1 -o {{0}}row")
            lines = Path(scratch, "row").read_text().splitlines()
            results.append([float(x) for x in list(csv.reader(lines, delimiter="\t"))[1][3:]])
        return results


def replicates(taxa, model, commands, metrics="nrf"):
    """(replicates, commands, metrics)."""
    with Pool(THREADS) as pool:
        job = partial(replicate, taxa, model, list(commands), metrics)
        return np.array(pool.map(job, range(1, REPLICATES + 1), 1))


def summary(values):
    return values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values))


def cells(values, digits=3):
    return [f"{mean:.{digits}f} ± {error:.{digits}f}" for mean, error in zip(*summary(values))]


def draw(by_geometry, nj):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6.4, 3.8), layout="constrained").subplots()
    for (transform, objective), values in by_geometry.items():
        label = f"transform {transform}, objective {objective}"
        axes.errorbar(DIMENSIONS, *summary(values), marker="o", capsize=2, label=label)
    axes.axhline(nj, color="grey", linestyle="--", label="neighbour joining")
    axes.set(
        xlabel="dimensions", ylabel="normalised RF to the true tree", ylim=0, xticks=DIMENSIONS
    )
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "study"}):
        axes.figure.savefig(FIGURE, metadata={"Date": None})


def main():
    heading("5 taxa, raw distances", "", *METHODS)
    row("share of correct trees", *cells(replicates(5, "raw", METHODS.values())[:, :, 0] == 0, 2))

    heading(
        "10 taxa, raw distances: normalised RF by dimension",
        "transform, objective",
        *map(str, DIMENSIONS),
    )
    by_geometry = {}
    for transform, objective in GEOMETRIES:
        commands = [
            f"run --transform {transform} --objective {objective} --dims {d}" for d in DIMENSIONS
        ]
        by_geometry[transform, objective] = values = replicates(10, "raw", commands)[:, :, 0]
        row(f"{transform}, {objective}", *cells(values))
    heading("10 taxa, raw distances", "", *METHODS)
    row("normalised RF", *cells(others := replicates(10, "raw", METHODS.values())[:, :, 0]))
    if has_module("matplotlib"):
        draw(by_geometry, others[:, 2].mean())

    heading("20 taxa: normalised RF / SPR", "distance", *METHODS, "SPR not proved")
    for model in ("raw", "jc69", "k80", "f81"):
        nrf, spr, least = np.moveaxis(replicates(20, model, METHODS.values(), "nrf,spr"), 2, 0)
        row(model, *map(" / ".join, zip(cells(nrf), cells(spr, 1))), int((spr > least).sum()))
