import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given, settings
from hypothesis import strategies as st

import phylomds
from phylomds import Scoring
from phylomds.alignment import aligner, banded
from phylomds.alignment.diagnosis import why_unaligned
from phylomds.alignment.strands import other_strand, reverse_complement
from tests.helpers import assert_same_tree, newick, saved, seeds, sequences

ends = st.sampled_from(["free", "scored"])
scorings = st.builds(
    Scoring,
    match=st.sampled_from([1, 2, 5, 300]),
    mismatch=st.sampled_from([0, -1, -4, -40.5]),
    gap_open=st.sampled_from([0, 2, 9.5, 25]),
    gap_extend=st.sampled_from([0, 0.5, 1, 8]),
    end_gaps=ends,
)


def aligned(one, other, scoring, kind="dna"):
    pair = phylomds.Sequences.from_records([("a", one), ("b", other)], kind)
    batch = aligner.Aligner(pair, scoring).align((0, np.array([1])))
    return batch.upper.tobytes().decode(), batch.lower.tobytes().decode(), batch.scores[0]


def biopython_score(one, other, scoring):
    theirs = PairwiseAligner(mode="global")
    if scoring.matrix:
        theirs.substitution_matrix = substitution_matrices.load(scoring.matrix)
    else:
        theirs.match_score, theirs.mismatch_score, theirs.wildcard = (
            scoring.match,
            scoring.mismatch,
            "N",
        )
    theirs.open_gap_score = -scoring.gap_open - scoring.gap_extend
    theirs.extend_gap_score = -scoring.gap_extend
    if scoring.end_gaps == "free":
        theirs.end_gap_score = 0
    return theirs.score(one, other)


def naive_score(upper, lower, scoring):
    """The score of two gapped rows, column by column."""
    pairs = [(a, b) for a, b in zip(upper, lower) if not {a, b} & {"-", "N"}]
    rows = [row.strip("-") if scoring.end_gaps == "free" else row for row in (upper, lower)]
    gaps = re.findall("-+", " ".join(rows))
    return sum(scoring.match if a == b else scoring.mismatch for a, b in pairs) - sum(
        scoring.gap_open + scoring.gap_extend * len(gap) for gap in gaps
    )


def assert_optimal(one, other, scoring):
    upper, lower, score = aligned(one, other, scoring)
    assert (upper.replace("-", ""), lower.replace("-", "")) == (one, other)
    assert score == naive_score(upper, lower, scoring) == biopython_score(one, other, scoring)
    if one != other:
        assert aligned(other, one, scoring) == (lower, upper, score)


def related(sites, seed, depth=0.1, taxa=2, **options):
    tree = phylomds.random_tree(taxa, depth=depth, seed=seed)
    return phylomds.evolve(tree, sites, seed=seed, **{"indel_rate": 0.1} | options)


def test_zhangs_example():
    scoring = Scoring(2, -1, gap_open=2, gap_extend=8, end_gaps="scored")
    assert aligned("GAATTC", "GATTA", scoring)[2] == -3


@settings(max_examples=400)
@given(*[st.text("ACGTN", min_size=1, max_size=150)] * 2, scorings)
def test_short_pairs_are_optimal(one, other, scoring):
    assert_optimal(one, other, scoring)


@settings(max_examples=120)
@given(seeds, st.sampled_from([0.002, 0.05, 0.6]), st.sampled_from([3, 150]), scorings)
def test_bands_are_optimal(seed, depth, indel_length, scoring):
    rng = np.random.default_rng(seed)
    pair = related(2000, seed, depth, indel_rate=0.3 / indel_length, indel_length=indel_length)
    one, other = (row.decode()[rng.choice([0, 20, 300]) :] or "A" for row in pair.rows)
    assert_optimal(one[:500] + "N" * rng.choice([0, 200]) + one[700:], other, scoring)


@given(seeds, ends, st.sampled_from(["BLOSUM62", "PAM250"]))
def test_proteins_are_optimal(seed, end_gaps, matrix):
    pair = related(200, seed, 0.5, model=phylomds.substitution_model("lg"))
    one, other = (row.decode() + "XB" for row in pair.rows)
    scoring = Scoring(matrix=matrix, gap_open=10, gap_extend=1, end_gaps=end_gaps)
    assert aligned(one, other, scoring, "protein")[2] == biopython_score(one, other, scoring)


@given(seeds, scorings)
def test_pairs_abreast_equal_pairs_alone(seed, scoring):
    family = related(90, seed, 0.3, taxa=100)
    batch = aligner.Aligner(family, scoring).align((0, np.arange(1, 100)))
    for other in range(1, 100, 7):
        rows = [x[slice(*batch.bounds[other - 1 : other + 1])] for x in (batch.upper, batch.lower)]
        found = (*(row.tobytes().decode() for row in rows), batch.scores[other - 1])
        assert found == aligned(family.rows[0], family.rows[other], scoring)


