"""NoisySpine against enumeration, the oracle and its reference."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from games import loop, random_graph, random_stream
from scipy.optimize import brentq
from shared_data import oracle

import spinelearn as sl
from spinelearn import generators, reference


def path(n):
    return generators.path(n)[0]


def same_game(ours, theirs, vertices, labels):
    assert ours.run(vertices, labels).predictions.tolist() == theirs.run(vertices, labels).predictions.tolist()
    assert ours.predict_many().labels.tolist() == theirs.predict_many().labels.tolist()


def enumerated(n, alpha, beta, vertices, labels):
    """P(u_i = +1) under (4.8)."""
    u = np.array(list(product((1, -1), repeat=n)))
    cuts, errors = (u[:, 1:] != u[:, :-1]).sum(axis=1), (u[:, vertices] != labels).sum(axis=1)
    weight = alpha**cuts * (1 - alpha) ** (n - 1 - cuts) * beta**errors * (1 - beta) ** (len(labels) - errors)
    return weight @ (u == 1) / weight.sum()


@pytest.mark.parametrize("kind", [sl.NoisySpine, reference.NoisySpine])
@pytest.mark.parametrize("n", range(1, 12))
def test_posteriors_match_enumeration(kind, n):
    rng = np.random.default_rng(n)
    alpha, beta = rng.uniform(0.01, 0.45, 2)
    vertices, labels = rng.integers(n, size=12), np.array([1, -1, *rng.choice([1, -1], 10)])
    expected = enumerated(n, alpha, beta, vertices, labels)
    for feed in "run", "learn_many":
        learner = kind(path(n), alpha=alpha, beta=beta)
        getattr(learner, feed)(vertices, labels)
        assert np.allclose(learner.predict_many().scores[:, 1], expected, rtol=1e-11, atol=0)
        assert np.allclose([learner.predict_proba_one(v)[1] for v in range(n)], expected, rtol=1e-11, atol=0)


@pytest.mark.parametrize("name", ["noiseless", "basic", "repeated_contradictory", "extreme"])
def test_posteriors_match_the_oracle(name):
    case = oracle(f"spine_posterior_{name}")
    learner = sl.NoisySpine(case["graph"], **case["parameters"])
    for (vertex, label), before in zip(case["labels"], case["expected"]["prob_plus_before_each_observation"]):
        if len(learner.classes) == 2:
            assert learner.predict_proba_one(vertex)[1] == pytest.approx(before, abs=1e-14)
        learner.learn_one(vertex, label)
    assert np.allclose(learner.predict_many().scores[:, 1], case["expected"]["prob_plus"], rtol=0, atol=1e-14)


@pytest.mark.parametrize("seed", range(6))
def test_noisy_spine_matches_the_reference(seed):
    graph = random_graph(seed, 70 + 31 * seed, 60, components=1 + seed % 3)
    ours, theirs = sl.NoisySpine(graph), reference.NoisySpine(graph)
    same_game(ours, theirs, *random_stream(graph, seed, classes=2 + seed // 2))
    assert np.allclose(ours.predict_many().scores, theirs.predict_many().scores, atol=1e-10)


@pytest.mark.parametrize("alpha", [1e-12, 1e-4, 0.1, 0.49])
@pytest.mark.parametrize("classes", [2, 4])
def test_theorem_4_4_1_the_noiseless_vote_is_the_nearest_neighbour_at_any_distance(alpha, classes):
    rng = np.random.default_rng(classes)
    graph = path(20_000)
    vertices, labels = rng.permutation(20_000)[:300], rng.integers(classes, size=300)
    same_game(sl.NoisySpine(graph, alpha=alpha, beta=0), sl.Spine(graph), vertices, labels)


def test_a_long_path_splits_in_the_middle():
    graph, truth = generators.path(100_000)
    assert np.array_equal(sl.label(graph, [0, 99_999], [0, 1], method="noisy-spine").labels, truth)


def test_no_underflow_after_ten_million_observations():
    rng = np.random.default_rng(0)
    truth = np.arange(37) // 3 % 2
    vertices = rng.integers(37, size=10**7)
    learner = sl.NoisySpine(path(37))
    trials = learner.run(vertices, truth[vertices] ^ (rng.random(10**7) < 0.1))
    assert trials.mistakes / 10**7 == pytest.approx(0.1, abs=0.001)
    assert np.allclose(learner.predict_many().scores[:, 1], truth)


@pytest.mark.parametrize("bad", [{"alpha": 0}, {"alpha": 0.5}, {"beta": -0.1}, {"beta": np.nan}, {"tree": "oak"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sl.NoisySpine(path(3), **bad)


def test_classes_that_arrive_one_by_one_give_the_posteriors_of_a_batch():
    graph = random_graph(0, 100, 50, components=2)
    vertices, labels = np.random.default_rng(0).integers(100, size=120), np.arange(120) // 10
    online, batch = sl.NoisySpine(graph), sl.NoisySpine(graph)
    assert loop(online, vertices, labels) == sl.NoisySpine(graph).run(vertices, labels).predictions.tolist()
    batch.learn_many(vertices, labels)
    assert np.allclose(online.predict_many().scores, batch.predict_many().scores, rtol=1e-10, atol=0)


def test_many_classes_need_no_array_of_their_own():
    vertices = np.arange(0, 50_000, 25)
    tracemalloc.start()
    top = sl.label(path(50_000), vertices, vertices, "noisy-spine").top(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * 50_000  # the scores would take 16,000 bytes a vertex
    assert top.labels[1005].tolist() == [1000, 1025]


@pytest.mark.parametrize(("alpha", "beta"), [(0.02, 0.1), (1e-9, 0.3), (0.3, 0.01), (0.001, 0.48)])
@pytest.mark.parametrize("n_labels", [30, 1500])
def test_among_many_classes_each_has_its_posterior_against_the_rest(alpha, beta, n_labels):
    rng = np.random.default_rng(n_labels)
    vertices = rng.integers(1000, size=n_labels)
    labels = np.where(rng.random(n_labels) < 0.7, vertices // 200, rng.integers(12, size=n_labels))
    prediction = sl.label(path(1000), vertices, labels, "noisy-spine", alpha=alpha, beta=beta)
    against_rest = [
        sl.label(path(1000), vertices, labels == c, "noisy-spine", alpha=alpha, beta=beta).scores[:, 1]
        for c in prediction.classes
    ]
    assert np.allclose(prediction.scores, np.transpose(against_rest / np.sum(against_rest, axis=0)), rtol=1e-10, atol=0)


@pytest.mark.parametrize("grown", [False, True])
def test_the_top_classes_are_those_of_the_scores(grown):
    graph = random_graph(0, 3000, 100, components=40)
    learner = sl.NoisySpine(graph, alpha=0.45)
    rng = np.random.default_rng(0)
    learner.run(rng.integers(2000, size=100), rng.integers(30, size=100))
    if grown:
        learner.add_edges(range(2990, 3010), rng.integers(3000, size=20))
    prediction = learner.predict_many(rng.permutation(learner.graph.n_vertices))
    assert prediction.labels.tolist() == [learner.predict_one(v) for v in prediction.vertices]
    reached = prediction.codes >= 0
    top, scores = prediction.top(4), prediction.scores[reached]
    columns = prediction.classes.searchsorted(top.labels.data[reached])
    for v, expected in zip(prediction.vertices[reached][:200], scores):
        assert np.allclose(list(learner.predict_proba_one(v).values()), expected)
    assert np.allclose(top.scores[reached], -np.sort(-scores)[:, :4]) and np.allclose(scores.sum(axis=1), 1)
    assert np.allclose(top.scores[reached], np.take_along_axis(scores, columns, axis=1))


def test_two_classes_share_one_stack():
    learner = sl.NoisySpine(path(50_000))
    learner.learn_one(0, "a")
    tracemalloc.start()
    learner.learn_one(1, "b")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 50_000


def test_hundreds_of_observations_of_one_vertex_all_count():
    vertices, labels = np.repeat([0, 2], [200, 150]), np.repeat([1, -1], [200, 150])
    learner = sl.NoisySpine(path(3), alpha=0.1, beta=0.495)
    learner.run(vertices, labels)
    assert np.allclose(learner.predict_many().scores[:, 1], enumerated(3, 0.1, 0.495, vertices, labels), rtol=1e-11)


def test_a_class_has_no_chance_in_a_component_that_lacks_it():
    prediction = sl.label(sl.Graph.from_edges([0, 2], [1, 3]), [0, 2], ["a", "b"], "noisy-spine")
    assert prediction.scores.tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize("beta", [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4])
def test_a_label_that_its_two_neighbours_cancel_goes_to_the_tie_rule(beta):
    half_odds = np.sqrt((1 - beta) / beta)
    alpha = (1 - beta - half_odds / (1 + half_odds)) / (1 - 2 * beta)
    for shift, expected in (-1e-9, "b"), (0, "b"), (1e-9, "a"):
        learner = sl.NoisySpine(path(3), alpha=alpha + shift, beta=beta)
        learner.learn_many([0, 1, 2], ["b", "a", "b"])
        assert learner.predict_one(1) == expected


def test_a_close_call_among_three_classes_goes_to_the_likeliest():
    def fitted(alpha):
        learner = sl.NoisySpine(path(7), alpha=alpha, beta=0.2)
        learner.learn_many([1, 1, 1, 1, 5, 6], list("bcbcab"))
        return learner

    def lead(alpha):
        chances = fitted(alpha).predict_proba_one(3)
        return chances["a"] - chances["b"]

    crossing = brentq(lead, 0.01, 0.45, xtol=1e-15)
    for alpha in crossing - 1e-9, crossing + 1e-9:
        assert fitted(alpha).predict_one(3) == ("a" if lead(alpha) > 0 else "b")


@pytest.mark.parametrize("beta", [0, 0.1, 0.4])
@pytest.mark.parametrize("n_labels", [4, 60, 900])
def test_sweeps_agree_with_windows(monkeypatch, beta, n_labels):
    rng = np.random.default_rng(0)
    tails = np.flatnonzero(np.arange(599) % 70)
    learner = sl.NoisySpine(sl.Graph.from_edges(tails, tails + 1), beta=beta)
    learner.learn_many(rng.choice(tails, n_labels), np.arange(n_labels) % 4)
    swept = learner.predict_many()
    monkeypatch.setattr("spinelearn.learners.spines.noisy_spine.FEW_CLASSES", 0)
    windowed = learner.predict_many()
    assert isinstance(swept._scores, np.ndarray) and not isinstance(windowed._scores, np.ndarray)
    assert np.array_equal(swept.codes, windowed.codes)
    assert np.allclose(swept.scores, windowed.scores, rtol=0, atol=1e-11)
