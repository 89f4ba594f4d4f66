"""Rows that would crowd out the true neighbours, and distances that rounding has spoilt."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import spinelearn as sl
from spinelearn.semi_supervised import GraphClassifier


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("metric", ["auto", "cosine", "manhattan"])
@pytest.mark.parametrize("dimension", [3, 40])
def test_copies_are_joined_and_have_the_neighbours_of_their_original(form, metric, dimension):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, dimension))
    original = rng.permutation(np.repeat(np.arange(50), rng.integers(1, 20, 50)))
    low, high, _ = sl.knn_graph(form(X[original]), 4, metric=metric).edges()
    merged = sl.Graph.from_edges(original[low], original[high])
    assert np.array_equal(merged.indices, sl.knn_graph(X, 4, metric=metric).indices)
    same = original[low] == original[high]
    assert sl.Graph.from_edges(low[same], high[same], vertices=range(len(original))).n_components == 50


def test_labels_pass_through_repeated_rows():
    X, truth = load_digits(return_X_y=True)
    rows = np.repeat(np.arange(600), 12)
    y = np.full(len(rows), -1)
    y[: 12 * 50 : 12] = truth[:50]
    model = GraphClassifier().fit(X[rows], y)
    assert np.mean(model.transduction_ == truth[rows]) > 0.9
    assert model.score(X[:600], truth[:600]) > 0.9


def documents():
    """Short and long documents on two topics, and three empty ones."""
    rng = np.random.default_rng(0)
    topic = np.arange(200) % 2
    rates = np.where(np.arange(400) % 2 == topic[:, None], 0.05, 0.005) * rng.choice([1, 4], (200, 1))
    counts = rng.poisson(rates)
    counts[-3:] = 0
    return counts, topic


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_word_counts_are_compared_by_angle(form):
    counts, topic = documents()
    graph = sl.knn_graph(form(counts))
    cosines = cdist(counts[:-3], counts[:-3], "cosine") + 2 * np.eye(197)
    nearest = cosines < np.sort(cosines, axis=1)[:, 9:10] - 1e-9
    assert graph.adjacency.toarray()[:-3, :-3][nearest].all()
    assert graph.components.sizes.tolist() == [197, 3]
    model = GraphClassifier().fit(form(counts), np.where(np.arange(200) < 10, topic, -1))
    assert np.mean(model.transduction_[:-3] == topic[:-3]) > 0.95
    assert model.transduction_[-3:].tolist() == [-1] * 3
    assert np.allclose(model.predict_proba(form(counts[-1:])), 0.5)


def test_rows_that_share_no_word_are_not_joined():
    counts = np.kron(np.eye(20), [[1, 2], [2, 1]])
    assert sl.knn_graph(counts).n_edges == 20


def test_a_row_of_zeros_is_no_hub_among_embeddings():
    X = np.random.default_rng(0).normal(size=(200, 64))
    X[0] = 0
    assert sl.knn_graph(X, weighted=False).degrees[0] == 10
    assert sl.knn_graph(X, weighted=False, metric="euclidean").degrees[0] == 199


@pytest.mark.parametrize("metric", ["auto", "cosine"])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_nothing_but_empty_rows(metric, form):
    X = np.zeros((4, 40))
    assert sl.knn_graph(form(X), metric=metric).n_components == 1
    X[0, 0] = 1
    assert sl.knn_graph(form(X), metric=metric).components.sizes.tolist() == [1, 3]


def test_distances_just_below_zero_are_zero():
    neighbors = [[1, 2], [0, 2], [0, 1]]
    distances = np.array([[-1e-7, 0.4], [-1e-7, 0.4], [0.4, 0.4]])
    assert sl.knn_graph(neighbors=neighbors, distances=distances).adjacency[0, 1] == 1
    with pytest.raises(ValueError, match="similarities"):
        sl.knn_graph(neighbors=neighbors, distances=-distances)


def test_precomputed_distances_with_rounding_and_copies():
    X = np.repeat(np.random.default_rng(0).normal(size=(30, 3)), 3, axis=0)
    distances = cdist(X, X) - 1e-9
    assert np.array_equal(sl.knn_graph(distances, 4, metric="precomputed").indices, sl.knn_graph(X, 4).indices)
    y = np.where(np.arange(90) < 30, X[:, 0] > 0, -1)
    expected = GraphClassifier(metric="euclidean").fit(X, y).predict_proba(X + 0.1)
    assert np.allclose(
        GraphClassifier(metric="precomputed").fit(distances, y).predict_proba(cdist(X + 0.1, X)), expected
    )
