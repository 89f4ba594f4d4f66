"""PProjection against Pounce and Figure 5.2."""

import numpy as np
import pytest
from games import random_graph, random_stream

import spinelearn as sl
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
