"""The page of `run --html` and `plot -o tree.html`: its words, and its viewer in browsers."""

import base64
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from phylomds.plots.fit import Fit
from phylomds.plots.page import tree_page
from phylomds.simulation.trees import random_tree
from phylomds.tree.tree import Tree
from tests.browsers import PROGRAMS, WATCH, Visitor, launched
from tests.helpers import additive, matrix_of, newick, saved, shell

INK, GREY, MARK = "#222222", "#666666", "#d55e00"
AWKWARD = (
    "</script><b>",
    "<!--<script>",
    "it's",
    '"a"&amp;b',
    "$data${x}`",
    "]]>\\u003c",
    "Müller_中",
    "<img/src=x>",
)
FASTA = "examples/mammals.fasta"


def paragraph(element, page="page.html"):
    return unescape(re.search(f'id="{element}">(.*?)</', Path(page).read_text("utf-8"), re.S)[1])


def page_of(tree, groups=None):
    Path("page.html").write_text(tree_page("tree.nwk", tree, groups), "utf-8")
    return "page.html"


def named_tree(size=500):
    names = ("Homo_sapiens", *(f"Taxon_{number:04}" for number in range(1, size)))
    tree = replace(random_tree(size, seed=1), names=names)
    return replace(tree, labels=("",) * size + ("0.87",) * (tree.root - size) + ("",))


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        (FASTA, ["distance tree", "hky with site rates", "substitutions per", "no supports"]),
        (f"{FASTA} --model snp --bootstrap 5", ["in SNPs", "bootstrap", "5 replicates"]),
        (f"{FASTA} --method large --bootstrap 3 --transfer", ["transfer supports"]),
        (f"{FASTA} --refine --support", ["likelihood tree under GTR+F+G4", "SH-like"]),
        (f"{FASTA} --refine --ml-model hky --fast-bootstrap 100", ["HKY", "UFBoot2"]),
        (f"{FASTA} --objective length --heuristic", ["square roots of substitutions"]),
        ("examples/mammals.phy", ["a matrix of distances", "the input's distances"]),
    ],
)
def test_the_caption_names_the_model_the_unit_and_the_support(cli, arguments, phrases):
    cli(f"run {arguments} --html page.html")
    assert [phrase for phrase in phrases if phrase not in paragraph("caption")] == []


def test_plot_writes_the_viewer(cli):
    cli("plot examples/mammals.nwk -o page.html")
    assert "unit of the input" in paragraph("caption")


def test_lengths_from_an_alignment_of_snps_are_not_per_site_of_the_genome(cli):
    rows = ["AAAC", "AACA", "ACAA", "CAAC"]
    cli("run --no-align --html page.html", saved("".join(f">{row}\n{row * 10}\n" for row in rows)))
    assert "not per site of the genome" in paragraph("caption")
    assert "differences per site" in paragraph("caption")


def test_refining_leaves_the_verdict_on_the_same_topology(cli):
    plain = cli(f"run {FASTA} --html plain.html").out
    refined = cli(f"run {FASTA} --html page.html --refine --constraint", saved(plain)).out
    assert refined != plain
    assert paragraph("verdict") == paragraph("verdict", "plain.html")
    assert paragraph("verdict").startswith("The tree fits the distances well")


def test_the_verdict_tells_a_right_topology_from_a_wrong_one():
    matrix = additive(tree := random_tree(30, seed=1))
    assert Fit.of_topology(replace(tree, lengths=tree.lengths * 40), matrix).misfit < 1e-9
    assert "poorly" in Fit.of_topology(replace(tree, names=tree.names[::-1]), matrix).verdict()
    assert "are 0" in Fit.of_topology(tree, matrix_of(np.zeros((30, 30)), tree.names)).verdict()


@pytest.mark.parametrize(
    ("command", "is_piped"),
    [
        ("phylomds run 'my $file.fa' --html page.html", False),
        (f"cat {FASTA} | phylomds run --html page.html", True),
        (f"phylomds run <(cat {FASTA}) --html page.html", True),
    ],
)
def test_the_shown_command_repeats_the_run(command, is_piped):
    shutil.copy(FASTA, "my $file.fa")
    first = shell(command)
    assert ("INPUT=FILE" in paragraph("supply")) == is_piped
    again = shell(f"INPUT='my $file.fa'\n{paragraph('command')}")
    assert again.stdout == first.stdout != ""


