"""Newick, read and written without recursion.

Underscores stay underscores, comments are dropped, and inner labels are kept as text.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.names import checked_names
from phylomds.data.tree import Tree
from phylomds.errors import DataError

# A quotation opens only at the start of a label, so d'Arc is a plain name.
_QUOTED = r"""'(?:[^']|'')*+'(?=\s*[][(),:;]|\s*\Z)|"[^"]*+"(?=\s*[][(),:;]|\s*\Z)"""
_QUOTED_OR_COMMENT = re.compile(rf"((?:^|(?<=[](),;]))\s*(?:{_QUOTED}))|\[[^]]*+\]")
# One node: its opening parentheses, label, length, and the mark that ends it. Extended Newick puts
# more fields after the length.
_NODE = re.compile(rf"([(\s]*+)({_QUOTED}|[^(),:;]*+)\s*+:?+\s*+([^(),:;]*+)[^(),;]*+([(),;]|\Z)")
_NEEDS_QUOTES = re.compile(r"""[][\s(),:;'"]""")


def parse_newick(
    text: str, translation: Mapping[str, str] | None = None, first_number: int = 1
) -> Iterator[Tree]:
    """Every tree of the text. `translation` renames leaves, as a NEXUS table does."""
    if "[" in text:
        text = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", text)
    nodes = map(re.Match.groups, _NODE.finditer(text))
    number = first_number - 1
    for first in nodes:
        if not (first[0].strip() or first[1].strip() or first[2]) and first[3] in ";":
            continue
        number += 1
        try:
            yield _build(first, nodes, translation)
        except DataError as error:
            raise DataError(f"tree {number}: {error}") from None


def _build(
    node: tuple[str, ...], rest: Iterator[tuple[str, ...]], translation: Mapping[str, str] | None
) -> Tree:
    """Read nodes up to a semicolon. Inner nodes are numbered as they open, and sorted later."""
    names, leaf_parents, leaf_lengths = [], [], []
    inner, inner_parents, inner_lengths, labels = [], [], [], []
    open_nodes, opened, after_clade = [-1], 0, False
    while True:
        openings, label, length, mark = node
        if after_clade:
            if "(" in openings:
                raise DataError("a clade follows another; a comma or semicolon is missing")
            inner.append(open_nodes.pop())
            inner_parents.append(open_nodes[-1])
            inner_lengths.append(length)
            labels.append(label)
        else:
            if openings:
                for _ in range(openings.count("(")):
                    open_nodes.append(opened)
                    opened += 1
            names.append(label)
            leaf_parents.append(open_nodes[-1])
            leaf_lengths.append(length)
        after_clade = mark == ")"
        if (mark != "," and not after_clade) or len(open_nodes) == 1:
            break
        node = next(rest)

    if mark == "(":
        raise DataError(
            f'a parenthesis opens after "{label.strip()[-30:]}"; a comma or semicolon is missing,'
            " or a name needs quotes"
        )
    if len(open_nodes) > 1:
        raise DataError("it ends before its parentheses close; the file may be cut short")
    if mark not in ";":
        raise DataError(f'"{mark}" stands outside all parentheses; check that they balance')
    if not inner and not mark:
        raise DataError("this is not Newick: it has no parentheses and no semicolon")
    _refuse_decimal_commas(names, leaf_lengths, inner_lengths)
    names = _all_unquoted(names)
    if translation:
        names = [translation.get(name, name) for name in names]
    lengths = _lengths(leaf_lengths + inner_lengths)
    lengths[-1] = np.nan
    numbers = np.full(opened + 1, -1)
    numbers[inner] = len(names) + np.arange(opened)
    return Tree(
        checked_names(names, "leaves"),
        numbers[leaf_parents + inner_parents],
        lengths,
        ("",) * len(names) + tuple(_all_unquoted(labels)) if any(labels) else None,
    )


def unquoted(label: str) -> str:
    label = label.strip()
    if len(label) > 1 and label[0] == label[-1] and label[0] in "'\"":
        return label[1:-1].replace("''", "'")
    # Some programs wrap long lines in the middle of a name.
    return label.replace("\n", "")


def _all_unquoted(labels: list[str]) -> list[str]:
    return [*map(unquoted, labels)] if _NEEDS_QUOTES.search("".join(labels)) else labels


def _lengths(texts: list[str]) -> Floats:
    lengths: list[float] = []
    numbers = [text.replace("\n", "") or "nan" for text in texts]
    with suppress(ValueError):
        lengths += map(float, numbers)
    # The list ends where a text is no number.
    values = np.array([*lengths, math.inf])
    if (bad := np.isinf(values).argmax()) < len(texts):
        raise DataError(
            f'"{texts[bad].strip()[:30]}" is no branch length; a name with : needs quotes'
        )
    return values[:-1]


def _refuse_decimal_commas(
    names: list[str], leaf_lengths: list[str], inner_lengths: list[str]
) -> None:
    """In `a:0,02` the decimals would pass for a leaf that has no length."""
    if all(leaf_lengths):
        return
    lengths = [length for length in leaf_lengths + inner_lengths if length]
    if lengths and not any("." in length for length in lengths):
        for name, length in zip(names, leaf_lengths):
            if not length and re.fullmatch(r"\d+([eE][-+]?\d+)?\s*", name):
                raise DataError(
                    f'",{name.strip()}" looks like a length with a decimal comma; use points'
                )


def _quoted(label: str) -> str:
    return "'" + label.replace("'", "''") + "'" if _NEEDS_QUOTES.search(label) else label


def format_newick(tree: Tree) -> str:
    """One line, with lengths to 12 digits. Sisters are in the order of their first names."""
    if not tree.root:
        # Some readers refuse a bare name.
        return f"({_quoted(tree.names[0])}:0);\n"
    size, starts = len(tree), tree.leaf_starts
    openings = np.bincount(starts[size:], minlength=size)[starts[:size]].tolist()
    texts = ["(" * count + _quoted(name) for count, name in zip(openings, tree.names)]
    if tree.labels:
        texts += [")" + _quoted(label) for label in tree.labels[size:]]
    else:
        texts += [")"] * (len(starts) - size)
    ends = starts + tree.leaf_counts
    marks = np.where(ends < ends[tree.parents], ",", "").tolist()
    lengths = ["" if math.isnan(x) else f":{x + 0.0:.12g}" for x in tree.lengths.tolist()]
    order = tree.postorder().tolist()
    return "".join([texts[node] + lengths[node] + marks[node] for node in order]) + ";\n"
