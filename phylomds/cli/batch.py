import re
from pathlib import Path
from typing import Any

import click

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import subcommand
from phylomds.cli.reading_options import reading_options
from phylomds.cli.run_options import run_options, take_settings
from phylomds.cli.values import INPUT
from phylomds.errors import DataError
from phylomds.formats.folders import SEQUENCE_FILE, files_in
from phylomds.options.reading import Reading
lazy from phylomds.cli.batch_jobs import Builder, lost
lazy from phylomds.formats.batch import (
    Folder,
    read_paths,
    recipe_for,
    require_own_summary,
    write_summary,
)
lazy from phylomds.runtime.cluster import distributed_map
lazy from phylomds.runtime.messages import counted, log, tracked


def _shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter("give I/N, with I from 1 to N.")
    return int(parts[1]), int(parts[2])


@subcommand
@cluster_options
@click.argument("files", metavar="[FILES]...", type=INPUT, nargs=-1)
@click.option("--list", "listing", type=INPUT, metavar="FILE", help="Read the paths, one per line.")
@click.option(
    "--out-dir",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="Where the trees and summary.tsv go.",
)
@click.option("--shard", metavar="I/N", callback=_shard, help="Do every Nth file, from the Ith.")
@reading_options()
@run_options
def command(
    files: tuple[str, ...],
    listing: str | None,
    out_dir: Path,
    reading: Reading,
    shard: tuple[int, int] | None,
    **options: Any,
) -> None:
    """Build a tree for each of many files.

    A folder stands for its sequence files. Takes the options of `run`. Run again, it skips what
    is finished and unchanged.

    Example: phylomds batch examples/mammals.fasta examples/mammals.phy --out-dir trees
    """
    if not (paths := [*files_in(files, SEQUENCE_FILE), *(read_paths(listing) if listing else ())]):
        raise click.UsageError("no input: name files, or give --list.")
    if "-" in paths:
        raise click.UsageError("batch reads files; to pipe their names in, use --list -.")
    index, count = shard or (1, 1)
    summary = out_dir / (f"summary-{index}-of-{count}.tsv" if shard else "summary.tsv")
    require_own_summary(summary)
    recipe = recipe_for(
        options | vars(reading),
        *(options[name] for name in ("start", "reference", "partitions", "constraint", "mask")),
    )
    folder = Folder(out_dir.absolute(), recipe)
    builder = Builder(folder, reading, take_settings(options), **options)
    jobs = folder.plan(paths)[index - 1 :: count]
    outcomes = []
    for outcome in tracked("files", len(jobs), distributed_map(builder.build, jobs, lost)):
        outcomes.append(outcome)
        if outcome.message:
            log.warning(f"{outcome.file}: {outcome.message}")
    write_summary(summary, outcomes)
    statuses = [outcome.status for outcome in outcomes]
    log.info(
        f"{counted(statuses.count('done'), 'tree')} built, {statuses.count('skipped'):,} skipped"
    )
    if failed := statuses.count("failed"):
        raise DataError(f"{failed:,} of {counted(len(jobs), 'file')} failed; see {summary}")
