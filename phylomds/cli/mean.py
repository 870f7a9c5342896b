from phylomds.cli.common import files_argument, output_option, seed_option, subcommand
from phylomds.cli.tree_options import burn_in_option, error_context_of, read_sample
lazy from phylomds.formats.trees import write_trees
lazy from phylomds.runtime.messages import log
lazy from phylomds.treespace.mean import frechet_mean


@subcommand
@files_argument()
@burn_in_option
@seed_option
@output_option
def command(files: tuple[str, ...], burn_in: float, seed: int, output: str) -> None:
    """Find the Frechet mean of trees, and their variance.

    Distances are geodesics in the tree space of Billera, Holmes and Vogtmann.

    Example: phylomds mean examples/genes.nwk
    """
    with error_context_of(files):
        trees, _ = read_sample(files, burn_in)
        mean = frechet_mean(trees, seed=seed)
    write_trees(output, [mean.tree])
    total = mean.variance * sum(tree.weight for tree in trees)
    log.info(f"variance {mean.variance:.12g}; sum of squares {total:.12g}")
