"""The multiple aligner."""

from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phylomds
from benchmarks.references import recovered, reference_sets
from phylomds.alignment import guide, progressive
from phylomds.alignment.diagnosis import why_unaligned
from phylomds.alignment.pair_hmm import LANES
from phylomds.alignment.parameters import parameters_for
from phylomds.alignment.strands import reverse_complement
from phylomds.data.alphabets import DNA
from tests.helpers import newick, saved, seeds, sequences

PARAMETERS = parameters_for(DNA, phylomds.Scoring())
words = st.text("ACGT", min_size=1, max_size=9)


def family(taxa, sites, seed=1, depth=0.2, model="jc69", indel_rate=0.1):
    tree = phylomds.random_tree(taxa, depth=depth, seed=seed)
    process = phylomds.substitution_model(model)
    return phylomds.evolve(tree, sites, process, indel_rate=indel_rate, seed=seed)


def assert_aligns(alignment, loose):
    assert alignment.names == loose.names and alignment.site_count()
    assert [row.replace(b"-", b"") for row in alignment.rows] == list(loose.rows)
    assert all(set(column) != {ord("-")} for column in zip(*alignment.rows))


def naive_posteriors(one, other):
    """Sums over all paths, written as recursions on the model's five states."""
    moves, odds = PARAMETERS.transitions, PARAMETERS.odds
    gaps = (moves.short_open, moves.short_extend), (moves.long_open, moves.long_extend)

    def forward(a, b):
        @cache
        def match(i, j):
            if min(i, j) < 0:
                return 0
            arrival = [1, moves.at_border, moves.inside][(i > 0) + (j > 0)]
            arrival += (1 - 2 * (moves.short_open + moves.long_open)) * match(i - 1, j - 1)
            for opening, extension in gaps:
                for k in range(1, max(i, j)):
                    before = match(i - 1 - k, j - 1) + match(i - 1, j - 1 - k)
                    arrival += before * opening * extension ** (k - 1) * (1 - extension)
            return arrival * odds[a[i], b[j]]

        return np.array([[match(i, j) for j in range(len(b))] for i in range(len(a))])

    ahead, behind = forward(one, other), forward(one[::-1], other[::-1])[::-1, ::-1]
    exits = np.full(ahead.shape, moves.inside)
    exits[-1], exits[:, -1], exits[-1, -1] = moves.at_border, moves.at_border, 1
    return ahead * behind / odds[np.ix_(one, other)] / (ahead * exits).sum()


@given(words, words)
def test_posteriors_match_a_sum_over_paths(one, other):
    one, other = DNA.encode(one.encode()), DNA.encode(other.encode())
    columns, chances = progressive.Joiner(PARAMETERS, [other]).leaf(one).homologies
    expected = naive_posteriors(one, other)
    for residue, own in enumerate(expected.T):
        kept = chances[residue * LANES] > 0
        assert chances[residue * LANES][kept] == pytest.approx(
            own[columns[residue * LANES][kept]], abs=1e-3
        )
        assert chances[residue * LANES][0] == pytest.approx(own.max(), abs=0.021)


@given(words, words)
def test_two_profiles_get_their_best_path(one, other):
    scores = parameters_for(DNA, phylomds.Scoring(end_gaps="scored")).scores
    a, b = DNA.encode(one.encode()), DNA.encode(other.encode())

    @cache
    def best(i, j):
        gaps = [best(i - k, j) - scores.gap_open - k * scores.gap_extend for k in range(1, i + 1)]
        gaps += [best(i, j - k) - scores.gap_open - k * scores.gap_extend for k in range(1, j + 1)]
        paired = [best(i - 1, j - 1) + scores.table[a[i - 1], b[j - 1]]] if i and j else []
        return max(gaps + paired, default=0)

    joiner = progressive.Joiner(PARAMETERS._replace(scores=scores), [])
    merged, places = joiner.join(joiner.leaf(a), joiner.leaf(b))
    rows = np.full((2, merged.shares.shape[1]), -1)
    rows[0, places[0]], rows[1, places[1]] = a, b
    opened = (np.diff((rows < 0).astype(int), prepend=0) == 1).sum()
    found = scores.table[tuple(rows[:, rows.min(axis=0) >= 0])].sum()
    found -= opened * scores.gap_open + (rows < 0).sum() * scores.gap_extend
    assert found == pytest.approx(best(len(a), len(b)), abs=1e-3)


