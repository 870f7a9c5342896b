"""The manual's examples, run as they stand, and its links."""

import re
import shutil

import pytest

from tests.conftest import ROOT
from tests.helpers import saved, shell

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", *MANUAL]
EXAMPLES = [
    pytest.param(language, code, id=page.name)
    for page in PAGES
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)
]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    """The file and anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """Those that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_example(language, code):
    for program in re.findall(r"^(mafft|iqtree2|mb|snakemake) ", code, re.M):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    result = shell(f"set -e\n{code}" if language == "sh" else f"python {saved(code)}")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_readme_links_every_page():
    assert {page.resolve() for page in MANUAL} <= {path for path, _ in links(ROOT / "README.md")}
