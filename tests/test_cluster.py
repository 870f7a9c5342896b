"""A real scheduler and two worker processes, on loopback."""

import os
import stat
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import dask_jobqueue  # noqa: F401  (loads its defaults, before tests set their own)
import psutil
import pytest
from distributed import Client

from phylomds.runtime.cluster import distributed_map, use_cluster
from phylomds.runtime.slurm import closed_cluster

EXAMPLE = "examples/mammals.fasta"
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(folder, *limits):
    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOCAL, "--scheduler-file", file]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    file = str(folder / "scheduler.json")
    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny", *limits) for _ in range(2)]
    try:
        with Client(scheduler_file=file, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield file, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize(
    "command",
    [
        f"align {EXAMPLE} --pairs",
        f"run {EXAMPLE} --align --pairs",
        f"run {EXAMPLE} --bootstrap 8 --refine --model k80",
        "compare --all examples/genes.nwk --metric geodesic",
        "bmds examples/mammals.phy --dims 4 --iterations 50 --max-iterations 100",
        f"sample {EXAMPLE} --trees 9 --burn-in 10 --iterations 20 --max-iterations 20",
    ],
)
def test_results_are_those_of_threads(cli, cluster, command):
    file, client, _ = cluster
    expected, before = cli(command).out, sum(tasks_done(client).values())
    assert cli(f"{command} --scheduler {file}").out == expected
    assert sum(tasks_done(client).values()) > before + 3


def test_batch_by_address(cli, cluster):
    address = cluster[1].scheduler.address
    result = cli(f"batch {EXAMPLE} absent --out-dir out --scheduler {address}", status=1)
    assert "absent: No such file" in result.err
    assert Path("out/mammals.nwk").read_text() == cli(f"run {EXAMPLE}").out


def test_a_killed_worker_loses_nothing(cli, tmp_path):
    cli("simulate --taxa 150 -o a")
    command = "run a --bootstrap 150 --replicates"
    expected, done_at_death = cli(f"{command} local").out, []
    with dask_cluster(tmp_path) as (file, client, workers):

        def kill_one():
            while min((done := tasks_done(client)).values()) < 5:
                time.sleep(0.01)
            workers[0].kill()
            done_at_death.append(sum(done.values()))

        threading.Thread(target=kill_one, daemon=True).start()
        assert cli(f"{command} spread --scheduler {file}").out == expected
    assert done_at_death[0] < 150
    assert Path("spread").read_text() == Path("local").read_text()


def test_our_own_cluster_is_closed_to_others():
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = listening()
    with dask.config.set({"jobqueue.slurm.interface": "lo"}), closed_cluster(1, 1e9, []) as started:
        script = started.job_script()
        assert started.scheduler_address.startswith("tls://")
        assert "--tls-key" in script
        assert "--no-dashboard --dashboard-address 127.0.0.1:0" in script
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
        (key,) = Path().glob(".dask-jobqueue.worker.key*")
        assert stat.S_IMODE(key.stat().st_mode) == 0o600
        with pytest.raises((OSError, TypeError)):
            Client(started.scheduler_address.replace("tls", "tcp"), timeout=1, set_as_default=False)


def test_the_users_settings_for_slurm_hold():
    settings = {"interface": "lo", "walltime": "05:00:00"}
    settings |= {"job-extra-directives": ["--qos=long"], "worker-extra-args": ["--lifetime", "1h"]}
    with (
        dask.config.set({f"jobqueue.slurm.{key}": value for key, value in settings.items()}),
        closed_cluster(1, 1e9, ["--account=lab"]) as started,
    ):
        script = started.job_script()
    assert all(x in script for x in ("-t 05:00:00", "--qos=long", "--account=lab", "--lifetime 1h"))


def test_a_worker_refuses_what_its_own_share_cannot_hold(cli, tmp_path):
    cli("simulate --taxa 9000 --sites 100 -o big.fa")
    with dask_cluster(tmp_path, "--memory-limit", "800MB") as (file, _, _):
        result = cli(f"batch big.fa {EXAMPLE} --out-dir out --scheduler {file}", status=1)
    assert "big.fa: a tree of 9,000 taxa needs" in result.err
    assert Path("out/mammals.nwk").exists()


def test_a_task_that_kills_its_workers_gets_its_stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with dask_cluster(tmp_path) as (_, client, _), use_cluster(client):
        assert list(distributed_map(os._exit, [1], lost=str)) == ["1"]


def test_a_job_that_slurm_refuses_leaves_nothing(cli, monkeypatch):
    Path("sbatch").write_text("#!/bin/sh\necho no such partition >&2; exit 1\n")
    Path("sbatch").chmod(0o700)
    monkeypatch.setenv("PATH", os.getcwd())
    with dask.config.set({"jobqueue.slurm.interface": "lo"}):
        assert "no such partition" in cli(f"run {EXAMPLE} --slurm", status=1).err
    assert sorted(os.listdir()) == ["examples", "sbatch"]


def test_what_is_missing_is_said(cli, monkeypatch):
    assert "neither" in cli(f"run {EXAMPLE} --scheduler absent.json", status=1).err
    monkeypatch.setenv("PATH", os.devnull)
    assert "sbatch" in cli(f"run {EXAMPLE} --slurm", status=1).err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in cli(f"run {EXAMPLE} --scheduler a:1", status=1).err
