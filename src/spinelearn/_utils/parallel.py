"""Run kernels that release the GIL side by side. No thread outlives its call, so forking stays safe."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from spinelearn._utils.checks import integer

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. None and -1 mean every usable core, -2 all but one, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    if integer("n_jobs", n_jobs, minimum=None) == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or None for every core")
    return int(min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs))


def raise_if_cancelled() -> None:
    """Stop a worker whose caller has given up. Kernels call this when they look for Ctrl-C."""
    if getattr(_worker, "failures", None):
        raise InterruptedError


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """`[function(item) for item in items]`, on up to `threads` threads, of which the caller's is one."""
    if threads <= 1 or len(items) <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    waiting = iter(range(len(items)))

    def work() -> None:
        outer, _worker.failures = getattr(_worker, "failures", None), failures
        try:
            for index in waiting:
                raise_if_cancelled()
                results[index] = function(items[index])
        except BaseException as error:
            failures.append(error)
        finally:
            _worker.failures = outer

    helpers = [threading.Thread(target=work) for _ in range(min(threads, len(items)) - 1)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        try:
            helper.join()
        except BaseException as error:
            failures.append(error)
            helper.join()
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]
