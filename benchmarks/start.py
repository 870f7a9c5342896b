"""What a run pays before its work begins, in units of a bare call of a cached numba kernel."""

import sys
from pathlib import Path

from benchmarks.harness import heading, row, timed

BARE_KERNEL = "import numba\n@numba.njit(cache=True)\ndef f(x):\n    return x + 1\nf(1)\n"
EMPTY_CACHE = "rm -rf cache; PHYLOMDS_CACHE_DIR=cache"


def main():
    Path("bare.py").write_text(BARE_KERNEL)
    timed(f"{sys.executable} bare.py")
    bare = timed(f"{sys.executable} bare.py", 5).seconds
    timed("phylomds simulate --taxa 12 --sites 1500 --depth .3 --gamma 1 --seed 7 -o a.fa")
    heading("Starting", "job", "s", f"times the bare call ({bare:.2f} s)")
    for label, command, repeats in (
        ("`run`", "phylomds run a.fa", 5),
        ("`run --refine`", "phylomds run a.fa --refine", 5),
        ("the first `run`", f"{EMPTY_CACHE} phylomds run a.fa", 3),
        ("the first `run --refine`", f"{EMPTY_CACHE} phylomds run a.fa --refine", 3),
        ("`compile`", f"{EMPTY_CACHE} phylomds compile", 1),
    ):
        seconds = timed(command, repeats).seconds
        row(label, seconds, seconds / bare)
