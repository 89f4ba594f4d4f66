import bz2
import gzip
import lzma

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from games import random_graph
from shared_data import shared

import spinelearn as sl


@pytest.fixture
def write(tmp_path):
    def written(content, name="file.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return written


def edges(graph):
    upper, ids = sp.triu(graph.adjacency).tocoo(), graph.vertices.tolist()
    return {(ids[a], ids[b]): weight for a, b, weight in zip(upper.row, upper.col, upper.data)}


@pytest.mark.parametrize(
    ("name", "n", "m", "components"),
    [
        ("p2p-Gnutella08.txt.gz", 6301, 20777, 2),
        ("cora.cites", 2708, 5278, 78),
        ("brazil-airports.edgelist", 131, 1003, 1),
        ("quaker-edges.csv", 96, 162, 1),
        ("got-network.graphml", 107, 352, 1),
        ("polbooks.gml", 105, 441, 1),
        ("foodweb-baydry.konect", 128, 2106, 1),
        ("chesapeake.mtx", 39, 170, 1),
        ("ca-netscience.mtx", 379, 914, 1),
    ],
)
def test_published_graphs(name, n, m, components):
    graph = sl.read_graph(shared(f"data/files/{name}"))
    assert (graph.n_vertices, graph.n_edges, graph.n_components) == (n, m, components)
    assert name != "got-network.graphml" or graph.degrees.sum() == 2 * 4324


@pytest.mark.parametrize(
    ("name", "column", "counts"),
    [
        ("labels-brazil-airports.txt", None, [32, 32, 32, 35]),
        ("quaker-nodes.csv", "gender", [15, 81]),
        ("polbooks.gml", "value", [49, 43, 13]),
    ],
)
def test_published_labels(name, column, counts):
    assert np.unique(sl.read_labels(shared(f"data/files/{name}"), column)[1], return_counts=True)[1].tolist() == counts


def test_published_files_that_are_refused():
    with pytest.raises(ValueError, match=r"Hamrle1.mtx: .*not negative"):
        sl.read_graph(shared("data/files/Hamrle1.mtx"))
    with pytest.raises(ValueError, match=r"which column .* 'gender'"):
        sl.read_labels(shared("data/files/quaker-nodes.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "1 2 0.5\n2 3 2\n",
        "1\t2\t.5\r\n2\t3\t2e0",
        "1,2,0.5\r2,3,2\r",
        "1;2;0,5\n2;3;2\n",
        "1 2 0,5\n2 3 2\n",
        "  1   2  0.5 \n\n\n2\t3 2\n",
        "\ufeffSource,Target,Weight\n1,2,0.5\n2,3,2\n",
        "WEIGHT;TO;FROM\n0.5;2;1\n2;3;2\n",
        "left,right,affinity\n1, 2, 0.5\n2, 3, 2\n",
        '"a","b","c"\n"1","2","0.5"\n"2","3","2"\n',
        "My network\n\nsource,target,weight\n1,2,0.5\n,,\n2,3,2\n,,\n",
        "Exported 2024,,\n,,\nsource,target,weight\n1,2,0.5\n2,3,2\n",
        "sep=;\nsource;target;weight\n1;2;0,5\n2;3;2\n",
        "My little network\nsource target weight\n1 2 0.5\n2 3 2\n",
        "# remark\n% another, with commas\n1 2 0.5\n# 8 9 1\n#8 9 1\n2 3 2\n",
        "1 2 0.5 # remark\n2 3 2\n",
        ",source,target,weight\n0,1,2,0.5\n1,2,3,2\n",
        "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,0.5\n2,3,Undirected,1,,2\n",
        "source,target,weight,,\n1,2,0.5,,\n2,3,2,,\n",
        "source,target,weight\n1,2,0.5\nsource,target,weight\n2,3,2\n",
        "1 2 {'weight': 0.5}\n2 3 {'colour': 'red', 'weight': 2}\n",
        "1|2|0.5\n2|3|1\n2|3|1\n3|2|0.1\n",
    ],
)
def test_edge_lists_as_people_write_them(write, text):
    assert edges(sl.read_graph(write(text))) == {(1, 2): 0.5, (2, 3): 2}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007 7\n7 8\n", [("007", "7"), ("7", "8")]),
        ("NA,null\nnull,nan\n", [("NA", "null"), ("nan", "null")]),
        ("NA 1\n1 2\n", [("1", "2"), ("1", "NA")]),
        ("9223372036854775807 9223372036854775806\n", [(2**63 - 2, 2**63 - 1)]),
        ("9999999999999999999 -1\n", [(-1, 10**19 - 1)]),
        ("1.0 1\n+1 1\n", [("+1", "1"), ("1", "1.0")]),
        ('New York,"Paris, TX"\nNew York,São Paulo\n', [("New York", "Paris, TX"), ("New York", "São Paulo")]),
        ("Doe, J\tRoe, R\nRoe, R\tPoe, E\n", [("Doe, J", "Roe, R"), ("Poe, E", "Roe, R")]),
        ("node1 node2\nnode2 node3\n", [("node1", "node2"), ("node2", "node3")]),
        ("node1,node2\na,b\n", [("a", "b")]),
        ("source,target,timestamp\n1,2,1700000000\n", [(1, 2)]),
        ("# source target time\n1 2 1700000000\n", [(1, 2)]),
        ("1 2 {}\n2 1 {}\n", [(1, 2)]),
        ("0 1\n1 1000000000000\n", [(0, 1), (1, 10**12)]),
    ],
)
def test_ids_stay_as_written(write, text, expected):
    assert edges(sl.read_graph(write(text))) == dict.fromkeys(expected, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 1\n# remark\n2 3 heavy\n", "line 3: the weight 'heavy' is not a number"),
        ("1 2 1\n2 3\n3 4 1\n", "line 2: the weight is missing"),
        ("1 2\n2 3\n3\n", "line 3: a vertex id is missing"),
        ("1 2\n2 3\n3 4 5\n", "line 3: expected 2 cells"),
        ("1,2\n2,3\n3,4,5\n", "line 1: the weight is missing"),
        ("a,b,w\n1,2,-1\n", r"line 2: edge \(1, 2\) has weight -1"),
        ("1;2;1,250\n", "could be 1250 or 1.250"),
        ("1 2 3 4\n", "which column is the weight"),
        ('a,b\n"c,d\ne,f\n', "line 2: a quoted cell"),
        ("#python,java\njava,c\n", "line 1: this line could be a comment or data"),
        ("source,target\n", "no edges"),
        ("", "no edges"),
        ("1\n2\n", "two columns"),
        ("a,b\nJos\xe9,b\n".encode("cp1252"), "line 2: this is not utf-8"),
        (b"1 2\x00\n", "not a text table"),
    ],
)
def test_faults_are_named_with_their_line(write, text, message):
    with pytest.raises(ValueError, match=f"file.txt.*{message}"):
        sl.read_graph(write(text))


