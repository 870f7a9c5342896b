from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import (
    files_argument,
    output_option,
    refuse_unless,
    seed_option,
    subcommand,
)
from phylomds.cli.tree_options import error_context_of, read_sample, root_options, rooter
from phylomds.cli.values import INPUT, OUTPUT, TREE_INPUT, one_of
from phylomds.options.species import EdgeWeights
lazy from phylomds.formats.species import read_species_map, write_concordance
lazy from phylomds.formats.trees import read_tree, write_trees
lazy from phylomds.species.summary import species_of, species_tree


@subcommand
@files_argument()
@click.option("--map", "mapping", type=INPUT, metavar="FILE", help="The individuals' species.")
@click.option(
    "--weights",
    type=one_of(*choices_of(EdgeWeights)),
    default="auto",
    help="Weak edges count less; auto goes by supports, or else lengths.",
)
@click.option("--onto", type=TREE_INPUT, metavar="TREE", help="Only score this species tree.")
@click.option(
    "--table", type=OUTPUT, metavar="FILE", help="Write each edge's concordance and quartets."
)
@root_options
@seed_option
@output_option
def command(
    files: tuple[str, ...],
    mapping: str | None,
    weights: Any,
    onto: str | None,
    table: str | None,
    midpoint: bool,
    outgroup: str | None,
    seed: int,
    output: str,
) -> None:
    """Build a species tree from gene trees.

    The genes may lack taxa and have polytomies. Edges get local posteriors, and lengths in
    coalescent units.

    Example: phylomds species examples/genes.nwk --table edges.tsv
    """
    refuse_unless(not onto, "a search, which --onto excludes", "weights", "seed")
    genes, _ = read_sample(files)
    leaves = sorted({name for gene in genes for name in gene.names})
    species = read_species_map(mapping, leaves) if mapping else None
    root = rooter(midpoint, outgroup, sorted({*species_of(leaves, species).values()}))
    given = read_tree(onto) if onto else None
    with error_context_of(files):
        found = species_tree(genes, species, onto=given, weights=weights, seed=seed)
    write_trees(output, root(found.tree))
    if table:
        write_concordance(table, found)
