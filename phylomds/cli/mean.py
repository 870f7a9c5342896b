from phylomds.cli.common import output_option, seed_option, source_argument, subcommand
from phylomds.cli.tree_options import burn_in_option, read_sample


@subcommand
@source_argument("TREES")
@burn_in_option
@seed_option
@output_option
def command(source: str, burn_in: float, seed: int, output: str) -> None:
    """Find the Frechet mean of trees, and their variance.

    Distances are geodesics in the tree space of Billera, Holmes and Vogtmann.

    Example: phylomds mean examples/genes.nwk
    """
    from phylomds.formats.streams import about
    from phylomds.formats.trees import write_trees
    from phylomds.runtime.messages import log
    from phylomds.treespace.mean import frechet_mean

    with about(source):
        trees, _ = read_sample(source, burn_in)
        mean = frechet_mean(trees, seed=seed)
    write_trees(output, [mean.tree])
    total = mean.variance * sum(tree.weight for tree in trees)
    log.info(f"variance {mean.variance:.12g}; sum of squares {total:.12g}")
