import numpy as np
from hypothesis import given

import phylomds
from phylomds.tree.binary import BinaryTree
from tests.helpers import assert_same_tree, is_unrooted_binary, newick, seeds, split_lengths, trees


@given(trees())
def test_path_lengths_sum_the_splits_between_two_leaves(tree):
    expected = np.zeros((len(tree), len(tree)))
    for side, length in split_lengths(tree).items():
        inside = np.array([name in side for name in tree.names])
        expected += length * (inside[:, None] != inside)
    np.testing.assert_allclose(tree.path_lengths(), expected, atol=1e-12)


@given(trees(), seeds)
def test_pruning_keeps_the_paths_between_the_rest(tree, seed):
    keep = np.random.default_rng(seed).permutation(len(tree))[: 1 + seed % len(tree)]
    pruned = tree.pruned(keep)
    assert len(pruned.parents) == 2 * len(keep) - 1
    np.testing.assert_allclose(
        pruned.path_lengths(), tree.path_lengths()[np.ix_(keep, keep)], atol=1e-12
    )


@given(trees(), seeds)
def test_resolving_polytomies_changes_no_length(tree, seed):
    bushy = tree.collapsed(np.random.default_rng(seed).random(len(tree.parents)) < 0.5)
    assert split_lengths(bushy).keys() <= split_lengths(tree).keys()
    assert is_unrooted_binary(bushy.binary())
    assert_same_tree(bushy.binary(), bushy)


@given(trees(), seeds)
def test_a_binary_tree_holds_the_same_tree_from_any_root(tree, seed):
    tree = tree.unrooted()
    edges, lengths = BinaryTree.of(tree).edges()
    root = len(tree) + seed % (len(tree) - 2)
    assert_same_tree(phylomds.Tree.from_edges(tree.names, edges, lengths, root), tree)


def test_unrooting_merges_the_root_edges_and_keeps_their_support():
    tree = newick("((a:1,b:1)90:2,((c:1,d:1)70:1,e:1):3);").unrooted()
    assert phylomds.format_newick(tree) == "((a:1,b:1)90:5,(c:1,d:1)70:1,e:1);\n"
