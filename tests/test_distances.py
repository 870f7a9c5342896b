import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm, fractional_matrix_power
from scipy.optimize import minimize_scalar

import phylomds
from benchmarks.damage import in_fragments
from phylomds.distances.packed import Packed, count_pairs
from phylomds.models.registry import families
from tests.helpers import saved, seeds, sequences


@pytest.mark.parametrize("name", ["primates", "DS1"])
@pytest.mark.parametrize(
    "model", ["raw", "JC69", "K80", "F81", "F84", "TN93", "logdet", "JC69_gamma0.5", "K80_gamma0.5"]
)
def test_matches_ape(data, name, model):
    alignment = phylomds.read_sequences(data / f"alignments/{name}.fasta")
    kind, _, gamma = model.lower().partition("_gamma")
    ours = phylomds.distance_matrix(alignment, kind, gamma=float(gamma) if gamma else None)
    expected = phylomds.read_matrix(data / f"expected/distances/{name}.{model}.phy")
    assert ours.names == expected.names
    np.testing.assert_allclose(ours.values, expected.values, atol=1e-9, rtol=0)


@given(st.sampled_from([2, 9, 300]), st.integers(1, 200), seeds)
def test_counts_match_a_plain_comparison(taxa, sites, seed):
    letters = np.random.default_rng(seed).choice(list("ACGTACGTN-R"), (taxa, sites))
    packed = Packed.of(sequences(**{f"t{i}": "".join(row) for i, row in enumerate(letters)}))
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
    fragments = in_fragments(phylomds.evolve(tree, 1500, seed=5), np.random.default_rng(5))
    assert phylomds.compare_trees(tree, phylomds.run(fragments))["nrf"] < 0.3


@pytest.mark.parametrize(
    ("model", "value"), [("lg", 0.295703206), ("wag", 0.29429866), ("jtt", 0.30107162)]
)
def test_protein_distances_match_phangorn(model, value):
    pair = sequences(
        a="MKVLAAGIVGLLLAQWSEDKRTYHPNCFMKVLAEGIVGLLIAQWSEDKRT",
        b="MRVLSAGIIGLLMAEWSDDKKTFHPNCYMKILAEGVVGL-IAQWTEDRRX",
    )
    assert phylomds.distance_matrix(pair, model).values[0, 1] == pytest.approx(value, abs=1e-4)


@given(seeds, st.sampled_from([0.0001, 0.003, 0.1, 0.9]), st.sampled_from([None, 0.7]))
def test_protein_distances_maximise_the_likelihood(seed, depth, gamma):
    model = phylomds.substitution_model("wag")
    pair = phylomds.evolve(
        phylomds.random_tree(2, depth=depth), 8000, model, gamma=gamma, seed=seed
    )
    one, other = pair.encoded()

    def cost(logarithm):
        rates = model.rates() * math.exp(logarithm)
        # Averaged over gamma rates, exp(Q) becomes (I - Q / shape) ^ -shape.
        chances = (
            fractional_matrix_power(np.eye(20) - rates / gamma, -gamma) if gamma else expm(rates)
        )
        return -np.log(chances.real[one, other]).sum()

    best = math.exp(minimize_scalar(cost, bounds=(-14, 2), options={"xatol": 1e-8}).x)
    ours = phylomds.distance_matrix(pair, "wag", gamma=gamma).values[0, 1]
    assert ours == pytest.approx(best, rel=5e-5, abs=2e-6)


@pytest.mark.parametrize(
    ("simulated", "model"),
    [(s, m.name) for s, a in (("hky", "dna"), ("lg", "protein")) for m in families("distance", a)],
)
def test_pairs_and_alignments_give_the_same_distances(simulated, model):
    tree = phylomds.random_tree(6, depth=0.1)
    family = phylomds.evolve(tree, 300, phylomds.substitution_model(simulated))
    without_gaps = phylomds.align_pairs(family, phylomds.Scoring(gap_open=5000, end_gaps="scored"))
    one, other = (phylomds.distance_matrix(x, model).values for x in (family, without_gaps))
    np.testing.assert_allclose(one, other, atol=1e-9)


def test_poisson_snp_and_complete_deletion():
    proteins = sequences(a="MKVLEQFI", b="MKVLEQYW", c="MKVLEQF-")
    assert phylomds.distance_matrix(proteins, "poisson").values[0, 1] == pytest.approx(
        -math.log(0.75)
    )
    assert phylomds.distance_matrix(proteins, "snp").values[0, 1] == 2
    assert phylomds.distance_matrix(proteins, "snp", gaps="complete").values[0, 1] == 1
    cut = sequences(a="MKVLEQF", b="MKVLEQY", c="MKVLEQF")
    complete = phylomds.distance_matrix(proteins, gaps="complete")
    assert (complete.values == phylomds.distance_matrix(cut).values).all()


@pytest.mark.parametrize("model", ["hky", "lg"])
@pytest.mark.parametrize("shape", [0.3, 1.5])
def test_the_gamma_shape_is_recovered(cli, model, shape):
    cli(f"simulate --taxa 80 --depth 0.4 --model {model} --gamma {shape} -o a.fa")
    outcome = cli("distance a.fa --gamma auto")
    assert float(found := outcome.err.split()[-1]) == pytest.approx(shape, rel=0.25)
    assert outcome.out == cli(f"distance a.fa --gamma {found}").out


def test_a_model_must_suit_the_alphabet(cli):
    assert "choose from lg" in cli("distance --model k80", saved(">a\nMKVLEQ\n"), status=2).err
    assert "no gamma" in cli("distance --model raw --gamma 1 input", status=2).err
