"""Small builders, and views of results that do not lean on the code under test."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import phylomds
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.problem import Problem, matched

SHAPES = ("yule", "coalescent", "balanced", "caterpillar")
seeds = st.integers(0, 2**31)
words = st.text(st.characters(exclude_categories=("C", "Z")), min_size=1, max_size=14)
awkward_words = st.text("a1.'\"(),:;[]=+-@#_|e", min_size=1, max_size=12)
name_lists = st.lists(words | awkward_words, min_size=4, max_size=8, unique=True)


def trees(least=4, most=30):
    return st.builds(
        phylomds.random_tree, st.integers(least, most), st.sampled_from(SHAPES), seed=seeds
    )


def newick(text):
    (tree,) = phylomds.parse_newick(text)
    return tree


def saved(text, name="input"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def shell(command, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        env=os.environ | {"PATH": path} | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )


def sequences(**rows):
    return phylomds.Sequences.from_records(rows.items())


def matrix_of(values, names=None):
    names = names or [f"t{i:04}" for i in range(len(values))]
    return phylomds.DistanceMatrix.from_array(names, values)


def additive(tree):
    return matrix_of(tree.path_lengths(), tree.names)


def noisy_matrix(taxa, seed, sites=300, depth=0.3):
    tree = phylomds.random_tree(taxa, depth=depth, seed=seed)
    return phylomds.distance_matrix(phylomds.evolve(tree, sites, seed=seed))


def split_lengths(tree):
    """{the side without the first name: length}, for every edge of the unrooted tree."""
    below = [{name} for name in tree.names] + [set() for _ in tree.parents[len(tree) :]]
    splits = {}
    for node, parent in enumerate(tree.parents[:-1]):
        below[parent] |= below[node]
        side = set(tree.names) - below[node] if min(tree.names) in below[node] else below[node]
        if side:
            splits[frozenset(side)] = splits.get(frozenset(side), 0) + tree.lengths[node]
    return splits


def assert_same_tree(one, other, tolerance=1e-9):
    """The same splits and lengths; an edge of length 0 is as good as none."""
    assert set(one.names) == set(other.names)
    first, second = split_lengths(one), split_lengths(other)
    splits = list(first.keys() | second.keys())
    assert [first.get(s, 0) for s in splits] == pytest.approx(
        [second.get(s, 0) for s in splits], abs=tolerance, rel=0
    )


def is_unrooted_binary(tree):
    children = np.bincount(tree.parents[:-1])[len(tree) :]
    return children[-1] == 3 and (children[:-1] == 2).all()


def bushy(taxa, seed, collapsed=0.4):
    """A random unrooted tree with about that share of its inner edges contracted."""
    tree = phylomds.random_tree(
        taxa, ("yule", "yule", "caterpillar")[seed % 3], seed=seed
    ).unrooted()
    return tree.collapsed(np.random.default_rng(seed).random(len(tree.parents)) < collapsed)


def inner_splits(tree):
    return {split for split in split_lengths(tree) if 1 < len(split) < len(tree) - 1}


def fitted_tree(alignment, tree, model):
    alignment, tree = matched(alignment, tree)
    problem = Problem.of(alignment, phylomds.Refinement(model))
    return FittedTree.of(problem.patterns, problem.models, tree)
