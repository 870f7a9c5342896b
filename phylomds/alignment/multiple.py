"""One alignment of all sequences: how much effort it gets, and its rows."""

import heapq
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from phylomds.alignment.aligner import require_alignable
from phylomds.alignment.guide import are_close, guide_tree, guide_tree_from
from phylomds.alignment.pair_hmm import LANES, Columns
from phylomds.alignment.parameters import parameters_for
from phylomds.alignment.progressive import MOST_CELLS, Joiner, Profile, align_along
from phylomds.alignment.strands import on_one_strand
from phylomds.checks import require_choice, require_type
from phylomds.data.alphabets import GAP
from phylomds.data.arrays import Bytes, Ints
from phylomds.data.mapped import refuse_mapped
from phylomds.data.names import checked_names
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.options.stages import AlignmentEffort, Scoring
from phylomds.runtime.messages import counted, log
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import blocks, parallel_map

# The cells that the pair HMM may fill, each for LANES witnesses: always; unless the sequences are
# close; and if asked to be thorough.
_CHEAP, _AFFORDABLE, _THOROUGH = 4e8, 5e9, 4e10
# Up to so many sequences are aligned again, along a tree from their first alignment.
_TWICE = {None: 200, "thorough": 2000, "fast": 0}
_THOROUGH_WITNESSES = 4 * LANES
# A column is trimmed if more of the sequences than this have a gap in it.
_MOSTLY = 0.5


def align(
    sequences: Sequences,
    scoring: Scoring | None = None,
    *,
    effort: AlignmentEffort | None = None,
    add_to: Sequences | None = None,
) -> Sequences:
    """One multiple alignment, in the input's order and with every residue kept.

    Args:
        sequences: Any gaps are removed first, and DNA on the other strand is turned.
        scoring: By default that of the alphabet.
        effort: "fast" or "thorough". By default it suits the size of the job.
        add_to: An alignment whose columns stay together. Its rows come first in the result.

    Example:
        >>> loose = phylomds.Sequences.from_records([("a", "MKVLAWDEH"), ("b", "MKVLWDEH")])
        >>> align(loose).rows
        (b'MKVLAWDEH', b'MKVL-WDEH')
    """
    require_type("sequences", sequences, Sequences)
    refuse_mapped(sequences)
    require_choice("effort", effort, AlignmentEffort | None)
    sequences = sequences.ungapped()
    require_alignable(sequences)
    if add_to is not None:
        return _added(add_to, sequences, scoring or Scoring(), effort)
    sequences = on_one_strand(sequences)
    # In an order of their own, so that the input's does not matter.
    distinct = sorted(set(sequences.rows))
    unique = replace(sequences, names=("",) * len(distinct), rows=distinct)
    joins, rows = guide_tree(unique), [*map(sequences.alphabet.encode, distinct)]
    joiner = _joiner(unique, joins, int(unique.lengths.sum()), scoring or Scoring(), effort)
    twice = 3 < len(rows) <= _TWICE[effort] and joiner.has_witnesses

    def leaf(row: int) -> Profile:
        return joiner.leaf(rows[row])

    leaves = cache(leaf) if twice else leaf

    def along(joins: Ints) -> list[bytes]:
        whole, columns = align_along(joins, leaves, joiner)
        return _laid_out(distinct, dict(columns), whole.shares.shape[1])

    found = along(joins)
    if twice:
        codes = replace(unique, rows=found).encoded()
        found = along(guide_tree_from(codes, np.log(joiner.parameters.odds)))
    aligned = dict(zip(distinct, found))
    return replace(sequences, rows=tuple(aligned[row] for row in sequences.rows))


def trim(alignment: Sequences) -> Sequences:
    """An alignment without the columns in which most sequences have a gap.

    Args:
        alignment: Gaps before a sequence's first residue or after its last do not count.
    """
    gaps, covered = np.zeros((2, alignment.site_count()), np.int64)
    for row in alignment.rows:
        span = slice(len(row) - len(row.lstrip(GAP)), len(row.rstrip(GAP)))
        covered[span] += 1
        gaps[span] += np.frombuffer(row, np.uint8)[span] == ord(GAP)
    kept = np.flatnonzero((gaps <= _MOSTLY * covered) & (covered > min(1, len(alignment) - 3)))
    log.info(f"trimmed {len(gaps) - len(kept):,} of {counted(len(gaps), 'column')}, mostly gaps")
    return alignment.of_sites(kept)


def _joiner(
    candidates: Sequences,
    joins: Ints,
    residues: int,
    scoring: Scoring,
    effort: AlignmentEffort | None,
) -> Joiner:
    """With as many witnesses as the job can afford."""
    typical, count = float(np.median(candidates.lengths)), 0
    cells = residues * typical if effort != "fast" and typical**2 < MOST_CELLS / 2 else np.inf
    if effort and cells < _THOROUGH:
        count = _THOROUGH_WITNESSES
    elif cells < _CHEAP or (cells < _AFFORDABLE and not are_close(candidates)):
        count = LANES
    chosen = _representatives(joins, candidates.lengths, count) if count else []
    how = f"by consistency with {counted(len(chosen), 'witness', 'witnesses')}"
    log.info(f"aligning progressively, {how if chosen else 'in bands around shared words'}")
    witnesses = [candidates.alphabet.encode(candidates.rows[row]) for row in chosen]
    return Joiner(parameters_for(candidates.alphabet, scoring), witnesses)


