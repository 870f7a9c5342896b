"""Multi-sample VCF, read as each sample's differences from the reference."""

import re
from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from phylomds.data.alphabets import DNA, state_sets
from phylomds.data.arrays import Bytes, Ints
from phylomds.data.mapped import contig_starts
from phylomds.data.names import Names, checked_names
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import ABSENT, UNKNOWN, SparseRows
from phylomds.errors import DataError
from phylomds.formats.numbers import NEWLINE, TAB, as_bytes
from phylomds.formats.streams import Text
from phylomds.formats.vcf_alleles import ANY, AS_REFERENCE, effects_of
from phylomds.runtime.jit import inlined, kernel
from phylomds.runtime.messages import counted, log

VCF = re.compile(r'"?(##(fileformat=VCF|(contig|INFO|FORMAT|FILTER)=<)|#CHROM\W+POS)', re.I)

_CONTIG = re.compile(r'##contig=<(?:.*,)??\s*ID="?([^,>"]+)')
_LENGTH = re.compile(r"[<,]\s*length=(\d+)", re.I)
_END = re.compile(r"(?:^|;)END=(\d+)")
_SVLEN = re.compile(r"(?:^|;)SVLEN=-?(\d+)")
_FIXED = 9
_LAST_POSITION = 2**31 - 2
_COLON, _DOT, _SLASH, _BAR, _ZERO, _NINE, _P, _A, _S = b":./|09PAS"
_BAD_CALL, _BAD_COUNT = -1, -2

_LETTERS = np.zeros(ANY + 1, np.uint8)
_LETTERS[state_sets(DNA)[list(b"ACGTRYSWKMBDHVN")]] = list(b"ACGTRYSWKMBDHVN")


def parse_vcf(text: Text) -> Sequences:
    lines = text.lines()
    names, lengths = _header(lines)
    calls = _Calls(len(names), lengths)
    for number, line in lines:
        try:
            calls.add(line)
        except DataError as error:
            raise DataError(f"line {number}: {error}") from None
    return Sequences(names, calls.rows(), DNA, is_whole_genome=any(lengths.values()))


def _tabbed(line: str) -> str:
    return (line.rstrip() if "\t" in line else "\t".join(line.split())) + "\n"


def _header(lines: Iterator[tuple[int, str]]) -> tuple[Names, dict[str, int]]:
    """The samples, and the contigs' lengths, which are 0 if they are not given."""
    lengths = {}
    for number, line in lines:
        # Spreadsheets quote the lines that hold commas.
        if contig := _CONTIG.match(line.lstrip('" ')):
            lengths[contig[1]] = int(length[1]) if (length := _LENGTH.search(line)) else 0
        elif line.lstrip()[:6].upper() == "#CHROM":
            if len(cells := _tabbed(line).split("\t")) <= _FIXED:
                raise DataError(
                    f"line {number} names no samples; a VCF needs tabs between its columns,"
                    " and genotypes after FORMAT"
                )
            return checked_names(map(str.strip, cells[_FIXED:]), "samples"), lengths
    raise DataError("the VCF lacks the line that begins with #CHROM and names the samples")


def _span(start: int, ref: str, alt: str, info: str) -> int:
    """The sites that a record covers. A gVCF's block and a symbolic allele reach past REF."""
    if alt == "." or "<" in alt:
        if end := _END.search(info):
            return max(len(ref), int(end[1]) - start)
        if alt != "<INS>" and (size := _SVLEN.search(info)):
            return int(size[1]) + 1
    return len(ref)


