"""The shortcuts and safeguards of the Laplacian learners, one at a time."""

import numpy as np
import pytest
from games import weighted_path

import spinelearn as sl
from spinelearn.learners.laplacian import conditioned, precision
from spinelearn.learners.laplacian.conditioned import ConditionedField


def fresh_scores(graph, labels):
    known = np.flatnonzero(labels >= 0)
    return sl.label(graph, known, labels[known], "harmonic").scores


def test_a_large_solve_starts_rough_and_goes_on_only_for_close_calls(solves, monkeypatch):
    monkeypatch.setattr(precision, "CHEAP_SIZE", 0)
    sl.label(sl.generators.barbell(100)[0], [0, 199], [0, 1], "harmonic")
    assert [solve.error for solve in solves] == [precision.FIRST_ERROR]
    tied = sl.label(sl.generators.grid(21, 21)[0], [0, 440], [1, 0], "harmonic").labels.reshape(21, 21)
    assert solves[-1].error == precision.LAST_ERROR and not np.fliplr(tied).diagonal().any()


def test_a_conditioned_field_equals_a_fresh_one_or_says_that_it_cannot(monkeypatch):
    monkeypatch.setattr(conditioned, "CAPACITY", 3)
    graph, labels = sl.generators.grid(15, 15)[0], np.full(225, -1, np.int32)
    labels[[0, 224]] = 0, 1
    field = ConditionedField(graph, labels, 2, 1)
    labels[[50, 170, 99]] = 1, 0, 1
    assert field.catch_up(labels, 100)
    assert np.allclose(field.scores(100, [])[0], fresh_scores(graph, labels)[100], atol=1e-6)
    for row, code in (0, 1), (7, 0), (7, 2):  # a changed label; one too many; a new class
        changed = labels.copy()
        changed[row] = code
        monkeypatch.setattr(conditioned, "CAPACITY", 3 if (row, code) == (7, 0) else 4)
        assert not field.catch_up(changed, 100)


def test_a_conditioned_field_gives_up_where_a_pivot_cancels():
    labels = np.array([0, -1, -1, -1, -1, 1], np.int32)
    field = ConditionedField(weighted_path([1, 1e10, 1, 1, 1]), labels, 2, 1)
    labels[[1, 2]] = 0, 1
    assert not field.catch_up(labels, 3)


def long_game(learner):
    """Trials on a path, for which pushing is hopeless while labels are few."""
    order = np.random.default_rng(0).permutation(learner.graph.n_vertices)[:40]
    return learner.run(order, order // 700 % 2)


def test_early_trials_share_one_factor_and_their_solves(solves):
    learner = sl.Harmonic(sl.generators.path(20_000)[0])
    long_game(learner)
    assert 2 <= len(solves) <= 12
    assert learner._push.total_work < 6e6  # after a failure, pushing rests


def test_a_close_call_of_the_conditioned_field_is_solved_afresh():
    for ends in "ab", "ba":
        learner = sl.Harmonic(sl.generators.path(3001)[0])
        learner.learn_many([0, 3000], list(ends))
        learner.learn_one(1, ends[0])
        learner.learn_one(2999, ends[1])
        learner.learn_one(2999, ends[1])
        assert learner.predict_one(1500) == "a"
    later = sl.Harmonic(sl.generators.path(3001)[0])
    assert later.run([0, 3000, 1500], ["b", "a", "a"]).predictions[2] == "a"


def test_pushing_is_selective_and_over_relaxed():
    graph, labels = sl.generators.grid(60, 60)
    order = np.random.default_rng(0).permutation(3600)[:300]
    learner = sl.Harmonic(graph)
    learner.learn_many(order[:40], labels[order[:40]])
    learner.run(order[40:], labels[order[40:]])
    assert learner._push.total_work < 8.1e6


def test_weights_of_any_range_are_solved_one_range_at_a_time():
    weights = np.ones(1999)
    weights[[0, -1]] = 1e-250, 3e-250
    weights[1:-1:2] = 1e50
    learner = sl.Harmonic(weighted_path(weights))
    assert learner.run([0, 1999, 1000], [0, 1, 0]).predictions[2] == 1
    assert np.allclose(sl.label(weighted_path(weights), [0, 1999], [0, 1], "harmonic").scores[1:-1, 1], 0.75)


def by_elimination(weights, known, values):
    """Remove the free vertices one by one. Nothing is subtracted, so weights of any range stay accurate."""
    weights, free = weights.copy(), [v for v in range(len(weights)) if v not in known]
    steps = {}
    for v in free:
        steps[v] = weights[v] / weights[v].sum()
        weights += np.outer(weights[:, v], steps[v])
        weights[:, v] = weights[v] = 0
        np.fill_diagonal(weights, 0)
    scores = np.zeros(len(weights))
    scores[known] = values
    for v in reversed(free):
        scores[v] = steps[v] @ scores
    return scores


def test_a_mesh_with_weights_over_200_decades(monkeypatch):
    a, b, _ = sl.generators.grid(16, 16)[0].edges()
    graph = sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-100, 100, len(a)))
    known, labels = [0, 15, 100, 240, 255], [0, 1, 0, 1, 0]
    expected = by_elimination(graph.adjacency.toarray(), known, labels)
    assert np.allclose(sl.label(graph, known, labels, "harmonic").scores[:, 1], expected, atol=1e-8)
    monkeypatch.setattr(ConditionedField, "__init__", lambda *_: pytest.fail("one factor cannot span these weights"))
    for row in range(1, 250, 31):
        learner = sl.Harmonic(graph)
        learner.learn_many(known, labels)
        assert learner.predict_one(row) == round(expected[row])


def test_a_lone_vertex_follows_its_own_observations():
    assert sl.label(np.zeros((1, 1)), [0] * 3, ["b", "a", "b"], "regularized").scores[0] == pytest.approx(
        [-1 / 3, 1 / 3]
    )


def test_alpha_zero_is_the_nearest_label():
    assert "".join(sl.label(sl.generators.path(6)[0], [0, 5], ["b", "a"], "consistency", alpha=0).labels) == "bbbaaa"


def test_the_spectral_transducer_ranks_a_components_absent_classes_last():
    scores = sl.label(sl.Graph.from_edges([0, 2], [1, 3]), range(4), list("abcd"), "spectral-transducer").scores
    assert scores[0] == pytest.approx([1, -1, -1, -1])
