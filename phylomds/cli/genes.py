"""The input of a likelihood: one alignment with any partitions, or several genes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from phylomds.alignment.diagnosis import require_aligned, why_unaligned
from phylomds.alignment.multiple import align
from phylomds.cli.filter_options import Filters
from phylomds.data.sequences import Sequences
from phylomds.data.supermatrix import concatenate
from phylomds.errors import OptionError
from phylomds.formats.folders import SEQUENCE_FILE, files_in, stem_of
from phylomds.formats.partitions import read_partitions
from phylomds.formats.sequences import read_sequences_as
from phylomds.formats.streams import error_context
from phylomds.options.likelihood import Partition
from phylomds.options.model import AUTO, Model
from phylomds.options.reading import Reading
from phylomds.pipeline.filters import warn_of_new_columns, without_left_out
from phylomds.tree.tree import Tree


def are_genes(sources: Sequence[str]) -> bool:
    return len(sources) > 1 or os.path.isdir(sources[0])


def aligned_if_needed(sequences: Sequences) -> Sequences:
    return align(sequences) if why_unaligned(sequences) else sequences


def as_given(sequences: Sequences) -> Sequences:
    require_aligned(sequences, "a likelihood")
    return sequences


def read_genes(
    sources: Sequence[str], reading: Reading, prepare: Callable[[Sequences], Sequences]
) -> tuple[Sequences, list[Partition]]:
    """Several files, or a folder, are joined with a partition each."""
    genes = {}
    for path in files_in(sources, SEQUENCE_FILE):
        with error_context(path):
            gene = prepare(read_sequences_as(path, reading))
            gene.site_count()
        genes[path if stem_of(path) in genes else stem_of(path)] = gene
    return concatenate(genes) if len(genes) > 1 else (gene, [])


def partitions_for(
    alignment: Sequences, path: str | None, model: Model, genes: Sequence[Partition] = ()
) -> Sequence[Partition]:
    """Those of a file, or else the genes. A model that is to be chosen overrides the file's."""
    if not path:
        return genes
    if genes:
        raise OptionError("several alignments get a partition each, so leave out `partitions`")
    found = read_partitions(path, alignment.site_count())
    return [replace(each, model=None) for each in found] if model.name == AUTO else found


class FilteredAlignment(NamedTuple):
    """`pruned` takes from a tree the samples that the filters left out."""

    alignment: Sequences
    partitions: Sequence[Partition]
    pruned: Callable[[Tree], Tree]


def read_filtered(
    sources: Sequence[str],
    reading: Reading,
    prepare: Callable[[Sequences], Sequences],
    filters: Filters,
    partitions: str | None,
    model: Model,
) -> FilteredAlignment:
    """The input of `refine` and `sample`. The partitions are in the columns that are left."""

    def aligned(gene: Sequences) -> Sequences:
        given = filters.aligned(gene)
        if (prepared := prepare(given)) is not given and filters.mask:
            warn_of_new_columns()
        return prepared

    whole, genes = read_genes(sources, reading, aligned)
    alignment, parts = filters.of_alignment(whole, partitions_for(whole, partitions, model, genes))
    pruned = partial(without_left_out, before=whole.names, after=alignment.names)
    return FilteredAlignment(alignment, parts, pruned)
