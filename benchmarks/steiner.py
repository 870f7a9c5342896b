"""Euclidean Steiner trees, beside GeoSteiner (efst and bb) and SteinerExact."""

import time
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import DATA, has_data, heading, program, row, timed
from benchmarks.instances import as_coordinates, planar, spatial

PATIENCE = 10  # seconds


def geosteiner(points):
    np.savetxt("points", points)
    return program("efst") and program("bb") and "efst < points | bb"


def steiner_exact(points):
    size, axes = points.shape
    lines = [f"{'D' * axes} {i} {' '.join(map(str, p))}" for i, p in enumerate(points.tolist(), 1)]
    sections = [
        'Comments\nName "points"',
        f"Graph\nNodes {size}",
        "\n".join(["Coordinates", *lines]),
    ]
    body = "".join(f"SECTION {section}\nEND\n\n" for section in sections)
    Path("points.stp").write_text(f"33D32945 STP File, STP Format Version 1.0\n\n{body}EOF\n")
    command = f"timeout {PATIENCE} SteinerExact -method SmithStar -input points.stp || [ $? = 124 ]"
    return program("SteinerExact") and command


def solved(points, exact):
    """The length, and the seconds of the Python call."""
    start = time.perf_counter()
    tree = phylomds.steiner_tree(as_coordinates(points), phylomds.Search(exact=exact))
    return np.nansum(tree.lengths), time.perf_counter() - start


def measure(label, instances, peer_name, peer):
    results = []
    for points, optimum in instances:
        phylomds.write_coordinates("x.csv", as_coordinates(points))
        whole = timed("phylomds steiner x.csv --exact -o t").seconds
        error = abs(np.nansum(phylomds.read_tree("t").lengths) / optimum - 1)
        theirs = timed(command).seconds if peer and (command := peer(points)) else np.nan
        call = solved(points, True)[1] if len(points) <= 100 else np.nan
        results.append((error, whole, call, theirs, solved(points, False)[0] / optimum - 1))
    errors, *seconds, excess = np.transpose(results)
    means = [None if np.isnan(mean := each.mean()) else float(mean) for each in seconds]
    row(label, f"{errors.max():.0e}", *means[:2], peer_name, means[2], f"{excess.mean():.3%}")


def main():
    for size, axes in ((30, 2), (6, 3)):
        for exact in (True, False):
            solved(np.random.default_rng(0).random((size, axes)), exact)  # load the kernels
    if has_data():
        columns = (
            "worst error",
            "command, s",
            "Python call, s",
            "peer",
            "peer, s",
            "heuristic's excess",
        )
        heading("Exact Steiner trees, mean per instance", "instances", *columns)
        folder = DATA / "steiner"
        for size in (100, 250, 500):
            peer = ("GeoSteiner", geosteiner) if size == 100 else (None, None)
            measure(f"15 x {size} points, plane", planar(folder, f"estein{size}.txt"), *peer)
        measure(
            "46 x 4-13 points, 3-9 dimensions",
            spatial(folder),
            f"SteinerExact, {PATIENCE} s at most",
            steiner_exact,
        )
    heading(
        "The heuristic on random points",
        "points x dimensions",
        "s",
        "GB",
        "ratio to the spanning tree",
    )
    for size, axes in ((1000, 2), (10_000, 2), (100_000, 2), (1000, 3), (1000, 300)):
        phylomds.write_coordinates(
            "x.csv", as_coordinates(np.random.default_rng(1).random((size, axes)))
        )
        timing = timed("phylomds steiner x.csv --heuristic")
        row(f"{size:,} x {axes}", *timing, Path("stderr.log").read_text().split()[-1][:7])
