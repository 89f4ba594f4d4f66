"""Graphs from other libraries' objects, and back."""

import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spinelearn import Graph, read_graph

EDGES = {"source": ["b", "a", "c"], "target": ["c", "b", "d"]}


def same(graph, other):
    return graph.vertices.tolist() == other.vertices.tolist() and (graph.adjacency != other.adjacency).nnz == 0


@pytest.fixture(params=["pandas", "polars", "arrow"])
def table(request):
    if request.param == "polars":
        return pytest.importorskip("polars").DataFrame
    return pd.DataFrame if request.param == "pandas" else pa.table


class Tensor:
    """What Graph sees of a torch tensor."""

    def __init__(self, values):
        self._array = np.array(values)
        self.shape = self._array.shape

    def __array__(self, dtype=None, copy=None):
        return self._array


@pytest.mark.parametrize("ends", [("source", "target"), ("FromNodeId", "ToNodeId"), ("node_1", "node_2"), ("u", "v")])
def test_an_edge_table_is_read_by_its_names_in_any_order(table, ends):
    weights = [1.0, 2.0, 0.5]
    columns = {"Weight": weights, ends[1]: EDGES["target"], ends[0]: EDGES["source"]}  # square, too
    expected = Graph.from_edges(*EDGES.values(), weights)
    assert same(Graph(table(columns)), expected)
    assert same(Graph(table({**columns, "age": [5, 6, 7]})), expected)


def test_times_and_text_are_no_weights(table):
    graph = Graph(table({**EDGES, "timestamp": [5, 6, 7], "edge_id": [1, 2, 3], "note": ["x", "y", "z"]}))
    assert same(graph, Graph.from_edges(*EDGES.values()))


def test_two_columns_are_the_ends(table):
    assert same(Graph(table({"boss": EDGES["source"], "clerk": EDGES["target"]})), Graph.from_edges(*EDGES.values()))
    assert Graph(table({"paper1": [1, 2, 3], "paper2": [2, 3, 4]})).n_edges == 3
    assert Graph(table({"source": [0, 5], "target": [5, 7]})).vertices.tolist() == [0, 5, 7]


def test_two_columns_beside_a_weight_are_the_ends(table):
    columns = {"paper1": [1, 2, 3], "weight": [1.0, 2.0, 0.5], "paper2": [2, 3, 4]}  # square, too
    assert same(Graph(table(columns)), Graph.from_edges([1, 2, 3], [2, 3, 4], columns["weight"]))


@pytest.mark.parametrize(
    "columns",
    [
        {**EDGES, "age": [1, 2, 3]},
        {**EDGES, "count": [1, 2, 3], "score": [1, 2, 3]},
        {"user_id": [1, 2, 3], "item_id": [1, 1, 2]},
        {"a": [1, 2, 3, 4], "b": [2, 3, 4, 5], "c": [1, 1, 1, 1]},
    ],
)
def test_a_table_with_two_readings_is_refused(table, columns):
    with pytest.raises(ValueError, match=r"Graph\.from_edges"):
        Graph(table(columns))


def test_a_missing_end_is_an_error(table):
    with pytest.raises(ValueError, match="missing"):
        Graph(table({"source": ["a", None, "c"], "target": ["b", "c", "d"]}))


def test_an_adjacency_table_may_have_vertices_named_like_ends():
    names = ["source", "target", "weight"]
    assert Graph(pd.DataFrame(np.ones((3, 3)), names, names)).vertices.tolist() == names


@pytest.mark.parametrize("kind", [np.array, Tensor])
def test_an_edge_index_keeps_row_numbers_and_counts_each_edge_once(kind):
    graph = Graph(kind([[0, 1, 1, 4, 4], [1, 0, 4, 1, 1]]))
    assert same(graph, Graph.from_edges([0, 1], [1, 4], vertices=range(5)))
    assert Graph(kind(np.empty((2, 0), int))).n_vertices == 0
    for wrong in (-1, 2**40):
        with pytest.raises(ValueError, match=f"not {wrong}"):
            Graph(kind([[0, 1, 2], [1, 2, wrong]]))


