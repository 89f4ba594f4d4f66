"""Calls into BLAS and OpenMP libraries that obey a number of threads, and that a `fork` cannot hang.

There are two hazards. A fork while another thread is in a threaded BLAS call hangs both threads, so the fork waits
for such calls to end. And GNU OpenMP keeps a team for each calling thread, which a child inherits without its
members, so OpenMP is called only from a thread that is made for the call and takes its team with it.
"""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from spinelearn._utils.limits import usable_cores

Result = TypeVar("Result")

FORK_PATIENCE = 60.0  # seconds, after which a fork goes ahead, in case the call is itself waiting for the fork


class _Calls:
    """The native calls that are under way in this process."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.depths: Counter[int] = Counter()  # by thread
        self.waiting_forks = 0
        self.limits: list[Any] = []  # on BLAS, whose setting all threads share: lifted when no call is left

    def enter(self, threads: int | None) -> None:
        me = threading.get_ident()
        with self.changed:
            self.changed.wait_for(lambda: self.depths[me] or not self.waiting_forks)
            if threads is not None and threads < usable_cores():
                pools = _pools("blas")
                if any(pool.num_threads > threads for pool in pools.lib_controllers):
                    self.limits.append(pools.limit(limits=threads))
            self.depths[me] += 1

    def leave(self) -> None:
        with self.changed:
            self.depths -= Counter([threading.get_ident()])
            while self.limits and not self.depths:
                self.limits.pop().restore_original_limits()
            self.changed.notify_all()

    def before_fork(self) -> None:
        self.changed.acquire()
        self.waiting_forks += 1
        self.changed.wait_for(lambda: self.depths.keys() <= {threading.get_ident()}, FORK_PATIENCE)

    def after_fork_in_parent(self) -> None:
        self.waiting_forks -= 1
        self.changed.notify_all()
        self.changed.release()

    def after_fork_in_child(self) -> None:
        self.changed = threading.Condition()
        self.depths &= Counter({threading.get_ident(): sys.maxsize})
        self.waiting_forks = 0


_calls = _Calls()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_calls.before_fork,
        after_in_parent=_calls.after_fork_in_parent,
        after_in_child=_calls.after_fork_in_child,
    )


@contextmanager
def native_call(threads: int | None = None) -> Iterator[None]:
    """A block, or a decorated function, that a fork waits for, and in which BLAS uses at most `threads`.

    It suits a late import too, whose lock a fork would strand.
    """
    _calls.enter(threads)
    try:
        yield
    finally:
        _calls.leave()


def with_openmp(function: Callable[[], Result], threads: int) -> Result:
    """`function()`, which may use OpenMP and BLAS, on at most `threads`. Its library must be imported already."""

    def limited() -> Result:
        with _pools("openmp").limit(limits=threads):
            return function()

    with native_call(threads), ThreadPoolExecutor(1) as new_thread:
        return new_thread.submit(limited).result()


def _pools(api: str) -> Any:
    return _find_pools(api, len(sys.modules))


@lru_cache(4)
def _find_pools(api: str, _modules: int) -> Any:
    """The search takes milliseconds, so it is repeated only after an import, which may have brought a library."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=api)
