"""VCF, MAPLE's format, masks and incomplete samples."""

import gzip
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import phylomds
from phylomds import DataError, Mask
from tests.helpers import assert_same_tree, newick, saved, seeds, sequences

CODES = {
    frozenset(bases): code
    for code, bases in zip("ACGTRYSWKM", ["A", "C", "G", "T", "AG", "CT", "CG", "AT", "GT", "AC"])
}


def vcf(*records, samples="a b c", contigs="x,length=6"):
    """A record is CHROM POS REF ALT FILTER INFO FORMAT and the calls."""
    lines = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}".split()]
    lines += [[*cells[:2], ".", *cells[2:4], ".", *cells[4:]] for cells in map(str.split, records)]
    meta = "".join(f"##contig=<ID={each}>\n" for each in contigs.split())
    return saved(
        "##fileformat=VCFv4.3\n" + meta + "".join("\t".join(x) + "\n" for x in lines), "in.vcf"
    )


def spelt(alignment):
    return " ".join(row.decode() for row in alignment.rows)


def maple(reference, alignment):
    lines = [">reference", reference.lower()]
    for name, row in zip(alignment.names, alignment.rows):
        lines.append(f">{name}")
        for letter, run in groupby(enumerate(row.decode().lower(), 1), lambda cell: cell[1]):
            sites = [site for site, _ in run]
            if letter in "n-":
                lines.append(f"{letter}\t{sites[0]}\t{len(sites)}")
            else:
                lines += [
                    f"{letter}\t{site}" for site in sites if letter.upper() != reference[site - 1]
                ]
    return saved("\n".join(lines), "in.maple")


def outbreak(taxa=12, sites=3000):
    """Writes it as FASTA, VCF and MAPLE. Only t01 is incomplete."""
    genomes = phylomds.evolve(phylomds.random_tree(taxa, depth=0.003), sites)
    rows = {name: row.decode() for name, row in zip(genomes.names, genomes.rows)}
    reference = rows["t05"]
    rows["t01"] = "N" * (sites // 3) + rows["t01"][sites // 3 :]
    records = []
    for site, column in enumerate(zip(*rows.values())):
        alleles = [reference[site], *sorted(set(column) - {reference[site], "N"})]
        if set(column) != {reference[site]}:
            calls = " ".join(str(alleles.index(x)) if x in alleles else "." for x in column)
            records.append(
                f"x {site + 1} {alleles[0]} {','.join(alleles[1:]) or '.'} . . GT {calls}"
            )
    vcf(*records, samples=" ".join(rows), contigs=f"x,length={sites}")
    maple(reference, alignment := sequences(**rows))
    phylomds.write_sequences("in.fasta", alignment)
    saved(f">x\n{reference}\n", "ref.fasta")
    return alignment


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (["x 2 C T PASS . GT 0 1 ."], "ACGTAC ATGTAC ANGTAC"),
        (["x 2 c t,g . . GT 0/1 1|2 ./1"], "AYGTAC AKGTAC ANGTAC"),
        (["x 2 C T,* . . GT 2 1 0/2"], "ANGTAC ATGTAC ANGTAC"),
        (["x 2 C T q10 . GT 0 1 1"], "ANGTAC ANGTAC ANGTAC"),
        (["x 2 C T . . GT:DP:FT 0:1:low 1:9:PASS 1"], "ANGTAC ATGTAC ATGTAC"),
        (["x 2 CGT TGA . . GT 0 1 ."], "ACGTAC ATGAAC ANNNAC"),
        (["x 2 C T . . GT 0/1 1/1 0/0", "x 2 C G . . GT 0/1 0/0 0/1"], "AKGTAC ATGTAC ASGTAC"),
        (["x 3 G A . . GT 1 0 0", "x 1 ACGT A . . GT 1 1 ."], "ANANAC ANNNAC ACGTAC"),
        (["x 2 C CAA,T . . GT 1 2 0"], "ACGTAC ATGTAC ACGTAC"),
        (["x 1 AC C . . GT 1 0 0", "x 6 C A . . GT 0 1 0"], "NCGTAC ACGTAA ACGTAC"),
        (["x 2 C <NON_REF> . END=4 GT 0/0 ./. 0/0"], "ACGTAC ANNNAC ACGTAC"),
        (["x 2 C <DEL> . END=4 GT 1 0 .", "x 6 C A . . GT 0 1 0"], "ACNNAC ACGTAA ACGTAC"),
    ],
)
def test_what_records_mean(records, expected):
    alignment = phylomds.read_sequences(vcf(*records))
    assert spelt(phylomds.align_to_reference(alignment, sequences(x="ACGTAC"))) == expected


