from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import output_option, piped_input, refuse_unless, subcommand
from phylomds.cli.tree_options import error_context_of, read_sample
from phylomds.cli.values import INPUT, POSITIVE, ListOf, one_of
from phylomds.formats.folders import stem_of
from phylomds.options.stages import SPR_BUDGET, Metric
lazy from phylomds.formats.cells import guarded
lazy from phylomds.formats.matrix import write_matrix
lazy from phylomds.formats.streams import display_name, error_context, write
lazy from phylomds.runtime.messages import counted, log, progress
lazy from phylomds.tree.tree import titles_of
lazy from phylomds.treespace.compare import compare_all, compare_trees, paired

_METRICS = choices_of(Metric)


@subcommand
@cluster_options
@click.argument("files", metavar="TREES [OTHER_TREES]", type=INPUT, nargs=-1)
@click.option(
    "--metric",
    type=ListOf(one_of(*_METRICS)),
    help=f"Any of {', '.join(_METRICS)}.  [default: rf,nrf; one of them with --all]",
)
@click.option("--all", "all_pairs", is_flag=True, help="Write the matrix of all pairs.")
@click.option("--interior", is_flag=True, help="Leave the leaf edges out of the geodesic.")
@click.option(
    "--budget", type=POSITIVE, default=SPR_BUDGET, help="Work on each SPR, in about seconds."
)
@output_option
def command(
    files: tuple[str, ...], metric: list[str] | None, all_pairs: bool, output: str, **options: Any
) -> None:
    """Measure the distances between trees.

    A single tree is compared with every tree of the other file; otherwise they are paired in order.

    Example: phylomds run examples/mammals.fasta | phylomds compare examples/mammals.nwk
    """
    needed = max(1, len(files)) if all_pairs else 2
    if len(files) == needed - 1:
        files = (*files, piped_input())
    if len(files) != needed or files.count("-") > 1:
        raise click.UsageError("give two files of trees, or any number with --all.")
    if all_pairs and metric and len(metric) > 1:
        raise click.UsageError("--all takes one metric.")
    if options["interior"] and "geodesic" not in (metric or []):
        raise click.UsageError("--interior is for --metric geodesic.")
    refuse_unless("spr" in (metric or []), "--metric spr", "budget")
    if all_pairs:
        _write_matrix(files, metric[0] if metric else None, output, options)
    else:
        _write_rows(files, metric or ["rf", "nrf"], output, options)


def _write_matrix(
    files: tuple[str, ...], metric: str | None, output: str, options: dict[str, Any]
) -> None:
    with error_context_of(files):
        write_matrix(output, compare_all(read_sample(files)[0], metric, **options))


def _write_rows(
    files: tuple[str, ...], metrics: list[str], output: str, options: dict[str, Any]
) -> None:
    ones, others = (read_sample([file])[0] for file in files)
    rows = []
    with error_context(" and ".join(map(display_name, files))), progress("pairs", None) as advance:
        for one, other in paired(len(ones), len(others)):
            result = compare_trees(ones[one], others[other], metrics, **options)
            rows.append({"tree1": one + 1, "tree2": other + 1} | result)
            advance(1)
    if inexact := sum(row.get("spr", 0) > row.get("spr_min", 0) for row in rows):
        log.warning(f"for {counted(inexact, 'pair')} the SPR distance is not exact: see spr_min")
    lines = [
        [*rows[0]],
        *([f"{x:.12g}".replace("nan", "NA") for x in row.values()] for row in rows),
    ]
    if any(len(trees) > 1 and titles_of(trees) for trees in (ones, others)):
        lines[0] += ["name1", "name2"]
        for line, (one, other) in zip(lines[1:], paired(len(ones), len(others))):
            titles = ones[one].title or stem_of(files[0]), others[other].title or stem_of(files[1])
            line += [guarded(title, "\t") for title in titles]
    write(output, ("\t".join(line) + "\n" for line in lines))
