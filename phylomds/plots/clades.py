"""The clades that hold one group each, and the tree in which some are single leaves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.errors import DataError, OptionError
from phylomds.plots.layout import Arranged, arrange
from phylomds.runtime.messages import log, some
from phylomds.tree.tree import Tree


def group_clades(
    tree: Tree, groups: Sequence[str], chosen: str | Sequence[str], option: str
) -> dict[int, str]:
    """The largest clades, or single leaves, that lie within one of the chosen groups."""
    chosen = [chosen] if isinstance(chosen, str) else list(chosen)
    if not chosen:
        return {}
    known = {group.casefold(): group for group in groups if group}
    if not known:
        raise OptionError(f"`{option}` needs `groups`")
    if chosen == ["all"]:
        chosen = list(filter(None, groups))
    elif absent := [group for group in chosen if group.casefold() not in known]:
        raise DataError(
            f"`{option}` names {some(absent)}, but the groups are {some(sorted(known.values()))}"
        )
    wanted = {group.casefold() for group in chosen}
    shared: list[str | None] = [*groups, *[None] * (len(tree.parents) - len(tree))]
    parents = tree.parents[:-1].tolist()
    for node, parent in enumerate(parents):
        shared[parent] = shared[node] if shared[parent] in (None, shared[node]) else ""
    shared[-1] = ""
    clades = {
        node: group
        for node, parent in enumerate(parents)
        if (group := shared[node]) and group.casefold() in wanted and not shared[parent]
    }
    if split := sorted(group for group, count in Counter(clades.values()).items() if count > 1):
        log.info(f"these groups are not single clades in the tree as drawn: {some(split)}")
    return clades


@dataclass(frozen=True, eq=False)
class Collapsed:
    """A tree to draw, some of whose leaves stand for clades of the whole tree.

    Attributes:
        arranged: The tree that is drawn.
        nodes: For each of its nodes, that of the whole tree.
        members: For each of its leaves, the leaves of the whole tree under it.
        tips: For each of its leaves, the greatest depth of those.
    """

    arranged: Arranged
    nodes: Ints
    members: list[list[int]]
    tips: Floats


def collapse_clades(whole: Arranged, clades: dict[int, str]) -> Collapsed:
    """Each clade becomes a leaf that is named after its group, with its number of taxa."""
    tree, size = whole.tree, len(whole.tree)
    roots = [node for node in clades if node >= size]
    if not roots:
        members = [[leaf] for leaf in range(size)]
        return Collapsed(whole, np.arange(len(tree.parents)), members, whole.depths[:size])
    flags = np.zeros(len(tree.parents))
    flags[roots] = 1
    outside = np.flatnonzero(tree.depths(flags) == 0)
    leaves = np.concatenate([outside[outside < size], roots])
    nodes = np.concatenate([leaves, outside[outside >= size]])
    new = np.full(len(tree.parents) + 1, -1)
    new[nodes] = np.arange(len(nodes))
    starts, counts = tree.starts_by(whole.rows), tree.leaf_counts
    by_row = np.argsort(starts[:size]).tolist()
    members = [by_row[starts[node] : starts[node] + counts[node]] for node in leaves]
    names = tuple(tree.names[x] if x < size else f"{clades[x]} ({counts[x]:,})" for x in leaves)
    labels = tree.labels and tuple(tree.labels[node] for node in nodes)
    small = Tree(names, new[tree.parents[nodes]], tree.lengths[nodes], labels)
    arranged = replace(arrange(small, starts[nodes]), depths=whole.depths[nodes], span=whole.span)
    tips = np.array([whole.depths[own].max() for own in members])
    return Collapsed(arranged, nodes, members, tips)