class _Calls:
    """Gathers records, in any order, as runs of (sample, start, stop, set of bases)."""

    def __init__(self, samples: int, lengths: dict[str, int]) -> None:
        self._samples, self._lengths = samples, lengths
        self._numbers: dict[str, int] = {}
        self._reach: dict[str, int] = {}
        self._buffer = np.empty((samples, 4), np.int32)
        self._runs = bytearray()
        self._records = array("i")  # each one's contig, and its number of runs
        self._bases = array("i")  # contig, site and letter of the reference
        self._indels = self._failed = 0

    def add(self, line: str) -> None:
        if line[0] == "#":
            if line.startswith("#CHROM"):
                raise DataError("a second VCF begins here; join them with bcftools merge or concat")
            return
        if len(cells := _tabbed(line).split("\t", _FIXED)) <= _FIXED:
            if cells == ["\n"]:
                return
            raise DataError(f"there are only {len(cells)} columns; is the file cut short?")
        contig, position, _, ref, alt, _, filters, info, keys, genotypes = cells
        if not position.isdecimal():
            raise DataError(f'POS is "{position}", which is not a position')
        if (fields := keys.split(":"))[0] != "GT":
            raise DataError("FORMAT does not begin with GT; call the genotypes first")
        if (start := int(position) - 1) < 0:  # a telomere
            return
        span = _span(start, ref, alt, info)
        if start + span > (limit := self._lengths.get(contig) or _LAST_POSITION):
            raise DataError(f'the record ends past the {limit:,} bases of contig "{contig}"')
        effects, has_failed = effects_of(ref, alt, span), filters.upper() not in ("PASS", ".", "")
        if len(self._buffer) < self._samples * len(effects.spans):
            self._buffer = np.empty((self._samples * len(effects.spans), 4), np.int32)
        table = effects.failed if has_failed else effects.table
        own_filter = fields.index("FT") if "FT" in fields else -1
        count, sample = _scan_calls(
            as_bytes(genotypes),
            self._samples,
            own_filter,
            start,
            effects.spans,
            table,
            self._buffer,
        )
        if count == _BAD_COUNT:
            given = counted(genotypes.count("\t") + 1, "genotype")
            raise DataError(f"{given}, but the header names {counted(self._samples, 'sample')}")
        if count == _BAD_CALL:
            call = genotypes.split("\t")[sample].partition(":")[0].strip()
            raise DataError(f'sample {sample + 1} has "{call}", which is no genotype of ALT {alt}')
        number = self._numbers.setdefault(contig, len(self._numbers))
        self._reach[contig] = max(self._reach.get(contig, 0), start + span)
        self._runs += self._buffer[:count].tobytes()
        self._records.extend((number, count))
        for offset, letter in effects.bases:
            self._bases.extend((number, start + offset, letter))
        self._indels += effects.has_indel
        self._failed += has_failed

    def rows(self) -> SparseRows:
        if not self._bases:
            raise DataError("the VCF has no records of SNPs")
        if self._indels:
            log.info(
                f"left out the indels of {counted(self._indels, 'record')};"
                " deleted bases are unknown"
            )
        if self._failed:
            log.info(
                f"the calls of {counted(self._failed, 'record')} that failed FILTER are unknown"
            )
        sizes = {name: size for name, size in self._lengths.items() if size}
        if sum(sizes.values()) > _LAST_POSITION:  # such as one chromosome under a genome's header
            sizes = {name: size for name, size in sizes.items() if name in self._reach}
        sizes |= {name: self._reach[name] for name in sorted(self._reach.keys() - sizes.keys())}
        contigs = contig_starts(sizes)
        fills = [UNKNOWN if self._lengths.get(name) else ABSENT for name in sizes]
        reference = np.array(fills, np.uint8).repeat([*sizes.values()])
        offsets = np.array([contigs[name] for name in self._numbers])
        numbers, sites, letters = np.array(self._bases).reshape(-1, 3).T
        reference[offsets[numbers] + sites] = letters
        for clash in np.flatnonzero(reference[offsets[numbers] + sites] != letters):
            place = f"{[*self._numbers][numbers[clash]]}:{sites[clash] + 1}"
            raise DataError(f"the records at {place} differ in REF; were two references used?")
        numbers, counts = np.array(self._records).reshape(-1, 2).T
        samples, starts, stops, sets = np.frombuffer(self._runs, np.int32).reshape(-1, 4).T
        # One number for a sample and a site, with a gap so that no run joins two samples.
        width = len(reference) + 1
        origins = samples * np.int64(width) + offsets[numbers].repeat(counts)
        opens, closes, called = _resolved(
            origins + starts, origins + stops, sets, reference, offsets
        )
        bounds = np.searchsorted(opens, np.arange(self._samples + 1) * width)
        firsts, ends = ((each % width).astype(np.int32) for each in (opens, closes))
        return SparseRows(reference, bounds, firsts, ends, _LETTERS[called], contigs)


