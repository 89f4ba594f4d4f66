"""Neighbour search and the estimators as guests: forks do not hang, and other libraries obey n_jobs."""

import os
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import spinelearn as sl
from spinelearn._utils.limits import usable_cores

PROGRAM = """
import os, signal, threading
import numpy as np
import spinelearn as sl
from sklearn.neighbors import NearestNeighbors
from spinelearn.semi_supervised import LabelSpreading, LapSVM

signal.alarm(100)
X = np.random.default_rng(0).random((600, 64))
y = np.where(np.arange(600) < 20, np.arange(600) % 2, -1)
jobs = [
    lambda: sl.knn_graph(X),
    lambda: sl.knn_graph(X, metric="manhattan"),
    lambda: sl.knn_graph(X, 3, approximate=True),
    lambda: sl.radius_graph(X, 2.5),
    lambda: LabelSpreading(gamma=1).fit(X, y).predict(X),
    lambda: LapSVM().fit(X, y),
]
NearestNeighbors(metric="manhattan").fit(np.tile(X, (4, 1))).kneighbors(X)  # the program's own OpenMP team

def repeat(job, stop):
    while not stop.is_set():
        job()

for job in jobs:
    stop = threading.Event()
    busy = threading.Thread(target=repeat, args=(job, stop))
    busy.start()
    for _ in range(2):
        stop.wait(0.01)
        if (child := os.fork()) == 0:
            signal.alarm(30)
            job()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    stop.set()
    busy.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_works():
    threads = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    result = subprocess.run([sys.executable, "-c", PROGRAM], env=os.environ | threads, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_blas_and_openmp_obey_n_jobs_and_are_restored():
    import sklearn.neighbors  # noqa: F401

    seen = []

    def metric(a, b):
        if not seen:
            pools = threadpool_info()  # also has SciPy's reader of Matrix Market files, once that was used
            seen.append({pool["num_threads"] for pool in pools if pool["user_api"] in ("blas", "openmp")})
        return np.abs(a - b).sum()

    with threadpool_limits(2):
        before = threadpool_info()
        sl.knn_graph(np.random.default_rng(0).random((8, 20)), metric=metric, n_jobs=1)
        assert threadpool_info() == before
    assert seen == [{1}]
