"""Threads and forks."""

import itertools
import multiprocessing
import os
import sys
import threading

import joblib
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn._utils import parallel

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, timers and /proc")


def fit(method):
    graph, labels = generators.grid(150, 150)
    return sl.label(graph, range(0, 22_500, 997), labels[::997], method).labels.tolist()


@linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_and_joblib_after_threads_have_run():
    methods = ["committee", "auto", "p-seminorm"]
    expected = list(map(fit, methods))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(fit, methods).get(120) == expected
    learner = sl.Committee(generators.path(9)[0])
    learner.learn_many([0, 8], ["a", "b"])
    assert joblib.Parallel(2)(joblib.delayed(learner.predict_one)(v) for v in (1, 7)) == ["a", "b"]


def in_fork(function):
    """Whether `function` returns something true in a forked child, and does not hang there."""
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not function()))
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


@linux
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("lets_go", [True, False])
def test_a_fork_waits_for_a_lock_and_its_child_can_always_take_it(monkeypatch, lets_go):
    monkeypatch.setattr(parallel, "FORK_PATIENCE", 60 if lets_go else 0.05)
    lock = parallel.fork_safe_lock()
    steps = []
    entered = threading.Event()
    forked = threading.Event()

    def hold():
        with lock, lock:
            steps.append("begun")
            entered.set()
            forked.wait(0.1 if lets_go else None)
            steps.append("done")

    thread = threading.Thread(target=hold)
    thread.start()
    entered.wait()
    try:
        assert in_fork(lambda: lock.acquire(blocking=False) and len(steps) == 1 + lets_go)
    finally:
        forked.set()
        thread.join()
    assert lock.acquire(blocking=False)
    lock.release()


@linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_computes_a_property_that_another_thread_was_computing():
    entered = threading.Event()
    forked = threading.Event()
    parent = os.getpid()

    class Slow:
        @parallel.cached_property
        def value(self):
            entered.set()
            return [os.getpid() != parent or forked.wait()]

    slow = Slow()
    thread = threading.Thread(target=lambda: slow.value)
    thread.start()
    entered.wait()
    try:
        assert in_fork(lambda: slow.value is slow.value)
    finally:
        forked.set()
        thread.join()


@linux
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["committee", "harmonic"])
def test_a_child_uses_a_learner_that_another_thread_keeps_busy(method):
    graph, labels = generators.grid(60, 60)
    learner = sl.make_learner(graph, method)
    learner.learn_many([0, 3599], labels[[0, 3599]])
    finished = threading.Event()

    def keep_busy():
        for vertex in itertools.cycle(range(0, 3600, 7)):
            learner.learn_one(vertex, labels[vertex])
            learner.predict_many()
            if finished.is_set():
                return

    thread = threading.Thread(target=keep_busy)
    thread.start()
    try:
        assert all(in_fork(lambda: learner.predict_many().labels[3599] == labels[3599]) for _ in range(3))
    finally:
        finished.set()
        thread.join()