@settings(max_examples=30)
@given(
    st.sampled_from([1, 2, 7, 90]),
    seeds,
    st.sampled_from(["jc69", "lg"]),
    st.sampled_from([None, "fast"]),
)
def test_every_residue_is_kept_whatever_the_order(taxa, seed, model, effort):
    loose = family(taxa, 40 if effort is None else 400, seed, model=model)
    assert_aligns(alignment := phylomds.align(loose, effort=effort), loose)
    with phylomds.use_threads(1):
        backward = phylomds.align(loose.of_taxa(range(taxa)[::-1]), effort=effort)
    assert backward.rows[::-1] == alignment.rows


def test_a_band_finds_what_the_whole_matrix_does(monkeypatch):
    loose = family(6, 1500, depth=0.1)
    banded = phylomds.align(loose, effort="fast")
    monkeypatch.setattr(progressive, "_BANDED_FROM", 10**9)
    assert banded.rows == phylomds.align(loose, effort="fast").rows


def test_a_guide_tree_without_a_matrix_joins_everything_once(monkeypatch):
    monkeypatch.setattr(guide, "_WHOLE", 30)
    monkeypatch.setattr(guide, "_SEEDS", 10)
    assert sorted(guide.guide_tree(family(300, 200)).ravel()) == [*range(598)]


@pytest.mark.parametrize("effort", [None, "fast"])
def test_fragments_strands_and_duplicates(effort):
    whole = family(12, 900, indel_rate=0, depth=0.1)
    rows = [
        *whole.rows[:9],
        whole.rows[9][500:700],
        reverse_complement(whole.rows[10]),
        whole.rows[0],
    ]
    found = phylomds.align(replace(whole, rows=rows), effort=effort).rows
    assert found[9] == (b"-" * 500 + rows[9]).ljust(900, b"-")
    assert (found[10], found[11]) == (whole.rows[10], whole.rows[0])


def test_adding_keeps_the_old_columns_together(cli):
    loose = family(14, 300)
    phylomds.write_sequences("old", old := phylomds.align(loose.of_taxa(range(10))))
    phylomds.write_sequences("new", loose.of_taxa(range(10, 14)))
    cli("align new --add old -o both")
    assert_aligns(both := phylomds.read_sequences("both"), loose)
    kept = [column for column in zip(*both.rows[:10]) if set(column) != {ord("-")}]
    assert kept == list(zip(*old.rows))
    assert "appears twice" in cli("align old --add old", status=1).err


def test_trimming_counts_only_inner_gaps(cli):
    rows = sequences(a="ACG-TAC", b="ACGGTAC", c="-CG-TA-", d="--G-T--", e="--G-T--")
    assert phylomds.trim(rows).rows[:2] == (b"ACGTAC", b"ACGTAC")
    assert "trimmed" in cli("align --trim", saved(">a\nACGTTAC\n>b\nACGTAC\n")).err


def test_every_option_of_run_works_on_unaligned_sequences(cli):
    phylomds.write_sequences("a", family(8, 300))
    assert any(newick(cli("run a --refine --bootstrap 3 --keep k").out).labels)
    assert cli("run k/alignment.fasta").out == cli("run a").out
    assert "aligning every pair" in cli("run a --pairs").err
    cli("sample a --trees 5 --iterations 20 --burn-in 5 --max-iterations 20")


def test_distant_pairs_overlap_in_full(data):
    loose = phylomds.read_sequences(data / "alignments/fn3_pfam.sto").ungapped()
    sites = phylomds.distance_matrix(phylomds.align_pairs(loose), count_sites=True).sites
    assert sites.min() > 30


def test_amplicons_of_one_length_are_aligned_and_true_alignments_are_not(data):
    assert why_unaligned(phylomds.read_sequences(data / "unaligned/asv_120nt.fasta.gz"))
    for name in ("alignments/yeast_YKL120W.fasta", "outbreaks/tb_core_snps.fasta.gz"):
        assert why_unaligned(phylomds.read_sequences(data / name)) is None


def test_accuracy_on_balibase(data):
    sets = islice(reference_sets("balibase3"), 0, None, 10)
    assert np.mean([recovered(phylomds.align(loose), true)[0] for _, loose, true in sets]) > 0.85


@pytest.mark.parametrize("depth", [0.05, 0.3])
def test_bands_do_not_change_an_alignment_with_witnesses(depth, monkeypatch):
    loose = phylomds.evolve(phylomds.random_tree(12, depth=depth), 700, gamma=1, indel_rate=0.1)
    # One is a fragment, and one has a long insertion.
    first, second, *rest = loose.rows
    loose = replace(
        loose, rows=(first[150:], second[:300] + first[:200][::-1] + second[300:], *rest)
    )
    banded = phylomds.align(loose)
    monkeypatch.setattr(progressive, "_BANDED_WITH_WITNESSES", np.inf)
    whole = phylomds.align(loose)
    reference = {name: row.decode() for name, row in zip(whole.names, whole.rows)}
    assert recovered(banded, reference)[0] > 0.995
