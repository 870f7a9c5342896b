"""Assemblies as input: their sketches, distances, trees and files."""

import gzip
import os
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylomds
from phylomds.data.genomes import GenomeSketches
from phylomds.distances import sketches
from phylomds.distances.genomes import MOST_DIFFERENCES, GenomeDistances, genome_distances
from phylomds.distances.sketches import folded, sketch
from phylomds.formats import genomes as reader
from phylomds.formats.genomes import read_genomes

DIGITS, COMPLEMENT = str.maketrans("ACGT", "0123"), str.maketrans("ACGT", "TGCA")


def other_strand(bases):
    return bases[::-1].translate(COMPLEMENT)


def random_bases(count, seed):
    return np.random.default_rng(seed).choice(list(b"ACGT"), count).astype("u1").tobytes().decode()


def mutated(bases, distance, seed):
    is_hit = np.random.default_rng([seed, 1]).random(len(bases)) < -np.expm1(-4 / 3 * distance)
    old, new = (np.frombuffer(x.encode(), "u1") for x in (bases, random_bases(len(bases), seed)))
    return np.where(is_hit, new, old).tobytes().decode()


def write(folder, **genomes):
    Path(folder).mkdir(exist_ok=True)
    for name, contigs in genomes.items():
        Path(folder, f"{name}.fa").write_text("".join(f">c\n{x}\n" for x in contigs.split()))
    return folder


@pytest.fixture
def tree():
    """The true tree of the eight genomes in the folder g."""
    tree = phylomds.random_tree(8, "balanced", depth=0.05)
    evolved = phylomds.evolve(tree, 20_000)
    write("g", **{name: row.decode() for name, row in zip(evolved.names, evolved.rows)})
    return tree


def naive_sketch(text, key_length, slots):
    flank = {10: 8, 12: 9, 14: 11, 16: 12}[key_length]
    found, pattern = {}, ("011" * 4)[:flank]

    def key_of(window):
        flanks = zip(window[:flank] + window[-flank:], pattern[::-1] + pattern)
        return "".join(base if is_key == "1" else "A" for base, is_key in flanks)

    for window in re.findall(f"(?=([ACGT]{{{32 + 2 * flank}}}))", text.replace("\n", "").upper()):
        (key, middle), (other, _) = sorted(
            [int(part.translate(DIGITS), 4) for part in (key_of(x), x[flank:-flank])]
            for x in (window, other_strand(window))
        )
        if key != other:
            hashed = int(sketches._hashed.py_func(np.array([key], np.uint64))[0])
            found.setdefault(hashed, set()).add(middle)
    keys, middles = [0xFFFFFFFF] * slots, [0] * slots
    for hashed in sorted(found, reverse=True):
        is_repeat = len(found[hashed]) > 1
        keys[hashed % slots] = hashed & ~1 | is_repeat
        middles[hashed % slots] = 0 if is_repeat else min(found[hashed])
    return keys, middles


PIECES = [random_bases(7, 1), random_bases(32, 2), "AT" * 20, "a", "C", "G", "N", ">", "\n"]
PIECES += [
    random_bases(950, 5),
    random_bases(60, 3),
    other_strand(random_bases(60, 3)),
    mutated(random_bases(60, 3), 0.05, 4),
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
    st.sampled_from([10, 12, 14, 16]),
    st.sampled_from([2, 16, 256]),
)
def test_sketch_matches_its_naive_twin_and_folds(text, key_length, slots):
    direct, whole = (sketch(text.encode(), key_length, count) for count in (slots, 1024))
    for found in (direct, folded(whole, slots)):
        assert (found.keys.tolist(), found.middles.tolist()) == naive_sketch(
            text, key_length, slots
        )
        assert found.length == len(re.findall("[ACGTa]", text))


