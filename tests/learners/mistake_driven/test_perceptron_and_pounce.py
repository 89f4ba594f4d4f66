"""The Perceptron and Pounce against dense algebra and the oracle."""

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph, smooth_labels
from shared_data import oracle, real_graph

import spinelearn as sl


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


@pytest.mark.parametrize("make", [sl.Perceptron, sl.Pounce, lambda graph: sl.PProjection(graph, 1.5)])
def test_each_component_is_learnt_as_if_alone(make):
    parts = [random_graph(seed, 9, 5, weighted=True).adjacency * scale for seed, scale in enumerate([1, 0.02, 30])]
    order = np.random.default_rng(0).permutation(27)[:21]
    labels = order % 2
    together = make(sp.block_diag(parts))
    together.run(order, labels)
    for index, part in enumerate(parts):
        alone, mine = make(part), order // 9 == index
        alone.run(order[mine] % 9, labels[mine])
        found = together.predict_many(range(9 * index, 9 * index + 9))
        assert found.labels.tolist() == alone.predict_many().labels.tolist()
        assert np.allclose(found.scores, alone.predict_many().scores, atol=1e-3)


@pytest.mark.parametrize("kind", [sl.Perceptron, sl.Pounce])
def test_coming_mistakes_share_their_solves(kind, solves):
    order = np.random.default_rng(0).permutation(400)[:100]
    mistakes = kind(sl.generators.grid(20, 20)[0]).run(order, order % 2).mistakes
    assert len(solves) < mistakes / 2


def test_pounce_projects_exactly_behind_a_faint_bridge():
    weights = sl.generators.barbell(100)[0].adjacency.toarray()
    weights[99, 100] = weights[100, 99] = 1e-11
    learner = sl.Pounce(weights)
    learner.run([150, 151], ["a", "b"])
    potential = learner.state().arrays["potential"][0]
    assert potential[[150, 151]] - potential[152] == pytest.approx([1, -1], abs=1e-6)


def test_pounce_finds_the_nearest_anchor_beside_a_faint_leaf_and_the_oldest_of_equals():
    graph = sl.Graph.from_edges([*range(8), 0], [*range(1, 9), 9], [0.3] * 8 + [3e-13])
    for first, second in (0, 8), (8, 0):
        learner = sl.Pounce(graph)
        learner.run([first, second], ["a", "b"])
        nearest = learner.state().arrays["nearest"] - 1
        assert nearest[:9].tolist() == [0] * 4 + [first] + [8] * 4


def test_pounce_relabels_an_anchor_in_place():
    learner = sl.Pounce(sl.generators.path(3)[0])
    learner.run([0, 0], ["a", "b"])
    assert learner.anchors.tolist() == [0] and learner.predict_one(2) == "b"


def test_only_so_many_components_keep_their_solver(monkeypatch):
    monkeypatch.setattr("spinelearn.learners.mistake_driven.pseudoinverse.KEPT_COMPONENTS", 3)
    learner = sl.Pounce(sl.Graph.from_edges(range(0, 20, 2), range(1, 20, 2)))
    learner.run(range(20), [0, 1] * 10)
    assert len(learner._hypothesis._inverse._solvers) == 3


def test_the_perceptron_meets_a_late_class_as_if_it_had_always_said_no():
    graph, order, labels = sl.generators.grid(4, 4)[0], [0, 15, 5, 10, 3, 12], [0, 1, 0, 2, 1, 3]
    early, late = sl.Perceptron(graph), sl.Perceptron(graph)
    early.run(order, labels)
    for vertex, label in zip(order, labels):
        late.learn_one(vertex, label)
    assert np.allclose(early.predict_many().scores, late.predict_many().scores)
