"""Species trees: counts against naive ones, supports against ASTRAL's, the map and the command."""

import math
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

import phylomds
from phylomds.errors import DataError
from phylomds.formats.species import read_species_map
from phylomds.simulation.genes import coalescent_genes
from phylomds.species.edge_counts import mean_edge_counts
from phylomds.species.genes import Genes
from phylomds.species.moves import Climber
from phylomds.species.quartets import count_quartets
from phylomds.species.sides import Sides
from phylomds.species.summary import species_tree
from phylomds.species.support import local_posteriors, quartet_score
from phylomds.species.weights import edge_weights
from phylomds.tree.binary import BinaryTree, interchange
from tests.helpers import bushy, inner_splits, newick, saved

seeds = st.integers(0, 10**6)


def ragged(taxa, count, seed):
    """Unrelated genes with polytomies. All but the first lack taxa."""
    rng = np.random.default_rng(seed)
    sizes = [taxa, *rng.integers(5, taxa + 1, count - 1)]
    trees = (bushy(taxa, seed + number, 0.25) for number in range(count))
    return [tree.pruned(rng.permutation(taxa)[:k]).unrooted() for tree, k in zip(trees, sizes)]


def packed(genes, weights=None):
    names = sorted(genes[0].names)
    leaves = [np.array([names.index(name) for name in gene.names]) for gene in genes]
    return Genes.of(genes, leaves, weights or [np.ones(len(g.parents)) for g in genes], len(names))


def quartets(tree, weights=None):
    """The weight of each resolved quartet, by the four-point condition."""
    weights = np.ones(len(tree.parents)) if weights is None else weights
    paths, found = tree.path_lengths(-np.log(np.maximum(1 - weights, 1e-30))), {}
    for a, *rest in combinations(range(len(tree)), 4):
        sums = sorted((paths[a, b] + paths[tuple({*rest} - {b})], b) for b in rest)
        if (inner := (sums[1][0] - sums[0][0]) / 2) > 1e-9:
            pair = {a, sums[0][1]}
            found[key(*(tree.names[x] for x in (*pair, *({*rest} - pair))))] = -math.expm1(-inner)
    return found


def key(a, b, c, d):
    return frozenset([frozenset([a, b]), frozenset([c, d])])


def naive_score(tree, tables):
    return sum(table.get(quartet, 0) for quartet in quartets(tree) for table in tables)


def simulated(taxa, count, missing, seed=1, depth=5):
    truth = phylomds.random_tree(taxa, depth=depth, clock=True, seed=seed)
    return truth, coalescent_genes(truth, count, missing=missing, seed=seed)


@settings(max_examples=20)
@given(seeds)
def test_weighted_counts_are_the_naive_ones(seed):
    genes, rng = ragged(8, 3, seed), np.random.default_rng(seed)
    weights = [rng.choice([0, 0.3, 0.8, 1], len(gene.parents)) for gene in genes]
    tables, tree = [*map(quartets, genes, weights)], phylomds.random_tree(8, seed=seed).unrooted()
    around = Sides.of(BinaryTree.of(tree)).around(np.arange(8, 14))
    _, counts = count_quartets(packed(genes, weights), around, by_taxon=True)
    circle = [tree.names[leaf] for leaf in around.order] * 2
    for node, part, taxon in np.ndindex(counts.shape):
        sides = [circle[start : start + length] for start, length, _ in around.arcs[node, :3]]
        triples = product(sides.pop(part), *sides)
        naive = sum(t.get(key(tree.names[taxon], *abc), 0) for abc in triples for t in tables)
        assert counts[node, part, taxon] == pytest.approx(naive, abs=1e-4)


@settings(max_examples=20)
@given(seeds)
def test_the_table_is_the_naive_one(seed):
    genes, tree = ragged(8, 6, seed), phylomds.random_tree(8, seed=seed)
    genes += [tree, tree.pruned(np.arange(6))]
    found, tables = species_tree(genes, onto=tree), [quartets(gene) for gene in genes]
    assert found.quartet_score == naive_score(tree, tables)
    for edge, subtrees in enumerate(found.subtrees):
        votes, decisive, concordant = np.zeros(3), 0, 0
        for gene, table in zip(genes, tables):
            parts = [{found.tree.names[leaf] for leaf in own} & {*gene.names} for own in subtrees]
            counts = np.zeros(3)
            for a, b, c, d in product(*parts):
                counts += [key(*q) in table for q in ((a, b, c, d), (a, c, b, d), (a, d, b, c))]
            votes += counts / max(1, counts.sum())
            decisive += all(parts)
            concordant += counts[0] == math.prod(map(len, parts)) > 0
        assert (found.genes[edge], found.concordance[edge]) == (decisive, concordant / decisive)
        assert found.frequencies[edge] == pytest.approx(votes / votes.sum())


