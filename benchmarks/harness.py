"""Finding peers, timing whole processes, and printing tables."""

import os
import shutil
import statistics
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import phylomds

THREADS = 2
DATA = Path(os.environ.get("PHYLOMDS_SHARED", Path(__file__).parents[2] / "shared")) / "data"
MISSING = set()
STOPWATCH = sys.executable, "-IS", Path(__file__).with_name("stopwatch.py")

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["SLURM_CPUS_PER_TASK"] = os.environ["OMP_NUM_THREADS"] = str(THREADS)
# An installed copy has its bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Timing(NamedTuple):
    seconds: float
    gigabytes: float


def noted(name, is_present):
    if not is_present:
        MISSING.add(name)
    return is_present


def program(*names):
    """The first of a program's names that is on PATH, or None."""
    return noted(names[0], next(filter(shutil.which, names), None))


def has_module(name):
    return noted(name, find_spec(name) is not None)


def has_r_package(name):
    if not program("Rscript"):
        return False
    check = subprocess.run(["Rscript", "-e", f"library({name})"], capture_output=True)
    return noted(f"R package {name}", check.returncode == 0)


def has_data():
    return noted(f"the data in {DATA}", DATA.is_dir())


def timed(command, repeats=1):
    """The median wall time of a shell command, and its largest process's peak memory."""
    timings = []
    for _ in range(repeats):
        with open("stderr.log", "wb") as errors:
            process = subprocess.run([*STOPWATCH, command], stdout=subprocess.PIPE, stderr=errors)
        if process.returncode:
            raise RuntimeError(f"{command}\n{Path('stderr.log').read_text()[-2000:]}")
        seconds, peak = map(float, process.stdout.split())
        timings.append(Timing(seconds, peak / 1e9))
    return Timing(*map(statistics.median, zip(*timings)))


def missed(tree_file, true_file="true.nwk"):
    """The share of the true tree's splits that a tree lacks."""
    truth, tree = phylomds.read_tree(true_file), phylomds.read_tree(tree_file)
    splits = [len(each.unrooted().parents) - len(each) - 1 for each in (truth, tree)]
    rf = phylomds.compare_trees(truth, tree)["rf"]
    return (rf + splits[0] - splits[1]) / 2 / splits[0]


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    texts = ("" if c is None else f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def race(task, ours, peer_name=None, peer_command=None, repeats=3, peer_repeats=None):
    """One row: our time and memory, the peer's, and how many times faster we are."""
    own = timed(ours, repeats)
    if not peer_command:
        row(task, *own, peer_name, None, None, None)
        return own
    peer = timed(peer_command, peer_repeats or repeats)
    row(task, *own, peer_name, *peer, peer.seconds / own.seconds)
    return own


def race_heading(title):
    heading(title, "task", "ours, s", "GB", "peer", "peer, s", "GB", "speed-up")
