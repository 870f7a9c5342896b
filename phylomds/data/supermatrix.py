"""Several alignments as one."""

from collections.abc import Mapping

from phylomds.data.alphabets import GAP
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError
from phylomds.options.likelihood import Partition
from phylomds.runtime.messages import counted, log


def concatenate(genes: Mapping[str, Sequences]) -> tuple[Sequences, list[Partition]]:
    """Join alignments side by side, matching their records by name.

    Args:
        genes: Each alignment, by its partition's name. Taxa may be missing from some.

    Returns:
        The whole alignment, and a partition for each gene.
    """
    if len({gene.alphabet.name for gene in genes.values()}) != 1:
        raise DataError("the alignments must be all DNA or all protein")
    names = tuple(dict.fromkeys(name for gene in genes.values() for name in gene.names))
    if len(genes) > 1 and len(names) == sum(map(len, genes.values())):
        raise DataError("no name is in two of the alignments; a taxon needs the same name in each")
    parts, partitions, start = [], [], 0
    for title, gene in genes.items():
        rows, width = dict(zip(gene.names, gene.rows)), gene.site_count()
        parts.append([rows.get(name) or GAP * width for name in names])
        partitions.append(Partition(title, range(start, start := start + width)))
    absent = len(names) * len(genes) - sum(map(len, genes.values()))
    log.info(f"joined {counted(len(genes), 'alignment')}; {counted(absent, 'sequence')} missing")
    alphabet = next(iter(genes.values())).alphabet
    return Sequences(names, tuple(map(b"".join, zip(*parts))), alphabet), partitions
