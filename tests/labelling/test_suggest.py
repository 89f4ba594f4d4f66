"""`suggest`: what a batch may hold, what it finds, and what it is worth."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

import spinelearn as sl
from spinelearn.labelling.embedding import embed_features


def paths(*sizes):
    """A component for each size, and the component of each vertex."""
    component = np.repeat(np.arange(len(sizes)), sizes)
    low = np.flatnonzero(component[1:] == component[:-1])
    return sl.Graph.from_edges(low, low + 1, vertices=range(len(component))), component


@pytest.mark.parametrize("method", sl.METHODS)
def test_every_learner_asks_about_each_clique_and_never_twice(method):
    graph, truth = sl.generators.cliques(4, 8)
    learner = sl.make_learner(graph, method)
    first = learner.suggest(4)
    assert sorted(first // 8) == [0, 1, 2, 3]
    learner.learn_many(first, truth[first])
    assert sorted([*first, *learner.suggest(28)]) == list(range(32))


def test_suggested_labels_beat_twice_as_many_random_ones():
    pixels, digits = load_digits(return_X_y=True)
    graph = sl.knn_graph(pixels, k=10)
    learner = sl.Auto(graph)
    for _ in range(3):
        batch = learner.suggest(10)
        learner.learn_many(batch, digits[batch])
    draws = [np.random.default_rng(seed).choice(len(digits), 60, replace=False) for seed in range(4)]
    at_random = np.mean([sl.label(graph, known, digits[known]).labels == digits for known in draws])
    assert np.mean(learner.predict_many().labels == digits) > at_random


@pytest.mark.parametrize("third", [33, 100])
def test_it_asks_where_the_learner_is_unsure(third):
    learner = sl.Harmonic(sl.generators.path(3 * third + 1)[0])
    learner.learn_many([0, 2 * third, 3 * third], ["a", "a", "b"])
    assert 2.2 * third < learner.suggest(1)[0] < 2.8 * third


def test_a_vertex_is_less_typical_near_a_border_as_well_as_on_it():
    points = np.eye(2, dtype=np.float32)[np.arange(20) // 10]
    typicality = embed_features(sl.generators.path(20)[0], points, 1).typicality
    assert typicality[9] < typicality[7] < typicality[2]


def test_it_finds_a_class_that_no_label_has_reached():
    graph, truth = sl.generators.block_model([300, 300, 80], 0.15, 0.002)
    learner = sl.Auto(graph)
    known = np.arange(0, 600, 60)
    learner.learn_many(known, truth[known])
    assert 2 in truth[learner.suggest(2)]


def test_unreached_components_come_first_but_crumbs_do_not():
    graph, component = paths(3000, 100, 150, 2, 1, 1)
    learner = sl.Poisson(graph)
    learner.learn_many([0, 1, 2, 3], ["a", "a", "b", "b"])
    assert component[learner.suggest(5)].tolist() == [2, 1, 0, 0, 0]


def test_a_batch_spreads_over_a_mesh():
    places = np.column_stack(np.divmod(sl.Harmonic(sl.generators.grid(100, 100)[0]).suggest(9), 100))
    everywhere = np.column_stack(np.divmod(np.arange(10_000), 100))
    distances = np.linalg.norm(everywhere[:, None] - places, axis=2).min(axis=1)
    assert distances.mean() < 15.5  # a square pattern has 12.8, and random places 19


def test_features_tell_what_the_edges_do_not():
    truth = np.repeat(np.arange(5), [200, 100, 50, 25, 25])
    features = 10 * np.eye(5)[truth] + np.random.default_rng(0).normal(size=(400, 5))
    graph = sl.Graph.from_edges([0], [1], vertices=range(400))
    assert sorted(truth[sl.Auto(graph, features=features).suggest(5)]) == [0, 1, 2, 3, 4]


def test_among_limits_the_choice_and_passes_over_labels():
    learner = sl.Auto(sl.generators.path(6)[0].with_ids(list("abcdef")))
    learner.learn_many(["a", "f"], [0, 1])
    assert sorted(learner.suggest(2, among=["a", "b", "e", "e"])) == ["b", "e"]
    assert len(learner.suggest(0, among=[])) == 0
    with pytest.raises(ValueError, match="count is 3, but only 2 of the vertices in among are unlabelled"):
        learner.suggest(3, among=["a", "b", "e", "e"])
    with pytest.raises(ValueError, match="count is 5, but only 4 vertices are unlabelled"):
        learner.suggest(5)
    with pytest.raises(ValueError, match="'z' is not in the graph"):
        learner.suggest(1, among=["z"])
    with pytest.raises(ValueError, match="count must be at least 0"):
        learner.suggest(-1)


def test_a_batch_larger_than_one_sample_of_candidates():
    assert sorted(sl.Spine(sl.generators.path(1100)[0]).suggest(1100)) == list(range(1100))


def test_the_order_of_the_labels_and_earlier_calls_do_not_matter():
    graph, truth = sl.generators.block_model([100, 100, 100], 0.1, 0.01)
    known = np.arange(0, 300, 25)
    forwards = sl.Auto(graph)
    forwards.learn_many(known, truth[known])
    backwards = sl.Auto(sl.Graph(graph))
    for vertex in known[::-1]:
        backwards.suggest(1)
        backwards.learn_one(vertex, truth[vertex])
    assert forwards.suggest(6).tolist() == backwards.suggest(6).tolist()


@pytest.mark.parametrize("method", ["committee", "harmonic", "auto"])
def test_all_advice_follows_added_edges(method):
    learner = sl.make_learner(sl.generators.path(300)[0], method)
    learner.learn_many([0, 299], ["a", "b"])
    learner.suggest(1)
    learner.add_edges([299, 300], [300, 301])
    learner.learn_one(300, "b")
    assert learner.suggest(1, among=[300, 301]).tolist() == [301]
    assert sorted(learner.suspects().vertices) == [0, 299, 300]
    assert learner.explain(301).vertices[0] == 300


def test_it_does_not_fit_the_learner_on_a_network():
    class Unfittable(sl.ScoredLearner):
        def _scores(self, problem):
            raise AssertionError("fitted")

    graph, truth = sl.generators.block_model([100, 100], 0.1, 0.01)
    learner = Unfittable(graph)
    learner.learn_many([0, 199], truth[[0, 199]])
    assert len(learner.suggest(4)) == 4


def test_it_asks_where_the_labels_disagree():
    graph, block = sl.generators.block_model([150, 150], 0.05, 0.002)
    asked = []
    for seed in range(5):
        learner = sl.Auto(graph, seed=seed)
        learner.learn_many([0, 1, 2, 3, 296, 297, 298, 299], ["a", "a", "a", "a", "a", "b", "a", "b"])
        asked.extend(block[learner.suggest(2)])
    assert np.mean(asked) >= 0.9


def test_it_prefers_vertices_whose_labels_hold_for_their_neighbours():
    graph, block = sl.generators.block_model([200] * 4, 0.04, 0.004)
    asked = np.concatenate([sl.Auto(graph, seed=seed).suggest(40) for seed in range(3)])
    inside = (graph.adjacency @ np.eye(4)[block])[np.arange(800), block] / graph.degrees
    assert inside[asked].mean() > inside.mean() + 0.08


@pytest.mark.parametrize("faint", [1e-200, 1e-12])
def test_weights_of_any_size(faint):
    low = np.arange(59)
    graph = sl.Graph.from_edges(low, low + 1, np.where(low < 30, faint, 1e100), vertices=[60])
    learner = sl.Auto(graph)
    learner.learn_many([0, 1, 58, 59], ["a", "a", "b", "b"])
    assert sorted(learner.suggest(6) < 30).count(True) in (2, 3, 4)
    assert np.isfinite(learner.suspects().doubt).all()