@given(seeds)
def test_vcf_agrees_with_naive_reading(seed):
    rng = np.random.default_rng(seed)
    genome = {name: "".join(rng.choice([*"ACGT"], 8)) for name in "xy"}
    rows, records = [[*genome["x"] + genome["y"]] for _ in range(3)], []
    for place in rng.permutation(16)[: rng.integers(1, 16)]:
        contig, site = "xy"[place // 8], place % 8
        alleles = [
            genome[contig][site],
            *rng.permutation(sorted(set("ACGT") - {genome[contig][site]})),
        ]
        calls = [rng.choice([*"0123."], rng.integers(1, 3)) for _ in rows]
        for row, call in zip(rows, calls):
            row[place] = "N" if "." in call else CODES[frozenset(alleles[int(x)] for x in call)]
        cells = " ".join("/".join(call) + ":7" for call in calls)
        records.append(
            f"{contig} {site + 1} {alleles[0]} {','.join(alleles[1:])} . . GT:DP {cells}"
        )
    alignment = phylomds.read_sequences(vcf(*records, contigs="x,length=8 y,length=8" * (seed % 2)))
    found = spelt(phylomds.align_to_reference(alignment, sequences(**genome))).split()
    expected = ["".join(row) for row in rows]
    is_y_first = not seed % 2 and all(record[0] == "y" for record in records)
    assert found == ([row[8:] + row[:8] for row in expected] if is_y_first else expected)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("x 2 C T . . GT 0 1", "line 5: 2 genotypes"),
        ("x 2 C T . . GT 0 1 1 1", "line 5: 4 genotypes"),
        ("x 2 C T . . GT 0 2 1", 'line 5: sample 2 has "2"'),
        ("x 7 C T . . GT 0 1 1", "line 5: .* past the 6 bases"),
        ("x two C T . . GT 0 1 1", "line 5: POS"),
        ("x 2 C T . . DP 0 1 1", "line 5: FORMAT"),
        ("x 1 C T . . GT 0 1 1", "x:1 differ in REF"),
    ],
)
def test_bad_records(record, cause):
    with pytest.raises(DataError, match=cause):
        phylomds.read_sequences(vcf("x 1 A T . . GT 0 1 1", record))


def test_wrong_reference(cli):
    vcf("x 2 C T . . GT 0 1 1")
    assert "x:2 is C" in cli("run in.vcf --reference", saved(">x\nAAGTAC\n"), status=1).err
    assert "7 bases" in cli("run in.vcf --reference", saved(">x\nACGTACA\n"), status=1).err
    assert "aligned already" in cli("run in.vcf --align", status=2).err


@given(seeds)
def test_maple_gives_back_the_alignment(seed):
    rng = np.random.default_rng(seed)
    reference = "".join(rng.choice([*"ACGT"], 20))
    rows = {name: "".join(rng.choice([*"ACGTNNN--RY"], 20)) for name in "bc"}
    alignment = sequences(a=reference, **rows)
    found = phylomds.read_sequences(maple(reference, alignment))
    assert (found.names, spelt(found)) == (alignment.names, spelt(alignment))


