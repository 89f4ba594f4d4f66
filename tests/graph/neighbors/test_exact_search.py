"""Brute force, in every stored precision and on sparse rows."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import spinelearn as sl
from spinelearn.graph.neighbors import exact
from spinelearn.graph.neighbors.features import feature_matrix
from spinelearn.graph.neighbors.search import Search
from spinelearn.graph.neighbors.vectors import Vectors
from spinelearn.reference import nearest_neighbors
from spinelearn.semi_supervised import GraphClassifier


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(exact, "BLOCK", 37)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "float32", ">f4", "float64"])
@pytest.mark.parametrize("k", [3, 40])
def test_every_precision_matches_the_reference_with_ties_by_index(small_blocks, dtype, k):
    X = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 5, (100, 19)).astype(dtype)
    expected = np.array(nearest_neighbors(X.tolist(), X.tolist(), k + 1))
    search = Search(np.asfortranarray(X), "euclidean", 2)
    for found, columns in (search.own(k), slice(1, None)), (search.of(X, k), slice(k)):
        assert np.allclose(found.distances, expected[:, columns, 0], rtol=1e-14)
        assert np.array_equal(found.indices, expected[:, columns, 1])
    assert np.array_equal(search.of(X[5:7], k).indices, expected[5:7, :k, 1])


def test_every_finite_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)].reshape(-1, 31)
    read = np.empty(values.shape)
    Vectors(values).kernel().move(0, np.zeros(31), 1.0, read)
    assert np.array_equal(read, values)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_named(dtype, value):
    X = np.ones((5, 40), dtype)
    X[3, 17] = value
    with pytest.raises(ValueError, match=f"finite, but holds {value}"):
        sl.knn_graph(X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("sparse", [False, True])
def test_dense_and_sparse_rows_match_all_distances(small_blocks, metric, sparse):
    rng = np.random.default_rng(0)
    X = rng.random((150, 60)) * (rng.random((150, 60)) < 2 / np.arange(1, 61))  # some columns are common, most rare
    distances = cdist(X, X, metric) + np.diag(np.full(150, np.inf))
    radii = np.sort(distances, axis=1)[:, 4:5]
    chosen = np.exp(-4 * (distances / radii) ** 2) * (distances <= radii)
    graph = sl.knn_graph(sp.csr_array(X) if sparse else X, 5, metric=metric)
    assert np.allclose(graph.adjacency.toarray(), np.maximum(chosen, chosen.T))


def test_sparse_rows_may_be_unsorted_and_are_left_so():
    X = sp.csr_array(([1.0, 2, 0, 1, 1, 5, 4], [2, 0, 1, 2, 2, 1, 1], [0, 3, 5, 6, 7]))
    before = X.indices.copy()
    assert (sl.knn_graph(X, 1).adjacency != sl.knn_graph(X.toarray(), 1).adjacency).nnz == 0
    assert np.array_equal(X.indices, before)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_queries_may_be_sparse_where_the_points_are_dense_and_the_reverse(metric):
    rng = np.random.default_rng(0)
    X, queries = np.split(rng.random((90, 20)) * (rng.random((90, 20)) < 0.5), [70])
    y = np.where(np.arange(70) < 20, np.arange(70) % 3, -1)
    forms = np.asarray, sp.csr_array
    answers = [
        GraphClassifier("harmonic", metric=metric).fit(a(X), y).predict_proba(b(queries)) for a in forms for b in forms
    ]
    assert np.allclose(answers, answers[0])


@pytest.mark.parametrize(("scale", "size"), [(1e200, "large"), (1e-200, "small")])
def test_numbers_whose_squares_are_out_of_range_are_refused(scale, size):
    with pytest.raises(ValueError, match=f"too {size}"):
        sl.knn_graph(scale * np.eye(20), metric="cosine")


@pytest.mark.parametrize("outlier", [1e6, 1e25, 3e38])
def test_outliers_do_not_disturb_the_others(outlier):
    X = np.random.default_rng(0).normal(size=(200, 20))
    X[[0, 50], 3] = outlier
    expected = np.sort(cdist(X, X), axis=1)[:, 1:5]
    assert np.allclose(Search(X, "euclidean", 1).own(4).distances, expected, rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("approximate", [False, True])
def test_narrow_rows_are_not_widened(monkeypatch, dtype, approximate):
    monkeypatch.setattr(exact, "BLOCK", 256)
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(4000, 5)) @ rng.normal(size=(5, 600)) + rng.normal(size=(4000, 600))).astype(dtype)
    assert feature_matrix(X) is X
    sl.knn_graph(X[:20])
    tracemalloc.start()
    sl.knn_graph(X, 3, metric="cosine", approximate=approximate, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * X.size
