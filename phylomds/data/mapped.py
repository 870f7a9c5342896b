"""Genomes that were mapped to a reference, as those of VCF and MAPLE files are."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes, Flags
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import ABSENT, UNKNOWN, SparseRows
from phylomds.errors import DataError, OptionError
from phylomds.runtime.messages import some
from phylomds.runtime.resources import require_memory


def mapped_rows(sequences: Sequences) -> SparseRows | None:
    rows = sequences.rows
    return rows if isinstance(rows, SparseRows) and rows.contigs else None


def refuse_mapped(sequences: Sequences) -> None:
    if mapped_rows(sequences):
        raise OptionError(
            "VCF and MAPLE files are aligned already, and cannot be aligned or trimmed"
        )


def are_bases(letters: Bytes) -> Flags:
    return DNA.encode(letters) < len(DNA.states)


def as_reference(row: bytes) -> Bytes:
    letters = np.frombuffer(row, np.uint8)
    return np.where(are_bases(letters), letters, np.uint8(UNKNOWN))


def contig_starts(sizes: Mapping[str, int]) -> dict[str, int]:
    if (total := sum(sizes.values())) >= 2**31 - 1:
        raise DataError(f"the contigs have {total:,} bases, over 2,147,483,646; keep fewer of them")
    require_memory(24.0 * total, f"a genome of {total:,} bases")
    return dict(zip(sizes, accumulate(sizes.values(), initial=0)))


def contig_sites(rows: SparseRows) -> dict[str, slice]:
    ends = pairwise([*rows.contigs.values(), rows.sites])
    return {name: slice(*own) for name, own in zip(rows.contigs, ends)}


def on_reference(sequences: Sequences, rows: SparseRows, reference: str | Sequences) -> Sequences:
    """Mapped genomes, with the bases of their constant sites."""
    if isinstance(reference, str) or reference.alphabet is not DNA:
        raise DataError(
            "for a VCF, `reference` must be the FASTA file that the reads were mapped to"
        )
    given = {
        name.split()[0]: as_reference(row) for name, row in zip(reference.names, reference.rows)
    }
    old = contig_sites(rows)
    if len(given) == len(old) == 1:
        given = dict(zip(old, given.values()))
    if absent := [name for name in old if name not in given]:
        raise DataError(f"the reference lacks contig {some(absent)}; it has {some([*given])}")
    # Without lengths, a VCF names only the contigs that vary.
    has_lengths = UNKNOWN in rows.reference and ABSENT not in rows.reference
    names = [*(old if has_lengths else old | given)]
    contigs = contig_starts({name: len(given[name]) for name in names})
    for name, sites in old.items():
        own, new = rows.reference[sites], given[name]
        if len(own) > len(new) or (has_lengths and len(own) < len(new)):
            raise DataError(
                f'contig "{name}" has {len(new):,} bases in the reference, and {len(own):,} in the'
                " input; is it the right reference?"
            )
        is_listed, new = are_bases(own), new[: len(own)]
        for site in np.flatnonzero(is_listed & are_bases(new) & (own != new)):
            raise DataError(
                f"{name}:{site + 1} is {chr(own[site])} in the input, but {chr(new[site])} in the"
                " reference; is it the right reference?"
            )
        new[is_listed] = own[is_listed]
    firsts = np.array([*rows.contigs.values()])
    shifts = (np.array([contigs[name] for name in old]) - firsts).astype(np.int32)
    shifts = shifts[np.searchsorted(firsts, rows.starts, "right") - 1]
    bases = np.concatenate([given[name] for name in names])
    moved = replace(rows, starts=rows.starts + shifts, stops=rows.stops + shifts)
    moved = replace(moved, reference=bases, contigs=contigs)
    return replace(sequences, rows=moved, is_whole_genome=True)
