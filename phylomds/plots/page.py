"""A tree, or a whole run, on one web page that needs nothing else. Its parts are in `viewer/`."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phylomds.data.matrix import DistanceMatrix
from phylomds.formats.folders import stem_of
from phylomds.formats.newick import format_newick
from phylomds.mds.classical import classical_mds
from phylomds.plots.canvas import Palette, render
from phylomds.plots.fit import Fit, scatter_of
from phylomds.plots.layout import Arranged, arrange, support_text, upright
from phylomds.plots.points import plot_points
from phylomds.runtime.messages import counted, silenced
from phylomds.tree.tree import Tree

# Each uses what those before it define.
_SCRIPTS = ("tree", "view", "drawing", "canvas", "svg", "gestures", "controls")


@dataclass(frozen=True)
class Caption:
    """What a tree's numbers mean. The defaults suit a tree from a file, which does not say.

    Attributes:
        method: Sentences on the data and the model.
        unit: Of the branch lengths, such as "substitutions per site".
        supports: What the inner nodes' labels are, as a plural.
    """

    method: str = ""
    unit: str = ""
    supports: str = ""


@dataclass(frozen=True)
class Provenance:
    """How a run went, and how to repeat it.

    Attributes:
        command: For the shell.
        supply: Sentences on what the command needs.
        facts: Such as the seed and the versions.
        warnings: The run's messages.
    """

    command: str
    supply: str
    facts: Mapping[str, object]
    warnings: Sequence[str]


def tree_page(title: str, tree: Tree, groups: Mapping[str, str] | None = None) -> str:
    """The HTML of a viewer for any tree.

    Args:
        title: The page's heading, which also names the files that it saves.
        tree: If unrooted, it is drawn from its midpoint.
        groups: The group of each name that has one, for colours.
    """
    return _page(title, tree, Caption(), groups)


def run_page(
    title: str, tree: Tree, caption: Caption, matrix: DistanceMatrix, provenance: Provenance
) -> str:
    """The HTML of a run: the viewer, the warnings, the fit, the embedding and the command.

    Args:
        title: As for `tree_page`.
        tree: As for `tree_page`.
        caption: What the tree's numbers mean.
        matrix: The distances between the tree's taxa, or a sample of those.
        provenance: How the run went.
    """
    with silenced():
        embedding = classical_mds(matrix, dims=2)
    fit, warnings = Fit.of_topology(tree, matrix), provenance.warnings or ["None."]
    sections = Template(_source("run.html")).substitute(
        warnings="".join(f"<li>{escape(each)}</li>" for each in warnings),
        verdict=fit.verdict(),
        fit=_inline(scatter_of(fit)),
        sample=f" (in a sample of {len(matrix):,} taxa)" * (len(matrix) < len(tree)),
        explained=f"{embedding.explained:.0%}",
        embedding=_inline(plot_points(embedding.coordinates, tree)),
        supply=escape(provenance.supply),
        command=escape(provenance.command),
        facts="".join(
            f"<tr><th>{escape(name.replace('_', ' '))}<td>{escape(_brief(value))}"
            for name, value in provenance.facts.items()
        ),
    )
    return _page(title, tree, caption, sections=sections)


def _page(
    title: str,
    tree: Tree,
    caption: Caption,
    groups: Mapping[str, str] | None = None,
    sections: str = "",
) -> str:
    drawn, remark = upright(tree)
    arranged = arrange(drawn)
    data = _drawing_data(arranged, groups or {}) | {
        "unit": caption.unit,
        "support": "support" if caption.supports else "label",
        "newick": format_newick(tree),
        "fileStem": f"{stem_of(title)}.tree",
    }
    return Template(_source("page.html")).substitute(
        title=escape(title),
        taxa=counted(len(tree), "taxon", "taxa"),
        caption=escape(_in_words(caption, arranged, remark)),
        sections=sections,
        # Without any "<", no name can end the script's element or open a comment in it.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        style=_source("page.css"),
        script="\n".join(_source(f"{name}.js") for name in _SCRIPTS),
    )


def _drawing_data(arranged: Arranged, groups: Mapping[str, str]) -> dict[str, Any]:
    """The arrays that `viewer/tree.js` describes."""
    tree, size = arranged.tree, len(arranged.tree)
    starts = tree.starts_by(arranged.rows)
    preorder = np.lexsort((-np.arange(len(starts)), starts))
    names = [tree.names[leaf] for leaf in preorder[preorder < size].tolist()]
    labels = [""] * size + [*map(support_text, (tree.labels or ("",) * len(starts))[size:])]
    rows = arranged.with_forks_in_gaps().rows if any(labels) else arranged.rows
    shades = zip(map(groups.get, names), Palette(names, groups).colours)
    colours = dict(sorted({group: colour for group, colour in shades if group}.items()))
    places = {group: place for place, group in enumerate(colours)}
    return {
        "names": names,
        "parents": np.append(np.argsort(preorder), -1)[tree.parents[preorder]].tolist(),
        "rows": rows[preorder].round(2).tolist(),
        "depths": arranged.depths[preorder].round(7).tolist(),
        "span": arranged.span,
        "lengths": [
            float(f"{length:.4g}") if math.isfinite(length) else None
            for length in tree.lengths[preorder].tolist()
        ],
        "labels": [labels[node] for node in preorder.tolist()],
        "groups": [{"name": group, "colour": colour} for group, colour in colours.items()],
        "groupOfRow": [places.get(groups.get(name, ""), -1) for name in names] if places else [],
    }


def _in_words(caption: Caption, arranged: Arranged, remark: str) -> str:
    tree, sentences = arranged.tree, [caption.method]
    if not arranged.span:
        sentences.append("Only the branching order is drawn, since lengths are missing or all 0.")
    elif caption.unit:
        sentences.append(f"Branch lengths and the scale bar are in {caption.unit}.")
    else:
        sentences.append("Branch lengths and the scale bar are in the unit of the input.")
    if not any((tree.labels or ())[len(tree) :]):
        sentences.append("There are no supports.")
    else:
        unknown = "the file's labels, which are usually supports; it does not say of which kind"
        sentences.append(f"The grey numbers at the forks are {caption.supports or unknown}.")
    if remark:
        sentences.append(f"The tree is {remark}, so the leftmost fork need not be the oldest.")
    return " ".join(filter(None, sentences))


def _source(name: str) -> str:
    return files(__package__).joinpath("viewer", name).read_text("utf-8")


def _brief(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_brief, value))
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _inline(figure: Figure) -> str:
    text = render(figure, "svg").decode()
    return text[text.index("<svg") :]
