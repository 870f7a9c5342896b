import os
import shutil
from pathlib import Path

import psutil
import pytest

from phylomds.errors import DataError
from phylomds.runtime import resources
from phylomds.runtime.kernel_cache import cache_folder, portable_levels, usable_folders
from phylomds.runtime.threads import parallel_map, thread_count, use_threads
from tests.helpers import saved, shell

DISTANCE = "phylomds distance --model jc69 examples/mammals.fasta"


def test_racing_first_runs_and_a_damaged_cache_give_the_right_answer():
    expected = Path("examples/mammals.phy").read_text()
    race = shell(f"for i in 1 2 3 4; do {DISTANCE} > $i & done; wait", PHYLOMDS_CACHE_DIR="c")
    assert "compiling" in race.stderr
    assert [Path(str(i)).read_text() for i in (1, 2, 3, 4)] == [expected] * 4
    assert shell(DISTANCE, PHYLOMDS_CACHE_DIR="c").stderr == ""
    for stored in Path("c").glob("*/*"):
        stored.write_bytes(stored.read_bytes()[:-100])
    again = shell(DISTANCE, PHYLOMDS_CACHE_DIR="c")
    assert (again.stdout, again.stderr.count("compiling")) == (expected, 1)
    other_cpu = shell(DISTANCE, PHYLOMDS_CACHE_DIR="c", NUMBA_CPU_NAME="generic")
    assert (other_cpu.stdout, len(os.listdir("c"))) == (expected, 2)


def test_with_nowhere_to_write_it_still_runs():
    result = shell(DISTANCE, PHYLOMDS_CACHE_DIR="/dev/null/cache")
    assert result.stdout == Path("examples/mammals.phy").read_text()
    assert "PHYLOMDS_CACHE_DIR" in result.stderr


def test_compile_reaches_every_kernel():
    assert shell("phylomds compile", PHYLOMDS_CACHE_DIR="c").returncode == 0
    compiled = {file.name.split("-")[0] for file in (Path("c") / cache_folder().name).iterdir()}
    package = Path(resources.__file__).parents[1]
    for source in package.rglob("*.py"):
        module = ".".join(source.relative_to(package.parent).with_suffix("").parts)
        for definition in source.read_text().split("kernel\ndef ")[1:]:
            assert f"{module}.{definition.split('(')[0]}" in compiled


@pytest.mark.skipif("x86-64-v3" not in portable_levels(), reason="needs an x86-64 CPU")
def test_a_portable_cache_serves_each_cpu_the_best_that_it_can_execute():
    if len(usable_folders()) < 2:
        pytest.skip("needs a CPU with AVX2")
    one_job = (
        "from phylomds.cli import main, warm_up; import sys;"
        " warm_up.JOBS = {'networks': None}; sys.exit(main.invoke(['compile', '--portable']))"
    )
    assert shell(f'python -c "{one_job}"', PHYLOMDS_CACHE_DIR="c").returncode == 0
    builder, avx2, avx512 = sorted(Path("c").iterdir(), key=lambda x: x.name.partition("-64-")[2])
    assert sorted(os.listdir(builder)) == sorted(os.listdir(avx2)) == sorted(os.listdir(avx512))
    shutil.rmtree(builder)

    def compiles_anew(features):
        cpu = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}
        result = shell("python -m phylomds.cli.warm_up networks", PHYLOMDS_CACHE_DIR=cache, **cpu)
        assert result.returncode == 0, result.stderr
        return any(set(Path(cache).glob("*/*")) - stored)

    cache, stored = os.path.abspath("c"), set(Path("c").absolute().glob("*/*"))
    assert not compiles_anew(",".join(f"+{x}" for x in portable_levels()["x86-64-v3"].split()))
    assert compiles_anew("+sse4.2")


@pytest.mark.parametrize("cache", ["c", "/dev/null/cache"])
def test_a_first_search_shares_its_compiling_with_a_second_process(cache):
    # The main process may compile no kernel of the likelihood's engine itself.
    script = """
import sys
from phylomds.cli.main import invoke
from phylomds.runtime.kernel_cache import KernelCache

def save_overload(self, *_):
    assert "likelihood.engine" not in self._name

KernelCache.save_overload = save_overload
sys.exit(invoke(sys.argv[1:]))
"""
    run = "run examples/mammals.fasta --refine -t 2"
    first = shell(f"python {saved(script)} {run}", PHYLOMDS_CACHE_DIR=cache)
    assert (first.returncode, first.stdout) == (0, shell(f"phylomds {run}").stdout), first.stderr


@pytest.fixture
def cgroup(monkeypatch):
    def limit(membership, files):
        Path("own").write_text(membership)
        for name, text in files.items():
            Path("fs", name).parent.mkdir(parents=True, exist_ok=True)
            Path("fs", name).write_text(text)

    monkeypatch.setattr(resources, "OWN_CGROUPS", Path("own"))
    monkeypatch.setattr(resources, "CGROUP_ROOT", Path("fs"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    return limit


def test_cpus_follow_the_tightest_limit(cgroup, monkeypatch):
    cgroup("0::/job/step\n", {"job/step/cpu.max": "max 100000"})
    assert resources.available_cpus() == 64
    cgroup("0::/job/step\n", {"job/cpu.max": "350000 100000"})
    assert resources.available_cpus() == 4
    cgroup("2:cpu:/\n", {"cpu/cpu.cfs_quota_us": "300", "cpu/cpu.cfs_period_us": "100"})
    assert resources.available_cpus() == 3
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    assert resources.available_cpus() == 2


@pytest.mark.parametrize(
    "variable", ["SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC"]
)
def test_cpus_follow_the_scheduler(cgroup, monkeypatch, variable):
    cgroup("", {})
    monkeypatch.setenv(variable, "5")
    assert resources.available_cpus() == 5


def test_a_cgroup_may_list_its_controllers_in_another_order(cgroup):
    cgroup(
        "4:cpuacct,cpu:/a\n", {"cpu/a/cpu.cfs_quota_us": "300", "cpu/a/cpu.cfs_period_us": "100"}
    )
    assert resources.available_cpus() == 3


def test_memory_may_be_given_by_the_cpu(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "2000")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    assert resources.available_memory() + psutil.Process().memory_info().rss == pytest.approx(
        4000 * 2**20, rel=0.01
    )


def test_memory_follows_the_cgroup(cgroup):
    cgroup("0::/job/step\n", {"job/memory.max": "1000000000", "job/step/memory.max": "max"})
    with pytest.raises(DataError, match=r"needs 2\.00 GB"):
        resources.require_memory(2e9, "this")


def test_parallel_map_keeps_order_and_does_not_nest():
    with use_threads(3):
        results = list(parallel_map(lambda x: (x, thread_count()), range(50)))
    assert results == [(x, 1) for x in range(50)]
