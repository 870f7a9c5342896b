import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from phylomds.cli.main import invoke

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("PHYLOMDS_SHARED", ROOT.parent / "shared"))


@pytest.fixture
def data():
    if not (SHARED / "data").is_dir():
        pytest.skip(f"needs the reference data in {SHARED}")
    return SHARED / "data"


@pytest.fixture
def reports(data):
    """Work among copies of the files that users reported trouble with."""
    shutil.copytree(data.parent / "reports", ".", dirs_exist_ok=True)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run a command in this process. It must end with `status`, unless that is None."""

    def run(command, *paths, status=0):
        outcome = Outcome(invoke([*command.split(), *map(str, paths)]), *capfd.readouterr())
        assert status in (None, outcome.status), outcome.err
        return outcome

    return run
