from typing import Any

import click
lazy import numpy as np

from phylomds.cli.common import files_argument, output_option, seed_option, subcommand
from phylomds.cli.tree_options import burn_in_option, error_context_of, read_sample
from phylomds.cli.values import OUTPUT
lazy from phylomds.formats.cells import guarded
lazy from phylomds.formats.coordinates import shares_line
lazy from phylomds.formats.streams import write
lazy from phylomds.formats.trees import write_trees
lazy from phylomds.runtime.messages import log
lazy from phylomds.tree.tree import titles_of
lazy from phylomds.treespace.pca import principal_geodesic

_PATH_TREES = 21


@subcommand
@files_argument()
@click.option("--path", type=OUTPUT, metavar="FILE", help="Write trees along the geodesic.")
@click.option("--interior", is_flag=True, help="Leave the leaf edges out.")
@click.option("--shares", is_flag=True, help="State what the geodesic explains, for `plot`.")
@burn_in_option
@seed_option
@output_option
def command(
    files: tuple[str, ...],
    path: str | None,
    shares: bool,
    burn_in: float,
    output: str,
    **options: Any,
) -> None:
    """Find the geodesic along which trees vary most.

    Writes each tree's score along it, and its distance from it, as CSV.

    Example: phylomds pca examples/genes.nwk --path path.nwk
    """
    with error_context_of(files):
        trees, numbers = read_sample(files, burn_in)
        line = principal_geodesic(trees, **options)
    if path:
        places = np.linspace(line.scores.min(), line.scores.max(), _PATH_TREES)
        write_trees(path, map(line.tree_at, places))
    labels = [guarded(title, ",") for title in titles_of(trees) or map(str, numbers)]
    rows = zip(labels, line.scores, line.residuals)
    header = shares_line({"score": f"{line.explained:.1%}"}) * shares + "tree,score,residual\n"
    write(output, [header, *(f"{n},{s:.10g},{r:.10g}\n" for n, s, r in rows)])
    log.info(f"share of variance explained {line.explained:.6g}")
