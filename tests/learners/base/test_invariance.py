"""Results depend neither on the order of a batch nor on how the vertices are numbered."""

import numpy as np
import pytest
from games import random_graph, smooth_labels

import spinelearn as sl


@pytest.mark.parametrize("method", sl.METHODS)
def test_the_order_of_a_batch_changes_nothing(method):
    graph = random_graph(3, 40, 50, weighted=True, components=2)
    rng = np.random.default_rng(0)
    known = rng.permutation(40)[:14]
    labels = np.array(["c", "a", "b"])[smooth_labels(graph, 3, 3)]
    expected = sl.label(graph, known, labels[known], method)
    for order in known[::-1], known[np.argsort(labels[known])], np.concatenate([rng.permutation(known)]):
        found = sl.label(graph, order, labels[order], method)
        assert found.labels.tolist() == expected.labels.tolist()
        assert np.array_equal(found.scores, expected.scores)


@pytest.mark.parametrize("kind", [sl.Perceptron, sl.Pounce])
def test_a_batch_that_is_sorted_by_class_is_learnt_in_a_mixed_order(kind):
    graph, truth = sl.generators.block_model([60] * 4, 0.2, 0.01)
    known = np.arange(0, 240, 2)

    def accuracy(learn):
        learner = kind(graph)
        learn(learner, known, truth[known])
        return np.mean(learner.predict_many().labels[1::2] == truth[1::2])

    assert accuracy(kind.learn_many) > accuracy(kind.run) + 0.15


def test_the_seed_draws_the_order_of_a_batch_and_run_keeps_the_callers():
    graph = sl.generators.path(8)[0]

    def anchors(learn, seed):
        learner = sl.Pounce(graph, seed=seed)
        learn(learner, [5, 1, 3], ["a", "b", "c"])
        return tuple(learner.anchors.tolist())

    assert {anchors(sl.Pounce.run, seed) for seed in range(8)} == {(5, 1, 3)}
    assert len({anchors(sl.Pounce.learn_many, seed) for seed in range(8)}) > 2


@pytest.mark.parametrize("method", sl.METHODS)
def test_on_a_star_numbering_tells_nothing(method):
    truth = np.arange(401) > 200
    known = np.arange(1, 401, 20)
    labels = sl.label(sl.generators.star(401)[0], known, truth[known], method).labels
    assert np.mean(labels == truth) < 0.65