def test_maple_and_fasta_are_told_apart():
    assert spelt(phylomds.read_sequences(saved(">r\nAC\nGT\n>a\n>b\nc 4\nn 1 2\n"))) == "ACGT NNGC"
    assert spelt(phylomds.read_sequences(saved(">r\nA\n>a\nC\n>b\nT\n"))) == "A C T"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("t 5", "line 5: the position"),
        ("t 2 2", "line 5: this is not"),
        ("n 1 2", '"a" has two rows'),
    ],
)
def test_bad_maple(rows, cause):
    with pytest.raises(DataError, match=cause):
        phylomds.read_sequences(saved(f">r\nACGT\n>a\nc 1\n{rows}\n"))


@pytest.mark.parametrize("options", ["", "--method large", "--mask mask --max-missing 0.2"])
def test_same_tree_from_every_format(cli, options):
    outbreak()
    saved("1500-1900\n7\n", "mask")
    saved(gzip.compress(Path("in.vcf").read_bytes()), "in.vcf.gz")
    expected = newick(cli(f"run in.fasta {options}").out)
    assert len(expected) == (11 if "mask" in options else 12)
    for source in ("in.maple", "in.vcf.gz --reference ref.fasta"):
        assert_same_tree(newick(cli(f"run {source} {options}").out), expected)


@pytest.mark.parametrize(
    "text", ["2\n3\n6\n", "2-3\n6", "track x\nx\t1\t3\tgene\nx\t5\t6\n", "x:2-3\nx 6\n"]
)
def test_masks(text):
    masked = phylomds.filter_alignment(
        sequences(a="ACGTAC", b="TTTTGG"), phylomds.read_mask(saved(text))
    )
    assert spelt(masked) == "ATA TTG"


def test_mask_by_contig():
    records = "x 2 C T . . GT 0 1 1", "y 2 G A . . GT 1 0 0"
    alignment = phylomds.read_sequences(vcf(*records, contigs="x,length=2 y,length=3"))
    assert spelt(phylomds.filter_alignment(alignment, Mask([("y", 1, 3)]))) == "NCN NTN NTN"
    for region, cause in (((None, 0, 1), "name its contigs"), (("x", 0, 3), "position 3")):
        with pytest.raises(DataError, match=cause):
            phylomds.filter_alignment(alignment, Mask([region]))


def test_missing_is_counted_after_masking(caplog):
    alignment = sequences(a="ACGT", b="NNGT", c="ACG-")
    assert phylomds.filter_alignment(alignment, max_missing=0.25).names == ("a", "c")
    assert "25% missing: b" in caplog.text
    assert phylomds.filter_alignment(alignment, Mask([(None, 0, 2)]), 0.25).names == ("a", "b")


def test_partitions_count_all_columns(cli):
    whole = phylomds.evolve(tree := phylomds.random_tree(6), 300)
    phylomds.write_trees("tree", [tree])
    phylomds.write_sequences("whole", whole)
    phylomds.write_sequences("cut", whole.of_sites(np.arange(100, 300)))
    saved("1-100\n", "mask")
    command = "refine tree --keep-topology --model jc69 --partitions parts --alignment"
    saved("DNA, a = 1-50\nDNA, b = 51-200\nDNA, c = 201-300\n", "parts")
    masked = cli(f"{command} whole --mask mask").out
    saved("DNA, b = 1-100\nDNA, c = 101-200\n", "parts")
    assert masked == cli(f"{command} cut").out


def test_refine_prunes_incomplete_samples(cli):
    outbreak()
    cli("run in.maple -o tree")
    refined = cli("refine tree --alignment in.maple --max-missing 0.2 --keep-topology")
    assert "t01" in refined.err and "t01" not in refined.out and len(newick(refined.out)) == 11


def test_batch_notices_a_changed_mask(cli):
    outbreak()
    for mask in ("1-10", "1-900"):
        assert "1 tree built" in cli("batch in.maple --out-dir out --mask", saved(mask)).err


