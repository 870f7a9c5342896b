"""Genomes as their differences from a reference, so that memory follows the differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Bytes, Flags, Floats, Ints

Sites = NDArray[np.int32]

#: The most by which the rows of a nearly constant alignment differ from its consensus, on average.
NEARLY_CONSTANT = 0.005
#: A shorter alignment gains nothing from being sparse.
LEAST_SITES = 2000

BASES = np.frombuffer(DNA.states, np.uint8)
_STATES = np.frombuffer(DNA.codes, np.uint8)
_GAP = ord("-")
#: In a reference: a constant base that is not given, and a site of which nothing is said.
UNKNOWN, ABSENT = b"N?"


def ranges(starts: NDArray[Any], stops: NDArray[Any]) -> Ints:
    """The numbers of each range, one after another."""
    sizes = stops - starts
    return np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)


@dataclass(frozen=True, eq=False)
class SparseRows(Sequence[bytes]):
    """Rows of DNA of one length. A row is spelt out whenever it is asked for.

    Row r has the entries from `bounds[r]` to `bounds[r + 1]`, in order: runs of one symbol, which
    for a base are one site long. In the reference, N is a constant base that the file does not
    give, and ? a site of which it says nothing. Mapped reads have `contigs`, with their first
    sites.
    """

    reference: Bytes
    bounds: Ints
    starts: Sites
    stops: Sites
    symbols: Bytes
    contigs: Mapping[str, int] = field(default_factory=dict)

    @property
    def sites(self) -> int:
        return len(self.reference)

    @property
    def has_gaps(self) -> bool:
        return _GAP in self.symbols or _GAP in self.reference

    @property
    def owners(self) -> Sites:
        """The row of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.bounds))

    @property
    def is_base(self) -> Flags:
        return _STATES[self.symbols] < len(BASES)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, rows: int | slice) -> Any:
        chosen = range(len(self))[rows]
        if isinstance(chosen, range):
            return [*map(bytes, self.of_taxa(np.array(chosen, np.int64)).dense())]
        return self.window(chosen, slice(None))

    def window(self, row: int, sites: slice) -> bytes:
        start, stop, _ = sites.indices(self.sites)
        letters, own = self.reference[start:stop].copy(), slice(*self.bounds[row : row + 2])
        starts, stops = (np.clip(x[own], start, stop) - start for x in (self.starts, self.stops))
        letters[ranges(starts, stops)] = self.symbols[own].repeat(stops - starts)
        return letters.tobytes()

    def dense(self) -> Bytes:
        """The (rows, sites) letters."""
        letters, offsets = np.tile(self.reference, len(self)), self.owners * np.int64(self.sites)
        places = ranges(offsets + self.starts, offsets + self.stops)
        letters[places] = self.symbols.repeat(self.stops - self.starts)
        return letters.reshape(len(self), self.sites)

    def of_taxa(self, taxa: Ints) -> SparseRows:
        firsts, ends = self.bounds[taxa], self.bounds[taxa + 1]
        return self._of_entries(ranges(firsts, ends), np.append(0, (ends - firsts).cumsum()))

    def of_sites(self, sites: Ints) -> SparseRows:
        """These sites, which are in order and may repeat."""
        starts, stops = (
            np.searchsorted(sites, ends).astype(np.int32) for ends in (self.starts, self.stops)
        )
        moved = replace(self, reference=self.reference[sites], starts=starts, stops=stops)
        copies = np.where(self.is_base, stops - starts, stops > starts)
        found = moved._repeated(copies)
        if copies.max(initial=0) > 1:
            found.starts[:] = ranges(starts, starts + copies)
            found.stops[found.is_base] = found.starts[found.is_base] + 1
        return found

    def _of_entries(self, entries: Ints, bounds: Ints) -> SparseRows:
        starts, stops, symbols = self.starts[entries], self.stops[entries], self.symbols[entries]
        return replace(self, bounds=bounds, starts=starts, stops=stops, symbols=symbols)

    def _repeated(self, copies: NDArray[Any]) -> SparseRows:
        bounds = np.append(0, copies.cumsum())[self.bounds]
        return self._of_entries(np.arange(len(copies)).repeat(copies), bounds)

    def only(self, entries: Flags) -> SparseRows:
        return self._repeated(entries)

    def row_sums(self, values: NDArray[Any]) -> Ints:
        """The total of each row's entries' values."""
        return np.diff(np.append(0, values.cumsum(dtype=np.int64))[self.bounds])

    def covered(self, sites: Flags) -> Ints:
        """For each row, how many of these sites its entries cover."""
        before = np.append(0, sites.cumsum()).astype(np.int32)
        return self.row_sums(before[self.stops] - before[self.starts])

    def known_counts(self) -> Ints:
        """The known sites of each row."""
        is_known = (_STATES[self.reference] < len(BASES)) | (self.reference == UNKNOWN)
        return is_known.sum() - self.covered(is_known) + self.row_sums(self.is_base)

    def depth(self) -> Ints:
        """For each site, the rows that have an entry there."""
        opened, closed = (
            np.bincount(x, minlength=self.sites + 1) for x in (self.starts, self.stops)
        )
        return (opened - closed).cumsum()[:-1]

    def variable_sites(self) -> Ints:
        """Those at which a row has another base than the reference, or an ambiguity code."""
        codes = self.only(~np.isin(self.symbols, [UNKNOWN, ABSENT, _GAP]))
        return np.flatnonzero(codes.depth())

    def distinct_sites(self) -> tuple[Ints, Ints]:
        """One site for each set whose columns are equal as no entry parts them, and its size."""
        parts = np.zeros(self.sites + 1, np.int64)
        parts[self.starts] = parts[self.stops] = 1
        keys = 5 * parts[:-1].cumsum() + _STATES[self.reference]
        chosen = np.full(keys.max() + 1, -1)
        chosen[keys] = np.arange(self.sites)
        sites = np.sort(chosen[chosen >= 0])
        return sites, np.bincount(keys)[keys[sites]]

    def composition(self) -> Floats:
        """(rows, 4): how often each base occurs. The reference has only bases."""
        counts = [
            (self.reference == base).sum()
            - self.covered(self.reference == base)
            + self.row_sums(self.symbols == base)
            for base in BASES
        ]
        return np.column_stack(counts).astype(np.float64)

    def followed_by(self, other: SparseRows) -> SparseRows:
        """These rows and others on the same reference."""
        entries: dict[str, Any] = {
            x: np.append(getattr(self, x), getattr(other, x))
            for x in ("starts", "stops", "symbols")
        }
        return replace(
            self, bounds=np.append(self.bounds, self.bounds[-1] + other.bounds[1:]), **entries
        )

    @cached_property
    def from_consensus(self) -> SparseRows:
        """The same data in one form, whichever reference and format they came with.

        The reference has each site's commonest base; constant bases that are not given are A, C,
        G and T in turn. All that is unknown is N.
        """
        rows = (
            self.of_sites(np.flatnonzero(self.reference != ABSENT))
            if ABSENT in self.reference
            else self
        )
        bases = rows.only(rows.is_base)
        sites, places = np.unique(bases.starts.astype(np.int64), return_inverse=True)
        cells = 5 * places + _STATES[bases.symbols]
        counts = np.bincount(cells, minlength=5 * len(sites)).reshape(-1, 5)
        counts[np.arange(len(sites)), _STATES[rows.reference[sites]]] += (
            len(rows) - rows.depth()[sites]
        )
        reference = rows.reference.copy()
        others = np.flatnonzero(_STATES[reference] == len(BASES))
        reference[others], reference[sites] = BASES[others % 4], BASES[counts[:, :4].argmax(axis=1)]
        rows = rows.with_reference(reference, sites[reference[sites] != rows.reference[sites]])
        rows.symbols[np.isin(rows.symbols, [*b"-?*X"])] = UNKNOWN
        vars(rows)["from_consensus"] = rows
        return rows

    def with_reference(self, reference: Bytes, changed: Ints) -> SparseRows:
        """Rows that followed the old reference at the changed sites get entries for them."""
        there = self.of_sites(changed)
        owners, places = np.nonzero(replace(there, reference=0 * there.reference).dense() == 0)
        kept, sites = self.only(self.symbols != reference[self.starts]), changed[places]
        keys = kept.owners * np.int64(self.sites) + kept.starts
        at = np.searchsorted(keys, owners * self.sites + sites)
        return replace(
            self,
            reference=reference,
            bounds=kept.bounds + np.searchsorted(owners, np.arange(len(self) + 1)),
            starts=np.insert(kept.starts, at, sites),
            stops=np.insert(kept.stops, at, sites + 1),
            symbols=np.insert(kept.symbols, at, self.reference[sites]),
        )

    @cached_property
    def is_nearly_constant(self) -> bool:
        rows = self.from_consensus
        return bool(
            rows.sites >= LEAST_SITES
            and rows.is_base.sum() <= NEARLY_CONSTANT * rows.known_counts().sum()
        )


