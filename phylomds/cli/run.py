from pathlib import Path
from typing import Any

import click

from phylomds.cli.common import OUTPUT, output_option, source_argument, subcommand
from phylomds.cli.stage_options import distance_options, mds_options, steiner_options


@subcommand
@source_argument("INPUT")
@distance_options
@mds_options
@steiner_options
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save every stage's file in this folder.",
)
@click.option(
    "--report",
    type=OUTPUT,
    metavar="FILE",
    help="Write the versions, options, timings and warnings (JSON).",
)
@output_option
def command(
    source: str,
    start: str | None,
    eigenvalues: str | None,
    points: str | None,
    keep: Path | None,
    report: str | None,
    output: str,
    **options: Any,
) -> None:
    """Build a tree from sequences or a distance matrix.

    The tree is that of `distance | mds | steiner`, without the files between them.

    Example: phylomds run examples/mammals.fasta
    """
    from phylomds.cli.report import Report
    from phylomds.data.matrix import DistanceMatrix
    from phylomds.formats.coordinates import write_coordinates, write_eigenvalues
    from phylomds.formats.inputs import read_sequences_or_matrix
    from phylomds.formats.matrix import write_matrix
    from phylomds.formats.streams import about
    from phylomds.formats.trees import read_tree, write_trees
    from phylomds.pipeline import Settings, StageResult, run
    from phylomds.scaling.classical import Embedding
    from phylomds.steiner.solve import steiner_points

    embeddings = []

    def save(stage: str, result: StageResult) -> None:
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
        if isinstance(result, Embedding):
            embeddings.append(result)
            if keep:
                write_coordinates(keep / "coordinates.csv", result.coordinates)
                write_eigenvalues(keep / "eigenvalues.tsv", result.eigenvalues)
        elif isinstance(result, DistanceMatrix):
            if keep and (keep / "distances.phy").resolve() != Path(source).resolve():
                write_matrix(keep / "distances.phy", result)
        elif keep:
            write_trees(keep / "tree.nwk", [result])
        record.finished(stage)

    with Report(report) as record:
        settings = Settings(
            start=read_tree(start) if start else None,
            embed=bool(keep or eigenvalues or points),
            all_eigenvalues=bool(eigenvalues),
            **options,
        )
        data = read_sequences_or_matrix(source)
        record.finished("read")
        record.facts["taxa"] = len(data)
        with about(source):
            tree = run(data, settings, save)
        if eigenvalues:
            write_eigenvalues(eigenvalues, embeddings[0].eigenvalues)
        if points:
            write_coordinates(points, steiner_points(tree, embeddings[0].coordinates))
        write_trees(output, [tree])
        record.finished("write")
