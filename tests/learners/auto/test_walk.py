import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph

import spinelearn as sl
from spinelearn import generators
from spinelearn.learners.auto import _triangles
from spinelearn.learners.auto.walk import Walk


@pytest.mark.parametrize("seed", range(3))
def test_triangles_are_counted_exactly(seed):
    graph = random_graph(seed, 30, 150, components=1 + seed % 2)
    links = (graph.adjacency.toarray() > 0).astype(int)
    counts = np.full(len(graph.indices), -1, np.int32)
    for first, last in (0, 11), (11, 30):
        _triangles.count_triangles(graph.indptr, graph.indices, counts, first, last)
    a, b = links.nonzero()
    degrees = links.sum(axis=1)
    assert np.array_equal(counts, (links @ links)[a, b])
    assert _triangles.counting_steps(graph.indptr, graph.indices) == np.minimum(degrees[a], degrees[b]).sum() // 2


def test_an_edge_between_dense_blocks_weighs_little():
    weights = Walk(generators.block_model([12] * 30, 1, 0.005)[0], 1).weighted.adjacency.toarray()
    inside = np.equal.outer(*[np.arange(360) // 12] * 2)
    assert weights[~inside].max() < weights[inside & (weights > 0)].min() / 2


def test_only_paths_and_planar_meshes_are_meshes():
    graphs = generators.path(99), generators.grid(20, 40), generators.grid(20, 20, 20), generators.power_law(900)
    assert [Walk(graph, 1).is_mesh for graph, _ in graphs] == [True, True, False, False]


def test_smoothing_is_appnps_propagation():
    graph = sl.Graph(random_graph(0, 30, 20).adjacency > 0)
    looped = graph.adjacency.toarray() + np.eye(30)
    spread = looped / np.sqrt(np.outer(looped.sum(axis=0), looped.sum(axis=0)))
    expected = columns = np.random.default_rng(0).normal(size=(30, 4))
    for _ in range(5):
        expected = 0.9 * spread @ expected + 0.1 * columns
    assert np.allclose(Walk(graph, 1).smoothed(columns, 5, 0.1), expected)


def test_a_few_columns_at_a_time_give_the_same_fields(monkeypatch):
    walk = Walk(generators.grid(30, 30)[0], 1)
    rows = np.arange(0, 900, 50, dtype=np.int32)
    values = np.eye(3)[np.arange(len(rows)) % 3]
    whole = walk.extend(rows, values, 1e-9), walk.solve(np.ones(900), rows, values, 1e-9)
    monkeypatch.setattr("spinelearn.learners.auto.walk.AT_A_TIME", 2 * 900)
    assert np.allclose(
        whole, (walk.extend(rows, values, 1e-9), walk.solve(np.ones(900), rows, values, 1e-9)), atol=1e-7
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_a_few_rows_at_a_time_give_the_same_chances(threads, monkeypatch):
    part, labels = generators.block_model([300] * 3, 0.03, 0.004)
    graph = sl.Graph(sp.block_diag([part.adjacency] * 2))
    known = np.arange(0, 1800, 23)
    whole = sl.label(graph, known, labels[known % 900]).scores
    monkeypatch.setattr("spinelearn.learners.auto.walk.BLOCK", 400)
    assert np.allclose(sl.label(graph, known, labels[known % 900], n_jobs=threads).scores, whole, atol=1e-4)


@pytest.mark.parametrize(("p_in", "is_counted"), [(0.03, False), (0.3, True)])
def test_triangles_are_counted_only_if_a_sample_shows_many(p_in, is_counted, monkeypatch):
    graph, _ = generators.block_model([200] * 50, p_in, 0.0002)
    counted = []
    count = Walk._count_triangles
    monkeypatch.setattr(Walk, "_count_triangles", lambda walk: counted.append(True) or count(walk))
    assert Walk(graph, 1).has_triangles == bool(counted) == is_counted
