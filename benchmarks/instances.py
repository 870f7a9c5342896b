"""The Steiner instances with proven optima."""

import csv

import numpy as np

import phylomds


def as_coordinates(points):
    return phylomds.Coordinates.from_array((f"p{i:06}" for i in range(len(points))), points)


def optima(folder, table):
    return csv.DictReader((folder / table).read_text().splitlines(), delimiter="\t")


def planar(folder, name):
    """(points, optimal length) for each instance of an OR-Library file."""
    numbers = iter(np.array((folder / name).read_text().split()[1:], dtype=float))
    for row in optima(folder, "estein_optima.tsv"):
        if row["file"] == name:
            points = np.fromiter(numbers, float, 2 * int(next(numbers))).reshape(-1, 2)
            yield points, float(row["smt_length"])


def spatial(folder):
    for row in optima(folder, "highdim_optima.tsv"):
        yield np.loadtxt(folder / row["file"]), float(row["smt_length"])
