"""A tree in characters, for the terminal."""

import numpy as np

from phylomds.data.tree import Tree
from phylomds.plots.layout import arrange, round_length, support_text, upright

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOXES = np.array(list(" │││─╯╮┤─╰╭├─┴┬┼"))


def tree_as_text(tree: Tree, width: int = 80) -> str:
    """Leaves take every other line, so that each fork has a line of its own for its support."""
    tree, remark = upright(tree)
    arranged, size = arrange(tree), len(tree)
    scale = max(10, width - max(map(len, tree.names)) - 8)
    lines = (2 * arranged.with_forks_in_gaps().rows).astype(int).tolist()
    columns, parents = np.rint(arranged.depths * scale).astype(int).tolist(), tree.parents.tolist()
    for node in range(tree.root - 1, -1, -1):
        # Forks need a column each, however short their edges.
        columns[node] = max(columns[node], columns[parents[node]] + 1)
    grid = np.zeros((2 * size - 1, max(columns) + 1), np.uint8)
    for node, parent in enumerate(parents[:-1]):
        (top, bottom), left = sorted((lines[node], lines[parent])), columns[parent]
        grid[top:bottom, left] |= _DOWN
        grid[top + 1 : bottom + 1, left] |= _UP
        grid[lines[node], left : columns[node]] |= _RIGHT
        grid[lines[node], left + 1 : columns[node] + 1] |= _LEFT
    texts = ["".join(row).rstrip() for row in _BOXES[grid].tolist()]
    for line, label in zip(lines, [*tree.names, *map(support_text, (tree.labels or ())[size:])]):
        texts[line] += f" {_printable(label)}" * bool(label)
    if arranged.span:
        bar = round_length(arranged.span)
        remark = f"├{'─' * max(0, round(bar / arranged.span * scale) - 1)}┤ {bar:g}   {remark}"
    return "\n".join([*texts, "", remark]).rstrip() + "\n"


def _printable(label: str) -> str:
    """A terminal would obey control characters."""
    return "".join(letter if letter.isprintable() else "?" for letter in label)
