"""From scores to labels: ties, and components that need no scores."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from games import loop, random_graph, random_stream

import spinelearn as sl
from spinelearn.learners.base.problem import Problem

NO_PROBABILITIES = [method for method, kind in sl.METHODS.items() if not kind.traits.probabilities]


@pytest.mark.parametrize("method", NO_PROBABILITIES)
def test_unreachable_rows_are_neutral(method):
    connected, truth = sl.generators.block_model([15] * 4, 0.5, 0.02)
    graph = sp.block_diag([connected.adjacency, np.ones((5, 5))])
    known = np.arange(0, 60, 4)
    prediction = sl.label(graph, known, truth[known], method, **{"p": 2} if method == "p-projection" else {})
    reached, unreachable = prediction.scores[:60], prediction.scores[60:]
    assert np.ptp(unreachable) == 0
    for column in range(4):
        assert unreachable[0, 0] <= np.quantile(reached[:, column], 0.9)
    if method in ("gaussian-field", "perceptron", "pounce"):  # whose scores are mostly negative
        assert unreachable[0, 0] <= np.median(reached, axis=0).min()


@pytest.mark.parametrize("method", ["gaussian-field", "pounce"])
def test_a_component_of_one_class_scores_against_the_others(method):
    graph = sl.Graph.from_edges([0, 1, 3], [1, 2, 4])
    scores = sl.label(graph, [0, 2, 3], ["a", "b", "c"], method).scores
    assert scores[4].tolist() == [-1, -1, 1] and scores[1, 2] == -1


@pytest.mark.parametrize("method", ["poisson", "gaussian-field", "consistency", "harmonic", "pounce"])
@pytest.mark.parametrize("faint", [1e-6, 1e-9, 1e-12])
@pytest.mark.parametrize("n", [8, 400])
def test_a_faint_leaf_makes_no_ties(method, faint, n):
    graph = sl.Graph.from_edges([*range(n - 1), 0], [*range(1, n), n], [1] * (n - 1) + [faint])
    known = [0, n - 1] if method != "poisson" else [0, n - 1, n]
    labels = sl.label(graph, known, ["a", "b", "a"][: len(known)], method).labels
    assert "".join(labels[:n]) == "a" * (n // 2) + "b" * (n // 2)


def exact_poisson_labels(weights, known, classes):
    """By elimination in rational numbers."""
    n, k = len(weights), max(classes) + 1
    w = np.array([[Fraction(x) for x in row] for row in weights])
    sources = np.full((n, k), Fraction(0))
    sources[known] = np.eye(k, dtype=int)[classes] - [Fraction(int(c), len(known)) for c in np.bincount(classes)]
    system = np.hstack([np.diag(w.sum(axis=1)) - w, sources])[1:, 1:]
    for i in range(n - 1):
        system[i] /= system[i, i]
        others = np.arange(n - 1) != i
        system[others] -= np.outer(system[others, i], system[i])
    potentials = np.vstack([sources[:1] * 0, system[:, n - 1 :]])
    return (potentials - w.sum(axis=1) @ potentials / w.sum()).argmax(axis=1)


@pytest.mark.usefixtures("either_engine")
@pytest.mark.parametrize("bridge", [2.0**-30, 2.0**-50])
@pytest.mark.parametrize("seed", range(3))
def test_poisson_is_exact_beside_a_faint_bridge(bridge, seed):
    weights = sp.block_diag(
        [np.ones((4, 4)) - np.eye(4), random_graph(seed, 14, 10, weighted=True).adjacency]
    ).toarray()
    weights[3, 4] = weights[4, 3] = bridge
    known, classes = [0, 1, 5, 9, 12, 16], [0, 0, 1, 2, 1, 2]
    expected = exact_poisson_labels(weights, known, classes)
    expected[known] = classes
    assert sl.label(weights, known, classes, "poisson").labels.tolist() == expected.tolist()


def test_poisson_keeps_a_true_tie_among_uneven_weights():
    graph = sl.Graph.from_edges(range(4), range(1, 5), [0.3, 7e-9, 7e-9, 0.3])
    for ends in "ab", "ba":
        assert sl.label(graph, [0, 4], list(ends), "poisson").labels[2] == "a"


SEPARABLE = ["poisson", "regularized", "gaussian-field", "consistency", "spectral-transducer", "mincut"]


@pytest.mark.parametrize("method", SEPARABLE)
def test_a_trial_in_a_small_component_solves_only_that(method, monkeypatch):
    graph = random_graph(0, 72, 60, weighted=True, components=12)
    vertices, labels = random_stream(graph, 0, length=60)
    whole = sl.make_learner(graph, method)
    expected = []
    for vertex, label in zip(vertices, labels):
        expected += whole.predict_many([vertex]).labels.tolist()
        whole.learn_one(vertex, label)

    sizes, build = [], Problem.__init__
    monkeypatch.setattr(
        Problem, "__init__", lambda self, graph, *args: sizes.append(graph.n_vertices) or build(self, graph, *args)
    )
    assert loop(sl.make_learner(graph, method), vertices, labels) == expected
    assert set(sizes) == {6}


def test_an_answer_is_kept_until_the_labels_change():
    class Counting(sl.ScoredLearner):
        fits = 0

        def _scores(self, problem):
            self.fits += 1
            return problem.graph.adjacency @ problem.scatter(problem.one_hot)

    learner = Counting(sl.generators.path(4)[0])
    learner.learn_many([0, 3], ["a", "b"])
    assert [learner.predict_one(1), learner.predict_one(2), len(learner.predict_many()), learner.fits] == [
        "a",
        "b",
        4,
        1,
    ]
    learner.learn_one(0, "c")
    assert (learner.predict_one(1), learner.fits) == ("c", 2)


def test_each_component_has_its_own_scale_for_ties():
    graph = sl.Graph.from_edges([0, 1, 2, 4], [1, 2, 3, 5], [1, 1, 1, 1e-12])
    assert "".join(sl.label(graph, [0, 3, 4, 5], list("abab"), "poisson", priors=[1, 1]).labels) == "aabbab"

    class Scaled(sl.ScoredLearner):
        def _scores(self, problem):
            return problem.graph.adjacency @ problem.scatter(problem.one_hot)

    learner = Scaled(sl.Graph.from_edges([0, 1, 2, 4], [1, 2, 3, 5], [1, 1, 1, 1e12]))
    learner.learn_many([0, 3, 4, 5], list("abab"))
    assert "".join(learner.predict_many().labels) == "aabbab"


def test_poisson_is_accurate_far_from_a_faint_labelled_leaf():
    a, b, _ = sl.generators.grid(20, 30)[0].edges()
    graph = sl.Graph.from_edges([*a, 0], [*b, 600], [1] * len(a) + [1e-13])
    stronger = sl.Graph.from_edges([*a, 0], [*b, 600], [1] * len(a) + [1e-4])
    faint, clear = (sl.label(g, [5, 590, 600], [0, 1, 0], "poisson").scores[:600] for g in (graph, stronger))
    assert np.allclose(faint, clear, atol=1e-5)
