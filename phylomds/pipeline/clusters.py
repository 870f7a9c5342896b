"""Single-linkage clusters, as of the cases of an outbreak, without the matrix of all distances."""

from collections.abc import Callable, Sequence

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats, Ints
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.data.profiles import Profiles
from phylomds.data.sequences import Sequences
from phylomds.distances.matrix import ruler_for
from phylomds.distances.profiles import ProfileDistances
from phylomds.errors import OptionError
from phylomds.graphs.union_find import unite
from phylomds.pipeline.filters import missing_shares
from phylomds.runtime.jit import kernel
from phylomds.runtime.messages import counted, log, some, tracked
from phylomds.runtime.threads import blocks
from phylomds.tree.duplicates import distinct_items

_BLOCK = 2048
_INCOMPLETE = 0.2


def single_linkage(
    data: DistanceMatrix | Sequences | Profiles, thresholds: Sequence[float]
) -> dict[str, tuple[int, ...]]:
    """Cluster the samples that a chain of distances within a threshold links.

    Args:
        data: A matrix; an alignment, whose SNPs are counted; or allele profiles.
        thresholds: The greatest distance that links two samples, for each clustering.

    Returns:
        Each sample's cluster at each threshold. They count from 1: the largest first, and then by
        their first names.

    Example:
        >>> values = [[0, 9, 20], [9, 0, 4], [20, 4, 0]]
        >>> single_linkage(phylomds.DistanceMatrix.from_array("abc", values), [5, 12])
        {'a': (2, 1), 'b': (1, 1), 'c': (1, 1)}
    """
    require_type("data", data, DistanceMatrix, Sequences, Profiles)
    limits = np.array(thresholds, float, ndmin=1)
    if not (len(limits) and (limits >= 0).all()):
        raise OptionError("give one threshold or more, none of them negative")
    data = data.without_empty() if isinstance(data, Sequences) else data
    order = name_order(data.names)
    if isinstance(data, DistanceMatrix):
        values = data.values
        roots = _linked(lambda rows, columns: values[np.ix_(rows, columns)], order, limits)
    else:
        _warn_of_bridges(data)
        source = (
            ruler_for(data, "snp") if isinstance(data, Sequences) else ProfileDistances.of(data)
        )
        distinct, representatives = distinct_items(source.fingerprints()[order].tolist())
        roots = _linked(source.between, order[distinct], limits)[:, representatives]
    numbers = np.empty_like(roots)
    for limit, own, found in zip(limits, roots, numbers):
        _, places, sizes = np.unique(own, return_inverse=True, return_counts=True)
        found[order] = np.argsort(np.argsort(-sizes, kind="stable"))[places] + 1
        clusters = counted((sizes > 1).sum(), "cluster")
        alone = counted((sizes == 1).sum(), "sample")
        log.info(f"within {limit:g}: {clusters} of two or more, and {alone} alone")
    return dict(zip(data.names, map(tuple, numbers.T.tolist())))


def _warn_of_bridges(data: Sequences | Profiles) -> None:
    if names := [data.names[row] for row in np.flatnonzero(missing_shares(data) > _INCOMPLETE)]:
        log.warning(
            f"over {_INCOMPLETE:.0%} is missing of {some(names)}; such samples seem close to many"
            " and can bridge clusters, so consider `max_missing`"
        )


def _linked(between: Callable[[Ints, Ints], Floats], taxa: Ints, limits: Floats) -> Ints:
    """For each limit and taxon, the place of the first taxon of its cluster."""
    parents, parts = np.tile(np.arange(len(taxa)), (len(limits), 1)), blocks(len(taxa), _BLOCK)
    pairs = ((rows, columns) for place, rows in enumerate(parts) for columns in parts[: place + 1])
    for rows, columns in tracked("clusters", len(parts) * (len(parts) + 1) // 2, pairs):
        values = np.ascontiguousarray(between(taxa[rows], taxa[columns]), float)
        for limit, own in zip(limits, parents):
            _link(values, rows.start, columns.start, limit, own)
    while ((above := np.take_along_axis(parents, parents, 1)) != parents).any():
        parents = above
    return parents


@kernel
def _link(values: Floats, first_row: int, first_column: int, limit: float, parents: Ints) -> None:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            if values[row, column] <= limit:
                unite(parents, first_row + row, first_column + column)
