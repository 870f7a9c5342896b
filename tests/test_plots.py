import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread

import phylomds
from phylomds.plots.canvas import COLOURS, MARK
from phylomds.plots.charts import plot_fit
from phylomds.plots.layout import arrange
from phylomds.plots.points import plot_points
from phylomds.plots.tanglegram import plot_tanglegram
from phylomds.plots.text import text_lines
from tests.helpers import bushy, matrix_of, newick, saved, seeds, trees

NAMES = (
    "<b>",
    "$x$",
    "$\\frac$",
    "_a&amp;",
    "</script><img/src=x/onerror=document.title=1>",
    "=1+1",
)


def tree_as_text(tree, width=80):
    return "".join(text_lines(tree, width))


def texts(path):
    return [each.text for each in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture
def awkward(cli):
    alignment = replace(phylomds.evolve(phylomds.random_tree(6), 300), names=NAMES)
    phylomds.write_sequences("<i>.fa", alignment)
    cli("run <i>.fa --keep out")
    saved("".join(f"{name}\t{name}\n" for name in NAMES), "groups")


def test_a_tree_as_text():
    assert tree_as_text(newick("((a:1,b:2)0.953:2,c:4);"), 19).splitlines() == [
        "╭────────── c",
        "│",
        "│    ╭─── a",
        "╰────┤ 0.95",
        "     ╰───── b",
        "",
        "├─┤ 1",
    ]


@given(st.integers(4, 40), seeds)
def test_text_has_every_name_on_a_line_of_its_own(taxa, seed):
    tree = bushy(taxa, seed)
    lines = tree_as_text(tree).splitlines()[: 2 * taxa : 2]
    assert sorted(line.split()[-1] for line in lines) == sorted(tree.names)


@given(trees())
def test_layouts_keep_the_lengths_and_do_not_cross(tree):
    arranged = arrange(tree)
    assert sorted(arranged.rows[: len(tree)]) == list(range(len(tree)))
    assert np.linalg.norm(arranged.circular()[0], axis=1) * arranged.span == pytest.approx(
        tree.depths()
    )
    lines = np.array(arranged.unrooted()[1])
    assert np.linalg.norm(lines[:, 0] - lines[:, 1], axis=1) * arranged.span == pytest.approx(
        tree.lengths[:-1]
    )

    def straddles(line, other):
        return (
            np.prod([np.linalg.det([line[1] - line[0], end - line[0]]) for end in other]) < -1e-15
        )

    assert not any(straddles(a, b) and straddles(b, a) for a, b in combinations(lines, 2))


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"out/tree.nwk --layout {layout}" for layout in ("rectangular", "circular", "unrooted")),
        "out/tree.nwk out/tree.nwk",
        "out/coordinates.csv --tree out/tree.nwk",
        "out/distances.phy",
    ],
)
def test_names_stay_text(cli, awkward, arguments):
    cli(f"plot {arguments} --groups groups -o p.svg")
    assert all(texts("p.svg").count(name) >= 2 for name in NAMES[:4])
    assert all(colour in Path("p.svg").read_text() for colour in COLOURS[:6])
    cli(f"plot {arguments} -o p.png")
    assert 0.002 < (imread("p.png")[..., :3].min(axis=2) < 0.9).mean() < 0.8
    cli(f"plot {arguments} -o p.pdf")
    assert Path("p.pdf").read_bytes().startswith(b"%PDF")


def test_the_content_tells_what_to_draw(cli):
    cli("mds examples/mammals.phy --eigenvalues values")
    cli("bmds examples/mammals.phy --dims 2 --max-iterations 1000 --draws draws --trace trace")
    cli("pca examples/genes.nwk -o scores")
    cli("distance examples/mammals.fasta --format tsv -o table")
    expected = {
        "values": "eigenvalue",
        "draws": "95% ellipses",
        "trace": "chain 4",
        "scores": "residual",
        "table": "distance",
    }
    for name, text in expected.items():
        assert text in cli(f"plot {name} --format svg").out
    assert "human" in cli("plot examples/mammals.nwk").out


@pytest.mark.parametrize("text", ["(a:0);", "(a,b);", "(a:0,b:0,c:0);", "((a:-1,b:1)x:1,(c:1):1);"])
def test_odd_trees_can_be_drawn(cli, text):
    for options in (
        "",
        "--format svg",
        "--format svg --layout circular",
        "--format svg --layout unrooted",
    ):
        assert re.search("[ >]a[<\n]", cli(f"plot {options}", saved(text)).out)


def test_a_tanglegram_marks_the_splits_that_differ():
    figure = plot_tanglegram(newick("((a,b),c,(d,(e,f)));"), newick("((a,c),b,(d,(f,e)));"))
    marked = [line for line in figure.axes[0].lines if line.get_color() == MARK]
    assert [np.isnan(line.get_xdata()).sum() for line in marked] == [1, 1]


def test_ellipses_hold_95_percent():
    clouds = np.random.default_rng(0).normal(size=(3000, 1, 2)) @ [[3, 1], [0, 0.5]]
    (ellipses,) = (
        plot_points([phylomds.Coordinates(("a",), each) for each in clouds]).axes[0].collections
    )
    angle = np.radians(ellipses.get_angles()[0])
    turned = clouds[:, 0] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    radii = np.linalg.norm(
        2 * turned / [ellipses.get_widths()[0], ellipses.get_heights()[0]], axis=1
    )
    assert (radii < 1).mean() == pytest.approx(0.95, abs=0.015)


def test_what_cannot_be_drawn_is_said(cli):
    assert "consensus" in cli("plot examples/genes.nwk", status=1).err
    assert "sequences" in cli("plot examples/mammals.fasta", status=1).err
    assert "-o picture.svg" in cli("plot examples/mammals.phy", status=2).err
    assert "--format" in cli("plot examples/mammals.nwk -o tree.jpg", status=2).err
    command = "plot examples/mammals.nwk -o t.svg --groups"
    assert "no column holds" in cli(command, saved("x,1\ny,2\n"), status=1).err
    assert "two groups" in cli(command, saved("rat,1\nrat,2\n"), status=1).err


def test_the_fit_of_a_tree_is_drawn_with_its_own_lengths():
    tree = phylomds.random_tree(6)
    (dots, _) = plot_fit(tree, matrix_of(2 * tree.path_lengths(), tree.names)).axes[0].lines
    assert dots.get_xdata() == pytest.approx(2 * dots.get_ydata())
