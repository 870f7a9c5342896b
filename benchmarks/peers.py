"""The other programs' command lines. Each is None when its program is missing."""

from functools import cache

from benchmarks.harness import THREADS, has_r_package, program


def fasttree(alignment, tree, options="-nt -noml"):
    name = program("FastTree", "fasttree")
    return name and f"{name} {options} -nosupport -quiet {alignment} > {tree}"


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
