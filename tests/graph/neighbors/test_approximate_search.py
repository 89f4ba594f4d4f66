"""The search by cells: its recall, its seed, and the integer kernels under it."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import spinelearn as sl
from spinelearn.graph.neighbors import _dense, approximate, search
from spinelearn.graph.neighbors._nearest import Shortlists
from spinelearn.graph.neighbors.search import Effort, Search
from spinelearn.graph.neighbors.sketch import Sketch
from spinelearn.graph.neighbors.vectors import Frame, Vectors
from spinelearn.reference import nearest_neighbors
from spinelearn.semi_supervised import LabelSpreading

N = 5000


def manifold(dimension, intrinsic=8, n=N):
    rng = np.random.default_rng(0)
    return np.tanh(rng.normal(size=(n, intrinsic)) @ rng.normal(size=(intrinsic, dimension)) / intrinsic**0.5)


def with_rows(X, rows, values):
    X[rows] = values
    return X


def tight_clusters(count, spread):
    return manifold(70, n=count)[np.arange(N) % count] + spread * manifold(70)


KINDS = {
    "few dimensions": lambda: manifold(21),
    "many dimensions": lambda: manifold(201).astype(np.float16),
    "no structure": lambda: np.random.default_rng(0).normal(size=(N, 64)),
    "large offset": lambda: manifold(70) + 1e9,
    "tiny": lambda: manifold(70) * 1e-100,
    "one column dominates": lambda: manifold(70) * np.r_[1000, np.ones(69)],
    "lengths of all sizes": lambda: manifold(70) * np.geomspace(1e-4, 1e4, N)[:, None],
    "fill values": lambda: with_rows(manifold(70), np.s_[::500, 5], 3e38),
    "clusters finer than 8 bits": lambda: tight_clusters(20, 1e-2),
    "clusters finer than 16 bits": lambda: tight_clusters(20, 1e-6),
    "near copies": lambda: tight_clusters(200, 1e-5),
    "ties": lambda: manifold(70) > 0,
}


def recall(found, expected):
    return np.mean(found.distances <= expected.distances[:, -1:] * (1 + 1e-12))


@pytest.fixture
def compared(monkeypatch):
    """The number of pairs in each call of the kernel."""
    counts = []

    def compare(lists, queries, query_rows, points, point_rows, *options, original=_dense.compare):
        counts.append(len(query_rows) * len(point_rows))
        original(lists, queries, query_rows, points, point_rows, *options)

    monkeypatch.setattr(_dense, "compare", compare)
    return counts


@pytest.mark.parametrize("kind", KINDS)
def test_99_in_100_neighbours_are_found_with_exact_distances(kind):
    X = KINDS[kind]()
    index = Search(X, "euclidean", 1, Effort(True))
    found = index.own(10)
    assert recall(found, Search(X, "euclidean", 1).own(10)) >= 0.99
    wide = X.astype(np.float64)
    assert np.allclose(found.distances, np.linalg.norm(wide[found.indices] - wide[:, None], axis=2), 1e-12, 0)
    assert (np.diff(np.sort(np.column_stack([found.indices, np.arange(N)]))) > 0).all()


@pytest.mark.parametrize("kind", ["few dimensions", "many dimensions", "clusters finer than 16 bits"])
def test_new_queries_have_the_recall_in_any_batch_and_after_pickling(kind):
    X, queries = np.split(KINDS[kind](), [N - 600])
    index = Search(X, "euclidean", 1, Effort(True))
    found = index.of(queries, 10)
    assert recall(found, Search(X, "euclidean", 1).of(queries, 10)) >= 0.99
    assert np.array_equal(pickle.loads(pickle.dumps(index)).of(queries[7:8], 10).indices, found.indices[7:8])
    assert np.array_equal(index.of(X[:50], 1).indices[:, 0], np.arange(50))
    assert (index.of(np.full((1, X.shape[1]), 1e30), 3).indices >= 0).all()


def test_the_effort_follows_the_recall_and_the_data(compared):
    def effort(X, wanted):
        compared.clear()
        found = Search(X, "euclidean", 1, Effort(True, wanted)).own(10)
        assert recall(found, Search(X, "euclidean", 1).own(10)) >= wanted
        return sum(compared)

    easy = manifold(30, 6)
    assert effort(easy, 0.7) < effort(easy, 0.99) < effort(manifold(30, 12), 0.99)
    assert effort(easy, 0.99) < N**2 / 4
    assert effort(KINDS["no structure"](), 0.99) < N**2  # all pairs are compared once, not twice
    assert effort(easy, 1) == 0


def test_8_bits_are_used_unless_they_are_too_coarse():
    def narrow(kind):
        return approximate.ApproximateSearch(Vectors(KINDS[kind]()), 11, 0.99, 0, 1).sketch.narrow

    assert narrow("many dimensions")
    assert not narrow("clusters finer than 8 bits")


def test_the_seed_fixes_the_result_whatever_the_threads_and_batches(monkeypatch):
    X = manifold(70)
    first = Search(X, "euclidean", 1, Effort(True, seed=3)).own(10).indices
    monkeypatch.setattr(approximate, "MOST_VISITS", 1)
    for threads in 1, 5:
        assert np.array_equal(Search(X, "euclidean", threads, Effort(True, seed=3)).own(10).indices, first)
    graphs = [sl.knn_graph(X, approximate=True, seed=seed).adjacency for seed in (3, 3, 4)]
    assert (graphs[0] != graphs[1]).nnz == 0 < (graphs[0] != graphs[2]).nnz


def test_the_cosine_with_repeated_and_empty_rows():
    X = (manifold(70) * np.geomspace(1, 1000, N)[:, None]).astype(np.float32)
    X[:300] = 0
    X[300:600] = X[600]
    expected = sl.knn_graph(X, metric="cosine").adjacency
    found = sl.knn_graph(X, metric="cosine", approximate=True).adjacency
    assert found.multiply(expected).nnz >= 0.99 * expected.nnz
    assert found[:300, 300:].nnz == 0


def test_only_many_dense_rows_are_approximated_and_never_by_a_drop_in(monkeypatch, compared):
    X = manifold(20, n=2000)
    sl.knn_graph(X)
    monkeypatch.setattr(search, "EXACT_POINTS", 1999)
    sl.knn_graph(X, approximate=False)
    sl.knn_graph(X[:, :3])
    sl.knn_graph(X, k=100)
    LabelSpreading("knn").fit(X, np.arange(2000) % 3 - 1).predict(X[:5])
    assert not compared
    sl.knn_graph(X)
    assert compared


def test_bad_options_are_named():
    X = manifold(20, n=30)
    with pytest.raises(ValueError, match="recall"):
        sl.knn_graph(X, recall=99)
    with pytest.raises(ValueError, match="Euclidean or the cosine"):
        sl.knn_graph(X, metric="manhattan", approximate=True)


@pytest.mark.parametrize("instructions", [0, 1, 2])
@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("dimension", [1, 6, 67])
def test_each_instruction_set_matches_the_reference(instructions, narrow, dimension):
    rng = np.random.default_rng(dimension)
    X = rng.normal(size=(75, dimension)) * rng.choice([1, 2, 5], (75, 1))
    X[0] = 0
    sketch = Sketch.of(Vectors(X), Frame(np.zeros(dimension), 1.0), narrow, 1)
    decoded = (sketch.codes[:, :dimension] - 128.0 * narrow) * sketch.steps[:, None]
    assert (np.abs(decoded - X) <= sketch.steps[:, None] / 2).all()

    rows = rng.permutation(75).astype(np.int32)
    table = _dense.tabulate(sketch, rows, sketch, rows, instructions)
    assert np.array_equal(table, table.T)
    assert np.array_equal(table, _dense.tabulate(sketch, rows, sketch, rows, 0))
    tolerance = 3e-7 * sketch.norms.max()
    assert np.allclose(table, cdist(decoded[rows], decoded[rows], "sqeuclidean"), 0, 2 * tolerance)

    lists = Shortlists(75, 5)
    _dense.compare(lists, sketch, rows[:30], sketch, rows, True, instructions)
    _dense.compare(lists, sketch, rows[30:], sketch, rows[30:], False, instructions)
    expected = np.array(nearest_neighbors(decoded.tolist(), decoded.tolist(), 5))
    assert np.allclose(lists.squared_distances, expected[:, :, 0] ** 2, 0, 2 * tolerance)
    assert dimension == 1 or np.array_equal(lists.indices, expected[:, :, 1])