def test_data_gives_the_number_of_vertices_and_the_weights():
    data = SimpleNamespace(edge_index=Tensor([[0, 1], [1, 2]]), num_nodes=4, edge_weight=Tensor([2.0, 3.0]))
    assert Graph(data).degrees.tolist() == [2, 5, 3, 0]
    data.num_nodes = 2
    with pytest.raises(ValueError, match="rows from 0 to 1, not 2"):
        Graph(data)


@pytest.mark.filterwarnings("error")
def test_two_edges_are_never_silently_a_matrix():
    with pytest.raises(ValueError, match="matrix or an edge_index"):
        Graph(Tensor([[0, 1], [1, 2]]))
    with pytest.warns(UserWarning, match="read as a matrix"):
        assert Graph(np.array([[0, 2], [2, 0]])).degrees.tolist() == [2, 2]
    for plain in (Tensor([[0, 1], [1, 0]]), Tensor([[0.0, 2], [2, 0]]), [[0, 2], [2, 0]]):
        assert Graph(plain).n_edges == 1


def test_igraph_gives_what_networkx_gives():
    igraph = pytest.importorskip("igraph")
    edges = [("z", "a", 2), ("a", "z", 3), ("a", "k", None), ("k", "k", 4)]
    for directed, kind in ((False, nx.MultiGraph), (True, nx.MultiDiGraph)):
        theirs = igraph.Graph.TupleList(edges, directed=directed, weights=True)
        assert same(Graph(theirs), Graph(kind([(a, b, {"weight": w or 1}) for a, b, w in edges])))
    assert Graph(igraph.Graph(4, [(0, 1)])).degrees.tolist() == [1, 1, 0, 0]
    theirs.vs["name"] = ["a", "a", "b"]
    with pytest.raises(ValueError, match="its own"):
        Graph(theirs)


@pytest.mark.parametrize("weight", [None, [2, 2, 2], [1, 2, 3]])
def test_networkx_and_the_laplacian_go_back(weight):
    graph = Graph.from_edges(*EDGES.values(), weight).with_vertices(["0"])
    theirs = graph.to_networkx()
    assert same(Graph(theirs), graph)
    assert nx.is_weighted(theirs) == (weight is not None)
    np.testing.assert_allclose(graph.laplacian().toarray(), nx.laplacian_matrix(theirs).toarray())
    np.testing.assert_allclose(graph.laplacian(True).toarray(), nx.normalized_laplacian_matrix(theirs).toarray())


def test_no_library_is_imported():
    libraries = {"igraph", "networkx", "pandas", "polars", "pyarrow", "torch"}
    code = f"import sys, spinelearn; spinelearn.Graph([[0, 1], [1, 0]]); assert not {libraries} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "ends", ["source target", "citing cited", "Person_A Person_B", "i j", "boss clerk", "user_id item_id", "a b"]
)
@pytest.mark.parametrize("third", ["Weight", "co_occurrence_count", "sim", "freq", "cost", "created_at", "age", "V3"])
def test_a_table_and_its_file_are_judged_alike(ends, third, tmp_path):
    frame = pd.DataFrame(dict(zip([*ends.split(), third], [[1, 2, 3, 4, 9], [2, 3, 4, 1, 1], [5, 1, 7, 2, 2]])))
    frame.to_csv(tmp_path / "edges.csv", index=False)

    def outcome(read, edges):
        try:
            return read(edges).degrees.tolist()
        except ValueError:
            return "refused"

    from_frame = outcome(Graph, frame)
    needs_the_cells = ends in ("boss clerk", "a b") and third in ("co_occurrence_count", "age", "V3")
    assert from_frame == ("refused" if needs_the_cells else outcome(read_graph, tmp_path / "edges.csv"))
