"""Print the tables of docs/benchmarks.md: all, or the named ones."""

import os
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

from benchmarks.harness import MISSING, timed

SECTIONS = (
    "accuracy",
    "real",
    "start",
    "multiple",
    "unaligned",
    "files",
    "treespace",
    "steiner",
    "study",
    "bayes",
    "calibration",
    "likelihood",
    "iqtree",
    "outbreaks",
    "genomes",
    "species",
    "estimators",
    "posterior",
    "scale",
    "memory",
    "sweep",
)

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"no such benchmark: {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
for section in sys.argv[1:] or SECTIONS:
    module, home = import_module(f"benchmarks.{section}"), os.getcwd()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        timed("phylomds compile")
        module.main()
        os.chdir(home)
if MISSING:
    print(f"\nMissing, and so not measured: {', '.join(sorted(MISSING))}")
