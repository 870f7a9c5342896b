"""What each allele of a VCF record says of the reference's sites."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylomds.data.alphabets import DNA, state_sets
from phylomds.data.arrays import Bytes, Ints
from phylomds.errors import DataError

# Sets of bases have a bit each. A kernel uses these, hence the mention of phylomds.runtime.jit.
ANY, AS_REFERENCE = 15, 16

_BASES = re.compile("[ACGTRYSWKMBDHVN]+")
_UNSPECIFIED = ("*", "<*>", "<NON_REF>", "<X>")
_STRUCTURAL = re.compile(r"<.+>|.*[\[\]].*|\.[A-Z]+|[A-Z]+\.")

#: A start and a stop, counted from the record's position, and a set of bases.
_Change = tuple[int, int, int]


class Effects(NamedTuple):
    """`table` has a set for each span and allele, and last for a missing call.

    `failed` stands for it if the record failed its filters. `bases` are offsets with REF's letters.
    """

    spans: Ints
    table: Bytes
    failed: Bytes
    bases: list[tuple[int, int]]
    has_indel: bool


@lru_cache(4096)
def effects_of(ref: str, alt: str, span: int) -> Effects:
    """`span` exceeds REF in a block of a gVCF, and for a symbolic allele."""
    if not _BASES.fullmatch(ref := ref.upper()):
        raise DataError(f'REF is "{ref}", which is not DNA')
    alts = [] if alt == "." else alt.upper().split(",")
    changes = [_changes(ref, each, span) for each in alts]
    specified = [each for each in alts if each not in _UNSPECIFIED]
    is_indel = [len(each) != len(ref) or not _BASES.fullmatch(each) for each in specified]
    # A record of indels alone is left out, so its missing calls hide nothing.
    missing = [] if is_indel and all(is_indel) else [(0, span, ANY)]
    substituted = {start for own in changes for start, _, bases in own if bases != ANY}
    given = sorted(substituted) if specified else range(len(ref))
    unsure = [(site, site + 1, ANY) for site in given if ref[site] not in "ACGT"]
    columns = [unsure, *changes, missing]
    cuts = sorted({0, span, *(end for own in columns for change in own for end in change[:2])})
    table = np.full((len(cuts) - 1, len(columns)), AS_REFERENCE, np.uint8)
    for allele, own in enumerate(columns):
        for start, stop, bases in own:
            table[cuts.index(start) : cuts.index(stop), allele] = bases
    failed = np.full_like(table, ANY) if missing else table
    letters = [(site, ord(ref[site] if ref[site] in "ACGT" else "N")) for site in given]
    return Effects(np.array([*pairwise(cuts)]), table, failed, letters, any(is_indel))


def _changes(ref: str, alt: str, span: int) -> list[_Change]:
    if alt in _UNSPECIFIED:
        return [(0, span, ANY)]
    if _STRUCTURAL.fullmatch(alt):
        return [(1, span, ANY)] if alt.startswith(("<DEL", "<INV", "<CN0")) else []
    if not _BASES.fullmatch(alt):
        raise DataError(f'ALT holds "{alt}", which is not an allele')
    if len(alt) == len(ref):
        sites = (site for site in range(len(ref)) if alt[site] != ref[site])
        return [(site, site + 1, state_sets(DNA)[ord(alt[site])]) for site in sites]
    # Indels are aligned to the left, after the base that anchors them.
    anchor = int(ref[0] == alt[0])
    tail = _shared_start(ref[anchor:][::-1], alt[anchor:][::-1])
    head = _shared_start(ref[: len(ref) - tail], alt[: len(alt) - tail])
    return [(head, len(ref) - tail, ANY)]


def _shared_start(one: str, other: str) -> int:
    return [*map(str.__eq__, one, other), False].index(False)