class SparseBuilder:
    """Takes rows one at a time. The reference is the consensus of a few."""

    def __init__(self, sample: Sequence[bytes]) -> None:
        counts = np.zeros((len(BASES), len(sample[0])), np.uint8)
        for row in sample:
            counts += np.frombuffer(row, np.uint8) == BASES[:, None]
        self._reference = BASES[counts.argmax(axis=0)]
        self._sizes = [0]
        self._starts = bytearray()
        self._stops = bytearray()
        self._symbols = bytearray()

    def append(self, row: bytes) -> bool:
        """Unless the row has another length, or the rows differ too much to gain by this."""
        if len(row) != len(self._reference):
            return False
        letters = np.frombuffer(row, np.uint8)
        sites = (letters != self._reference).nonzero()[0].astype(np.int32)
        symbols, is_first = letters[sites], np.ones(len(sites) + 1, bool)
        is_first[1:-1] = (sites[1:] > sites[:-1] + 1) | (symbols[1:] != symbols[:-1])
        is_first[:-1] |= _STATES[symbols] < len(BASES)
        firsts = is_first.nonzero()[0]
        most_entries = 4 * NEARLY_CONSTANT * len(row) * (len(self._sizes) + 3)
        if len(self._symbols) + len(firsts) > most_entries:
            return False
        self._sizes.append(len(firsts) - 1)
        self._starts += sites[firsts[:-1]].data
        self._stops += (sites[firsts[1:] - 1] + 1).data
        self._symbols += symbols[firsts[:-1]].data
        return True

    def rows(self) -> SparseRows:
        starts, stops = (np.frombuffer(each, np.int32) for each in (self._starts, self._stops))
        symbols = np.frombuffer(self._symbols, np.uint8)
        return SparseRows(self._reference, np.cumsum(self._sizes), starts, stops, symbols)
