"""A tree in characters, for the terminal."""

from collections.abc import Iterator

import numpy as np

from phylomds.plots.layout import arrange, round_length, support_text, upright
from phylomds.tree.tree import Tree

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOXES = np.array([*map(ord, " │││─╯╮┤─╰╭├─┴┬┼")], dtype="<u2")


def text_lines(tree: Tree, width: int = 80) -> Iterator[str]:
    """Leaves take every other line, so that each fork has a line of its own for its support."""
    tree, remark = upright(tree)
    arranged, size = arrange(tree), len(tree)
    scale = max(10, width - max(map(len, tree.names)) - 8)
    lines = (2 * arranged.with_forks_in_gaps().rows).astype(int).tolist()
    columns, parents = np.rint(arranged.depths * scale).astype(int).tolist(), tree.parents.tolist()
    for node in range(tree.root - 1, -1, -1):
        # Forks need a column each, however short their edges.
        columns[node] = max(columns[node], columns[parents[node]] + 1)
    labels = [*tree.names, *map(support_text, (tree.labels or ("",) * len(lines))[size:])]
    on_line: list[list[int]] = [[] for _ in range(2 * size - 1)]
    # Where the upright strokes of the edges begin and end: a column, and 1 or -1.
    strokes: list[list[tuple[int, int]]] = [[] for _ in on_line]
    for node, parent in enumerate(parents):
        on_line[lines[node]].append(node)
        if parent >= 0:
            for line, change in zip(sorted((lines[node], lines[parent])), (1, -1)):
                strokes[line].append((columns[parent], change))
    passing = np.zeros(max(columns) + 1, np.int64)
    for nodes, changes in zip(on_line, strokes):
        cells = (passing > 0) * _UP
        for column, change in changes:
            passing[column] += change
        cells[passing > 0] |= _DOWN
        for node in nodes:
            if parents[node] >= 0:
                cells[columns[parents[node]] : columns[node]] |= _RIGHT
                cells[columns[parents[node]] + 1 : columns[node] + 1] |= _LEFT
        words = (f" {_printable(labels[node])}" for node in nodes if labels[node])
        yield _BOXES[cells].tobytes().decode("utf-16-le").rstrip() + "".join(words) + "\n"
    if arranged.span:
        bar = round_length(arranged.span)
        remark = f"├{'─' * max(0, round(bar / arranged.span * scale) - 1)}┤ {bar:g}   {remark}"
    if remark:
        yield f"\n{remark.rstrip()}\n"


def _printable(label: str) -> str:
    """A terminal would obey control characters."""
    return "".join(letter if letter.isprintable() else "?" for letter in label)
