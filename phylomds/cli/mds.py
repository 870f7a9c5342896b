from itertools import chain
from typing import Any

import click

from phylomds.cli.common import (
    output_option,
    refuse_unless,
    seed_option,
    source_argument,
    subcommand,
)
from phylomds.cli.reading_options import reading_options
from phylomds.cli.sampler_options import landmarks_option
from phylomds.cli.stage_options import eigenvalues_option, mds_options, sequence_distance_options
from phylomds.options.reading import OF_MATRICES, OF_SEQUENCES, Reading
lazy from phylomds.alignment.diagnosis import require_aligned
lazy from phylomds.data.matrix import DistanceMatrix
lazy from phylomds.distances.matrix import ruler_for
lazy from phylomds.formats.coordinates import (
    axis_headings,
    format_coordinates,
    shares_line,
    write_eigenvalues,
)
lazy from phylomds.formats.inputs import read_matrix_or_sequences
lazy from phylomds.formats.streams import error_context, write
lazy from phylomds.mds.classical import classical_mds
lazy from phylomds.mds.landmarks import LANDMARKS, landmark_mds
lazy from phylomds.mds.shares import axis_shares
lazy from phylomds.options.stages import LARGE_ABOVE


@subcommand
@source_argument("MATRIX|ALIGNMENT")
@reading_options(*OF_SEQUENCES, *OF_MATRICES)
@mds_options
@eigenvalues_option
@click.option("--shares", is_flag=True, help="State what the first axes explain, for `plot`.")
@sequence_distance_options
@landmarks_option
@seed_option
@output_option
def command(
    source: str,
    transform: Any,
    dims: Any,
    eigenvalues: str | None,
    shares: bool,
    reading: Reading,
    landmarks: int | None,
    seed: int,
    output: str,
    **of_distances: Any,
) -> None:
    """Turn distances into coordinates, by classical scaling.

    An alignment of over 10,000 sequences is scaled through 2,000 landmarks.

    Example: phylomds mds examples/mammals.phy --transform none --dims 2
    """
    data = read_matrix_or_sequences(source, reading)
    refuse_unless(not isinstance(data, DistanceMatrix), "an alignment", "landmarks", *of_distances)
    refuse_unless(not isinstance(data, DistanceMatrix), "landmarks", "seed")
    with error_context(source):
        if isinstance(data, DistanceMatrix):
            embedding = classical_mds(data, transform, dims, all_eigenvalues=bool(eigenvalues))
        else:
            require_aligned(data, "scaling sequences")
            distances = ruler_for(data, **of_distances)
            if landmarks or len(data) > LARGE_ABOVE:
                refuse_unless(False, "the whole matrix, not landmarks", "eigenvalues")
                embedding = landmark_mds(distances, transform, dims, landmarks or LANDMARKS, seed)
            else:
                matrix = distances.matrix()
                embedding = classical_mds(
                    matrix, transform, dims, all_eigenvalues=bool(eigenvalues)
                )
    if eigenvalues:
        write_eigenvalues(eigenvalues, embedding.eigenvalues)
    points = embedding.coordinates
    comment = (
        shares_line(dict(zip(axis_headings(points), axis_shares(embedding)))) if shares else ""
    )
    write(output, chain([comment], format_coordinates([points], draws=False)))
