"""Threads and forks."""

import multiprocessing
import sys

import joblib
import pytest

import spinelearn as sl
from spinelearn import generators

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
