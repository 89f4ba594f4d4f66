"""Ctrl-C leaves a learner valid."""

import contextlib
import signal
import sys

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, timers and /proc")


@contextlib.contextmanager
def interrupted_after(seconds):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@linux
@pytest.mark.parametrize("method", ["committee", "noisy-spine", "harmonic", "auto", "p-seminorm", "mincut", "pounce"])
def test_an_interrupted_learner_is_still_valid(method):
    graph, labels = generators.grid(120, 120)
    order, learner = np.random.default_rng(0).permutation(14_400), sl.make_learner(graph, method)
    with interrupted_after(0.15):
        while True:
            learner.run(order, labels[order])
    known = learner.state().arrays["rows"]
    assert set(known) == set(order[: len(known)])
    learner.learn_many(order[:30], labels[order[:30]])
    assert np.array_equal(learner.predict_many().labels, learner.restore(learner.state()).predict_many().labels)
