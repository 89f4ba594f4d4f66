"""Graphs from feature vectors."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import spinelearn as sl
from spinelearn.graph.neighbors import search


def test_knn_graph_joins_the_nearest_whatever_the_scale_and_offset():
    X = np.random.default_rng(0).normal(size=(40, 20))
    nearest = np.argsort(((X[:, None] - X) ** 2).sum(axis=2), axis=1)[:, 1:4]
    expected = np.zeros((40, 40), bool)
    expected[np.arange(40)[:, None], nearest] = True
    graph = sl.knn_graph(X, k=3)
    assert np.array_equal(graph.adjacency.toarray() > 0, expected | expected.T)
    for moved in X * 1e-9, X + 1e8:
        assert np.allclose(sl.knn_graph(moved, k=3).adjacency.toarray(), graph.adjacency.toarray(), atol=1e-6)


def test_feature_graphs_take_duplicates_and_few_points():
    assert sl.knn_graph(np.zeros((3, 2)), k=10).adjacency.data.tolist() == [1] * 6
    assert sl.knn_graph([[1.0]]).n_vertices == 1
    assert sl.radius_graph([[0], [0], [1], [5]], 1, weighted=False).degrees.tolist() == [2, 2, 2, 0]
    with pytest.raises(ValueError, match="finite"):
        sl.knn_graph([[0], [np.nan]])


@pytest.mark.parametrize(
    ("dimension", "metric"), [(1, "euclidean"), (3, "euclidean"), (14, "euclidean"), (3, "cityblock")]
)
def test_neighbours_that_are_found_in_parts_match_all_distances(monkeypatch, dimension, metric):
    monkeypatch.setattr(search, "GROUP_POINTS", 500)
    X = 100 + np.random.default_rng(0).normal(size=(2100, dimension))
    distances = cdist(X, X, metric) + np.diag(np.full(2100, np.inf))
    radius = np.quantile(distances, 0.01) * (1 + 1e-9)
    expected = np.exp(-4 * (distances / radius) ** 2) * (distances <= radius)
    assert np.allclose(sl.radius_graph(X, radius, metric=metric).adjacency.toarray(), expected)
    nearest = distances <= np.sort(distances, axis=1)[:, 3:4]
    assert np.array_equal(sl.knn_graph(X, 4, metric=metric).adjacency.toarray() > 0, nearest | nearest.T)
