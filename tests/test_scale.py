import csv
import os
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import phylomds
from phylomds import Settings
from phylomds.data import records
from phylomds.data.packed_rows import PackedRows
from phylomds.pipeline import checks, run
from phylomds.steiner import large
from tests.helpers import inner_splits, is_unrooted_binary, newick, saved, seeds, sequences

EXAMPLE = "examples/mammals.fasta"
LARGE = Settings(method="large")


@pytest.fixture
def small_steps(monkeypatch):
    for name, size in (
        ("_BACKBONE", 100),
        ("_REBUILT_SIZE", 150),
        ("_SEARCHED_SIZE", 80),
        ("_SURVEYED_SIZE", 80),
    ):
        monkeypatch.setattr(large, name, size)


def rf(one, other):
    return phylomds.compare_trees(one, other)["rf"]


@pytest.mark.parametrize(("model", "sites"), [("jc69", 1000), ("lg", 300)])
def test_the_large_method_is_about_as_good(small_steps, model, sites):
    tree = phylomds.random_tree(800, depth=0.4)
    alignment = phylomds.evolve(tree, sites, phylomds.substitution_model(model))
    found, full = phylomds.run(alignment, LARGE), phylomds.run(alignment)
    assert is_unrooted_binary(found)
    assert rf(found, tree) < 1.15 * rf(full, tree)
    assert np.nansum(found.lengths) == pytest.approx(np.nansum(full.lengths), rel=0.02)


def test_the_large_method_ignores_order_and_threads_but_not_the_model(small_steps):
    alignment = phylomds.evolve(phylomds.random_tree(500), 300)
    fragments = [
        row[:150].ljust(300, b"N") if i % 7 == 0 else row for i, row in enumerate(alignment.rows)
    ]
    alignment = replace(alignment, rows=(*fragments[:480], *fragments[:20]))
    tree = phylomds.run(alignment, LARGE)
    with phylomds.use_threads(1):
        turned = phylomds.run(
            replace(alignment, names=alignment.names[::-1], rows=alignment.rows[::-1]), LARGE
        )
    assert phylomds.format_newick(tree) == phylomds.format_newick(turned)
    assert tree.path_lengths()[tree.names.index("t001"), tree.names.index("t481")] == 0
    counts = phylomds.run(alignment, replace(LARGE, model="snp"))
    assert np.nansum(counts.lengths) > 100 * np.nansum(tree.lengths)


def test_the_switch_is_said_and_refine_follows(cli, monkeypatch):
    for module in (checks, run):
        monkeypatch.setattr(module, "LARGE_ABOVE", 10)
    assert "--method large" in cli(f"run {EXAMPLE}").err
    assert "--method large" not in cli(f"run {EXAMPLE} --method full").err
    assert "log-likelihood" in cli(f"run {EXAMPLE} --refine --bootstrap 2").err
    assert "excludes" in cli(f"run {EXAMPLE} --method large --dims 3", status=2).err
    assert "alignment" in cli("run examples/mammals.phy --method large", status=1).err


def test_what_will_not_fit_is_refused_with_the_way_out(cli):
    saved("".join(f">{number}\nAC-T\n" for number in range(30_000)))
    assert "use --method large" in cli("run input --method full --memory 6G", status=1).err
    assert "such as 500M" in cli("run input --memory 6", status=2).err


def test_landmarks_give_nearly_the_classical_axes(cli):
    cli("simulate --taxa 400 --sites 2000 -o a")
    cli("mds a --dims 4 -o whole")
    cli("mds a --dims 4 --landmarks 200 -o part")
    whole, part = (pdist(phylomds.read_coordinates(name).points) for name in ("whole", "part"))
    assert np.corrcoef(whole, part)[0, 1] > 0.97
    assert "--dims to be" in cli("mds a --landmarks 200", status=2).err


@given(
    st.lists(st.text("ACGTACGTNRY-?*", min_size=150, max_size=150), min_size=1, max_size=4),
    st.data(),
)
def test_packed_rows_lose_nothing(texts, data):
    rows = PackedRows(150)
    for text in texts:
        rows.append(text.encode())
    start = data.draw(st.integers(0, 149))
    assert [row.decode() for row in rows] == texts
    assert rows.window(0, slice(start, start + 37)).decode() == texts[0][start : start + 37]


@pytest.mark.parametrize("options", ["", "--model tn93", "--model logdet", "--gaps complete"])
def test_genomes_give_the_same_distances_packed(cli, monkeypatch, options):
    alignment = phylomds.evolve(phylomds.random_tree(30), 20_000)
    saved(
        "".join(
            f">{n}\n{row[: i * 9].decode()}RN-{row[i * 9 :].decode()}\n"
            for i, (n, row) in enumerate(zip(alignment.names, alignment.rows))
        )
    )
    expected = cli(f"distance input {options}").out, cli(f"run input --bootstrap 2 {options}").out
    monkeypatch.setattr(records, "GENOME", 1000)
    assert isinstance(phylomds.read_sequences("input").rows, PackedRows)
    assert (
        cli(f"distance input {options}").out,
        cli(f"run input --bootstrap 2 {options}").out,
    ) == expected


