"""What finishes a figure: its page, its lettering, its clades and its strips."""

import csv
import io
import re
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread

import phylomds
from phylomds import FigureStyle
from phylomds.plots.canvas import Palette, render
from phylomds.plots.clades import collapse_clades, group_clades
from phylomds.plots.labels import italic_runs
from phylomds.plots.layout import arrange
from phylomds.plots.points import plot_points
from phylomds.plots.trees import plot_tree
from tests.helpers import newick, saved

TREE = "examples/mammals.nwk"
TABLE = "--metadata examples/metadata.csv --group-column order"
SUPPORTED = "(((a:1,b:2)95:1,(c:1,d:3)60:1)80.5/70:1,e:1);"


def text_elements(svg):
    return list(ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text"))


def words(svg):
    return [each.text for each in text_elements(svg)]


def place_of(element):
    return np.array(re.search(r"translate\((.*?)\)", element.get("transform"))[1].split(), float)


@pytest.fixture
def svg(cli):
    return lambda arguments: cli(f"plot {arguments} --format svg").out


@pytest.mark.parametrize("page", ["--width 120", "--height 110", "--width 150 --height 100"])
@pytest.mark.parametrize(
    "arguments",
    [
        f"{TREE} {TABLE} --shade all",
        f"{TREE} {TABLE} --layout circular --collapse Rodentia",
        f"{TREE} {TREE} --groups examples/orders.csv",
        "examples/mammals.phy --groups examples/orders.csv",
    ],
)
def test_the_page_has_its_size_and_holds_everything(cli, arguments, page):
    cli(f"plot {arguments} {page} -o p.png")
    is_ink = imread("p.png")[..., :3].min(axis=2) < 0.9
    sides = dict(zip(("height", "width"), np.array(is_ink.shape) / 300 * 25.4))
    for side, length in re.findall(r"--(\w+) (\d+)", page):
        assert sides[side] == pytest.approx(int(length), abs=0.1)
    assert is_ink.any()
    assert not (is_ink[[0, -1]].any() or is_ink[:, [0, -1]].any())


def test_names_have_the_size_asked_for_and_never_overlap(cli, svg):
    names = phylomds.read_tree(TREE).names
    shown = [x for x in text_elements(svg(f"{TREE} --font-size 11 --height 60")) if x.text in names]
    assert len(shown) == len(names)
    assert all(" 11px" in each.get("style") for each in shown)
    assert all(b - a >= 11 for a, b in pairwise(sorted(place_of(each)[1] for each in shown)))
    assert (
        "fit on this page only"
        in cli(f"plot {TREE} --font-size 20 --height 60 -o p.svg", status=2).err
    )


def test_names_that_cannot_be_read_are_left_out(cli):
    phylomds.write_trees("tree", [tree := phylomds.random_tree(200)])
    result = cli("plot tree --height 60 --format svg")
    assert "left out" in result.err
    assert not {*tree.names} & {*words(result.out)}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Homo_sapiens", "*Homo sapiens*"),
        ("E._coli_K12", "*E. coli* K12"),
        ("Bacillus_sp._strain_two", "*Bacillus* sp. strain two"),
        ("Poa_annua_var._reptans_12", "*Poa annua* var. *reptans* 12"),
        ("USA/WA1/2020", "USA/WA1/2020"),
    ],
)
def test_only_latin_is_in_italics(name, expected):
    assert " ".join(f"*{x}*" if is_italic else x for x, is_italic in italic_runs(name)) == expected


def test_italics_and_a_cladogram(svg):
    tree = saved("((Homo_sapiens_1:1,Pan:5):1,Mus:2);")
    shown = {each.text: each for each in text_elements(svg(f"{tree} --italic --cladogram"))}
    assert {x: "italic" in each.get("style") for x, each in shown.items()} == {
        "Homo sapiens": True,
        "1": False,
        "Pan": True,
        "Mus": True,
    }
    assert len({place_of(shown[name])[0] for name in ("Homo sapiens", "Pan", "Mus")}) == 1


@pytest.mark.parametrize("least", [0.7, 70])
def test_weak_supports_are_hidden(svg, least):
    shown = words(svg(f"{saved(SUPPORTED)} --min-support {least} --cladogram"))
    assert sorted(shown) == ["80.5/70", "95", *"abcde"]
    figure = plot_tree(newick(SUPPORTED), "circular", style=FigureStyle(min_support=least))
    dots = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
    # Two nodes, and two entries of the legend.
    assert sum(len(line.get_xdata()) for line in dots) == 4


def test_clades_are_the_largest_within_a_group():
    tree = newick("((((a:1,b:3):1,c:1):1,d:1):1,((e:1,f:1):1,g:1):1);")
    groups = [dict(zip("abcefg", "xxxxxy")).get(name, "") for name in tree.names]
    shown = collapse_clades(whole := arrange(tree), group_clades(tree, groups, ["X"], "collapse"))
    assert dict(zip(shown.arranged.tree.names, shown.tips * whole.span)) == pytest.approx(
        {"x (3)": 6, "x (2)": 3, "d": 2, "g": 2}
    )


