"""Alignments from which the constant columns have been removed."""

from collections.abc import Sequence

import numpy as np

from phylomds.data.alphabets import DNA
from phylomds.data.arrays import Floats
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import SparseRows
from phylomds.errors import OptionError
from phylomds.options.likelihood import check_constant_sites

_LEAST_SITES = 20
# Dropping a sample or two from a table of SNPs leaves a few columns constant.
_MOST_CONSTANT = 0.01
# Saturated alignments have no constant columns either, but most of theirs show three bases or four.
_MOST_MULTIPLE = 0.2


def has_only_variable_sites(alignment: Sequences) -> bool:
    if alignment.alphabet is not DNA or len(alignment) < 3 or alignment.lengths[0] < _LEAST_SITES:
        return False
    if isinstance(alignment.rows, SparseRows):
        return len(alignment.rows.variable_sites()) >= (1 - _MOST_CONSTANT) * alignment.rows.sites
    bits = np.zeros(256, np.uint8)
    bits[list(DNA.states)] = 1, 2, 4, 8
    # A short stretch settles nearly every other alignment.
    for sites, slack in ((256, 5), (8192, 1)):
        seen = np.zeros(min(sites, alignment.lengths[0]), np.uint8)
        for row in range(len(alignment)):
            seen = seen | bits[np.frombuffer(alignment.window(row, slice(sites)), np.uint8)]
            if row % 64 == 0 and (np.bitwise_count(seen) > 2).mean() > 2 * _MOST_MULTIPLE:
                return False
        counts = np.bitwise_count(seen)
        constant, multiple = (counts < 2).mean(), (counts > 2).mean()
        if constant > slack * _MOST_CONSTANT or multiple > slack * _MOST_MULTIPLE:
            return False
    return True


def constant_sites_to_add(alignment: Sequences, counts: Sequence[int] | None) -> Floats | None:
    """The option `constant_sites`, checked against the alignment; None if it adds nothing."""
    check_constant_sites(counts)
    if counts is None or not any(counts):
        return None
    if alignment.alphabet is not DNA:
        raise OptionError("`constant_sites` is for DNA")
    # A VCF that was made from an alignment of SNPs gives that one's width as the genome's length.
    if alignment.is_whole_genome and not has_only_variable_sites(alignment):
        raise OptionError(
            "the input has its constant sites already, from its reference or its contigs' lengths;"
            " leave out `constant_sites`, which would count them twice"
        )
    return np.array(counts, dtype=np.float64)
