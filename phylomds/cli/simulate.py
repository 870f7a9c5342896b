from typing import Any

import click

from phylomds.checks import choices_of
from phylomds.cli.common import count_option, output_option, refuse_unless, seed_option, subcommand
from phylomds.cli.model_options import PARAMETERS, parameter_options
from phylomds.cli.values import OUTPUT, TREE_INPUT, Number, one_of
from phylomds.models.registry import families
from phylomds.options.stages import Shape
lazy from phylomds.formats.sequences import write_sequences
lazy from phylomds.formats.traits import write_traits
lazy from phylomds.formats.trees import read_tree, write_trees
lazy from phylomds.models.substitution import substitution_model
lazy from phylomds.simulation.genes import coalescent_genes
lazy from phylomds.simulation.sequences import evolve
lazy from phylomds.simulation.traits import evolve_traits
lazy from phylomds.simulation.trees import random_tree

_TREE_OPTIONS = ("taxa", "shape", "depth", "clock")
_SEQUENCE_OPTIONS = ("model", "indel_rate", "indel_length", *PARAMETERS)


@subcommand
@click.option("--taxa", type=click.IntRange(1, 10**7), default=20, metavar="N", help="Leaves.")
@click.option(
    "--shape",
    type=one_of(*choices_of(Shape)),
    default="yule",
    help="Kind of tree.",
)
@click.option(
    "--depth",
    type=Number(0),
    help="Mean root-to-leaf changes per site.  [default: 0.2; with --genes, 5 coalescent units]",
)
@click.option("--clock/--no-clock", default=False, help="One rate, or a lognormal rate per edge.")
@click.option(
    "--tree", type=TREE_INPUT, metavar="FILE", help="Use this tree instead of a random one."
)
@click.option(
    "--data",
    "kind",
    type=one_of("sequences", "frequencies", "traits"),
    default="sequences",
    help="What evolves.",
)
@click.option("--sites", type=click.IntRange(1), default=1000, metavar="N", help="Sites, or loci.")
@click.option(
    "--model",
    type=one_of(*(name for each in families("likelihood") for name in (each.name, *each.aliases))),
    default="jc69",
    metavar="NAME",
    help="Substitution model, such as k80, hky, gtr or lg.",
)
@parameter_options
@click.option(
    "--indel-rate",
    type=Number(0, 1),
    default=0.0,
    help="Indels per substitution; leaves unaligned.",
)
@click.option("--indel-length", type=Number(1, 1000), default=3.0, help="Mean length of an indel.")
@count_option("--genes", 1, None, "Write so many gene trees, under the coalescent, instead.")
@click.option(
    "--missing", type=Number(0, 1), default=0.0, help="Share of the taxa that each gene lacks."
)
@click.option("--tree-out", type=OUTPUT, metavar="FILE", help="Write the true tree.")
@seed_option
@output_option
def command(
    tree: str | None, kind: str, tree_out: str | None, seed: int, output: str, **options: Any
) -> None:
    """Simulate a tree, and sequences, traits or gene trees along it.

    Example: phylomds simulate --taxa 50 --model hky --kappa 4 --gamma 0.5 --tree-out true.nwk
    """
    refuse_unless(not tree, "a random tree, which --tree excludes", *_TREE_OPTIONS)
    genes, missing = options.pop("genes"), options.pop("missing")
    refuse_unless(genes, "--genes", "missing")
    refuse_unless(
        not genes,
        "sequences or traits, which --genes excludes",
        "kind",
        "sites",
        *_SEQUENCE_OPTIONS,
    )
    refuse_unless(kind == "sequences", "--data sequences", *_SEQUENCE_OPTIONS)
    refuse_unless(options["indel_rate"], "--indel-rate", "indel_length")
    model = substitution_model(
        options.pop("model"),
        **{name: options.pop(name) for name in ("kappa", "frequencies", "exchanges")},
    )
    tree_options = {name: options.pop(name) for name in _TREE_OPTIONS}
    if tree_options["depth"] is None:
        tree_options["depth"] = 5.0 if genes else 0.2
    true_tree = read_tree(tree) if tree else random_tree(seed=seed, **tree_options)
    if genes:
        write_trees(output, coalescent_genes(true_tree, genes, missing=missing, seed=seed))
    elif kind == "sequences":
        write_sequences(output, evolve(true_tree, model=model, seed=seed, **options))
    else:
        loci, as_shares = options["sites"], kind == "frequencies"
        write_traits(output, evolve_traits(true_tree, loci, frequencies=as_shares, seed=seed))
    if tree_out:
        write_trees(tree_out, [true_tree])
