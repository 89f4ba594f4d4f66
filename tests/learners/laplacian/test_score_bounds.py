"""Bounds on the harmonic scores of a stretch of trials, and the runs that use them."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn.learners.laplacian import conditioned, random_walk
from spinelearn.learners.laplacian.conditioned import ScoreBounds


def awkward_graph(seed):
    """Leaves, a faint bridge to a long path, and two more components."""
    rng = np.random.default_rng(seed)
    a, b, _ = sl.generators.grid(15, 15)[0].edges()
    path = np.arange(260, 329)
    a = np.r_[a, np.arange(225, 260), path, 0, 330, 331, 333]
    b = np.r_[b, rng.integers(225, size=35), path + 1, 260, 331, 332, 334]
    weights = 1e-200 * np.where((a == 0) & (b == 260), 1e-3, rng.uniform(0.5, 2, len(a)))
    return sl.Graph.from_edges(a, b, weights), rng


def fresh(graph, labels):
    known = np.flatnonzero(labels >= 0)
    return sl.label(graph, known, labels[known], "harmonic")


@pytest.mark.parametrize("error", [1e-4, 1e-2, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_bounds_hold_however_rough_the_solve(seed, error, monkeypatch):
    monkeypatch.setattr(conditioned, "ROUGH_ERROR", error)
    graph, rng = awkward_graph(seed)
    labels = np.full(graph.n_vertices, -1, np.int32)
    labels[rng.choice(260, 30, replace=False)] = np.arange(30) % 3
    upcoming = np.r_[rng.choice(260, seed), np.flatnonzero(labels >= 0)[:seed]].astype(np.int32)
    bounds = ScoreBounds(graph, labels, 3, upcoming, 1)
    assert error > 1e-4 or np.median(bounds.slack) < 0.3
    labels[upcoming] = rng.integers(3, size=len(upcoming))
    exact = fresh(graph, labels)
    assert (np.ptp(exact.scores - bounds.lower, axis=1) <= bounds.slack + 1e-10).all()
    for row in np.flatnonzero(labels[:330] < 0)[::25]:
        assert bounds.winner(labels, row, 1e-9) == exact.codes[row]


def test_a_tie_has_no_winner():
    labels = np.array([0, *[-1] * 199, 1], np.int32)
    bounds = ScoreBounds(sl.generators.path(201)[0], labels, 2, np.array([100], np.int32), 1)
    assert [bounds.winner(labels, row, 1e-9) for row in (99, 100, 101)] == [0, None, 1]


@pytest.mark.parametrize("solve_cost", [0, 300, 1e6])
@pytest.mark.parametrize("learner", [sl.Harmonic, sl.SupportTree])
def test_a_run_within_bounds_predicts_as_single_trials_do(learner, solve_cost, monkeypatch):
    graph, rng = awkward_graph(0)
    order = rng.integers(graph.n_vertices, size=300)
    truth = np.where(rng.random(300) < 0.2, rng.integers(3, size=300), order // 80 % 3)
    single = learner(graph)
    expected = []
    for vertex, label in zip(order.tolist(), truth.tolist()):
        expected.append(single.predict_one(vertex))
        single.learn_one(vertex, label)

    monkeypatch.setattr(random_walk, "STRETCH", 0.5)
    monkeypatch.setattr(random_walk, "SHORTEST_STRETCH", 1)
    monkeypatch.setattr(random_walk, "MOST_UNDECIDED", 2)
    runner = learner(graph)
    runner._pusher().solve_cost = solve_cost
    assert runner.run(order, truth).predictions.tolist() == expected


def test_bounds_save_most_of_the_pushing_unless_they_decide_too_little(monkeypatch):
    rng = np.random.default_rng(0)
    labels = np.arange(6000) % 2
    graph = sl.knn_graph(rng.normal(size=(6000, 6)) + 1.5 * labels[:, None], 10)

    def work():
        learner = sl.Harmonic(graph)
        learner.learn_many(np.arange(300), labels[:300])
        learner._pusher().solve_cost /= 5
        learner.run(np.arange(300, 450), labels[300:450])
        return learner._push.total_work

    bounded = work()
    monkeypatch.setattr(random_walk, "MOST_UNDECIDED", 0)
    assert bounded < work() / 3
