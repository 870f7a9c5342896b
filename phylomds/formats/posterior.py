"""The tables that samplers write."""

from collections.abc import Iterator

import numpy as np

from phylomds.data.matrix import DistanceMatrix, PartialMatrix
from phylomds.data.precision import DISTANCE_DIGITS, decimals_for
from phylomds.formats.cells import guarded
from phylomds.formats.matrix import pair_labels
from phylomds.formats.numbers import format_block
from phylomds.formats.streams import Location, write
from phylomds.mcmc.chains import Arrays
from phylomds.mds.bayesian.posterior import Posterior


def write_trace(target: Location, trace: Arrays) -> None:
    """TSV with a row for each draw of each chain."""
    rows = (
        f"{chain}\t" + "\t".join(f"{value:.10g}" for value in values) + "\n"
        for chain, draws in enumerate(np.dstack(list(trace.values())).tolist(), 1)
        for values in draws
    )
    write(target, ["\t".join(["chain", *trace]) + "\n", *rows])


def write_intervals(
    target: Location, posterior: Posterior, matrix: DistanceMatrix | PartialMatrix
) -> None:
    """TSV with a row for each pair. A distance that was not observed is NA."""
    labels = [guarded(name, "\t") for name in matrix.names]
    decimals = [decimals_for(np.nanmax(matrix.values), DISTANCE_DIGITS)]

    def pieces() -> Iterator[str | memoryview]:
        yield "a\tb\tobserved\tmean\tlower\tupper\n"
        for row, summary in enumerate(posterior.intervals()):
            values = np.column_stack([matrix.values[row, row + 1 :], summary])
            yield format_block(pair_labels(labels, row), values, decimals, "\t")

    write(target, pieces())
