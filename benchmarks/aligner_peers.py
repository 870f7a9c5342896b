"""Align every pair of a FASTA file, with traceback, by another library.

Usage: python -m benchmarks.aligner_peers LIBRARY FASTA. The scores are our defaults. Each library
gets one process per thread, so that none is held back by the GIL.
"""

import sys
from multiprocessing import Pool
from pathlib import Path

THREADS = 2


def parasail_rows(rows, is_dna):
    import parasail

    matrix = parasail.matrix_create("ACGT", 5, -4) if is_dna else parasail.blosum62
    gaps = (24, 4) if is_dna else (11, 1)
    fits = max(map(len, rows)) < 6000
    make = parasail.profile_create_16 if fits else parasail.profile_create_32
    align = parasail.sg_trace_scan_profile_16 if fits else parasail.sg_trace_scan_profile_32

    def align_row(first):
        profile = make(rows[first], matrix)
        return [align(profile, other, *gaps).cigar.len for other in rows[first + 1 :]]

    return align_row


def pyopal_rows(rows, is_dna):
    import pyopal
    from scoring_matrices import ScoringMatrix

    letters = "".join(sorted(set("".join(rows))))
    table = [[(5 if a == b else -4) * ({a, b} <= set("ACGT")) for b in letters] for a in letters]
    matrix = ScoringMatrix(table, letters) if is_dna else "BLOSUM62"
    aligner = pyopal.Aligner(matrix, *((24, 4) if is_dna else (11, 1)))
    database = pyopal.Database(rows, aligner.alphabet)
    return lambda first: aligner.align(
        rows[first], database, mode="full", algorithm="ov", start=first + 1
    )


def pywfa_rows(rows, _):
    from pywfa import WavefrontAligner

    def align(one, other):
        ends = {"pattern_begin_free": len(one), "pattern_end_free": len(one)}
        ends |= {"text_begin_free": len(other), "text_end_free": len(other)}
        aligner = WavefrontAligner(
            one, match=-5, mismatch=4, gap_opening=20, gap_extension=4, **ends
        )
        aligner.wavefront_align(other)
        return aligner.cigarstring

    return lambda first: [align(rows[first], other) for other in rows[first + 1 :]]


def align_share(share):
    library, path = sys.argv[1:]
    records = Path(path).read_text().split(">")[1:]
    rows = ["".join(record.split("\n")[1:]).upper() for record in records]
    align_row = globals()[f"{library}_rows"](rows, "E" not in "".join(rows))
    return sum(len(align_row(first)) for first in range(share, len(rows) - 1, THREADS))


if __name__ == "__main__":
    with Pool(THREADS) as pool:
        print(sum(pool.map(align_share, range(THREADS))), "pairs")
