"""Taxon names: checked once, and the order that breaks every tie."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from phylomds.data.arrays import Ints
from phylomds.errors import DataError
from phylomds.runtime.messages import some, suggestion

Names = tuple[str, ...]

# Readers keep bytes that are not UTF-8 as lone surrogates.
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile("[\x00-\x1f]")


def checked_names(names: Iterable[str], what: str) -> Names:
    """The names as a tuple, if all are usable. `what` is the plural for their owners."""
    names = tuple(names)
    if not names:
        raise DataError(f"the input is empty: it has no {what}")
    if "" in names:
        raise DataError(f"number {names.index('') + 1} of the {what} has no name; give it one")
    together = "".join(names)
    if not together.isprintable():
        for name in filter(_UNDECODED.search, names):
            shown = _UNDECODED.sub("?", name)
            raise DataError(f'name "{shown}" is not in UTF-8; save the file in that encoding')
        for name in filter(_CONTROL.search, names):
            raise DataError(f"name {name!r} holds a control character; remove it")
    if len(set(names)) < len(names):
        first_seen: dict[str, int] = {}
        for place, name in enumerate(names, 1):
            if (first := first_seen.setdefault(name, place)) != place:
                raise DataError(
                    f'name "{name}" appears twice ({what} {first} and {place});'
                    " names must be unique"
                )
    return names


def name_order(names: Sequence[str]) -> Ints:
    """The positions of the names, sorted. Searches follow it, so input order never matters."""
    return np.array(sorted(range(len(names)), key=names.__getitem__), dtype=np.int64)


def find_names(names: Sequence[str], among: Sequence[str]) -> Ints:
    """Where each name stands in `among`, or -1.

    Newick and PHYLIP write blanks as underscores, so those match where nothing matches exactly.
    """
    exact = dict(zip(among, range(len(among))))
    found = [exact.pop(name, -1) for name in names]
    if exact and -1 in found:
        loose = {name.replace(" ", "_"): place for name, place in sorted(exact.items())}
        for index in name_order(names).tolist():
            if found[index] < 0:
                found[index] = loose.pop(names[index].replace(" ", "_"), -1)
    return np.array(found, dtype=np.int64)


def find_all_names(names: Sequence[str], among: Sequence[str], what: str) -> Ints:
    """Like `find_names`, when every name has to be in `what`."""
    found = find_names(names, among)
    if absent := [names[index] for index in np.flatnonzero(found < 0).tolist()]:
        hint = suggestion(absent[0], among[:20_000]) if len(absent) == 1 else ""
        raise DataError(f"{what} lacks {some(absent)}; the names must match{hint and '.'}{hint}")
    return found