@given(seeds)
def test_edge_counts_are_means_over_the_genes_that_hold_a_pair(seed):
    genes = ragged(9, 4, seed)
    names, paths = tuple(sorted(genes[0].names)), np.full((4, 9, 9), np.nan)
    for gene, own in zip(genes, paths):
        rows = [names.index(name) for name in gene.names]
        own[np.ix_(rows, rows)] = gene.path_lengths(np.ones(len(gene.parents)))
    assert mean_edge_counts(names, packed(genes)) == pytest.approx(np.nanmean(paths, axis=0))
    assert mean_edge_counts(names, packed(genes).only(np.array([0, 0])))[4, 2] == paths[0, 4, 2]


def regrafts(tree):
    """Every tree that is one SPR move away, by chains of interchanges."""
    size = tree.leaf_count
    waiting = [(tree, n, m, -1) for n in range(size, 2 * size - 2) for m in tree.adjacency[n]]
    for own, home, mover, last in waiting:
        for node in {*own.adjacency[home]} - {mover, last}:
            (behind,) = {*own.adjacency[home]} - {mover, node}
            for ahead in {*own.adjacency[node]} - {home} if node >= size else ():
                interchange(moved := own.copy(), home, behind, node, ahead)
                waiting.append((moved, home, mover, node))
                yield moved


@settings(max_examples=10)
@given(seeds, st.booleans())
def test_a_climb_ends_where_no_subtree_can_move(seed, is_single):
    genes = packed(ragged(9, 8, seed))
    tree = BinaryTree.of(phylomds.random_tree(9, seed=seed + 99).unrooted())
    Climber(genes, np.full(9, is_single)).climb(tree, 9)
    assert quartet_score(tree, genes) >= max(quartet_score(t, genes) for t in regrafts(tree))


@pytest.mark.parametrize("votes", [(0, 0, 0), (3, 1, 0.5), (40, 35, 2), (10, 60, 58), (1, 0, 0)])
def test_posteriors_are_the_integrals(votes):
    def marginal(z):
        return quad(lambda t: t**z * ((1 - t) / 2) ** (sum(votes) - z), 1 / 3, 1, epsabs=0)[0]

    expected = marginal(votes[0]) / sum(map(marginal, votes))
    assert local_posteriors(np.array([votes], float))[0] == pytest.approx(expected)


def test_posteriors_of_very_many_genes_do_not_overflow():
    votes = np.array([[1e5, 0, 0], [4e4, 4e4, 0], [0, 1e5, 0], [3e4, 3e4, 3e4]])
    assert local_posteriors(votes) == pytest.approx([1, 0.5, 0, 1 / 3])


def test_most_taxa_may_be_missing_and_neither_order_nor_threads_matter():
    truth, genes = simulated(40, 300, 0.75)
    with phylomds.use_threads(1):
        found = species_tree(genes)
    assert found.quartet_score >= species_tree(genes, onto=truth).quartet_score
    assert len(inner_splits(found.tree) & inner_splits(truth.unrooted())) > 37 / 2
    with phylomds.use_threads(3):
        again = species_tree(genes[::-1])
    assert phylomds.format_newick(again.tree) == phylomds.format_newick(found.tree)


def test_simulated_genes_follow_the_coalescent():
    tree = newick("(((a:1,b:1):0.7,c:1.7):9,d:10.7);")
    found = species_tree(coalescent_genes(tree, 4000))
    assert found.frequencies[0] == pytest.approx([0.669, 0.1655, 0.1655], abs=0.025)
    assert found.lengths[0] == pytest.approx(0.7, abs=0.07)


@pytest.mark.parametrize("weak, strong", [("20", "95"), ("0.2", "0.95"), ("99/20", "50/95")])
def test_weak_edges_count_less(weak, strong):
    genes = [newick(f"((a,b){weak},c,d);")] * 3 + [newick(f"((a,c){strong},b,d);")]
    assert species_tree(genes).concordance[0] == 0.25
    assert species_tree(genes, weights="none").concordance[0] == 0.75


def test_short_edges_count_less_where_there_are_no_supports():
    genes = [newick("((a:1,b:1):0.001,c:1,d:1);")] * 3 + [newick("((a:1,c:1):1,b:1,d:1);")]
    assert species_tree(genes).concordance[0] == 0.25
    assert species_tree(genes, weights="support").concordance[0] == 0.75


def test_edges_of_length_zero_are_no_evidence():
    genes = [newick("((a:1,b:1):0,c:1,d:1);")] * 3 + [newick("((a:1,c:1):1,(b:1,d:1):0);")]
    assert species_tree(genes, weights="none").frequencies[0].tolist() == [1, 0, 0]
    assert edge_weights(newick("((a:0,b:0):0,c:0,d:0);"), "length").all()


