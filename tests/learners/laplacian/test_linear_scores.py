"""Poisson, Regularized and Consistency against dense algebra."""

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph

import spinelearn as sl
from spinelearn import generators


@pytest.fixture(params=range(3))
def problem(request):
    graph = random_graph(request.param, 40, 50, weighted=request.param)
    known = np.arange(0, 40, 4)
    labels = np.array([0, 1, 2, 0, 1, 2, 0, 0, 1, 0])
    return (
        graph,
        known,
        labels,
        sp.csgraph.laplacian(graph.adjacency).toarray(),
        np.eye(40)[:, known],
        np.eye(3)[labels],
    )


def test_poisson(problem):
    graph, known, labels, laplacian, at, one_hot = problem
    expected = graph.unit * np.linalg.pinv(laplacian) @ at @ (one_hot - one_hot.mean(axis=0))
    expected -= graph.degrees @ expected / graph.degrees.sum()
    found = sl.label(graph, known, labels, "poisson").scores
    assert np.allclose(np.delete(found, known, axis=0), np.delete(expected, known, axis=0), atol=1e-9)


def test_regularized_solves_1_16_with_every_observation(problem):
    graph, known, labels, laplacian, at, _ = problem
    known, labels, at = np.r_[known, known[:3]], np.r_[labels, 0, 0, 0], np.c_[at, at[:, :3]]
    system = np.block([[at @ at.T / 13 + 0.05 * laplacian, np.ones((40, 1))], [np.ones((1, 40)), np.zeros((1, 1))]])
    expected = np.linalg.solve(system, np.r_[at @ (2 * np.eye(3)[labels] - 1) / 13, np.zeros((1, 3))])[:40]
    assert np.allclose(sl.label(graph, known, labels, "regularized", gamma=0.05).scores, expected, atol=1e-9)


@pytest.mark.parametrize("alpha", [0.001, 0.2, 0.99])
def test_consistency(problem, alpha):
    graph, known, labels, _, at, one_hot = problem
    smoothing = graph.adjacency.toarray() / np.sqrt(np.outer(graph.degrees, graph.degrees))
    expected = np.linalg.solve(np.eye(40) - alpha * smoothing, at @ one_hot)
    found = sl.label(graph, known, labels, "consistency", alpha=alpha).scores
    assert np.allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-8)


@pytest.mark.parametrize("alpha", [1e-6, 0.2, 0.9, 0.999])
@pytest.mark.parametrize("n", [100, 20_000])
def test_consistency_is_right_however_far_the_labels_are(alpha, n):
    graph, truth = generators.path(n)
    assert np.array_equal(sl.label(graph, [0, n - 1], [0, 1], "consistency", alpha=alpha).labels, truth)


@pytest.mark.parametrize("decades", [0, 3, 40])
def test_consistency_is_accurate_relative_to_each_vertex(decades):
    a, b, _ = generators.grid(60, 5)[0].edges()
    graph = sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-decades, 0, len(a)))
    smoothing = 0.3 * graph.adjacency.toarray() / np.sqrt(np.outer(graph.degrees, graph.degrees))
    sources = expected = np.eye(300)[:, [0, 4, 299]]
    for _ in range(600):  # sums of positive terms lose nothing to rounding
        expected = sources + smoothing @ expected
    found = sl.label(graph, [0, 4, 299], [0, 1, 2], "consistency", alpha=0.3).scores
    assert np.allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-7)
