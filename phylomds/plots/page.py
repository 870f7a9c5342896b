"""A run on one web page that needs nothing else."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template

from matplotlib.figure import Figure

from phylomds.data.matrix import DistanceMatrix
from phylomds.mds.classical import classical_mds
from phylomds.plots.canvas import render
from phylomds.plots.charts import plot_fit
from phylomds.plots.points import plot_points
from phylomds.plots.trees import plot_tree
from phylomds.runtime.messages import counted, silenced
from phylomds.tree.tree import Tree


def run_page(
    title: str,
    tree: Tree,
    matrix: DistanceMatrix,
    command: str,
    facts: Mapping[str, object],
    warnings: Sequence[str],
) -> str:
    """`matrix` may hold only a sample of the tree's taxa."""
    with silenced():
        embedding = classical_mds(matrix, dims=2)
    sample = f" of {len(matrix):,} of the taxa" * (len(matrix) < len(tree))
    return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        taxa=counted(len(tree), "taxon", "taxa"),
        warnings="".join(f"<li>{escape(each)}</li>" for each in warnings) or "<li>None.</li>",
        tree=_inline(plot_tree(tree)),
        embedding=_inline(plot_points(embedding.coordinates, tree)),
        explained=f"{embedding.explained:.0%}",
        fit=_inline(plot_fit(tree, matrix)),
        sample=sample,
        command=escape(command),
        facts="".join(f"<tr><th>{escape(k)}<td>{escape(_brief(v))}" for k, v in facts.items()),
    )


def _brief(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_brief, value))
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _inline(figure: Figure) -> str:
    text = render(figure, "svg").decode()
    return text[text.index("<svg") :]