def test_options_overrule_detection(write):
    assert edges(sl.read_graph(write("1 2 3 4\n"), weight=3)) == {(1, 2): 4}
    assert edges(sl.read_graph(write("1 2 3 4\n"), source=2, target=3, weight=False)) == {(3, 4): 1}
    assert edges(sl.read_graph(write("x y\na b\n"), header=True)) == {("a", "b"): 1}
    assert edges(sl.read_graph(write("from to\n"), header=False)) == {("from", "to"): 1}
    assert edges(sl.read_graph(write("#a:#b\n"), separator=":", comments="")) == {("#a", "#b"): 1}
    assert edges(sl.read_graph(write("é b\n".encode("utf-16")), encoding="utf-16")) == {("b", "é"): 1}


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_compressed_files(write, suffix, module):
    data = module.compress(b"1 2\n" * 50)
    assert edges(sl.read_graph(write(data, f"edges.csv{suffix}"))) == {(1, 2): 1}
    with pytest.raises(ValueError, match=r"edges\.csv"):
        sl.read_graph(write(data[:-9], f"edges.csv{suffix}"))


@pytest.mark.parametrize("suffix", ["mtx", "npz", "graphml", "gml", "parquet", "edgelist"])
def test_what_other_libraries_write(tmp_path, suffix):
    graph, path = random_graph(0, weighted=True), tmp_path / f"graph.{suffix}"
    as_networkx = nx.from_scipy_sparse_array(graph.adjacency)
    if suffix == "mtx":
        scipy.io.mmwrite(path, graph.adjacency)
    elif suffix == "npz":
        sp.save_npz(path, graph.adjacency)
    elif suffix == "parquet":
        nx.to_pandas_edgelist(as_networkx).to_parquet(path)
    else:
        getattr(nx, f"write_{suffix}")(as_networkx, path)
    assert edges(sl.read_graph(path)) == pytest.approx(edges(graph))
    assert sl.read_graph(path, weight=False).weights is None


@pytest.mark.parametrize("sizes", ["2000000000 2000000000 1", "3 3 900000000000", "3 3 2", "3 4 1"])
def test_a_false_matrix_market_header_is_refused(write, sizes):
    with pytest.raises(ValueError, match=r"big\.mtx"):
        sl.read_graph(write(f"%%MatrixMarket matrix coordinate real general\n{sizes}\n1 2 1\n", "big.mtx"))


@pytest.mark.parametrize(
    "text",
    [
        "1 red\n2 blue\n",
        "Node;Label\r\n1;red\r\n3;\r\n2;blue\r\n",
        "node label\n1 red\n3\n2 blue\n",
        "Known labels\n\nclass,id\nred,1\nblue,2\n",
        "who,what\n1,red\n2,blue\n",
        ",node,label\n0,1,red\n1,2,blue\n",
        'id,note,label\n1,"two\nlines",red\n2,,blue\n',
    ],
)
def test_label_files_as_people_write_them(write, text):
    assert [array.tolist() for array in sl.read_labels(write(text))] == [[1, 2], ["red", "blue"]]


def test_label_values_and_id_types(write, tmp_path):
    assert sl.read_labels(write("a -1\nb 0\nc NA\n"))[1].tolist() == [-1, 0]
    assert sl.read_labels(write("a EU\nb NA\n"))[1].tolist() == ["EU", "NA"]
    graph = sl.read_graph(write("007 7\n7 8\n"))
    assert sl.read_labels(write("7 x\n"), graph=graph)[0].tolist() == ["7"]
    assert sl.label(graph, *sl.read_labels(write("7 x\n"))).labels.tolist() == ["x"] * 3
    pd.DataFrame({"id": [4, 5], "label": pd.Categorical(["x", None])}).to_parquet(tmp_path / "labels.parquet")
    assert [array.tolist() for array in sl.read_labels(tmp_path / "labels.parquet")] == [[4], ["x"]]
