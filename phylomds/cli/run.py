from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from phylomds.cli.common import OUTPUT, output_option, source_argument, subcommand
from phylomds.cli.stage_options import (
    SCORING,
    align_options,
    distance_options,
    mds_options,
    steiner_options,
)
from phylomds.cli.tree_options import root_options, rooter


@subcommand
@source_argument("INPUT")
@click.option(
    "--align/--no-align", default=None, help="Whether to align first.  [default: if they need it]"
)
@align_options
@distance_options
@mds_options
@steiner_options
@root_options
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
    alphabet: str | None,
    reference: str | None,
    start: str | None,
    eigenvalues: str | None,
    points: str | None,
    midpoint: bool,
    outgroup: str | None,
    keep: Path | None,
    report: str | None,
    output: str,
    **options: Any,
) -> None:
    """Build a tree from sequences or a distance matrix.

    The tree is that of `align | distance | mds | steiner`, without the files between them.
    Sequences are aligned only if they need it.

    Example: phylomds run examples/mammals.fasta
    """
    from phylomds.alignment.scoring import Scoring
    from phylomds.cli.report import Report
    from phylomds.data.matrix import DistanceMatrix
    from phylomds.data.sequences import Sequences
    from phylomds.formats.coordinates import write_coordinates, write_eigenvalues
    from phylomds.formats.inputs import read_reference, reading_input
    from phylomds.formats.matrix import write_matrix
    from phylomds.formats.sequences import write_sequences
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
        elif isinstance(result, Sequences):
            if keep and (keep / "alignment.fasta").resolve() != Path(source).resolve():
                write_sequences(keep / "alignment.fasta", result)
        elif keep:
            write_trees(keep / "tree.nwk", [result])
        record.finished(stage)

    with Report(report) as record:
        settings = Settings(
            scoring=Scoring(**{name: options.pop(name) for name in SCORING}),
            start=read_tree(start) if start else None,
            embed=bool(keep or eigenvalues or points),
            all_eigenvalues=bool(eigenvalues),
            **options,
        )
        with reading_input(source, alphabet) as data:
            record.finished("read")
            record.facts["taxa"] = len(data)
            rooted = rooter(midpoint, outgroup, data.names)
            tree = run(data, replace(settings, reference=read_reference(reference, data)), save)
        if eigenvalues:
            write_eigenvalues(eigenvalues, embeddings[0].eigenvalues)
        if points:
            write_coordinates(points, steiner_points(tree, embeddings[0].coordinates))
        write_trees(output, [rooted(tree)])
        record.finished("write")