@pytest.fixture(scope="module", params=PROGRAMS)
def visitor(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with launched(request.param, downloads) as browser:
        yield Visitor(browser, downloads)


def assert_fills_the_frame(visitor):
    left, top, width, height = np.array(visitor.boxes(INK)).T
    frame = visitor["tree"].size
    assert left.min() < 15 and (left + width).max() > 0.8 * frame["width"]
    assert top.min() < 15 and np.sort(top + height)[-2] > frame["height"] - 35
    assert visitor.text("status").startswith("All taxa are in view")


def test_awkward_names_stay_text_on_the_page_and_in_its_files(cli, visitor):
    rows = re.split(r">.*\n", Path(FASTA).read_text())[1:]
    records = [f">{name}\n{row}" for name, row in zip(AWKWARD, rows)]
    Path("<i>.fa").write_text("".join([*records, records[0]]), "utf-8")
    tree = cli("run <i>.fa --html page.html --bootstrap 5").out
    visitor.open("page.html")
    assert {*AWKWARD} < {*visitor.texts(INK)} and visitor.texts(GREY)
    assert visitor.browser.title == "<i>.fa" and AWKWARD[0] in visitor.text("warnings")
    assert visitor.download("newick") == tree
    assert {*AWKWARD} < {*ElementTree.fromstring(visitor.download("svg")).itertext()}
    visitor["search"].send_keys("</script")
    assert visitor.text("details").startswith(AWKWARD[0])
    visitor.run("dispatchEvent(new Event('beforeprint'))")
    assert AWKWARD[0] in visitor.text("printed")
    assert visitor.run("return document.querySelectorAll('b, i, img').length") == 0
    assert visitor.run("return performance.getEntriesByType('resource').length") == 0


def test_the_drawing_has_the_tree_s_depths_groups_and_scale(visitor):
    groups = {"a": "<b>", "c": "bell\a"}
    visitor.open(page_of(newick("((a:1,b:2)90:1,c:4);"), groups))
    texts = visitor.texts()
    bar = visitor.boxes(INK)[-1][2]
    assert "1" in texts and "90" in texts
    assert (texts["b"]["left"] - texts["a"]["left"]) / bar == pytest.approx(1, abs=0.01)
    assert (texts["c"]["left"] - texts["a"]["left"]) / bar == pytest.approx(2, abs=0.02)
    assert texts["a"]["colour"] != texts["c"]["colour"] and "<b>" in visitor.text("legend")
    assert {"bell\ufffd", "<b>"} < {*ElementTree.fromstring(visitor.download("svg")).itertext()}


@pytest.mark.parametrize("text", ["(a);", "(a:0,b:0);", "(a,(b),c,d);", "((a:-1,b:1):1,c:1);"])
def test_degenerate_trees_are_drawn(visitor, text):
    visitor.open(page_of(tree := newick(text)))
    assert {*tree.names} <= {*visitor.texts()}


def test_a_found_name_stays_legible_at_every_zoom(visitor):
    visitor.open(page_of(named_tree()))
    assert_fills_the_frame(visitor)
    visitor["search"].send_keys("homo sapiens")
    assert visitor.text("matches") == "1 of 1" and "0.87" in visitor.texts(GREY)
    frame = visitor["tree"].size
    for slider, value in [("zoom", 100), ("zoom", 0), ("zoom", 60), ("stretch", 80)]:
        visitor.slide(slider, value)
        name = visitor.texts(MARK)["Homo_sapiens"]
        assert name["size"] >= 11 and name["right"] < frame["width"]
        assert 0 < name["y"] < frame["height"]
    visitor["whole"].click()
    assert_fills_the_frame(visitor)
    visitor["search"].send_keys(Keys.BACKSPACE * 12, "taxon 001", Keys.ENTER)
    assert visitor.text("matches") == "2 of 10"
    visitor["search"].send_keys("x")
    assert visitor.text("matches") == "no match"


def at_a_name(visitor):
    visitor.open(page_of(named_tree()))
    visitor["search"].send_keys("Taxon_0250")
    return visitor.texts()["Taxon_0250"]


def test_the_mouse_and_the_keys_move_the_view(visitor):
    def height():
        return visitor.texts()["Taxon_0250"]["y"]

    start = at_a_name(visitor)["y"]
    visitor.mouse_at(300, 200).click_and_hold().move_by_offset(0, 50).release().perform()
    assert height() == pytest.approx(start + 50, abs=1)
    visitor["tree"].send_keys(Keys.ARROW_DOWN)
    assert height() == pytest.approx(start - 10, abs=1)
    origin = ScrollOrigin.from_viewport(*visitor.place(300, 200))
    visitor.mouse_at(300, 200).scroll_from_origin(origin, 0, 40).perform()
    visitor.until(lambda: height() < start - 40)
    before = visitor["zoom"].get_property("value")
    wheel = "new WheelEvent('wheel', {deltaY: -100, ctrlKey: true, clientY: 400})"
    visitor.run(f"arguments[0].dispatchEvent({wheel})", visitor["tree"])
    visitor.settle()
    assert float(visitor["zoom"].get_property("value")) > float(before)


def test_a_click_describes_a_clade_and_a_double_click_zooms_to_it(visitor):
    visitor.open(page_of(newick("((a:1,b:1)95:2,(c:1,(d:1,e:1):1):1);")))
    fork = visitor.texts(GREY)["95"]
    visitor.mouse_at(fork["left"] - 40, fork["y"]).double_click().perform()
    assert visitor.text("details") == "2 taxa, from a to b; branch length 2; label 95"
    assert "e" not in visitor.texts()


def test_fingers_drag_pinch_and_tap(visitor):
    start = at_a_name(visitor)["y"]
    visitor.touch([(300, y) for y in (200, 230, 260)])
    assert visitor.texts()["Taxon_0250"]["y"] == pytest.approx(start + 60, abs=1)
    names = len(visitor.texts(INK))
    visitor.touch([(300, y) for y in (280, 260, 240)], [(300, y) for y in (320, 340, 360)])
    texts = visitor.texts(INK)
    assert len(texts) < 0.6 * names
    name = texts[[*texts][3]]
    visitor.touch([(name["left"] + 30, name["y"])])
    assert visitor.text("details").startswith(name["text"])


def test_a_phone_shows_the_names_and_nothing_overflows(cli, visitor):
    long = "_of_a_very_long_name" * 4
    text = re.sub(r">(\S+)", rf">\1{long}", Path(FASTA).read_text())
    cli("run --html page.html", saved(text, f"file{long}.fasta"))
    visitor.open("page.html", width=390)
    page = "return [document.documentElement.scrollWidth, document.documentElement.clientWidth]"
    needed, available = visitor.run(page)
    assert needed <= available <= 390
    names = [each for text, each in visitor.texts(INK).items() if text.endswith("_name")]
    assert len(names) == 11 and max(x["right"] for x in names) < visitor["tree"].size["width"]


def test_printing_gives_every_name_whatever_the_view(visitor):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    at_a_name(visitor)
    Path("page.pdf").write_bytes(base64.b64decode(visitor.browser.print_page()))
    text = subprocess.check_output(["pdftotext", "page.pdf", "-"], text=True)
    assert [name for name in named_tree().names if name not in text] == []


def test_coming_back_restores_the_view_and_its_controls(visitor):
    def state():
        values = [visitor[each].get_property("value") for each in ("search", "zoom", "stretch")]
        return visitor.text("status"), visitor.text("matches"), values

    at_a_name(visitor)
    visitor.slide("stretch", 20)
    before = state()
    visitor.until(lambda: visitor.run("return history.state?.stretch > 1"))
    visitor.browser.refresh()
    visitor.run("window.errors = []")
    assert state() == before
    visitor.browser.get(Path(saved("elsewhere", "other.html")).absolute().as_uri())
    visitor.browser.back()
    visitor.run(WATCH)
    assert state() == before


@cache
def huge_page(shape):
    size, random = 100_000, np.random.default_rng(1)
    parents = {
        "random": lambda: random_tree(size, seed=1).parents,
        "caterpillar": lambda: np.r_[size, size : 2 * size - 1, size + 1 : 2 * size - 1, -1],
        "star": lambda: np.r_[np.full(size, size), -1],
    }[shape]()
    tree = Tree(tuple(f"leaf_{i}" for i in range(size)), parents, random.random(len(parents)))
    return tree_page("huge", tree)


@pytest.mark.parametrize("shape", ["random", "caterpillar", "star"])
def test_a_frame_of_100_000_leaves_takes_few_strokes(visitor, shape):
    visitor.open(saved(huge_page(shape), "page.html"))
    assert_fills_the_frame(visitor)
    for zoom in (0, 15, 40, 70):
        visitor.slide("zoom", zoom)
        assert len(visitor.boxes()) < 10_000 and 10 < len(visitor.texts()) < 100
    visitor["search"].send_keys("99999")
    assert "leaf_99999" in visitor.texts(MARK)
