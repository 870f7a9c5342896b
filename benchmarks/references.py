"""The reference alignments, and how much of them an alignment recovers."""

import tarfile
from pathlib import Path

import numpy as np

import phylomds
from benchmarks.harness import DATA


def fasta(text):
    records = (record.partition("\n") for record in text.split(">")[1:])
    return {header.split()[0]: "".join(body.split()) for header, _, body in records}


def archive(name):
    with tarfile.open(DATA / f"msa/{name}.tar.gz") as files:
        members = [each for each in files if each.isfile()]
        return {Path(each.name): files.extractfile(each).read().decode() for each in members}


def reference_sets(name):
    """(title, unaligned sequences, reference) for each set, in order of title."""
    if name == "crw_16S":
        rows = phylomds.read_sequences(DATA / "msa/crw_16S.fasta.gz")
        files = {
            Path(name): "".join(f">{n}\n{r.decode()}\n" for n, r in zip(rows.names, rows.rows))
        }
    else:
        files = archive(name)
    for path in sorted(path for path in files if path.parent.name != "in"):
        reference = fasta(files[path])
        given = (
            fasta(files.get(path.parent.with_name("in") / path.name, ""))
            if path.parent.name
            else {}
        )
        loose = [
            (n, row.replace(".", "").replace("-", "").upper())
            for n, row in (given or reference).items()
        ]
        yield path.name, phylomds.Sequences.from_records(loose), reference


def recovered(alignment, reference):
    """SP and TC: the shares of the upper-case residue pairs, and of their whole columns."""
    rows = dict(zip(alignment.names, alignment.rows))
    found = np.full((len(reference), len(next(iter(reference.values())))), -1)
    for own, (name, row) in zip(found, reference.items()):
        letters = np.frombuffer(row.encode(), np.uint8)
        own[letters >= ord("A")] = np.flatnonzero(np.frombuffer(rows[name], np.uint8) >= ord("A"))
        own[letters >= ord("a")] = -1
    sizes = [np.unique(column[column >= 0], return_counts=True)[1] for column in found.T]
    sizes = [each for each in sizes if each.sum() > 1]
    pairs = sum((each * (each - 1)).sum() for each in sizes)
    whole = np.mean([len(each) == 1 for each in sizes])
    return pairs / sum(each.sum() * (each.sum() - 1) for each in sizes), whole
