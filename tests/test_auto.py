import numpy as np
import pytest
from shared_data import real_graph

import spinelearn as sl
from spinelearn import generators
from spinelearn.learners.auto import fit_weights


def accuracy(graph, labels, known, method="auto"):
    return np.delete(sl.label(graph, known, labels[known], method).labels == labels, known).mean()


def test_one_label_for_each_class_is_enough_where_harmonic_collapses():
    adjacency, labels = real_graph("mnist_10nn")
    known = np.unique(labels, return_index=True)[1]
    assert accuracy(adjacency, labels, known) > 0.7 > 0.4 > accuracy(adjacency, labels, known, "harmonic")


@pytest.mark.parametrize("known", [[0, 300, 600], range(0, 900, 20), range(0, 900, 2)])
def test_blocks_are_found_at_any_budget(known):
    graph, labels = generators.block_model([300] * 3, 0.05, 0.005)
    assert accuracy(graph, labels, list(known)) > 0.99


def test_where_the_graph_says_nothing_the_majority_wins():
    graph, labels = generators.block_model([1600, 400], 0.01, 0.01)
    assert accuracy(graph, labels, np.arange(0, 2000, 5)) > 0.79


def test_the_number_of_threads_changes_no_label():
    graph, labels = generators.power_law(20_000, classes=3, mixing=0.5)
    known = np.arange(0, 20_000, 50)
    one, two = (sl.label(graph, known, labels[known], n_jobs=n_jobs) for n_jobs in (1, 2))
    assert np.array_equal(one.labels, two.labels) and np.allclose(one.scores, two.scores, atol=1e-4)


def test_the_logistic_fit_recovers_known_weights():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20_000, 3, 2))
    truth = (features @ [0.3, 2] + rng.gumbel(size=(20_000, 3))).argmax(axis=1)
    assert np.allclose(fit_weights(features, np.ones((20_000, 3), bool), truth), [0.3, 2], atol=0.06)