@given(st.integers(0, 1000), st.sampled_from([1, 37, 1500]))
def test_comparison_matches_its_naive_twin(seed, slots):
    rng = np.random.default_rng(seed)
    keys = rng.integers(4, size=(3, slots), dtype=np.uint32)
    bases = rng.integers(4, size=(3, slots, 32), dtype=np.uint64) * (
        rng.random((3, slots, 32)) < 0.35
    )
    middles = (bases << np.arange(0, 64, 2, dtype=np.uint64)).sum(axis=2)
    drawn, taxa = rng.integers(slots, size=slots), np.arange(3)
    source = GenomeDistances.of(GenomeSketches(("a", "b", "c"), taxa + 1, 10, keys, middles))
    found = source.of_sites(drawn).of_taxa(taxa[::-1])._sites(np.array([2]), np.array([0, 1]))
    counts = (bases[0] != bases[[2, 1]]).sum(axis=2)
    is_shared = (keys[0] == keys[[2, 1]]) & (keys[0] % 2 == 0) & (counts <= MOST_DIFFERENCES)
    assert found.shared[0].tolist() == (32 * is_shared[:, drawn].sum(axis=1)).tolist()
    assert found.differing[0].tolist() == (counts * is_shared)[:, drawn].sum(axis=1).tolist()


@pytest.mark.parametrize("length", [50_000, 1_200_000])
@pytest.mark.parametrize("distance", [0.01, 0.1, 0.25])
def test_distances_are_substitutions_in_shared_sequence(length, distance):
    one = random_bases(length, 1)
    other = mutated(one, distance, 2)
    changed = f"{random_bases(length // 4, 3)} {other_strand(other[length // 3 :])}"
    values = genome_distances(read_genomes(write("g", a=one, b=other, c=changed))).values
    assert values[0, 1:] == pytest.approx([distance] * 2, rel=0.05, abs=0.002)
    assert values[1, 2] < 1e-4


def test_indels_are_not_substitutions():
    one = random_bases(100_000, 1)
    other = "".join(one[start : start + 199] for start in range(0, len(one), 200))
    assert genome_distances(read_genomes(write("g", a=one, b=other))).values[0, 1] < 2e-4


def test_order_strand_case_and_compression_do_not_matter():
    contigs = [
        random_bases(3000, 1),
        random_bases(2000, 2),
        mutated(random_bases(3000, 1), 0.02, 3),
    ]
    write("g", a=" ".join(contigs))
    lines = (re.sub("(.{60})", "\\1\r\n", other_strand(x).lower()) for x in contigs[::-1])
    Path("g/b.fna.gz").write_bytes(gzip.compress("".join(f">c\r\n{x}\r\n" for x in lines).encode()))
    found = read_genomes("g")
    assert found.names == ("a", "b")
    assert len(set(GenomeDistances.of(found).fingerprints())) == 1


@pytest.mark.parametrize("method", ["full", "large"])
def test_run_finds_the_tree_with_supports(cli, tree, method):
    command = f"run --genomes --method {method} --bootstrap 10"
    found = cli(f"{command} g -t 1").out
    assert found == cli(f"{command} g -t 3").out
    assert found.count(")1:") == 5
    cli(f"{command} -o back.nwk", *sorted(Path("g").iterdir(), reverse=True))
    Path("forth.nwk").write_text(found)
    forth, back = map(phylomds.read_tree, ("forth.nwk", "back.nwk"))
    assert phylomds.compare_trees(tree, forth)["rf"] == 0
    assert phylomds.compare_trees(forth, back, ["wrf"])["wrf"] == 0


def test_run_is_the_pipe_and_takes_a_list(cli, tree):
    Path("list").write_text("# isolates\n\n" + "".join(f"g/{name}.fa\n" for name in tree.names))
    cli("distance --list list -o d.phy")
    assert cli("run d.phy").out == cli("run --list list --keep k --html h.html --report r").out
    Path("list").write_text("one\tg/t1.fa\ntwo\tg/t2.fa\n")
    assert cli("distance --list list --format pairs").out.splitlines()[1].startswith("one\ttwo\t0.")


def test_bootstrap_varies_as_new_genomes_would():
    """Each site of a small genome is in many windows, which must not count as new evidence."""
    one, rng = random_bases(16_000, 0), np.random.default_rng(0)
    source = GenomeDistances.of(read_genomes(write("g", a=one, b=mutated(one, 0.03, 1))))
    draws = rng.integers(source.site_count, size=(200, source.independent_sites()))
    spread = np.std([source.of_sites(sites).matrix().values[0, 1] for sites in draws])
    assert spread == pytest.approx(np.sqrt(0.03 / 16_000), rel=0.3)


