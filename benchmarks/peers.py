"""The other programs' command lines. Each is None when its program is missing."""

import re
from functools import cache
from pathlib import Path

from benchmarks.harness import THREADS, has_r_package, program, timed


def fasttree(alignment, tree, options="-nt -noml"):
    name = program("FastTree", "fasttree")
    return name and f"{name} {options} -nosupport -quiet {alignment} > {tree}"


def veryfasttree(alignment, tree, options):
    name = program("VeryFastTree", "veryfasttree")
    return name and f"{name} {options} -threads {THREADS} -nosupport -quiet {alignment} > {tree}"


def iqtree(arguments, threads=THREADS):
    name = program("iqtree2", "iqtree")
    return name and f"{name} {arguments} -nt {threads} -seed 1 -keep-ident -redo -pre iq"


def rescored(tree, model="GTR+G", alignment="a.fa"):
    """IQ-TREE's log-likelihood of a topology."""
    timed(iqtree(f"-s {alignment} -te {tree} -m {model}"))
    return iqtree_likelihood()


def iqtree_likelihood():
    return float(re.search(r"Log-likelihood of the tree: (\S+)", Path("iq.iqtree").read_text())[1])


def rapidnj(arguments):
    return program("rapidnj") and f"rapidnj {arguments} -c {THREADS}"


@cache
def fastme(matrix, tree):
    """Balanced minimum evolution with NNI and SPR: FastME itself, or its copy in ape."""
    if program("fastme"):
        return f"fastme -i {matrix} -o {tree} -m B -nB -s -T {THREADS}"
    if not has_r_package("ape"):
        return None
    script = (
        f'x <- scan("{matrix}", "", quiet=TRUE); x <- matrix(x[-1], as.integer(x[1]) + 1);'
        " d <- matrix(as.numeric(x[-1,]), ncol(x), dimnames=list(x[1,], x[1,]));"
        f' ape::write.tree(ape::fastme.bal(as.dist(d)), "{tree}")'
    )
    return f"Rscript -e '{script}'"
