"""Refuse a job at once if it cannot fit."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

from spinelearn._utils import limits

TRIFLE = 2**24  # bytes that are taken to fit


def usable_bytes() -> float:
    """The machine's memory, or the container's limit if that is lower; infinite where neither can be read."""
    sizes = [float("inf"), *limits.container_memory()]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(sizes)


def free_bytes() -> float:
    """What is left to this process of `usable_bytes`, and of any `ulimit`. Mapped files give way, so they take none."""
    sizes = [usable_bytes() - (_status("RssAnon") or 0)]
    with suppress(ImportError):
        import resource

        for kind, field in (resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData"):
            limit, _ = resource.getrlimit(kind)
            if limit != resource.RLIM_INFINITY:
                sizes.append(limit - (_status(field) or 0))
    return max(min(sizes), 0)


def peak_bytes() -> float:
    """The most memory that this process has held, or NaN where the system does not say."""
    if peak := _status("VmHWM"):  # getrusage would count the parent's too on Linux
        return float(peak)
    with suppress(ImportError):
        import resource

        return float(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return math.nan


class TooLargeError(MemoryError, ValueError):
    """A job that needs more memory than there is."""


def require_dense(what: str, n: int, matrices: float, alternative: str) -> None:
    """Raise unless `matrices` float64 matrices of n × n fit in memory."""
    require_memory(f"{what} on {n:,} points is dense and", 8 * matrices * n * n, alternative)


def require_memory(what: str, needed: float, alternative: str) -> None:
    """Raise unless `needed` more bytes fit in memory."""
    if needed > TRIFLE and needed > (free := free_bytes()):
        raise too_large(what, needed, free, alternative)


def too_large(what: str, needed: float, free: float, alternative: str) -> TooLargeError:
    return TooLargeError(
        f"{what} needs at least {_shown(needed)} of memory, but {_shown(free)} are free: {alternative}"
    )


def _shown(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def _status(field: str) -> int | None:
    """One of this process's sizes in bytes, on Linux."""
    with suppress(OSError, IndexError):
        return 1024 * int(re.findall(rf"{field}:\s*(\d+)".encode(), Path("/proc/self/status").read_bytes())[0])
    return None
