"""What the user, the scheduler and the container allow this process."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")


def usable_cores() -> int:
    """The cores that this process may run on, or the container's quota if that is lower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_quota() or cores)


def thread_limit() -> int | None:
    """The limit that OMP_NUM_THREADS sets, as joblib does in its workers, or `threadpoolctl.threadpool_limits`."""
    limits = []
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # "4,2" sets nested levels
    if outermost.isdecimal() and int(outermost) > 0:
        limits.append(int(outermost))
    if "threadpoolctl" in sys.modules and (pools := _thread_pools()):  # nobody can have used it otherwise
        limits.append(max(pool.num_threads or sys.maxsize for pool in pools))
    return min(limits, default=None)


def container_memory() -> Iterator[int]:
    """The limits in bytes of this process's control group and of those above it, under cgroup v2 and v1."""
    for path in _memory_files(CGROUPS, _text(MEMBERSHIP)):
        limit = _text(path).strip()
        if limit.isdecimal():
            yield int(limit)


@cache
def _memory_files(cgroups: Path, membership: str) -> set[Path]:
    """Building these paths takes longer than reading them."""
    files: set[Path] = set()
    for line in ["0::/", "0:memory:/", *membership.splitlines()]:
        _, controllers, path = line.split(":", 2)
        if controllers == "":
            root, name = cgroups, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = cgroups / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        files.update(root / folder / name for folder in (group, *group.parents))
    return files


@cache
def _cpu_quota() -> int | None:
    """joblib's count of CPUs. Its import takes longer than a small job, so it is asked only where a quota is set."""
    quotas = _text(CGROUPS / "cpu.max"), _text(CGROUPS / "cpu" / "cpu.cfs_quota_us")  # "max" and "-1" mean none
    if "LOKY_MAX_CPU_COUNT" not in os.environ and not any(quota[:1].isdecimal() for quota in quotas):
        return None
    import joblib

    return int(joblib.cpu_count())


@cache
def _thread_pools() -> list[Any]:
    """The loaded OpenMP and BLAS libraries. A variable that names one BLAS is meant for it alone, and hides those."""
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController().lib_controllers
    if any(name in os.environ for name in BLAS_VARIABLES):
        return [pool for pool in pools if pool.user_api != "blas"]
    return list(pools)


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