def _representatives(joins: Ints, lengths: Ints, count: int) -> list[int]:
    """One sequence from each of so many clades, which are made by splitting the largest."""
    usual, children = np.median(lengths), joins.tolist()
    oddity = (abs(np.log(lengths / usual) - 0.05)).tolist()
    sizes, best = [1] * len(lengths), [*range(len(lengths))]
    for one, other in children:
        sizes.append(sizes[one] + sizes[other])
        best.append(min(best[one], best[other], key=oddity.__getitem__))
    clades, chosen = [(-sizes[-1], len(sizes) - 1)], list[int]()
    while clades and len(clades) + len(chosen) < count:
        if (node := heapq.heappop(clades)[1]) < len(lengths):
            chosen.append(node)
        for child in children[node - len(lengths)] if node >= len(lengths) else ():
            # Among many, a few outliers speak for too little.
            if sizes[child] * 4 * count >= len(lengths):
                heapq.heappush(clades, (-sizes[child], child))
    chosen += [best[node] for _, node in clades]
    return [row for row in chosen if lengths[row] < 2.5 * usual] or [best[-1]]


def _laid_out(rows: list[bytes], columns: dict[int, Columns], width: int) -> list[bytes]:
    """Residues whose column is -1 are insertions, which share new columns after the last before."""

    def runs(own: Columns) -> tuple[Ints, Ints]:
        """For each residue, the columns before it; and its rank in its insertion, or 0."""
        places, is_placed = np.arange(1, len(own) + 1), own >= 0
        return np.maximum.accumulate(own) + 1, places - np.maximum.accumulate(places * is_placed)

    extra, loose = np.zeros(width + 1, np.int64), {row for row in columns if columns[row].min() < 0}
    for row in loose:
        np.maximum.at(extra, *runs(columns[row]))
    # That of the column before each insertion.
    starts: Ints = np.arange(-1, width) + extra.cumsum() - extra
    require_memory(
        float(len(rows)) * (width + extra.sum()), "the alignment", "align fewer sequences"
    )

    def lay_out(row: int) -> bytes:
        own, letters = columns.pop(row), np.full(width + extra.sum(), ord(GAP), np.uint8)
        before, ranks = runs(own) if row in loose else (own + 1, 0)
        letters[starts[before] + ranks] = np.frombuffer(rows[row], np.uint8)
        return letters.tobytes()

    return [*map(lay_out, range(len(rows)))]


def _added(
    old: Sequences, new: Sequences, scoring: Scoring, effort: AlignmentEffort | None
) -> Sequences:
    """Each newcomer is aligned by itself to the old columns."""
    if old.alphabet is not new.alphabet:
        raise DataError(f"the alignment is {old.alphabet.name}, and the new sequences are not")
    width, names = old.site_count(), checked_names(old.names + new.names, "records")
    sample = sorted({*old.without_empty().rows})
    sample = sample[:: 1 + len(sample) // 200]
    bare = replace(old, names=("",) * len(sample), rows=[row.replace(GAP, b"") for row in sample])
    both = replace(old, names=bare.names + new.names, rows=[*bare.rows, *new.rows])
    rows = on_one_strand(both, int(bare.lengths.argmax())).rows[len(bare) :]
    joiner = _joiner(bare, guide_tree(bare), int(both.lengths.sum()), scoring, effort)
    profile = _profile_of(sample, map(old.alphabet.encode, bare.rows), joiner)

    def place(part: slice) -> list[Columns]:
        found = []
        for row in rows[part]:
            merged, (own, theirs) = joiner.join(joiner.leaf(old.alphabet.encode(row)), profile)
            numbers = np.full(merged.shares.shape[1], -1, np.int32)
            numbers[theirs] = np.arange(width)
            found.append(numbers[own])
        return found

    placed = [own for part in parallel_map(place, blocks(len(rows), 16)) for own in part]
    columns = dict(enumerate([np.arange(width, dtype=np.int32)] * len(old) + placed))
    return Sequences(names, tuple(_laid_out([*old.rows, *rows], columns, width)), old.alphabet)


def _profile_of(aligned: list[bytes], residues: Iterable[Bytes], joiner: Joiner) -> Profile:
    width, found = len(aligned[0]), None
    everything = np.arange(width, dtype=np.int32)
    for row, leaf in zip(aligned, parallel_map(joiner.leaf, list(residues))):
        own = everything[np.frombuffer(row, np.uint8) != ord(GAP)]
        leaf = replace(leaf, is_fixed=True)
        both, places = ((leaf, found), (own, everything)) if found else ((leaf, leaf), (own, own))
        found = joiner.merged(both, places, width, 1 / (1 + both[1].size)).profile
    assert found
    return found
