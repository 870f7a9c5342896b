"""The small jobs between steps: pruning, collapsing and renaming."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from phylomds.checks import require_type
from phylomds.data.names import checked_names, find_names
from phylomds.errors import DataError
from phylomds.tree.supports import supports_of
from phylomds.tree.tree import Tree


def edit_tree(
    tree: Tree,
    *,
    keep: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    min_support: float | None = None,
    min_length: float | None = None,
    rename: Mapping[str, str] | None = None,
) -> Tree:
    """Collapse weak edges, then prune, then rename. No leaf changes its distance from the root.

    Args:
        tree: It stays rooted or unrooted.
        keep: The only leaves to keep. Names that the tree lacks are passed over, here and below.
        drop: The leaves to remove.
        min_support: Inner edges with less are collapsed. 0.7 and 70 mean the same.
        min_length: Inner edges that are shorter, or of length 0, are collapsed.
        rename: New names, by the old ones.

    Example:
        >>> (tree,) = phylomds.parse_newick("((a:1,b:1)0.4:1,(c:1,d:1)0.9:1,e:2);")
        >>> phylomds.format_newick(edit_tree(tree, drop=["e"], min_support=70, rename={"a": "A"}))
        '(A:2,b:2,(c:1,d:1)0.9:1);\\n'
    """
    require_type("tree", tree, Tree)
    given, is_weak = tree, np.zeros(len(tree.parents), bool)
    if min_support is not None:
        if np.isnan(supports := supports_of(tree)).all() and len(tree.parents) > len(tree) + 1:
            raise DataError("the tree has no supports, which `min_support` needs")
        is_weak |= supports < (min_support / 100 if min_support > 1 else min_support)
    if min_length is not None:
        if np.isnan(tree.lengths).all():
            raise DataError("the tree has no lengths, which `min_length` needs")
        is_weak |= (tree.lengths < min_length) | (tree.lengths == 0)
    # The two edges at a root are one split, and collapsing either would move the root.
    is_weak &= ~(given.is_rooted & (tree.parents == tree.root))
    tree = tree.collapsed(is_weak, keep_depths=True) if is_weak.any() else tree
    stays = find_names(tree.names, _listed(drop)) < 0
    if keep is not None:
        stays &= find_names(tree.names, _listed(keep)) >= 0
    if not stays.any():
        raise DataError("no leaf would be left")
    if not stays.all():
        tree = tree.pruned(np.flatnonzero(stays))
        tree = tree if given.is_rooted else tree.unrooted()
    if rename:
        new, places = list(rename.values()), find_names(tree.names, list(rename)).tolist()
        names = (name if place < 0 else new[place] for name, place in zip(tree.names, places))
        tree = replace(tree, names=checked_names(names, "renamed leaves"))
    return replace(tree, weight=given.weight, title=given.title)


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
