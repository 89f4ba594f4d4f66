"""PProjection against Pounce and Figure 5.2."""

from unittest import mock

import numpy as np
import pytest
from games import random_graph, random_stream

import spinelearn as sl
from spinelearn.learners.mistake_driven import anchors
from spinelearn.solvers.resistance import nearest
from spinelearn.solvers.resistance.effective import incidence


def test_projection_at_p_2_is_pounce_and_near_2_is_close():
    graph = random_graph(0, 25, 30, weighted=True)
    vertices, labels = random_stream(graph, 0)
    learners = [sl.Pounce(graph), sl.PProjection(graph, 2), sl.PProjection(graph, 1.9999)]
    for learner in learners:
        learner.run(vertices, labels)
    pounce, same, close = (learner.predict_many().scores for learner in learners)
    assert np.array_equal(pounce, same) and np.allclose(pounce, close, atol=2e-3)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("p", [1.2, 1.6])
@pytest.mark.parametrize("seed", range(2))
def test_projection_follows_figure_5_2(p, seed):
    import cvxpy

    graph = random_graph(seed, 12, 12 * seed, weighted=True)
    rng, psi, distances = np.random.default_rng(seed), incidence(graph, 1 / p), sl.resistance(graph, p=p)
    order, labels = rng.permutation(12), rng.choice([-1, 1], 12)
    learner, anchors, w, theta = sl.PProjection(graph, p), [order[0]], np.zeros(12), np.zeros(12)
    learner.learn_one(order[0], labels[order[0]])
    for v in order[1:]:
        anchor = anchors[distances[v, anchors].argmin()]
        score = w[v] - w[anchor] + labels[anchor]
        assert len(learner.classes) < 2 or learner.predict_many([v]).scores[0, 1] == pytest.approx(score, abs=3e-3)
        learner.learn_one(v, labels[v])
        if score * labels[v] <= 0:
            u = cvxpy.Variable(12)
            constraint = u[v] - u[anchor] == labels[v] - labels[anchor]
            objective = cvxpy.square(cvxpy.pnorm(psi @ u, p, approx=False)) / 2 - theta @ u
            cvxpy.Problem(cvxpy.Minimize(objective), [constraint, u[0] == 0]).solve(cvxpy.CLARABEL)
            theta[[v, anchor]] -= constraint.dual_value * np.array([1, -1])
            w, anchors = u.value, [*anchors, v]
    assert learner.anchors.tolist() == anchors


def test_the_saved_dual_is_in_the_unit_of_the_whole_graph():
    def dual(other_weight):
        learner = sl.PProjection(sl.Graph.from_edges([0, 1, 3], [1, 2, 4], [1, 1, other_weight]), 1.5)
        learner.run([0, 2], ["a", "b"])
        return learner.state().arrays["dual"]

    assert dual(1).any() and np.allclose(dual(8), dual(1) / 16)


@pytest.mark.parametrize("p", [1.02, 1.4, 1.9])
@pytest.mark.parametrize("unit", [1, 1e-200])
def test_superposed_flows_bound_the_p_resistance_closely(p, unit):
    a, b, weights = random_graph(0, 40, 50, weighted=True).edges()
    graph = sl.Graph.from_edges(np.r_[a, 40], np.r_[b, 41], unit * np.r_[weights, 1])
    superposition = nearest.Superposition(graph, p, 1)
    pairs = np.random.default_rng(0).permutation(40)[:12].reshape(6, 2)
    lower, upper = np.transpose([superposition.between(*pair, ground=pairs[0, 0]) for pair in pairs])
    exact = sl.resistance(graph, *pairs.T, p)
    assert (lower <= exact).all() and (exact <= upper).all() and np.median(lower / exact) > 0.9


def test_most_anchors_are_ruled_out_without_an_exact_solve():
    graph = sl.knn_graph(np.random.default_rng(0).normal(size=(200, 5)), 4)
    rows, given = np.arange(10, dtype=np.int32), list(range(10, 18))
    with mock.patch.object(nearest, "between_rows", wraps=nearest.between_rows) as exact:
        found = nearest.NearestAnchor(graph, 1.4, 1).nearest(rows, given)
    assert exact.call_count < 16  # of 80 pairs
    assert np.array_equal(found - 10, sl.resistance(graph, rows[:, None], np.array(given), 1.4).argmin(axis=1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_two_classes_share_a_projection_and_more_share_the_threads(n_classes, monkeypatch):
    graph, order = random_graph(0, 30, 40, weighted=True), np.arange(8)
    alone = sl.PProjection(graph, 1.5, n_jobs=1)
    alone.run(order, order % n_classes)
    monkeypatch.setattr(anchors, "FEW_EDGES", 0)
    shared = sl.PProjection(graph, 1.5)
    with mock.patch.object(anchors.Projection, "apply", autospec=True, side_effect=anchors.Projection.apply) as apply:
        shared.run(order, order % n_classes)
    assert (apply.call_count == len(shared.anchors) - 1) == (n_classes == 2)
    assert np.allclose(shared.predict_many().scores, alone.predict_many().scores)