def test_individuals_are_grouped():
    truth, genes = simulated(8, 100, 0, depth=20)
    doubled = phylomds.format_newick(truth)
    for name in truth.names:
        doubled = doubled.replace(name, f"({name}a:0,{name}b:0)")
    genes = coalescent_genes(newick(doubled), 100, missing=0.3)
    found = species_tree(genes, {name + x: name for name in truth.names for x in "ab"})
    assert inner_splits(found.tree) == inner_splits(truth.unrooted())


@pytest.mark.parametrize(
    "text",
    [
        "a1 A\na2 A\nb_1 B\n",
        "A:a1,a2\nB:b_1\n",
        "A 2 a1 a2\nB 1 b_1\n",
        "\ufeffSpecies;Sample\r\nA;a1\r\nA;a2\r\nB;b_1\r\nC;unused\r\n",
        "# note\nid,site,species\na1,x,A\na2,y,A\nb_1,x,B",
        "A\ta1\nA\ta2\nB\tb_1\n",
    ],
)
def test_forms_of_the_map(text):
    assert read_species_map(saved(text), ["a1", "a2", "b_1"]) == {"a1": "A", "a2": "A", "b_1": "B"}


@pytest.mark.parametrize("text, message", [("a A\na B\n", "two species"), ("x y\n", "no line")])
def test_bad_maps(text, message):
    with pytest.raises(DataError, match=message):
        read_species_map(saved(text), ["a", "b"])


def test_the_command_takes_a_folder_and_its_tree_can_be_rooted_and_scored(cli):
    cli("simulate --taxa 12 --genes 30 --missing 0.25 -o genes.nwk")
    Path("trees").mkdir()
    for number, gene in enumerate(phylomds.read_trees("genes.nwk")):
        assert len(gene) == 9
        phylomds.write_trees(f"trees/{number}.nwk", gene)
    saved("t01\t=one\nt02\t=one\n", "map.tsv")
    assert "species of their own" in cli("species trees --map map.tsv -o found.nwk").err
    cli("root --midpoint found.nwk -o rooted.nwk")
    table = cli("species genes.nwk --map map.tsv --onto rooted.nwk -o again.nwk --table -").out
    assert Path("again.nwk").read_text() == Path("found.nwk").read_text()
    assert len(table.splitlines()) == 9 and "'=one" in table and "\t=" not in table


@pytest.mark.parametrize(
    "genes, onto, message",
    [
        ("(a,b,c);", None, "four or more"),
        ("((a,b),c,(d,e));", "((a,b),c,d,e);", "polytomies"),
        ("((a,b),c,(d,e));", "((a,b),x,y);", "share fewer"),
    ],
)
def test_refusals(genes, onto, message):
    with pytest.raises(DataError, match=message):
        species_tree([newick(genes)], onto=onto and newick(onto))


def test_genes_that_no_taxon_links_are_reported(cli):
    assert "no gene bears on" in cli("species", saved("((a,b),c,d);((e,f),g,h);")).err


def test_values_that_astral_gave():
    """From ASTRAL-IV 1.25.4.8 with `-u 2 --length CULength`, on simulated genes."""
    genes = """
    ((t2,t7),((t3,t6),t5),t4); (t1,(t2,t7),t4,(t5,t6)); (t2,(t3,(t4,t7)),(t5,t6));
    (t1,((t2,t7),t5),t4,t6); (t1,((t2,(t3,t6)),t4),t5); (((t2,t7),(t3,t6)),t4,t5);
    ((t2,t7),((t3,t6),t5),t4); (((t1,t7),t5),(t3,t6),t4); (t2,((t3,t6),t5,t7),t4);
    ((t1,t2),(t3,t7),(t5,t6)); (((t1,t2),t7),t3,t4,t5); (((t1,t7),t5,t6),t3,t4);
    (((t1,t7),t2),(t3,t6),t5); (t1,((t2,t7),(t4,t6)),t5);
    """
    found = species_tree(
        [*phylomds.parse_newick(genes)], onto=newick("(((t6,t3),t5),t4,(t1,(t7,t2)));")
    )
    order = found.lengths.argsort()
    assert found.quartet_score == species_tree([*phylomds.parse_newick(genes)]).quartet_score == 128
    assert found.lengths[order] == pytest.approx([0.09844, 0.154151, 0.287682, 0.606136], abs=1e-6)
    assert found.posteriors[order] == pytest.approx(
        [0.447406, 0.579487, 0.72811, 0.960862], abs=1e-6
    )
    assert found.frequencies[order, 0] == pytest.approx([0.431818, 0.5, 0.583333, 0.7], abs=1e-6)


def test_the_mammals_reach_astrals_score(data):
    found = species_tree(phylomds.read_trees(data / "trees/mammals_424.nwk.gz"))
    assert found.quartet_score == 25_526_915
