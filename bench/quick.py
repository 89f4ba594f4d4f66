"""A selection that shows in five minutes whether a change has slowed anything. CONTRIBUTING.md has the commands.

It times no rival, and reads no data.
"""

import numpy as np
import pytest
from bench_neighbors import manifold
from bench_wide import JOBS, problem
from wide.problem import MEDIUM
from workloads import load, pick, random_pass

import spinelearn as sl

pytestmark = pytest.mark.benchmark(min_rounds=3, max_time=0.5)

DENSE = ["rbf", "SVM", "Gibbs"]  # jobs whose time grows with the square of the points, or faster
FEW_POINTS = 2000
GRAPHS = ["grid 1000²", "8-d kNN, 100,000", "power law, 500,000"]


@pytest.mark.parametrize("name", [name for name, job in JOBS.items() if job.limit >= MEDIUM])
def test_feature(benchmark, name):
    job = JOBS[name]
    inputs = problem(FEW_POINTS if any(word in name for word in DENSE) else MEDIUM)
    if job.needs:
        getattr(inputs, job.needs)
    assert np.isfinite(np.asarray(benchmark(job.ours, inputs), float)).all()


@pytest.mark.parametrize("method", ["auto", "harmonic", "mincut"])
@pytest.mark.parametrize("name", GRAPHS)
def test_batch(benchmark, name, method):
    matrix, labels = load(name)
    known = pick(labels, 0.01)
    assert (benchmark(lambda: sl.label(matrix, known, labels[known], method).labels)[known] == labels[known]).all()


@pytest.mark.parametrize("name", GRAPHS)
def test_online(benchmark, name):
    matrix, labels = load(name)
    trials = random_pass(labels)
    assert benchmark(lambda: sl.Committee(matrix).run(*trials)).wrong.mean() < 0.5


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_neighbors(benchmark, metric):
    assert benchmark(sl.knn_graph, manifold(50_000, 256, 8), metric=metric).n_edges >= 250_000
