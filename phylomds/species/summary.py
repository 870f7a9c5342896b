"""From gene trees to a species tree with its supports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phylomds.checks import require_choice, require_count, require_type
from phylomds.data.arrays import Floats, Ints
from phylomds.data.names import Names, find_names
from phylomds.errors import DataError
from phylomds.options.species import EdgeWeights
from phylomds.runtime.messages import counted, log, some
from phylomds.species.genes import Genes
from phylomds.species.search import best_tree
from phylomds.species.support import (
    coalescent_lengths,
    evidence_for,
    local_posteriors,
    quartet_score,
)
from phylomds.species.weights import edge_weights
from phylomds.tree.binary import BinaryTree
from phylomds.tree.tree import Tree

# Quartets say nothing of a leaf's edge, but drawing and rooting need a length.
_LEAF_LENGTH = 1.0


@dataclass(frozen=True, eq=False)
class SpeciesTree:
    """A species tree, and what the genes say of it. The arrays have a row for each inner edge.

    Attributes:
        tree: Unrooted, with local posteriors as labels and lengths in coalescent units.
        quartet_score: The genes' quartets that the tree has; None if a gene has a species twice.
        subtrees: The leaves of the subtrees a, b, c and d around each edge, which is ab|cd.
        posteriors: The local posteriors.
        lengths: In coalescent units.
        genes: How many have a leaf in each of the four subtrees.
        concordance: The share of those genes that hold the edge; NaN if there are none.
        frequencies: The shares of ab|cd, ac|bd and ad|bc among the genes' resolved quartets.
    """

    tree: Tree
    quartet_score: int | None
    subtrees: list[list[Ints]]
    posteriors: Floats
    lengths: Floats
    genes: Ints
    concordance: Floats
    frequencies: Floats


def species_tree(
    genes: Sequence[Tree],
    species: Mapping[str, str] | None = None,
    *,
    onto: Tree | None = None,
    weights: EdgeWeights = "auto",
    seed: int = 1,
) -> SpeciesTree:
    """The species tree that shares most quartets with the gene trees.

    Args:
        genes: Gene trees, which may lack taxa and have polytomies. Their roots are ignored.
        species: The species of each individual. Other leaves are species of their own.
        onto: A binary species tree to score, in place of a search.
        weights: What makes an edge count less in the search: "support", "length" or "none".
            "auto" goes by the supports of a tree that has them, and otherwise by its lengths.
        seed: For the random choices.
    """
    require_choice("weights", weights, EdgeWeights)
    require_count("seed", seed)
    for gene in genes:
        require_type("each of the genes", gene, Tree)
    owners = species_of(sorted({name for gene in genes for name in gene.names}), species)
    if onto is not None:
        require_type("onto", onto, Tree)
        owners, onto = _matched(owners, onto)
        genes = [
            _pruned(gene, owners) for gene in genes if not owners.keys().isdisjoint(gene.names)
        ]
    usable = [gene.unrooted() for gene in genes if len({owners[name] for name in gene.names}) > 3]
    if not usable:
        raise DataError("no gene tree has four or more species, so there is no quartet to count")
    if few := len(genes) - len(usable):
        log.warning(f"left out {counted(few, 'gene tree')} with fewer than four species")
    # Sums are rounded, so a fixed order keeps that of the input from breaking ties.
    usable.sort(key=lambda t: (t.names, t.parents.tobytes(), t.lengths.tobytes(), t.labels or ()))
    names = onto.names if onto else tuple(sorted({owners[n] for t in usable for n in t.names}))
    if unplaced := sorted({*owners.values()} - {*names}):
        log.warning(f"left out, as only those trees have them: {some(unplaced)}")
    numbers = dict(zip(names, range(len(names))))
    leaves = [np.array([numbers[owners[name]] for name in gene.names]) for gene in usable]

    def packed(kind: EdgeWeights) -> Genes:
        return Genes.of(usable, leaves, [edge_weights(t, kind) for t in usable], len(names))

    plain = packed("none")
    if onto:
        return _scored(names, BinaryTree.of(onto), plain)
    return _scored(
        names, best_tree(names, plain if weights == "none" else packed(weights), seed), plain
    )


def species_of(leaves: Sequence[str], species: Mapping[str, str] | None) -> dict[str, str]:
    """Each leaf's species, which is the leaf itself unless the map has it."""
    if species is None:
        return dict(zip(leaves, leaves))
    places, named = find_names(leaves, [*species]).tolist(), [*species.values()]
    owners = {leaf: named[at] if at >= 0 else leaf for leaf, at in zip(leaves, places)}
    if absent := sorted({leaf for leaf, at in zip(leaves, places) if at < 0} - {*named}):
        log.warning(f"not in the map, and so species of their own: {some(absent)}")
    return owners


def _matched(owners: dict[str, str], onto: Tree) -> tuple[dict[str, str], Tree]:
    """The leaves' species and the given tree, without the species that only one of them has."""
    names = sorted({*owners.values()})
    places = find_names(names, onto.names)
    shared = {name: onto.names[at] for name, at in zip(names, places.tolist()) if at >= 0}
    if len(shared) < 4:
        raise DataError(
            f"the genes and the tree of `onto` share fewer than four species: {some(names, most=3)}"
            f" against {some(onto.names, most=3)}"
        )
    if absent := sorted({*names} - {*shared}):
        log.warning(f"left out, as the species tree lacks them: {some(absent)}")
    if absent := sorted({*onto.names} - {*shared.values()}):
        log.warning(f"left out, as no gene has them: {some(absent)}")
    onto = onto.pruned(places[places >= 0]).unrooted()
    if len(onto.parents) < 2 * len(onto) - 2:
        raise DataError("the tree of `onto` has polytomies; give one that is fully resolved")
    return {leaf: shared[name] for leaf, name in owners.items() if name in shared}, onto


def _pruned(gene: Tree, owners: dict[str, str]) -> Tree:
    keep = np.flatnonzero([name in owners for name in gene.names])
    return gene if len(keep) == len(gene) else gene.pruned(keep)


def _scored(names: Names, tree: BinaryTree, genes: Genes) -> SpeciesTree:
    subtrees, votes, decisive, concordant = evidence_for(tree, genes)
    posteriors, lengths = local_posteriors(votes), coalescent_lengths(votes)
    score = round(quartet_score(tree, genes)) if genes.copies().max() < 2 else None
    log.info(
        f"{len(names):,} species from {counted(len(genes.spans), 'gene tree')}"
        + ("" if score is None else f"; quartet score {score:,}")
    )
    if blind := int((votes.sum(axis=1) == 0).sum()):
        log.warning(f"no gene bears on {counted(blind, 'edge')}, shown with length 0")
    labels = [""] * len(names) + [f"{posterior:.6g}" for posterior in posteriors.round(6)]
    labelled = tree.to_tree(names, np.append(np.full(len(names), _LEAF_LENGTH), lengths), labels)
    with np.errstate(invalid="ignore"):
        shares = concordant / decisive, votes / votes.sum(axis=1, keepdims=True)
    return SpeciesTree(labelled, score, subtrees, posteriors, lengths, decisive, *shares)