@pytest.mark.parametrize("command", ["distance", "run", "run --method large"])
def test_distant_pairs_are_named(cli, tree, command):
    """One conserved gene does not make a measurement."""
    write("g", stray=random_bases(20_000, 9) + Path("g/t1.fa").read_text()[3:400])
    outcome = cli(f"{command} --genomes g", status=1)
    assert not outcome.out
    assert re.search("8 pairs too distant.* stray / t1, .*leave out stray,", outcome.err)


def test_kept_sketches_spare_reading_and_change_nothing(cli, tree, monkeypatch):
    read, original = [], reader.reading
    monkeypatch.setattr(reader, "reading", lambda path: read.append(path) or original(path))

    def files_read():
        expected = cli("distance --genomes g").out
        read.clear()
        assert cli("distance --genomes g --sketches s").out == expected
        return sorted({Path(path).stem for path in read})

    assert len(files_read()) == 8
    assert files_read() == []
    before, bases = os.stat("g/t1.fa"), Path("g/t1.fa").read_text().split()[1]
    write("g", t1=mutated(bases, 0.01, 1), new=bases)
    os.utime("g/t1.fa", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("s/t2.sketch.npz").write_bytes(Path("s/t2.sketch.npz").read_bytes()[:5000])
    assert files_read() == ["new", "t1", "t2"]
    # A much longer genome needs longer keys of all.
    write("g", long=bases + random_bases(100_000, 5))
    assert len(files_read()) == 10
    assert files_read() == []
    Path("g/long.fa").unlink()
    assert len(files_read()) == 9
    np.savez("s/t3.sketch.npz", version=2)
    assert "later version" in cli("distance --genomes g --sketches s", status=1).err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t1.fna", ">c\nACGT\n", 'both be named "t1"'),
        ("x.fa", "@r\nACGT\n+\nIIII\n", "x.fa: these are reads"),
        ("x.fa", ">p\n" + "MKVLAEDFGHIW" * 20, "x.fa: this is protein"),
        ("x.fa", "", "x.fa: the input is empty"),
        ("x.fa", ">c\n" + "N" * 500, "x.fa: no contig has"),
        ("x.fa", "g/t1.fa\n", "as a --list"),
    ],
)
def test_bad_files_are_named(cli, tree, name, text, message):
    Path("g", name).write_text(text)
    assert message in cli("run --genomes g", status=1).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --genomes g --refine", "needs one alignment"),
        ("run --genomes g --model k80", "leave out --model"),
        ("run --genomes g --align", "without aligning"),
        ("run --genomes g --max-missing 0.5", "needs an alignment"),
        ("distance --genomes g --gamma 1", "--gamma needs"),
        ("run --genomes g -o g/t1.fa", "would replace the input"),
        ("run g --sketches s", "needs --genomes"),
        ("run --genomes", "needs a file"),
        ("distance g/t1.fa g/t2.fa", "need --genomes"),
        ("run --list g/t1.fa", "line 1: there is no file"),
    ],
)
def test_options_that_do_not_apply_are_refused(cli, tree, command, message):
    outcome = cli(command, status=None)
    assert outcome.status
    assert message in outcome.err


def test_real_genomes(data):
    """Guards today's accuracy. Mash at its best is nearer on both, at 0.045 and 0.59."""
    folder = data / "genomes"
    fish = phylomds.read_sequences(folder / "fish_mito.fasta.gz")
    write("fish", **{name: row.decode() for name, row in zip(fish.names, fish.rows)})
    with tarfile.open(folder / "pneumococci_20.tar.xz") as archive:
        archive.extractall(filter="data")
    for genomes, reference, most in (
        ("fish", "fish_mito", 0.15),
        ("spneumo20", "pneumococci_616", 0.75),
    ):
        truth = phylomds.read_tree(folder / f"{reference}.nwk")
        assert phylomds.compare_trees(phylomds.run(read_genomes(genomes)), truth)["nrf"] < most
