"""Newick, read and written without recursion.

Underscores stay underscores, and inner labels are kept as text. Of comments, only supports, weights
and the mark of an unrooted tree count.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.data.names import checked_names
from phylomds.data.precision import LARGEST_VALUE
from phylomds.errors import DataError
from phylomds.tree.tree import Tree

# A quotation opens only at the start of a label, so d'Arc is a plain name.
_QUOTED = r"""'(?:[^']|'')*+'(?=\s*[][(),:;]|\s*\Z)|"[^"]*+"(?=\s*[][(),:;]|\s*\Z)"""
_COMMENT = r"\[(?:[^][]++|\[[^][]*+\](?=[^][]*+\]))*+\]|\[[^]]*+\]"
_COMMENTS = rf"(?:\s*(?:{_COMMENT}))*+"
_ANNOTATED = re.compile(
    rf"(?P<quoted>(?:^|(?<=[](),;]))\s*(?:{_QUOTED}))"
    rf"|\)(?P<notes>{_COMMENTS}\s*(?::{_COMMENTS}(?P<length>[^][(),:;]*+){_COMMENTS})?)(?=\s*[,)])"
    rf"|\[(?:&[Ww]\s|(?=[01]\.\d+\]\s*;))(?P<weight>[^]]*)\]|{_COMMENT}|(?P<end>;)"
)
# MrBayes, BEAST, FigTree and NHX name the support; RAxML puts it alone after the length.
_SUPPORT = re.compile(
    r"""(?:[&,:](?:prob|posterior|support|bootstrap|label|B)="?|\[(?=[\d.]+\]))(\d*\.?\d+(?:[Ee][-+]?\d+)?)"""
)
# One node: its opening parentheses, label, length, and the mark that ends it. Extended Newick puts
# more fields after the length.
_NODE = re.compile(rf"([(\s]*+)({_QUOTED}|[^(),:;]*+)\s*+:?+\s*+([^(),:;]*+)[^(),;]*+([(),;]|\Z)")
_NEEDS_QUOTES = re.compile(r"""[][\s(),:;'"={}\\]""")


def parse_newick(
    text: str, translation: Mapping[str, str] | None = None, first_number: int = 1
) -> Iterator[Tree]:
    """Every tree of a Newick text.

    Args:
        text: One or more trees.
        translation: Other names for the leaves, as a NEXUS table gives them.
        first_number: That of the first tree, for messages.

    Example:
        >>> [tree.names for tree in parse_newick("(a:1,b:2,c:3);")]
        [('a', 'b', 'c')]
    """
    notes: dict[int, _Notes] = {}
    if "[" in text:
        text = _without_comments(text, notes)
    nodes = map(re.Match.groups, _NODE.finditer(text))
    number = first_number - 1
    for statement, first in enumerate(nodes):
        if not (first[0].strip() or first[1].strip() or first[2]) and first[3] in ";":
            continue
        number += 1
        try:
            tree = _build(first, nodes, translation)
            if own := notes.get(statement):
                tree = replace(
                    tree.unrooted() if own.is_unrooted else tree, weight=_weight(own.weight)
                )
        except DataError as error:
            raise DataError(f"tree {number}: {error}") from None
        yield tree


class _Notes(NamedTuple):
    weight: str = "1"
    is_unrooted: bool = False


def _without_comments(text: str, notes: dict[int, _Notes]) -> str:
    """Supports become labels. What is said of a whole tree goes to `notes`, by its statement."""
    statement = 0

    def kept(match: re.Match[str]) -> str:
        nonlocal statement
        if match["notes"] is not None:
            support = "[" in match["notes"] and _SUPPORT.search(match["notes"])
            label = f"{float(support[1]):.6g}" if support else ""
            return f"){label}:{match['length'] or ''}"
        if match["weight"] is not None:
            notes[statement] = notes.get(statement, _Notes())._replace(weight=match["weight"])
        elif match[0] in ("[&U]", "[&u]"):
            notes[statement] = notes.get(statement, _Notes())._replace(is_unrooted=True)
        statement += bool(match["end"])
        return match["quoted"] or match["end"] or ""

    return _ANNOTATED.sub(kept, text)


def _weight(stated: str) -> float:
    with suppress(ValueError, ZeroDivisionError):
        top, _, bottom = stated.partition("/")
        if 0 <= (weight := float(top) / float(bottom or 1)) < math.inf:
            return weight
    raise DataError(f'"{stated}" is no weight; give a number of 0 or more')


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
    if (longest := np.fmax.reduce(abs(values[:-1]))) > LARGEST_VALUE:
        raise DataError(f"a branch length is {longest:g}, over {LARGEST_VALUE:g}; rescale them")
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
    """One line of Newick, with lengths to 12 digits.

    Args:
        tree: Sisters are written in the order of their first names. A weight comes first, as `[&W
            0.3]`.
    """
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
    weight = "" if tree.weight == 1 else f"[&W {tree.weight:.12g}] "
    return weight + "".join([texts[node] + lengths[node] + marks[node] for node in order]) + ";\n"