def test_checkpoints_give_the_same_alignment(monkeypatch):
    one, other = related(4000, 1, depth=1).rows
    whole = aligned(one, other, Scoring())
    monkeypatch.setattr(banded, "_LEAST_CHOICE_BYTES", 0)
    assert aligned(one, other, Scoring()) == whole


def test_genomes_do_not_overflow():
    one, other = (row.decode() for row in related(200_000, 2, depth=0.003).rows)
    scoring = Scoring(5, -4, gap_open=10, gap_extend=2)
    upper, lower, score = aligned(one, other, scoring)
    assert score == naive_score(upper, lower, scoring) > 950_000


def test_reference_scores(data):
    with open(data / "expected/alignment/global_affine_scores.tsv") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    for row in rows:
        records = phylomds.read_sequences(next(data.glob(f"unaligned/{row['file']}*"))).rows
        pair = records[int(row["index1"]) - 1], records[int(row["index2"]) - 1]
        for column, scores in (
            ("score_A", (2, -1, None, 2, 8)),
            ("score_B", (5, -4, None, 9.5, 0.5)),
        ):
            assert aligned(*pair, Scoring(*scores, "scored"))[2] == float(row[column])


@pytest.mark.parametrize(
    ("simulated", "options"), [("jc69", "--model tn93 --gamma auto"), ("jc69", ""), ("lg", "")]
)
def test_run_equals_the_pipe_in_any_order(cli, simulated, options):
    cli(f"simulate --model {simulated} --sites 300 --indel-rate 0.1 -o a.fa")
    for command in ("align a.fa -o p", f"distance p -o d {options}", "mds d -o x"):
        cli(command)
    tree = newick(cli(f"run a.fa {options}").out)
    assert_same_tree(tree, newick(cli("steiner x").out))
    forward = phylomds.read_sequences("a.fa")
    phylomds.write_sequences(
        "b.fa", replace(forward, names=forward.names[::-1], rows=forward.rows[::-1])
    )
    assert_same_tree(tree, newick(cli(f"run b.fa -t 1 {options}").out))


def test_a_stream_cut_anywhere_is_an_error(cli):
    stream = cli("align --pairs", saved(">a\nACGTAC\n>b\nACGAC\n>c\nACGTTAC\n")).out
    assert stream.startswith(">a pair=1/3 score=")
    for end in range(stream.index("\n") + 1, len(stream) - 1):
        assert re.search("cut short|no name", cli("distance", saved(stream[:end]), status=1).err)


def test_reference_columns(cli):
    body = "ACGGTCATTGCAAGCTTGACCGTA"
    saved(f">r\n{body}\n>ins\n{body[:12]}CCC{body[12:]}\n>part\n{body[4:]}\n")
    expected = f">r\n{body}\n>ins\n{body}\n>part\n----{body[4:]}\n"
    for reference in ("r", saved(f">outside\n{body}\n", "ref.fa")):
        outcome = cli(f"align input --reference {reference}")
        assert outcome.out == expected
        assert "3 inserted bases" in outcome.err
    assert "neither a record nor a file" in cli("align input --reference x", status=1).err
    cli("run input --reference r --keep out")
    assert Path("out/alignment.fasta").read_text() == expected


@given(seeds, st.sampled_from([0.01, 0.2]))
def test_the_minority_strand_is_found(seed, depth):
    family = related(600, seed, depth, taxa=12)
    turned = np.random.default_rng(seed).permutation(12) < seed % 6
    rows = tuple(reverse_complement(r) if turn else r for r, turn in zip(family.rows, turned))
    assert (other_strand(replace(family, rows=rows)) == turned).all()


@given(
    seeds,
    st.sampled_from([0.01, 0.3, 3]),
    st.sampled_from([30, 400]),
    st.sampled_from(["jc69", "lg"]),
)
def test_a_gapless_alignment_is_left_alone(seed, depth, sites, model):
    model = phylomds.substitution_model(model)
    assert why_unaligned(related(sites, seed, depth, 20, indel_rate=0, model=model)) is None


@pytest.mark.parametrize("change", [lambda row: row[:90] + row[93:] + b"ACG", reverse_complement])
def test_one_shifted_amplicon_among_many_is_noticed(cli, change):
    family = related(250, 3, 0.05, 200, indel_rate=0)
    rows = (*family.rows[:77], change(family.rows[77]), *family.rows[78:])
    phylomds.write_sequences("a.fa", replace(family, rows=rows))
    assert "phylomds align" in cli("distance a.fa", status=1).err
    assert "aligning" in cli("run a.fa").err
    assert "aligning" not in cli("run a.fa --no-align").err + cli("distance a.fa --no-align").err


def test_a_final_stop_is_no_gap():
    assert why_unaligned(sequences(a="MKVLEQ*", b="MKVLE*", c="MKVEQLF")) is not None
