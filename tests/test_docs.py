"""The manual's examples, run as they stand."""

import re
import shutil

import pytest

from tests.conftest import ROOT
from tests.helpers import saved, shell

EXAMPLES = [
    pytest.param(language, code, id=page.name)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_example(language, code):
    for program in re.findall(r"^(mafft|iqtree2|mb|snakemake) ", code, re.M):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    result = shell(f"set -e\n{code}" if language == "sh" else f"python {saved(code)}")
    assert result.returncode == 0, result.stderr