@pytest.mark.parametrize("layout", ["rectangular", "circular"])
def test_collapsed_clades_and_legends(svg, layout):
    shown = words(svg(f"{TREE} {TABLE} --collapse Primates,Rodentia --layout {layout}"))
    assert {"Primates (3)", "Rodentia (2)", "cow", "diet", "herbivore", "mass_kg"} <= {*shown}
    assert not {"human", "rat"} & {*shown}


def test_strips_stand_beside_their_own_tips():
    tree = newick("((a:1,b:2):1,(c:1,(d:1,e:1):1):1);")
    metadata = {"n": {"a": 5, "b": 0, "c": 10, "d": float("nan"), "e": 10}}
    figure = plot_tree(tree, metadata=metadata)
    places = {x.text: place_of(x) for x in text_elements(render(figure, "svg"))}
    pixels = imread(io.BytesIO(render(figure, "png")))
    cells = {
        name: to_hex(pixels[tuple((150 / 72 * (places[name] - (9, 3))).astype(int)[::-1])])
        for name in tree.names
    }
    assert cells["b"] == "#fde725"
    assert cells["c"] == cells["e"] == "#440154"
    assert cells["d"] == "#ffffff"
    assert len({*cells.values()}) == 4


def test_sixty_groups_are_told_apart():
    names = [f"ST{number}" for number in range(62)]
    palette = Palette(names, dict(zip(names, names)))
    assert len({*palette.key.values()}) == 61
    assert list(palette.key) == [*names[:60], "(2 more)"]
    assert len({*palette.colours[:20]}) == 20


def test_axes_give_their_share_of_the_whole(cli, svg):
    command = "mds examples/mammals.phy --transform none"
    cli(f"{command} --eigenvalues values --dims 3 -o three")
    values = np.loadtxt("values", skiprows=1)[:, 1]
    whole = f"axis 2 ({values[1] / values[values > 0].sum():.1%})"
    cli(f"{command} --dims 2 --shares -o two")
    assert whole in words(svg("two"))
    assert f"axis 2 ({values[1] / values[:3].sum():.1%} of the variance in 3 axes)" in svg("three")
    assert "axis 2" in words(svg(saved(cli(f"{command} --dims 2").out)))
    embedding = phylomds.classical_mds(phylomds.read_matrix("examples/mammals.phy"), "none", 2)
    assert plot_points(embedding).axes[0].get_ylabel() == whole
    assert phylomds.read_coordinates("two").points == pytest.approx(embedding.coordinates.points)


def test_all_axes_need_no_shares_and_the_header_stays_first(cli, svg):
    plain = cli("mds examples/mammals.phy").out
    assert next(csv.reader(io.StringIO(plain)))[:2] == ["name", "sqrt1"]
    comment, rest = cli("mds examples/mammals.phy --shares").out.split("\n", 1)
    assert rest == plain
    assert f"axis 1 ({re.search('sqrt1 (.*?);', comment)[1]})" in words(svg(saved(plain)))


def test_shares_of_landmarks_and_of_trees(cli, svg):
    cli("mds examples/mammals.fasta --landmarks 8 --dims 2 --shares -o points")
    assert "axis 1 (about " in svg("points")
    said = cli("pca examples/genes.nwk --shares -o scores").err.split()[-1]
    assert f"score ({float(said):.1%})" in words(svg("scores"))


def test_other_points_keep_their_headings(svg):
    assert {"Lon", "Lat"} <= {*words(svg(saved("name,Lon,Lat,z\na,1,2,3\nb,4,1,0\nc,2,7,7\n")))}


def test_a_tree_as_a_page(cli):
    cli(f"plot {TREE} --groups examples/orders.csv -o tree.html")
    page = Path("tree.html").read_text()
    assert "Rodentia" in page
    assert page == cli(f"plot {TREE} --groups examples/orders.csv --format html").out


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (f"{TREE} --italic", 2, "--italic needs a picture"),
        (f"{TREE} --layout circular -o t.html", 2, "not a web page"),
        ("examples/mammals.phy -o t.html", 2, "only one tree"),
        ("examples/mammals.phy --cladogram -o t.svg", 2, "needs one tree"),
        (f"{TREE} --shade all -o t.svg", 2, "needs --groups"),
        (f"{TREE} --strips diet -o t.svg", 2, "needs --metadata"),
        (f"{TREE} --width 7 -o t.svg", 2, "millimetres"),
        (f"{TREE} {TABLE} --width 60 --height 30 -o t.svg", 2, "no room"),
        (f"{TREE} {TABLE} --shade all --layout unrooted -o t.svg", 2, "circular layout"),
        (f"{TREE} {TABLE} --shade Aves -o t.svg", 1, "the groups are Artiodactyla"),
        (f"{TREE} {TABLE} --strips deit -o t.svg", 1, 'no column "deit"'),
    ],
)
def test_options_that_cannot_be_honoured(cli, arguments, status, message):
    assert message in cli(f"plot {arguments}", status=status).err
