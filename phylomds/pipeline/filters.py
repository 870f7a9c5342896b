"""Leaving out masked sites, and the samples of which too little is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Flags, Floats
from phylomds.data.mapped import are_bases, contig_sites, mapped_rows, on_reference
from phylomds.data.names import Names, find_names
from phylomds.data.profiles import Profiles
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import ABSENT, SparseRows
from phylomds.errors import DataError
from phylomds.options.filters import Mask, check_filters
from phylomds.options.likelihood import Partition
from phylomds.runtime.messages import counted, log, some
from phylomds.tree.tree import Tree


def filter_alignment(
    alignment: Sequences, mask: Mask | None = None, max_missing: float | None = None
) -> Sequences:
    """Leave out masked sites, and then incomplete samples.

    Args:
        alignment: Of any kind, such as that of a VCF.
        mask: The sites to leave out, as from `read_mask`.
        max_missing: Samples with a greater share of unknown sites are left out, with a warning.
    """
    require_type("alignment", alignment, Sequences)
    return filtered(alignment, mask, max_missing)[0]


def filtered(
    alignment: Sequences,
    mask: Mask | None,
    max_missing: float | None,
    reference: str | Sequences | None = None,
    partitions: Sequence[Partition] = (),
) -> tuple[Sequences, Sequence[Partition]]:
    """Also the partitions, in the columns that are left. `reference` serves mapped genomes."""
    check_filters(mask, max_missing)
    # Before the reference adds the sites of which a VCF cannot say that they are missing.
    if max_missing is not None:
        alignment = without_incomplete(alignment, max_missing, _unmasked(alignment, mask))
    if reference and (rows := mapped_rows(alignment)):
        alignment = on_reference(alignment, rows, reference)
    rows = mapped_rows(alignment)
    if not mask and not (rows and partitions):
        return alignment, partitions
    is_there = rows.reference != ABSENT if rows else np.ones(alignment.site_count(), bool)
    is_kept = _unmasked(alignment, mask) & is_there
    if not is_kept.any():
        raise DataError("`mask` leaves no site")
    if mask:
        log.info(f"masked {is_there.sum() - is_kept.sum():,} of {counted(is_there.sum(), 'site')}")
    before, moved = np.append(0, is_kept.cumsum()), []
    for each in partitions:
        sites = np.asarray(each.sites, np.int64)
        if len(sites) == 0 or sites.min() < 0 or sites.max() >= len(is_kept):
            raise DataError(f'partition "{each.name}" is not within the {len(is_kept):,} sites')
        if is_kept[sites].any():
            moved.append(replace(each, sites=before[sites[is_kept[sites]]].tolist()))
    alignment = alignment.of_sites(np.flatnonzero(is_kept))
    if rows := mapped_rows(alignment):
        contigs = {name: int(before[first]) for name, first in rows.contigs.items()}
        alignment = replace(alignment, rows=replace(rows, contigs=contigs))
    return alignment.without_empty(), moved


def warn_of_new_columns() -> None:
    """For a mask on sequences that had to be aligned, whose columns the user has not seen."""
    log.warning("`mask` counts the columns of the new alignment; see `reference`")


def _unmasked(alignment: Sequences, mask: Mask | None) -> Flags:
    is_kept, rows = np.ones(alignment.site_count(), bool), mapped_rows(alignment)
    if not mask:
        return is_kept
    contigs: dict[str | None, slice] = {None: slice(0, len(is_kept))}
    contigs = dict(contig_sites(rows).items()) if rows else contigs
    named = {name for name, _, _ in mask.regions}
    if len(contigs) == 1 and len(named - {None}) <= 1:
        # Files call one genome by many names.
        ((own, sites),) = contigs.items()
        for other in named - {None, own} if own not in (None, "reference") else ():
            log.warning(f'took contig "{other}" of the mask for "{own}"')
        contigs = dict.fromkeys(named, sites)
    elif None in named or not rows:
        raise DataError("`mask` must name its contigs if, and only if, the input has several")
    elif absent := sorted(map(str, named - contigs.keys())):
        if len(absent) == len(named):
            raise DataError(
                f"the mask has {some(absent)}, but the contigs are {some([*rows.contigs])}"
            )
        log.warning(f"the input lacks these contigs of the mask: {some(absent)}")
    is_open_ended = rows and ABSENT in rows.reference
    for name, start, stop in mask.regions:
        if name in contigs:
            if stop > len(part := is_kept[contigs[name]]) and not is_open_ended:
                raise DataError(
                    f"the mask reaches position {stop:,}, but {name or 'the alignment'} has"
                    f" {counted(len(part), 'site')}; is it for another reference?"
                )
            part[start:stop] = False
    return is_kept


def missing_shares(data: Sequences | Profiles, sites: Flags | None = None) -> Floats:
    """Each sample's share of these sites that is unknown. In a VCF, those of its records count."""
    if isinstance(data, Profiles):
        return (data.alleles == 0).mean(axis=1)
    sites = np.ones(data.site_count(), bool) if sites is None else sites
    if isinstance(rows := data.rows, SparseRows):
        sites = sites & are_bases(rows.reference)
        missing = rows.covered(sites) - rows.row_sums(rows.is_base & sites[rows.starts])
    else:
        unknown = len(data.alphabet.states)
        missing = np.array(
            [np.count_nonzero(sites & (data.alphabet.encode(row) == unknown)) for row in rows]
        )
    return missing / max(1, int(sites.sum()))


def coverage_of(alignment: Sequences) -> dict[str, float]:
    return dict(zip(alignment.names, (1 - missing_shares(alignment)).round(6).tolist()))


def without_incomplete[Samples: (Sequences, Profiles)](
    data: Samples, most: float | None, sites: Flags | None = None
) -> Samples:
    if most is None or not (is_over := (shares := missing_shares(data, sites)) > most).any():
        return data
    if is_over.all():
        raise DataError(f"`max_missing` leaves no sample; the best lacks {shares.min():.1%}")
    names = [data.names[row] for row in np.flatnonzero(is_over)]
    log.warning(
        f"left out {counted(len(names), 'sample')} with over {100 * most:g}% missing:"
        f" {some(names, most=1000)}"
    )
    return data.of_taxa(np.flatnonzero(~is_over).tolist())


def without_left_out(tree: Tree, before: Names, after: Names) -> Tree:
    """The tree without the samples that a filter removed."""
    if len(before) == len(after):
        return tree
    is_kept = find_names(tree.names, sorted(set(before) - set(after))) < 0
    if is_kept.sum() < 2:
        raise DataError("under two of the tree's leaves pass the filters")
    return tree if is_kept.all() else tree.pruned(np.flatnonzero(is_kept))
