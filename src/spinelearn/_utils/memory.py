"""Refuse a dense job at once if it cannot fit."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

from spinelearn._utils import limits


def usable_bytes() -> float:
    """The machine's memory, or the container's limit if that is lower; infinite where neither can be read."""
    sizes = [float("inf"), *limits.container_memory()]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(sizes)


def peak_bytes() -> float:
    """The most memory that this process has held, or NaN where the system does not say."""
    with suppress(OSError, IndexError):  # getrusage would count the parent's too on Linux
        return 1024.0 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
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
    """Raise unless `needed` bytes fit in memory."""
    if needed > 2**24 and needed > (usable := usable_bytes()):
        raise TooLargeError(
            f"{what} needs about {needed / 2**30:,.0f} GiB of memory, but there are {usable / 2**30:,.0f} GiB: "
            f"{alternative}"
        )
