"""The batch methods and the kernel learners against dense algebra."""

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph, smooth_labels
from shared_data import oracle, real_graph

import spinelearn as sl
from spinelearn import generators

SCORED = [method for method in sl.METHODS if "priors" in sl.learners.methods.parameters(method)]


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


def test_perceptron(problem):
    graph, _, _, laplacian, _, _ = problem
    labels, order, learner = (
        smooth_labels(graph, 0) * 2 - 1,
        np.random.default_rng(0).permutation(40),
        sl.Perceptron(graph),
    )
    assert learner.diameters[0] >= sl.resistance(graph).max()
    kernel, w = np.linalg.pinv(laplacian) + learner.diameters[0], np.zeros(40)
    for v in order[:30]:
        w += labels[v] * kernel[v] * (labels[v] * w[v] <= 1e-9)
    assert learner.run(order[:30], labels[order[:30]]).mistakes <= 8 * sl.cut(graph, labels) * learner.diameters[0] + 2
    assert np.allclose(learner.predict_many(order[30:]).scores[:, 1] * learner.diameters[0], w[order[30:]])


def test_pounce_matches_the_oracle():
    case = oracle("pounce_weighted6")
    learner = sl.Pounce(case["graph"])
    for t, (vertex, label) in enumerate(case["labels"]):
        if t >= 2:
            assert learner.predict_many([vertex]).scores[0, 1] == pytest.approx(case["expected"]["scores"][t], abs=1e-9)
        learner.learn_one(vertex, label)
    assert learner.anchors.tolist() == case["expected"]["anchors"]
    assert np.allclose(learner.state().arrays["potential"][0], case["expected"]["final_w"])


@pytest.mark.parametrize("kind", [sl.Perceptron, sl.Pounce])
def test_kernel_learners_run_on_mnist(kind):
    adjacency, labels = real_graph("mnist_10nn")
    order = np.random.default_rng(0).permutation(70_000)[:60]
    assert kind(adjacency).run(order, labels[order]).mistakes < 58


@pytest.mark.parametrize("method", SCORED)
def test_priors_set_the_predicted_shares(method):
    graph = sl.knn_graph(np.random.default_rng(0).random((60, 2)), 8)
    known, labels = [0, 1, 2, 3, 4, 5], list("abcabb")
    for priors, shares in ({"a": 6, "b": 3, "c": 1}, [36, 18, 6]), ([1, 1, 1], [20] * 3), ("labels", [20, 30, 10]):
        prediction = sl.label(graph, known, labels, method, priors=priors)
        assert np.abs(np.bincount(prediction.codes) - shares).max() <= 3
        assert np.array_equal(prediction.scores.argmax(axis=1), prediction.codes)
    for bad, message in ({"a": 1}, "class 'b'"), ([1, 1], "2 shares"), ([1, -1, 1], "negative"), ("even", "'even'"):
        with pytest.raises(ValueError, match=message):
            sl.label(graph, known, labels, method, priors=bad)
