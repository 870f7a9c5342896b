"""Ways in which real alignments are incomplete, applied to simulated ones."""

from dataclasses import replace

import numpy as np

import phylomds


def in_fragments(alignment, rng):
    """Half of the sequences keep a random window of 20% to 50% of the sites."""
    rows, sites = list(alignment.rows), alignment.site_count()
    for index in rng.permutation(len(rows))[: len(rows) // 2]:
        width = int(sites * rng.uniform(0.2, 0.5))
        start = rng.integers(sites - width + 1)
        rows[index] = (b"-" * start + rows[index][start : start + width]).ljust(sites, b"-")
    return replace(alignment, rows=tuple(rows))


def masked(alignment, rng):
    """A third of the genomes have up to five runs of N, each of up to a tenth of the sites."""
    rows, sites = [*map(bytearray, alignment.rows)], alignment.site_count()
    for index in rng.permutation(len(rows))[: len(rows) // 3]:
        for start in rng.integers(sites, size=rng.integers(1, 6)):
            stop = min(sites, start + rng.integers(sites // 10))
            rows[index][start:stop] = b"N" * (stop - start)
    return replace(alignment, rows=tuple(map(bytes, rows)))


def with_missing_genes(tree, model, seed):
    """Eight genes of 250 sites, 30-fold apart in rate. All taxa have one; 40% lack each other."""
    rng, rows = np.random.default_rng(seed), [b""] * len(tree)
    for gene, rate in enumerate(rng.permutation(np.geomspace(0.1, 3, 8))):
        scaled = replace(tree, lengths=tree.lengths * rate)
        own = phylomds.evolve(scaled, 250, model, gamma=1, seed=8 * seed + gene).rows
        lacks = (rng.random(len(tree)) < 0.4) & (gene > 0)
        rows = [row + (b"-" * 250 if lack else part) for row, part, lack in zip(rows, own, lacks)]
    return phylomds.Sequences.from_records(zip(tree.names, rows))
