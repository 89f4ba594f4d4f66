"""The spectral transducer."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.special
from games import random_graph
from scipy.optimize import brentq

import spinelearn as sl
from spinelearn.learners.laplacian import spectral
from spinelearn.solvers.laplacian.engine import Engine

GRAPH = random_graph(0, 30, 40, weighted=True)
LAPLACIAN = sp.csgraph.laplacian(GRAPH.adjacency).toarray()


@pytest.mark.parametrize("c", [0.5, 30])
@pytest.mark.parametrize("count", [3, 29])
def test_the_spectral_transducer_solves_1_23(c, count):
    labels = np.arange(count) % 3 == 0
    ratio, basis = np.sqrt((~labels).sum() / labels.sum()), scipy.linalg.null_space(np.ones((1, 30)))
    values, vectors = np.linalg.eigh(basis.T @ (LAPLACIAN + c * np.diag(np.arange(30) < count)) @ basis)
    b = vectors.T @ basis[:count].T @ (c * np.where(labels, ratio, -1 / ratio))
    shift = brentq(lambda shift: np.sum((b / (values - shift)) ** 2) - 30, -1e6, values[0] - 1e-12)
    found = sl.label(GRAPH, range(count), labels, "spectral-transducer", c=c).scores[count:, 1]
    assert np.allclose(found, (basis @ vectors @ (b / (values - shift)))[count:], atol=1e-6)


@pytest.mark.parametrize("decades", [20, 40, 300])
@pytest.mark.parametrize("seed", range(4))
def test_the_spectral_transducer_stays_on_its_sphere_however_faint_the_edges(seed, decades):
    points = np.random.default_rng(seed).normal(size=(300, 3))
    a, b, _ = sl.knn_graph(points, 6).edges()
    lengths = np.square(points[a] - points[b]).sum(axis=1)
    graph = sl.Graph.from_edges(a, b, 10 ** (-decades * lengths / lengths.max()))
    learner = sl.SpectralTransducer(graph)
    learner.learn_many(range(12), np.arange(12) % 2)
    h = learner.predict_many().scores[:, 1]
    assert abs(h.mean()) < 1e-8 and np.square(h).mean() == pytest.approx(1)


def test_rough_solves_give_the_same_scores_in_far_fewer_steps(monkeypatch):
    graph = sl.generators.grid(40, 41)[0]
    steps = []
    solve = Engine.solve
    monkeypatch.setattr(Engine, "solve", lambda self, *given: (solve(self, *given), steps.append(self.steps))[0])
    exact = sl.label(graph, [3, 77, 900, 1500], [0, 1, 2, 1], "spectral-transducer").scores
    exact_steps = sum(steps)
    assert steps[-1] < steps[1] / 2  # as the answer settles
    monkeypatch.setattr(spectral, "CHEAP_SIZE", 0)
    rough = sl.label(graph, [3, 77, 900, 1500], [0, 1, 2, 1], "spectral-transducer").scores
    assert np.allclose(rough, exact, rtol=0, atol=1e-5) and sum(steps) < 1.5 * exact_steps


def test_a_symmetric_graph_has_symmetric_scores():
    scores = sl.label(sl.generators.grid(30, 30)[0], [0, 899], [0, 1], "spectral-transducer").scores[:, 0]
    assert np.allclose(scores, -scores[::-1], rtol=0, atol=1e-7)


def test_a_pull_may_be_as_strong_as_one_likes(monkeypatch):
    monkeypatch.setattr(spectral, "CHEAP_SIZE", 0)
    graph = sl.generators.grid(30, 31)[0]
    strong, stronger = (sl.label(graph, [3, 77, 500], [0, 1, 2], "spectral-transducer", c=c) for c in (1e9, 1e14))
    assert np.allclose(strong.scores, stronger.scores, rtol=0, atol=1e-5)


def test_rough_solves_do_not_settle_on_a_local_minimum(monkeypatch):
    problem = sl.generators.power_law(3000)[0], np.arange(100, 118), np.arange(18) % 9, "spectral-transducer"
    exact = sl.label(*problem).scores
    monkeypatch.setattr(spectral, "CHEAP_SIZE", 0)
    assert np.allclose(sl.label(*problem).scores, exact, rtol=0, atol=1e-4)