def _resolved(
    starts: Ints, stops: Ints, sets: NDArray[np.int32], reference: Bytes, contigs: Ints
) -> tuple[Ints, Ints, Ints]:
    """Runs in order and apart. Where records overlap, a call of an ALT base beats unknown."""
    is_unknown = sets & ANY == ANY
    sites, places = np.unique(starts[~is_unknown], return_inverse=True)
    called = np.zeros(len(sites), np.int32)
    np.bitwise_or.at(called, places, sets[~is_unknown])
    # A split record says 0 for "another allele": 1/2 becomes 0/1 twice.
    has_reference = called >= AS_REFERENCE
    has_reference &= (np.bincount(places) == 1) | (np.bitwise_count(called & ANY) == 1)
    own = state_sets(DNA)[reference[sites % (len(reference) + 1)]]
    called = called & ANY | own * has_reference
    starts, stops = np.sort(starts[is_unknown]), np.sort(stops[is_unknown])
    # A run stays within its contig, which a reference may yet lengthen.
    is_apart = (starts[1:] > stops[:-1]) | (starts[1:] == stops[:-1]) & np.isin(
        starts[1:] % (len(reference) + 1), contigs
    )
    starts = np.append(starts[:1], starts[1:][is_apart])
    stops = np.append(stops[:-1][is_apart], stops[-1:])
    inside = sites[np.searchsorted(starts, sites, "right") > np.searchsorted(stops, sites, "right")]
    starts, stops = np.sort(np.append(starts, inside + 1)), np.sort(np.append(stops, inside))
    starts, stops = starts[starts < stops], stops[starts < stops]
    at = np.searchsorted(starts, sites)
    sets_found = np.insert(np.full(len(starts), ANY), at, called)
    return np.insert(starts, at, sites), np.insert(stops, at, sites + 1), sets_found


@inlined
def _ends_field(character: int) -> bool:
    return character in (_COLON, TAB, NEWLINE)


@inlined
def _passes(text: Bytes, place: int) -> bool:
    if text[place] == _P and text[place + 1] == _A and text[place + 2] == _S:
        return text[place + 3] == _S and _ends_field(text[place + 4])
    return _ends_field(text[place + (text[place] == _DOT)])


@kernel
def _scan_calls(
    text: Bytes,
    samples: int,
    own_filter: int,
    start: int,
    spans: Ints,
    table: Bytes,
    runs: NDArray[np.int32],
) -> tuple[int, int]:
    """Write one record's runs. Return their number; or a fault, and the sample that has it."""
    place, count, missing = 0, 0, table.shape[1] - 1
    for sample in range(samples):
        if place == len(text):
            return _BAD_COUNT, sample
        first, field, is_known = place, 0, True
        while text[place] != TAB and text[place] != NEWLINE:
            if text[place] == _COLON:
                field += 1
                if field == own_filter and not _passes(text, place + 1):
                    is_known = False
            place += 1
        place += 1
        for span in range(len(spans)):
            at, found = first, 0
            while not _ends_field(text[at]):
                if _ZERO <= text[at] <= _NINE:
                    allele = 0
                    while _ZERO <= text[at] <= _NINE and allele < missing:
                        allele, at = 10 * allele + text[at] - _ZERO, at + 1
                    if allele >= missing:
                        return _BAD_CALL, sample
                    found |= table[span, allele]
                    continue
                if text[at] == _DOT:
                    found |= table[span, missing]
                elif text[at] != _SLASH and text[at] != _BAR:
                    return _BAD_CALL, sample
                at += 1
            if not found or not is_known:
                found = ANY if found & ANY else table[span, missing]
            if found != AS_REFERENCE:
                runs[count, 0], runs[count, 3] = sample, found
                runs[count, 1], runs[count, 2] = start + spans[span, 0], start + spans[span, 1]
                count += 1
    return (count if place == len(text) else _BAD_COUNT), 0
