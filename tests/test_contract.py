"""What every command promises, tried on real processes where that matters."""

import gzip
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import phylomds
from phylomds.cli.main import COMMANDS
from phylomds.formats.streams import writing
from tests.helpers import saved, shell

EXAMPLE = "examples/mammals.fasta"
PHYLOMDS = [sys.executable, "-m", "phylomds"]


def test_help_loads_neither_numpy_nor_numba():
    result = shell("python -X importtime -m phylomds --help")
    assert "steiner" in result.stdout
    assert not re.search("numpy|numba", result.stderr)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_the_help_works(cli, command):
    example = cli(f"{command} --help").out.partition("Example:")[2]
    assert f"phylomds {command}" in example
    result = shell(example)
    assert result.returncode == 0, result.stderr


def test_pipes_of_every_kind(cli):
    tree = cli("run", EXAMPLE).out
    for command in (
        f"gzip -c {EXAMPLE} | phylomds distance | phylomds mds - | phylomds steiner",
        f"phylomds run <(gzip -c {EXAMPLE}) -o /dev/stdout",
        f"phylomds run {EXAMPLE} -o >(cat)",
        f"mkfifo p; phylomds run {EXAMPLE} -o p & cat p",
    ):
        assert shell(command).stdout == tree


def test_dev_stdout_adds_to_a_redirected_file():
    shell(f"{{ echo first; phylomds run {EXAMPLE} -o /dev/stdout; }} >> log")
    assert Path("log").read_text().startswith("first\n(")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_is_written_by_suffix_and_read_by_content(cli, suffix):
    cli(f"distance {EXAMPLE} --model jc69 -o d.{suffix}")
    assert b"human" not in Path(f"d.{suffix}").read_bytes()[:10]
    assert Path(f"d.{suffix}").stat().st_size < Path("examples/mammals.phy").stat().st_size
    os.rename(f"d.{suffix}", "misnamed.gz")
    assert cli("nj misnamed.gz").out == cli("nj examples/mammals.phy").out
    saved(Path("misnamed.gz").read_bytes()[:-20], "cut")
    assert "truncated" in cli("nj cut", status=1).err


def test_head_ends_the_output_quietly():
    result = shell("phylomds simulate --taxa 600 | phylomds distance -q | head -n 1")
    assert (result.returncode, result.stdout, result.stderr) == (0, "600\n", "")


def test_a_terminal_for_input_gives_the_usage():
    _, terminal = pty.openpty()
    result = subprocess.run([*PHYLOMDS, "run"], stdin=terminal, capture_output=True, timeout=60)
    assert result.returncode == 2
    assert b"Usage" in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (">a\nACGT\n>a\nACGA\n", '"a" appears twice'),
        (">a\nACGT\n>\nACGA\n", "line 3"),
        (">a\nAC%T\n>b\nACGA\n", "'%' at position 3"),
        (">a\nAC-T\n>b\nACG\n>c\nACGA\n", '"b" has 3 columns'),
        (gzip.compress(b">a\nACGT\n" * 99)[:-9], "truncated"),
    ],
)
def test_bad_data_is_one_line_and_leaves_the_old_output(cli, text, cause):
    saved("old", "out")
    message = cli("run -o out", saved(text), status=1).err
    assert re.fullmatch(f"phylomds: error: input: .*{cause}.*\n", message)
    assert Path("out").read_text() == "old"


def test_missing_files_and_folders(cli):
    assert "absent: No such file" in cli("run absent", status=1).err
    assert "no/t.nwk: its folder" in cli(f"run {EXAMPLE} -o no/t.nwk", status=1).err


def test_two_outputs_cannot_share_a_file(cli):
    assert "same place" in cli(f"run {EXAMPLE} -o t --report t", status=2).err


def test_a_failed_write_leaves_nothing():
    result = shell("ulimit -f 8; phylomds simulate --taxa 100 -o big.fa")
    assert (result.returncode, result.stderr) == (1, "phylomds: error: big.fa: File too large\n")
    assert os.listdir() == ["examples"]


def test_an_output_keeps_its_link_and_permissions():
    Path(saved("old", "real")).chmod(0o600)
    Path("link").symlink_to("real")
    with writing("link") as stream:
        stream.write(b"new")
        assert Path("real").read_text() == "old"
    assert (Path("real").read_text(), Path("real").stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
)
def test_a_signal_leaves_no_file(number, status):
    phylomds.write_sequences("a.fa", phylomds.evolve(phylomds.random_tree(2000), 100))
    process = subprocess.Popen(
        [*PHYLOMDS, "distance", "a.fa", "-o", "slow.xz"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    while not list(Path().glob(".slow*")) and process.poll() is None:
        time.sleep(0.02)
    time.sleep(0.1)
    process.send_signal(number)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert sorted(os.listdir()) == ["a.fa", "examples"]


def test_quiet_leaves_only_warnings(cli):
    assert "share explained" in cli("mds examples/mammals.phy").err
    assert cli("mds -q examples/mammals.phy").err == ""
    assert "warning" in cli("mds -q --dims 50 examples/mammals.phy").err
