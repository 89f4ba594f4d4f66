"""The quality and the size of the approximate Cholesky factor."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM


def factored(graph, seed=0):
    """The factor's one stage, and the steps that a solve takes with it."""
    n = graph.n_vertices
    engine = Engine(SDDM.of(graph, 1.0 * (np.arange(n) == 0)), seed=seed)
    engine.factor()
    engine.solve(np.random.default_rng(0).normal(size=(n, 4)), Accuracy(residual=1e-10))
    return engine._strategy.factor().stages[0], engine.steps


def uneven_cube():
    a, b, _ = generators.grid(14, 14, 14)[0].edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-6, 0, len(a)))


@pytest.mark.parametrize(
    ("graph", "most_steps", "most_fill"),
    [
        pytest.param(lambda: generators.grid(60, 60)[0], 34, 2.9, id="grid"),
        pytest.param(uneven_cube, 36, 2.6, id="uneven cube"),
        pytest.param(lambda: generators.power_law(3000)[0], 21, 2.4, id="power law"),
        pytest.param(lambda: generators.path(3000)[0], 5, 1, id="path"),
    ],
)
def test_few_steps_and_little_fill(graph, most_steps, most_fill):
    graph = graph()
    stages, steps = zip(*(factored(graph, seed) for seed in range(5)))
    assert np.mean(steps) <= most_steps
    assert max(stage.size for stage in stages) <= most_fill * graph.n_edges


def test_columns_of_equal_length_come_in_runs():
    stage, _ = factored(generators.power_law(3000)[0])
    assert np.mean(np.diff(stage.length) < 0) < 0.05
