"""Threads and locks that are safe across `fork`. No thread outlives the call that starts it."""

import functools
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from spinelearn._utils import _cores, limits
from spinelearn._utils.checks import integer

Item = TypeVar("Item")
Result = TypeVar("Result")

FORK_PATIENCE = 2.0  # seconds for which a fork waits for other threads to leave their locks

# If set to an array of one float64, kernels' threads run in turn, and add to it the seconds that cores would save.
spared_seconds: Any = None

_worker = threading.local()
_forking = threading.local()
_locks: set[weakref.ref[Any]] = set()


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. None and -1 mean all that are allowed, -2 all but one, and so on.

    A positive number overrules OMP_NUM_THREADS and threadpoolctl, but never exceeds the usable cores.
    """
    asked = -1 if n_jobs is None else integer("n_jobs", n_jobs, minimum=None)
    if asked == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or None for every core")
    cores = limits.usable_cores()
    if asked > 0:
        return min(asked, cores)
    allowed = min(cores, limits.thread_limit() or cores)
    return max(1, allowed + 1 + asked)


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
        outer = getattr(_worker, "failures", None)
        _worker.failures = failures
        try:
            for index in waiting:
                raise_if_cancelled()
                results[index] = function(items[index])
        except BaseException as error:
            failures.append(error)
        finally:
            _worker.failures = outer

    def assist(callers_core: int) -> None:
        _cores.leave_core(callers_core)
        work()

    helpers = [
        threading.Thread(target=assist, args=[_cores.current_core()]) for _ in range(min(threads, len(items)) - 1)
    ]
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


def fork_safe_lock() -> "threading.RLock":
    """A re-entrant lock that the child of a fork can always take.

    A fork first waits for other threads to release it, so that the child sees no half-made change. If one holds on
    for longer than `FORK_PATIENCE`, the child finds the lock free, and what it guards as that thread left it.
    """
    lock = threading.RLock()
    _locks.add(weakref.ref(lock, _locks.discard))
    return lock


def _living_locks() -> list[Any]:
    return [lock for reference in _locks.copy() if (lock := reference()) is not None]


def _take_locks() -> None:
    """Take all locks at once. Holding some while waiting for another could block the thread that is to release it."""
    deadline = time.monotonic() + FORK_PATIENCE
    while True:
        _forking.held = []
        busy: list[Any] = []
        for lock in _living_locks():
            (_forking.held if lock.acquire(blocking=False) else busy).append(lock)
        if not busy or time.monotonic() >= deadline:
            return
        _release_locks()
        if busy[0].acquire(timeout=max(deadline - time.monotonic(), 0)):
            busy[0].release()


def _release_locks() -> None:
    while _forking.held:
        _forking.held.pop().release()


def _free_locks_in_child() -> None:
    _release_locks()
    for lock in _living_locks():
        if lock.acquire(blocking=False):
            lock.release()
        else:  # its owner does not exist in this process
            lock._at_fork_reinit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_locks, after_in_parent=_release_locks, after_in_child=_free_locks_in_child)


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Without Python 3.11's lock, which all instances share, and which a fork can leave taken for ever."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.attrname, self.func(instance))
