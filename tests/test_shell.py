import contextlib
import fcntl
import os
import pty
import shutil
import struct
import subprocess
import sys
import termios
from collections import defaultdict
from pathlib import Path

import click
import pytest

from phylomds.cli.main import COMMANDS, phylomds
from tests.conftest import ROOT
from tests.helpers import shell
from tools.shell_files import shell_files


@pytest.fixture
def share():
    assert shell(f"make -C {ROOT} install PREFIX=$PWD/prefix").returncode == 0
    return Path("prefix/share").absolute()


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


def test_the_generated_files_are_current():
    paths = [*ROOT.glob("man/*"), *ROOT.glob("completions/*")]
    stored = {str(path.relative_to(ROOT)): path.read_text() for path in paths}
    assert stored == shell_files(), "run `make shell-files`"


def test_every_page_opens_in_man(share):
    needs("man")
    for command in COMMANDS:
        result = shell(f"man --warnings -M {share}/man phylomds-{command}", MANWIDTH="200")
        assert (result.returncode, result.stderr) == (0, "")
        assert "--threads" in result.stdout
        assert f"phylomds {command}" in result.stdout.partition("EXAMPLE")[2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("cons", "consensus"),
        ("run --boo", "--bootstrap"),
        ("compare --metric rf,geo", "rf,geodesic"),
    ],
)
@pytest.mark.parametrize("name", ["bash", "fish"])
def test_completion(share, name, typed, offered):
    needs(name)
    if name == "fish":
        if "," in typed:
            pytest.skip("click's script for fish cannot complete a value with a comma")
        script = f"source {share}/fish/vendor_completions.d/*; complete -C 'phylomds {typed}'"
        result = shell(f'fish --no-config -c "{script}"')
    else:
        result = shell(
            f"source {share}/bash-completion/completions/phylomds; COMP_WORDS=(phylomds {typed});"
            f" COMP_CWORD={len(typed.split())}; _phylomds_completion phylomds; echo $COMPREPLY"
        )
    assert result.stdout.split()[0] == offered


def test_completion_in_zsh(share):
    needs("zsh")
    Path("script").write_text(
        f"""zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'fpath=({share}/zsh/site-functions $fpath)'
        zpty -w z 'autoload compinit; compinit -u -D; echo $((6*7))ok'
        zpty -r z seen '*42ok*'; zpty -n -w z $'phylomds cons\\t--tra\\t\\t'
        zpty -r z seen '*nsfer*'; print -r -- $seen"""
    )
    assert "ensus" in shell("timeout 30 zsh -f script").stdout


def test_the_help_groups_the_commands(cli):
    building, _, rest = cli("--help").out.partition("Build trees:")[2].partition("Run one stage:")
    assert "refine" in building
    assert "steiner" in rest


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("consensos", "Did you mean 'consensus'"),
        ("examples/mammals.fasta", "phylomds run examples/mammals.fasta"),
        ("run x --bootstarp 5", "--bootstrap"),
        ("run x --model jc96", "Did you mean 'jc69'"),
        ("mds x --dims atuo", "Did you mean 'auto'"),
        ("compare x y --metric rf,geodisic", "Did you mean 'geodesic'"),
        ("run examples/mammals.fasta --outgroup Humna", "Did you mean 'human'"),
    ],
)
def test_a_slip_gets_a_suggestion(cli, command, hint):
    assert hint in cli(command, status=None).err


def test_an_option_takes_the_same_kind_of_value_everywhere():
    kinds = defaultdict(set)
    for name in COMMANDS:
        for param in phylomds.get_command(None, name).params:
            if isinstance(param, click.Option):
                kinds[param.opts[-1]].add((param.is_flag, param.type.name))
    # These take more forms on some commands: a file to add to or refit to, a share, "all", "auto".
    # `run` keeps its stages in a folder, and `edit` keeps leaves.
    assert {name for name in kinds if len(kinds[name]) > 1} == {
        "--add",
        "--burn-in",
        "--dims",
        "--gamma",
        "--keep",
        "--refit",
        "--model",
    }


def test_long_work_shows_progress_on_a_terminal():
    ours, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    command = [
        sys.executable,
        "-m",
        "phylomds",
        "run",
        "examples/mammals.fasta",
        "--bootstrap=10000000",
    ]
    process, shown = subprocess.Popen(command, stderr=terminal), b""
    os.close(terminal)
    with contextlib.suppress(OSError):
        while b"replicates:" not in shown:
            shown += os.read(ours, 1000)
    process.kill()
    process.wait()
    assert b"replicates:" in shown
