from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from phylomds.cli.common import OUTPUT, output_option, refuse_unless, source_argument, subcommand
from phylomds.cli.sampler_options import SCHEDULE, landmarks_option, schedule_options, take_schedule
from phylomds.cli.stage_options import (
    SCORING,
    SEARCH,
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
@click.option("--refit", is_flag=True, help="Refit the lengths to the distances, by least squares.")
@click.option("--bayes", is_flag=True, help="Scale by `bmds`, which gives the tree supports.")
@landmarks_option
@schedule_options()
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
    from phylomds.cli.stage_files import StageFiles
    from phylomds.formats.inputs import read_reference, reading_input
    from phylomds.formats.trees import read_tree, write_trees
    from phylomds.pipeline import Settings, StageResult, run
    from phylomds.scaling.bayesian.solve import Bayes
    from phylomds.steiner.solve import Search

    files = StageFiles(source, keep, eigenvalues, points)

    def finished(stage: str, result: StageResult) -> None:
        files.save(result)
        record.finished(stage)

    is_bayesian, landmarks = options.pop("bayes"), options.pop("landmarks")
    refuse_unless(is_bayesian, "--bayes", "landmarks", "checkpoint", *SCHEDULE)
    refuse_unless(not is_bayesian, "classical scaling, not --bayes", "eigenvalues", "points")
    schedule, checkpoint = take_schedule(options, options["seed"])
    with Report(report) as record:
        search = {name: options.pop(name) for name in SEARCH}
        settings = Settings(
            scoring=Scoring(**{name: options.pop(name) for name in SCORING}),
            search=Search(start=read_tree(start) if start else None, **search),
            embed=bool(keep or eigenvalues or points),
            all_eigenvalues=bool(eigenvalues),
            bayes=Bayes(schedule=schedule, landmarks=landmarks) if is_bayesian else None,
            checkpoint=checkpoint,
            **options,
        )
        with reading_input(source, alphabet) as data:
            record.finished("read")
            record.facts["taxa"] = len(data)
            rooted = rooter(midpoint, outgroup, data.names)
            settings = replace(settings, reference=read_reference(reference, data))
            tree = rooted(run(data, settings, finished))
        files.save(tree)
        write_trees(output, [tree])
        record.finished("write")
