"""Disjoint sets, as a forest of `parents` in which each root is the least item of its set."""

from phylomds.data.arrays import Ints
from phylomds.runtime.jit import inlined


@inlined
def _root(parents: Ints, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inlined
def unite(parents: Ints, one: int, other: int) -> None:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)
