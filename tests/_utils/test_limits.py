"""Limits on threads and memory, from the environment and from control groups."""

import os

import joblib
import pytest
import sklearn.cluster  # noqa: F401  (loads OpenMP)
from threadpoolctl import threadpool_limits

from spinelearn._utils import limits, memory
from spinelearn._utils.parallel import thread_count


@pytest.fixture(autouse=True)
def container(tmp_path, monkeypatch):
    """Eight cores, and a function that writes files of control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8), raising=False)
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "MEMBERSHIP", tmp_path / "membership")
    for name in "OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT":
        monkeypatch.delenv(name, raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    limits._cpu_quota.cache_clear()
    limits._thread_pools.cache_clear()
    with threadpool_limits(8):
        yield write
    limits._cpu_quota.cache_clear()


@pytest.mark.parametrize(("value", "threads"), [("1", 1), (" 3,2", 3), ("99", 8), ("0", 8), ("", 8), ("many", 8)])
def test_omp_num_threads_limits_all_but_an_explicit_count(monkeypatch, value, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 5, 50)] == [threads, threads, max(threads - 1, 1), 5, 8]


def test_threadpool_limits_hold_inside_their_block():
    before = thread_count(None)
    with threadpool_limits(1):
        assert thread_count(None) == 1
    with threadpool_limits(1, user_api="blas"):
        assert thread_count(None) == before == 8


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "300000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "300000"}, 3),
        ({"cpu.max": "max 100000", "cpu/cpu.cfs_quota_us": "-1"}, 8),
    ],
)
def test_joblib_is_asked_where_a_container_has_a_quota(container, monkeypatch, files, threads):
    container(files)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    assert thread_count(None) == thread_count(50) == threads


@pytest.mark.parametrize(
    "files",
    [
        {"memory.max": "1000000"},
        {"memory/memory.limit_in_bytes": "1000000"},
        {"membership": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": "1000000"},
        {"membership": "2:cpu:/other\n4:memory:/job", "memory/job/memory.limit_in_bytes": "1000000"},
    ],
)
def test_a_dense_job_is_refused_above_the_containers_memory(container, files):
    memory.require_dense("this", 2000, 1, "do that")
    container(files)
    assert memory.usable_bytes() == 10**6
    with pytest.raises(MemoryError, match="do that"):
        memory.require_dense("this", 2000, 1, "do that")