@pytest.mark.parametrize("command", ["align", "run"])
def test_coverage(cli, command):
    row = phylomds.evolve(phylomds.random_tree(3), 200).rows[0].decode()
    saved(f">a\n{row}\n>b\n{row[:150]}\n>c\n{row[20:]}\n")
    cli(f"{command} input --reference a --report report")
    assert json.loads(Path("report").read_text())["coverage"] == {"a": 1, "b": 0.75, "c": 0.9}


def test_real_maple(data):
    assert len(phylomds.read_sequences(data / "outbreaks/B.1.429.maple.gz")) == 8284


def test_real_vcf_gives_the_published_snps(data):
    """Those are the sites that are called in every sample."""
    genomes = phylomds.read_sequences(data / "outbreaks/tb_lee2015.vcf.gz")
    core = phylomds.read_sequences(data / "outbreaks/tb_core_snps.fasta.gz")
    expected = phylomds.distance_matrix(core.of_taxa(map(core.names.index, genomes.names)), "snp")
    assert (
        phylomds.distance_matrix(genomes, "snp", gaps="complete").values == expected.values
    ).all()


@pytest.mark.parametrize(
    "command",
    [
        "distance in.vcf",
        "distance bare.vcf --reference ref.fasta",
        "run in.maple --mask mask",
        "refine tree --alignment in.vcf",
        "sample in.maple",
    ],
)
def test_constant_sites_are_not_counted_twice(cli, command):
    outbreak()
    saved(Path("in.vcf").read_text().replace(",length=3000", ""), "bare.vcf")
    saved("1-10\n", "mask")
    cli("run in.maple -o tree")
    assert "count them twice" in cli(f"{command} --constant-sites 9,9,9,9", status=2).err


@pytest.mark.parametrize("contig", ["x", "x,length=40"])
def test_constant_sites_complete_a_vcf_of_snps_alone(cli, contig):
    vcf(*(f"x {site} A C . . GT 0 1 {site % 2}" for site in range(1, 41)), contigs=contig)
    for mask, snps in (("", 40), ("--mask " + saved("1-10\n", "mask"), 30)):
        cli(f"distance in.vcf --model raw --constant-sites 10,20,30,40 {mask} -o matrix")
        assert phylomds.read_matrix("matrix").values[0, 1] == pytest.approx(snps / (snps + 100))


def test_constant_sites_need_one_alignment(cli):
    command = "run examples/mammals.fasta --align --pairs --constant-sites 9,9,9,9"
    assert "one alignment" in cli(command, status=2).err


@pytest.mark.parametrize("options", ["", "--start tree --constraint tree"])
def test_sample_takes_the_filters(cli, options):
    masked = phylomds.filter_alignment(outbreak(), Mask([(None, 1500, 1900)]), 0.2)
    phylomds.write_sequences("masked.fasta", masked)
    saved("1501-1900\n", "mask")
    command = f"--model jc69 --rates none --chains 2 --burn-in 20 --trees 4 {options}"
    command += " --iterations 20 --max-iterations 20"
    cli("run in.maple -o tree")
    found = cli(f"sample in.maple --mask mask --max-missing 0.2 {command}")
    assert "masked 400 of 3,000 sites" in found.err and "missing: t01" in found.err
    assert "new alignment" not in found.err
    cli("edit tree --drop t01 -o tree")
    expected = phylomds.parse_newick(cli(f"sample masked.fasta {command}").out)
    for one, other in zip(phylomds.parse_newick(found.out), expected, strict=True):
        assert len(one) == 11
        assert_same_tree(one, other)


@pytest.mark.parametrize(
    "command",
    ["run", "sample --model jc69 --burn-in 0 --iterations 20 --max-iterations 20 --trees 1"],
)
def test_a_mask_on_new_columns_gets_a_warning(cli, command):
    phylomds.write_sequences("loose", phylomds.evolve(phylomds.random_tree(5), 200, indel_rate=0.2))
    assert "columns of the new alignment" in cli(f"{command} loose --mask", saved("1-10")).err