@pytest.mark.parametrize(("depth", "model"), [(0.001, None), (0.2, "jc69")])
def test_genomes_take_less_memory_than_their_text(depth, model):
    alignment = phylomds.evolve(phylomds.random_tree(100, depth=depth), 10_000)
    phylomds.run(alignment)
    phylomds.write_sequences("a", replace(alignment, rows=[row * 50 for row in alignment.rows]))
    tracemalloc.start()
    phylomds.run(phylomds.read_sequences("a"), phylomds.Settings(model=model))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * os.path.getsize("a")


@given(st.sampled_from(["jc69", "lg"]), st.integers(30, 200), seeds)
def test_a_replicate_measures_the_columns_that_were_drawn(model, count, seed):
    alignment = phylomds.evolve(
        phylomds.random_tree(5), count, phylomds.substitution_model(model), seed=seed
    )
    sites = np.random.default_rng(seed).integers(count, size=count)
    found = phylomds.ruler_for(alignment, model).of_sites(sites).matrix().values
    assert found == pytest.approx(phylomds.distance_matrix(alignment.of_sites(sites), model).values)


@pytest.mark.parametrize("options", ["", "--transfer", "--refine", "--method large"])
def test_identical_sequences_get_no_support(cli, options):
    rows = phylomds.evolve(phylomds.random_tree(5, depth=0.5), 2000).rows
    phylomds.write_sequences("a", sequences(**dict(zip("abcdefghijkl", rows[:1] * 7 + rows))))
    tree = newick(cli(f"run a --bootstrap 20 {options}").out)
    supports = [(float(label), length) for label, length in zip(tree.labels, tree.lengths) if label]
    assert [support for support, length in supports if length == 0] == [0] * 6
    assert max(supports)[0] == 1


def test_supports_are_the_shares_of_the_replicates(cli):
    supported = cli(f"run {EXAMPLE} --bootstrap 30 --replicates r --midpoint").out
    tree, replicates = newick(cli(f"run {EXAMPLE}").out), phylomds.read_trees("r")
    shares = {
        sum(split in inner_splits(each) for each in replicates) for split in inner_splits(tree)
    }
    assert {round(30 * float(label)) for label in newick(supported).labels if label} == shares
    assert len(shares) > 1
    assert cli(f"run {EXAMPLE} --bootstrap 30 --midpoint --threads 1").out == supported
    cli("simulate --indel-rate 0.2 -o loose")
    assert "one alignment" in cli("run loose --bootstrap 5 --pairs", status=2).err
    assert "exclude" in cli(f"run {EXAMPLE} --bootstrap 5 --bayes", status=2).err


def summary(name="out/summary.tsv"):
    return {
        row["file"]: row
        for row in csv.DictReader(Path(name).read_text().splitlines(), delimiter="\t")
    }


@pytest.fixture
def genes(cli):
    for folder in ("one", "two"):
        os.mkdir(folder)
    paths = ["one/x.fa", "two/X.fasta.gz", "one/y.v2.fa"]
    for seed, path in enumerate(paths):
        cli(f"simulate --taxa 6 --seed {seed} -o {path}")
    return paths


def test_batch_goes_on_past_bad_files_and_skips_what_is_done(cli, genes):
    everything = [*genes, saved(">a\nAC\n>a\nAG\n", "=bad.fa"), "absent.fa"]
    assert "2 of 5 files failed" in cli("batch --out-dir out", *everything, status=1).err
    rows = summary()
    assert [row["status"] for row in rows.values()] == ["done"] * 3 + ["failed"] * 2
    assert "appears twice" in rows["'=bad.fa"]["message"]
    assert rows["one/y.v2.fa"]["tree"] == "y.v2.nwk"
    for path in genes:
        assert Path("out", rows[path]["tree"]).read_text() == cli("run", path).out

    cli(f"simulate --taxa 7 -o {genes[0]}")
    os.remove("out/y.v2.nwk")
    cli("batch --out-dir out --list", saved("\r\n".join(genes) + "\n\n"))
    assert [row["status"] for row in summary().values()] == ["done", "skipped", "done"]
    cli("batch --out-dir out --refine", *genes)
    assert all(
        row["status"] == "done" and float(row["log_likelihood"]) < 0 for row in summary().values()
    )


def test_batch_overwrites_nothing_of_another(cli, genes):
    cli("batch --out-dir out", genes[0])
    shutil.copy(genes[2], "two/x.fa")
    before, own = Path("out/x.nwk").read_text(), saved("mine", "out/y.v2.nwk")
    cli("batch --out-dir out two/x.fa", genes[2])
    assert (Path("out/x.nwk").read_text(), Path(own).read_text()) == (before, "mine")
    assert len(list(Path("out").glob("*.nwk"))) == 4


def test_shards_share_out_the_files(cli, genes):
    for shard in ("1/2", "2/2"):
        cli(f"batch --out-dir out --shard {shard}", *genes)
    assert list(summary("out/summary-2-of-2.tsv")) == genes[1:2]
    cli("batch --out-dir out", *genes)
    assert {row["status"] for row in summary().values()} == {"skipped"}
    assert "from 1 to N" in cli("batch --out-dir out --shard 0/2", *genes, status=2).err
