"""Committee against its reference, and on real graphs."""

import numpy as np
import pytest
from games import random_graph, random_stream
from shared_data import real_graph

import spinelearn as sl
from spinelearn import generators, reference


def same_game(ours, theirs, vertices, labels):
    assert ours.run(vertices, labels).predictions.tolist() == theirs.run(vertices, labels).predictions.tolist()
    assert ours.predict_many().labels.tolist() == theirs.predict_many().labels.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_committee_matches_the_reference(seed):
    graph = random_graph(seed, 200, 300, weighted=seed % 2, components=1 + seed // 2)
    same_game(sl.Committee(graph, 5, seed), reference.Committee(graph, 5, seed), *random_stream(graph, seed))


def test_the_first_spine_takes_over_from_a_misled_vote():
    graph = generators.star(600)[0]
    learner, twin = sl.Committee(graph), reference.Committee(graph)
    labels = np.empty(600, int)
    labels[learner.orders[0]] = np.arange(600) // 300  # simple on the first spine, and on no other
    fallback = sl.Spine(graph)
    assert np.array_equal(fallback.order, learner.orders[0])
    order = np.random.default_rng(0).permutation(600)
    trials = learner.run(order, labels[order])
    assert trials.mistakes <= 2 * fallback.run(order, labels[order]).mistakes + 9 < 40
    assert learner.state().arrays["deficit"] > 8
    assert trials.predictions.tolist() == twin.run(order, labels[order]).predictions.tolist()


def test_the_committee_is_as_accurate_as_exact_online_harmonic_prediction():
    harmonic = {"cora": 17.1, "citeseer": 29.2, "pubmed": 19.0, "polblogs": 5.7, "email_eu_core": 37.6}
    rates = {}
    for name in [*harmonic, "mnist_10nn"]:
        adjacency, labels = real_graph(name)
        orders = [np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0)) for seed in range(5)]
        rates[name] = 100 * np.mean([sl.Committee(adjacency).run(o, labels[o]).wrong.mean() for o in orders])
    excess = [rates[name] - rate for name, rate in harmonic.items()]
    assert max(excess) <= 1 and np.mean(excess) < 0 and rates["mnist_10nn"] <= 2.8


@pytest.mark.parametrize("weighted", [False, True])
def test_hubs_that_are_asked_about_often_keep_exact_totals(weighted):
    rng = np.random.default_rng(0)
    hubs, leaves = np.repeat([0, 1, 2], 300), np.concatenate([rng.permutation(400)[:300] + 3 for _ in range(3)])
    graph = sl.Graph.from_edges(hubs, leaves, rng.uniform(0.1, 9, 900) if weighted else None, vertices=range(405))
    learner = sl.Committee(graph, n_trees=2)
    learner.learn_many([403, 404], [0, 1])
    for trial in range(1500):  # leaves change their labels, and the early classes are left on isolated vertices only
        learner.learn_many([rng.integers(3, 60)], [trial // 500 + rng.integers(2)])
        learner.predict_one(trial % 2)
    assert learner._kernel.hubs_with_totals == [0, 1]
    scanning = sl.Committee.restore(learner.state())
    assert np.allclose(learner.predict_many().scores, scanning.predict_many().scores, rtol=1e-12, atol=0)
    assert scanning._kernel.hubs_with_totals == []


def test_the_spines_of_a_tree_differ():
    assert len(np.unique(sl.Committee(generators.tree(200)[0]).orders, axis=0)) == 16


@pytest.mark.parametrize("threads", [3, 8])
def test_the_spines_ignore_the_number_of_threads(threads, monkeypatch):
    graph = generators.grid(70, 70)[0]
    expected = sl.Committee(graph, n_jobs=1).orders
    monkeypatch.setattr("spinelearn.learners.spines.committee.thread_count", lambda n_jobs: threads)
    assert np.array_equal(sl.Committee(graph).orders, expected)


def test_all_spines_but_the_first_stray_from_the_strong_tree():
    cycle = sl.Graph.from_edges(range(50), np.roll(range(50), -1), [1] * 49 + [0.9])
    ends = [frozenset(order[[0, -1]]) for order in sl.Committee(cycle).orders]
    assert ends[0] == {0, 49} and len(set(ends)) > 8


@pytest.mark.parametrize("labels", ["ab", "ba"])
def test_votes_that_differ_by_rounding_alone_are_tied(labels):
    learner = sl.Committee(sl.Graph.from_edges([0, 1], [1, 2], [1, 1 + 1e-12]))
    learner.learn_many([0, 2], list(labels))
    assert learner.predict_one(1) == "a"


def test_a_label_that_is_given_twice_in_a_row_is_two_trials():
    graph = random_graph(0, 200, 300)
    vertices, labels = (np.repeat(column, 2) for column in random_stream(graph, 0, length=60))
    ours, theirs = sl.Committee(graph), reference.Committee(graph)
    for vertex, label in zip(vertices, labels):
        ours.learn_one(vertex, label)
        theirs.learn_one(vertex, label)
        assert ours.state().arrays["deficit"] == theirs.state().arrays["deficit"]


@pytest.mark.parametrize("noise", [0, 0.02, 0.5])
def test_blocks_that_share_one_code_change_no_prediction(noise, monkeypatch):
    graph, truth = sl.generators.grid(40, 41)
    rng = np.random.default_rng(0)
    vertices = rng.integers(len(truth), size=4000)
    labels = truth[vertices] + (rng.random(4000) < noise)
    plain = sl.Committee(graph).run(vertices, labels)
    monkeypatch.setattr("spinelearn.learners.spines.committee.CACHED_VERTICES", 0)
    assert sl.Committee(graph).run(vertices, labels).predictions.tolist() == plain.predictions.tolist()
