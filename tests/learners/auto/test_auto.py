import numpy as np
import pytest
from shared_data import real_graph

import spinelearn as sl
from spinelearn import generators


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


def test_the_majority_also_wins_with_too_few_labels_to_validate_on():
    found = []
    for seed in range(20):
        graph, labels = generators.block_model([80, 20], 0.04, 0.04, seed)
        found.append([accuracy(graph, labels, np.arange(0, 100, 5), method) for method in ("auto", "harmonic")])
    auto, harmonic = np.mean(found, axis=0)
    assert auto > harmonic - 0.04


def test_uneven_classes_in_few_dimensions_keep_their_sizes():
    points = np.random.default_rng(0).random((5000, 3))
    graph, labels = sl.knn_graph(points, 10), (points[:, 0] > 0.8).astype(int)
    known = [np.concatenate([np.flatnonzero(labels == c)[i : i + 8] for c in (0, 1)]) for i in range(0, 80, 8)]
    auto, poisson = (np.mean([accuracy(graph, labels, k, method) for k in known]) for method in ("auto", "poisson"))
    assert auto > poisson + 0.03


@pytest.mark.parametrize("decades", [10, 100, 300])
def test_labels_that_hang_by_faint_edges_drown_nothing(decades):
    graph, labels = generators.block_model([300] * 3, 0.05, 0.003)
    a, b, _ = graph.edges()
    graph = sl.Graph.from_edges(a, b, np.where(a == 0, 10.0**-decades, 1))
    assert accuracy(graph, labels, [0, 1, 2, 300, 301, 302, 600, 601, 602]) > 0.99


def test_a_component_is_labelled_alike_whatever_the_weights_of_another():
    graph, labels = generators.block_model([100] * 2, 0.1, 0.04)
    a, b, _ = graph.edges()
    weights, known = np.random.default_rng(0).uniform(0.1, 1, len(a)), np.array([0, 1, 100, 101])
    twice = sl.Graph.from_edges(np.r_[a, a + 200], np.r_[b, b + 200], np.r_[weights, 1e-9 * weights])
    first, second = np.split(sl.label(twice, np.r_[known, known + 200], np.tile(labels[known], 2)).scores, 2)
    assert np.allclose(first, second, atol=1e-6)


def test_the_number_of_threads_changes_no_label():
    graph, labels = generators.power_law(20_000, classes=3, mixing=0.5)
    known = np.arange(0, 20_000, 50)
    one, two = (sl.label(graph, known, labels[known], n_jobs=n_jobs) for n_jobs in (1, 2))
    assert np.array_equal(one.labels, two.labels) and np.allclose(one.scores, two.scores, atol=1e-4)
