"""`explain`, against the learners' own scores."""

import numpy as np
import pytest

import spinelearn as sl


def problem(spread):
    """Two components and a lone vertex, with three unequal classes, and weights over `spread` powers of ten."""
    rng = np.random.default_rng(0)
    low, high, _ = sl.generators.block_model([90, 90, 40], 0.1, 0.01)[0].edges()
    low, high = np.append(low, [220, 221]), np.append(high, [221, 222])
    graph = sl.Graph.from_edges(low, high, 10 ** rng.uniform(-spread, 0, len(low)), vertices=[223])
    known = np.append(rng.choice(220, 70, replace=False), [220, 222])
    truth = np.append(np.repeat([0, 1, 2], [90, 90, 40]), [0, 0, 1, 0])
    return graph, known, truth


def class_shares(learner, vertex, truth):
    vertices, shares = learner.explain(vertex)
    assert shares.sum() == pytest.approx(1)
    assert (np.diff(shares) <= 0).all()
    assert shares[-1] > 0
    return np.bincount(truth[vertices], shares, 3)


@pytest.mark.parametrize("spread", [0, 6, 12, 40])
@pytest.mark.parametrize("method", ["harmonic", "consistency"])
def test_a_classs_shares_add_up_to_its_score(method, spread):
    graph, known, truth = problem(spread)
    learner = sl.make_learner(graph, method)
    learner.learn_many(known, truth[known])
    scores = learner.predict_many().scores
    for vertex in [*range(0, 220, 37), known[0], 221]:
        np.testing.assert_allclose(class_shares(learner, vertex, truth), scores[vertex], atol=1e-6)


@pytest.mark.parametrize("spread", [0, 6])
def test_poisson_scores_are_shares_above_the_classes_frequencies(spread):
    graph, known, truth = problem(spread)
    learner = sl.Poisson(graph)
    learner.learn_many(known, truth[known])
    for vertex in np.setdiff1d(range(220), known)[::20]:
        excess = class_shares(learner, vertex, truth) - np.bincount(truth[known[:70]]) / 70
        scores = learner.predict_many([vertex]).scores[0]
        np.testing.assert_allclose(excess / np.abs(excess).max(), scores / np.abs(scores).max(), atol=1e-6)


def test_labels_too_far_for_one_solve():
    learner = sl.Consistency(sl.generators.path(801)[0])
    learner.learn_many([0, 800], [0, 1])
    vertices, shares = learner.explain(399)
    assert vertices.tolist() == [0, 800]
    np.testing.assert_allclose(shares, learner.predict_many([399]).scores[0], atol=1e-6)


@pytest.mark.parametrize("method", sorted(set(sl.METHODS) - {"harmonic", "poisson", "consistency"}))
def test_other_methods_give_the_support_for_their_prediction(method):
    learner = sl.make_learner(sl.generators.path(12)[0].with_ids(list("abcdefghijkl")), method)
    learner.learn_many(["a", "c", "j", "l"], [0, 0, 1, 1])
    vertices, shares = learner.explain("d")
    assert vertices.tolist() == (["c", "a"] if learner.predict_one("d") == 0 else ["j", "l"])
    assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("method", ["auto", "harmonic", "poisson", "consistency"])
def test_lone_labels_and_unreached_vertices(method):
    learner = sl.make_learner(sl.Graph.from_edges([0], [1], vertices=[2, 3]), method)
    assert len(learner.explain(0).vertices) == 0
    learner.learn_many([0, 2], ["a", "b"])
    assert [learner.explain(vertex).vertices.tolist() for vertex in range(4)] == [[0], [0], [2], []]
    with pytest.raises(ValueError, match="not in the graph"):
        learner.explain(4)
