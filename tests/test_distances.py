import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylomds
from benchmarks.accuracy import break_into_fragments
from phylomds.distances.packed import Packed, count_pairs
from tests.helpers import seeds, sequences


@pytest.mark.parametrize("name", ["primates", "DS1"])
@pytest.mark.parametrize("model", ["raw", "JC69", "K80", "F81"])
def test_matches_ape(data, name, model):
    ours = phylomds.distance_matrix(
        phylomds.read_sequences(data / f"alignments/{name}.fasta"), model.lower()
    )
    expected = phylomds.read_matrix(data / f"expected/distances/{name}.{model}.phy")
    assert ours.names == expected.names
    np.testing.assert_allclose(ours.values, expected.values, atol=1e-9, rtol=0)


@given(st.sampled_from([2, 9, 300]), st.integers(1, 200), seeds)
def test_counts_match_a_plain_comparison(taxa, sites, seed):
    letters = np.random.default_rng(seed).choice(list("ACGTACGTN-R"), (taxa, sites))
    packed = Packed(sequences(**{f"t{i}": "".join(row) for i, row in enumerate(letters)}))
    shared, differing = count_pairs(packed.planes, slice(0, 2), slice(1, taxa))
    known = np.isin(letters, list("ACGT"))
    both = known[:2, None] & known[1:]
    assert (shared == both.sum(axis=2)).all()
    assert (differing == (both & (letters[:2, None] != letters[1:])).sum(axis=2)).all()


@pytest.mark.parametrize(("model", "value"), [("raw", 0.2), ("jc69", 0.232616), ("k80", 0.236420)])
def test_textbook_values(model, value):
    pair = sequences(a="A" * 100, b="G" * 12 + "C" * 8 + "A" * 80)
    assert phylomds.distance_matrix(pair, model).values[0, 1] == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("model", ["jc69", "k80", "f81"])
def test_a_saturated_pair_is_far_finite_and_named(model, caplog):
    base = "ACGT" * 50
    stray = base.translate(str.maketrans("ACGT", "CATG"))
    values = phylomds.distance_matrix(
        sequences(a=base, b="TTTT" + base[4:], stray=stray), model
    ).values
    assert 1 < values[0, 2] < 10
    assert "a / stray" in caplog.text


def test_exactly_three_quarters_is_saturated():
    assert phylomds.distance_matrix(sequences(a="AAAA" * 25, b="ACGT" * 25)).values[0, 1] < 5


def test_a_pair_without_common_sites_is_estimated(caplog):
    tree = phylomds.random_tree(12, clock=True, seed=3)
    whole = phylomds.evolve(tree, 20_000)
    a, b = np.unravel_index(tree.path_lengths().argmax(), (12, 12))
    rows = list(whole.rows)
    rows[a], rows[b] = rows[a][:10_000].ljust(20_000, b"-"), rows[b][10_000:].rjust(20_000, b"-")
    matrix = phylomds.distance_matrix(phylomds.Sequences.from_records(zip(whole.names, rows)))
    assert matrix.values[a, b] == pytest.approx(0.4, rel=0.08)
    assert whole.names[a] in caplog.text


def test_a_chain_of_overlaps_links_its_ends():
    rows = phylomds.evolve(phylomds.random_tree(6), 700).rows
    tiles = {
        f"t{i}": (b"-" * 100 * i + r[100 * i :][:200]).ljust(700, b"-") for i, r in enumerate(rows)
    }
    values = phylomds.distance_matrix(sequences(**tiles)).values
    assert all(0 < values[a, b] < math.inf for a, b in combinations(range(6), 2))


def test_groups_that_nothing_links_are_refused():
    with pytest.raises(phylomds.DataError, match="do not overlap"):
        phylomds.distance_matrix(sequences(a="ACGT----", b="ACGA----", c="----ACGT"))


def test_fragments_do_not_wreck_the_tree():
    tree = phylomds.random_tree(100, seed=5)
    phylomds.write_sequences("a.fa", phylomds.evolve(tree, 1500, seed=5))
    break_into_fragments("a.fa", 5)
    assert phylomds.compare_trees(tree, phylomds.run(phylomds.read_sequences("a.fa")))["nrf"] < 0.3
