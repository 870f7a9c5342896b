"""The stream of pairwise alignments: FASTA, two records a pair.

Both headers read `>name pair=K/N score=S`. The pairs are in order: the first sequence with each
later one, then the second, and so on.
"""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from phylomds.checks import require_type
from phylomds.data.pairs import AlignedPairs, Alignments
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.formats.fasta import Record, fasta_name, fasta_records
from phylomds.formats.streams import Location, Text, write
from phylomds.runtime.threads import blocks

_MARK = re.compile(r"pair=(\d{1,18})/(\d{1,18}) score=(-?[\d.]+)$")
_BATCH_LETTERS = 1 << 21


def write_pairs(target: Location, pairs: AlignedPairs) -> None:
    """Write aligned pairs as a FASTA stream, two records a pair.

    Args:
        target: A file, or "-" for standard output. Its suffix may ask for compression.
        pairs: From `align_pairs`.
    """
    require_type("pairs", pairs, AlignedPairs)
    write(target, _format_pairs(pairs))


def _format_pairs(pairs: AlignedPairs) -> Iterator[bytes]:
    names = [fasta_name(name) for name in pairs.sequences.names]
    total, number = math.comb(len(names), 2), 0
    if not total:
        yield b">%s pair=0/0 score=0\n%s\n" % (names[0], pairs.sequences.rows[0])
    for batch in pairs.batches():
        parts, bounds = [], batch.bounds.tolist()
        for other, score, start, stop in zip(batch.others, batch.scores, bounds, bounds[1:]):
            number += 1
            mark = b"pair=%d/%d score=%.15g" % (number, total, score)
            parts.append(
                b">%s %s\n%b\n" % (names[batch.first], mark, batch.upper[start:stop].tobytes())
            )
            parts.append(b">%s %s\n%b\n" % (names[other], mark, batch.lower[start:stop].tobytes()))
        yield b"".join(parts)


def holds_pairs(text: Text) -> bool:
    (line,) = text.first_lines(1)
    return line.startswith(">") and bool(_MARK.search(line.rstrip()[-100:]))


def parse_pairs(text: Text, alphabet: str | None = None) -> AlignedPairs:
    """The first sequence's pairs show all the sequences; the rest is read as it is used."""
    records = fasta_records(text)
    first = next(records)
    total = int(first.description.rpartition("/")[2].split()[0])
    if not total:
        return AlignedPairs(
            Sequences.from_records([(first.name, first.sequence)], alphabet), lambda: iter(())
        )
    size = (1 + math.isqrt(1 + 8 * total)) // 2
    pairs = _checked_pairs(chain([first], records), total)
    opening = list(islice(pairs, size - 1))
    members = [opening[0][0], *(lower for _, lower in opening)]
    sequences = Sequences.from_records([(r.name, r.sequence) for r in members], alphabet).ungapped()
    unread = [_batches(sequences, chain(opening, pairs))]

    def batches() -> Iterator[Alignments]:
        if not unread:
            raise DataError("a stream of pairs can be used only once; read it again")
        return unread.pop()

    return AlignedPairs(sequences, batches)


def _checked_pairs(records: Iterator[Record], total: int) -> Iterator[tuple[Record, Record]]:
    for number in range(1, total + 1):
        pair = [r._replace(sequence=r.sequence.replace("\n", "")) for r in islice(records, 2)]
        if len(pair) < 2 or len(pair[0].sequence) != len(pair[1].sequence) or not pair[0].sequence:
            raise DataError(
                f"the stream is truncated: it is cut short at pair {number:,} of {total:,};"
                " run `phylomds align` again"
            )
        if not all(record.description.startswith(f"pair={number}/{total} ") for record in pair):
            raise DataError(f"pair {number:,} is out of place; the stream must not be edited")
        yield pair[0], pair[1]
    for record in records:
        raise DataError(f'"{record.name}" follows the last pair; give one stream at a time')


def _batches(sequences: Sequences, pairs: Iterator[tuple[Record, Record]]) -> Iterator[Alignments]:
    names, most = sequences.names, _BATCH_LETTERS // int(sequences.lengths.max())
    for first in range(len(names)):
        later = np.arange(first + 1, len(names))
        for others in (later[part] for part in blocks(len(later), most)):
            uppers, lowers = zip(*islice(pairs, len(others)))
            expected = [names[first]] * len(others) + [names[other] for other in others]
            if [record.name for record in uppers + lowers] != expected:
                raise DataError(
                    f'the pairs of "{names[first]}" are not in the order of `phylomds align`'
                )
            upper, lower = (
                np.frombuffer(
                    bytearray("".join(r.sequence for r in side), "ascii", "replace"), np.uint8
                )
                for side in (uppers, lowers)
            )
            bounds = np.cumsum([0, *(len(record.sequence) for record in uppers)])
            scores = np.array([float(r.description.rpartition("=")[2]) for r in uppers])
            yield Alignments(first, others, upper, lower, bounds, scores)
    next(pairs, None)
