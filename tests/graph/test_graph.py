"""Building a graph, and what it refuses."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from games import random_graph

import spinelearn as sl
from spinelearn import generators
from spinelearn._utils import limits, ranges
from spinelearn.graph import _csr, building

DIRECTED = np.array([[7.0, 2, 0, 0], [1, 0, 3, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
MERGED = np.array([[0.0, 2, 0, 0], [2, 0, 3, 0], [0, 3, 0, 0], [0, 0, 0, 0]])
FORMATS = [sp.csr_array, sp.csc_array, sp.coo_array, sp.lil_array, sp.dok_array, sp.dia_array, sp.bsr_array]


@pytest.mark.parametrize("form", [*FORMATS, sp.csr_matrix, np.array, np.ndarray.tolist, nx.DiGraph])
def test_loops_go_and_directions_merge_by_the_larger_weight(form):
    graph = sl.Graph(form(DIRECTED))
    assert (graph.n_vertices, graph.n_edges) == (4, 2)
    assert np.array_equal(graph.adjacency.toarray(), MERGED)


@pytest.mark.parametrize("seed", range(20))
def test_edge_lists_match_dense_algebra(seed):
    rng = np.random.default_rng(seed)
    a, b, w = rng.integers(8, size=(3, 40))
    dense = np.zeros((8, 8))
    np.add.at(dense, (a, b), w)
    np.fill_diagonal(dense, 0)
    for graph in sl.Graph.from_edges(a, b, w, vertices=range(8)), sl.Graph(sp.coo_array((w, (a, b)), shape=(8, 8))):
        assert np.array_equal(graph.adjacency.toarray(), np.maximum(dense, dense.T))
        assert graph.adjacency.has_canonical_format and graph.adjacency.data.all()


def test_an_unweighted_list_stays_unweighted():
    graph = sl.Graph.from_edges([0, 0, 1, 1], [1, 1, 0, 2])
    assert graph.weights is None
    assert graph.adjacency.data.tolist() == [1, 1, 1, 1]


def test_equal_weights_are_stored_once():
    graph = sl.Graph(0.25 * (MERGED > 0))
    assert graph.weights is None
    assert graph.degrees.tolist() == [0.25, 0.5, 0.25, 0]
    assert sl.cut(graph, [0, 1, 0, 0]) == 0.5


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_names_its_edge(bad):
    with pytest.raises(ValueError, match=r"edge \('b', 'c'\)"):
        sl.Graph.from_edges(["a", "b"], ["b", "c"], [1, bad])
    with pytest.raises(ValueError, match=r"edge \(1, 2\)"):
        sl.Graph([[0, 1, 0], [1, 0, bad], [0, bad, 0]])


def test_a_graph_owns_its_arrays():
    matrix = sp.csr_array(MERGED)
    graph = sl.Graph(matrix)
    assert np.array_equal(matrix.toarray(), MERGED)
    matrix.indices[:], matrix.data[:] = 10**9, -1
    graph.adjacency.data[:] = 0
    assert np.array_equal(graph.adjacency.toarray(), MERGED)
    for copy in graph, pickle.loads(pickle.dumps(graph)):
        for array in copy.indptr, copy.indices, copy.weights, copy.components.of:
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True


def test_ids_are_sorted_and_exact():
    big = 2**63 + 5
    assert sl.Graph.from_edges([10**12, -3], [5, 5], vertices=[7]).vertices.tolist() == [-3, 5, 7, 10**12]
    assert sl.Graph.from_edges([big], [big + 1]).vertices.tolist() == [big, big + 1]
    assert sl.Graph.from_edges(np.array(["7", "007"]), ["NA", "7"]).vertices.tolist() == ["007", "7", "NA"]
    assert sl.Graph.from_edges(np.array([1.0]), np.array([4.0])).vertices.tolist() == [1, 4]


def test_networkx_keeps_its_nodes_and_adds_parallel_edges():
    graph = sl.Graph(nx.MultiGraph([((1, 2), "x"), ("x", (1, 2)), ("x", 0, {"weight": 5})]))
    assert graph.vertices.tolist() == [(1, 2), "x", 0]
    assert graph.adjacency.toarray().tolist() == [[0, 2, 0], [2, 0, 5], [0, 5, 0]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.Graph(np.ones((2, 3))), "square"),
        (lambda: sl.Graph("edges.txt"), "not this str"),
        (lambda: sl.Graph(np.eye(2) * 1j), "real"),
        (lambda: sl.Graph(sp.coo_array((2**31, 2**31))), "limit"),
        (lambda: sl.Graph.from_edges([0, 1], [1]), "target has 1"),
        (lambda: sl.Graph.from_edges([0], [1], [1, 2]), "2 weights"),
        (lambda: sl.Graph.from_edges([0], ["a"]), "all integers or all strings"),
        (lambda: sl.Graph.from_edges(["a"], [None]), "missing"),
        (lambda: sl.Graph.from_edges([0.5], [1]), "0.5"),
        (lambda: sl.Graph.from_edges([0, 0], [1, 1], [1e308, 1e308]), "infinite"),
        (lambda: sl.cut(MERGED, [0, 1]), "each of the 4"),
        (lambda: sl.cut(MERGED, [0, 1, None, 1]), "vertex 2"),
        (lambda: generators.grid(10**6, 10**6), "limit"),
    ],
)
def test_bad_input_names_the_cause(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize("seed", range(200))
def test_corrupt_csr_gives_the_right_graph_or_an_error(seed):
    rng = np.random.default_rng(seed)
    matrix = random_graph(seed, 6, 6, weighted=seed % 2).adjacency
    dtype = rng.choice([np.int32, np.int64])
    indptr, indices = matrix.indptr.astype(dtype), np.repeat(matrix.indices.astype(dtype), 2)[::2]
    victim = indices if seed % 3 else indptr
    victim[rng.integers(len(victim))] = rng.choice([-1, 0, 2, 5, 6, 2**31 - 1])
    indptr.flags.writeable = indices.flags.writeable = False
    matrix.indptr, matrix.indices = indptr, indices
    sound = indptr[0] == 0 and (np.diff(indptr.astype(int)) >= 0).all() and indptr[-1] <= len(indices)
    if sound and 0 <= indices.min() <= indices.max() < 6:
        dense = sp.csr_array((matrix.data, indices.copy(), indptr.copy()), shape=(6, 6)).toarray() * (1 - np.eye(6))
        assert np.allclose(sl.Graph(matrix).adjacency.toarray(), np.maximum(dense, dense.T))
    else:
        with pytest.raises(ValueError, match="malformed"):
            sl.Graph(matrix)


@pytest.mark.parametrize("seed", range(5))
def test_components_match_scipy(seed):
    graph = random_graph(seed, 60, 60, components=seed + 1)
    assert np.array_equal(graph.components.of, sp.csgraph.connected_components(graph.adjacency)[1])


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_search_has_scipys_order_on_any_number_of_threads(threads):
    graph = generators.block_model([40_000, 30_000], 2e-4, 0)[0]  # with a few lone vertices
    component, roots, order = _csr.breadth_first(graph.indptr, graph.indices, threads)
    adjacency = graph.adjacency
    assert np.array_equal(component, sp.csgraph.connected_components(adjacency)[1])
    orders = [sp.csgraph.breadth_first_order(adjacency, root, return_predecessors=False) for root in roots]
    assert len(roots) > 2 and np.array_equal(order, np.concatenate(orders))


@pytest.mark.parametrize("names", [list("cabd"), [30, 10, 20, 5]])
def test_an_adjacency_table_keeps_its_names_in_any_order_of_columns(names):
    table = pd.DataFrame(MERGED, index=names, columns=names)
    for form in table, table.iloc[:, [2, 0, 3, 1]], table.rename(columns=str), table.convert_dtypes():
        graph = sl.Graph(form)
        assert graph.vertices.tolist() == names
        assert np.array_equal(graph.adjacency.toarray(), MERGED)


def test_a_table_with_names_on_one_side_is_a_matrix_and_with_different_names_is_refused():
    assert sl.Graph(pd.DataFrame(MERGED, columns=list("abcd"))).vertices.tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="'d' is on one side only"):
        sl.Graph(pd.DataFrame(MERGED, index=list("abcd"), columns=list("abce")))


@pytest.mark.parametrize("threads", [1, 3, 8])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "m"), [(3, 400), (300, 4000), (70_000, 3000)])
def test_any_split_into_blocks_and_threads_builds_the_same_graph(n, m, weighted, threads, monkeypatch):
    monkeypatch.setattr(limits, "usable_cores", lambda: 8)
    monkeypatch.setattr(ranges, "SHORTEST", 16)
    monkeypatch.setattr(building, "BLOCK_ENTRIES", 64)
    rng = np.random.default_rng(n)
    source = (n * rng.random(m) ** 6).astype(int)  # with hubs, repeats and loops
    target = rng.integers(0, n, m)
    weight = rng.integers(0, 4, m) / 10
    listed = sp.csr_array((weight if weighted else np.ones(m), (source, target)), (n, n))
    expected = sp.triu(listed.maximum(listed.T), 1).tocsr()
    expected = (expected + expected.T).astype(float if weighted else bool).astype(float)

    def build(order):
        return sl.Graph.from_edges(source[order], target[order], weight[order] if weighted else None, range(n), threads)

    graph = build(np.arange(m))
    assert abs(graph.adjacency - expected).max() < 1e-12
    assert graph.adjacency.has_canonical_format
    assert graph.n_edges == expected.count_nonzero() // 2
    for same in (build(rng.permutation(m)), sl.Graph(graph.adjacency, threads)):
        assert (same.adjacency != graph.adjacency).nnz == 0
