"""Adjacency matrices, in matrix files and in tables."""

import numpy as np
import pandas as pd
import pytest
from edge_sets import edges

import spinelearn as sl
from spinelearn.study.evaluation import evaluate

MARKET = "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n4 3\n"


@pytest.mark.parametrize("sizes", ["2000000000 2000000000 1", "3 3 900000000000", "3 3 2", "3 4 1"])
def test_a_false_matrix_market_header_is_refused(write, sizes):
    with pytest.raises(ValueError, match=r"big\.mtx"):
        sl.read_graph(write(f"%%MatrixMarket matrix coordinate real general\n{sizes}\n1 2 1\n", "big.mtx"))


@pytest.mark.parametrize(("ids", "rows"), [([0, 2], [0, 2]), ([2, 4], [1, 3])])
def test_labels_for_matrix_market_count_from_0_or_1(write, ids, rows):
    graph = sl.read_graph(write(MARKET, "graph.mtx"))
    assert sl.read_labels(write("{},a\n{},b\n".format(*ids)), graph=graph)[0].tolist() == rows


def test_labels_that_could_count_either_way_are_refused(write, tmp_path):
    market = write(MARKET, "graph.mtx")
    labels = write("2,a\n3,b\n")
    with pytest.raises(ValueError, match="from 0 or from 1"):
        sl.read_labels(labels, graph=sl.read_graph(market))
    for first, expected in (0, [None, None, "a", "b"]), (1, ["a", "a", "b", "b"]):
        graph = sl.read_graph(market, first_id=first)
        assert sl.label(graph, *sl.read_labels(labels, graph=graph)).labels.tolist() == expected
    sl.save(tmp_path / "graph.spl", sl.read_graph(market))
    assert edges(sl.load(tmp_path / "graph.spl")) == {(0, 1): 1, (2, 3): 1}


def test_labels_that_were_read_without_the_graph_do_not_shift(write):
    market = write(MARKET, "graph.mtx")
    graph = sl.read_graph(market)
    vertices, labels = sl.read_labels(write("2,a\n3,b\n"))
    for use in (
        lambda: sl.label(graph, vertices, labels),
        lambda: sl.label(graph, vertices[:1], labels[:1]),
        lambda: sl.Spine(graph).run(vertices, labels),
        lambda: evaluate(graph, vertices, labels, ["spine"]),
    ):
        with pytest.raises(ValueError, match="from 0 or from 1"):
            use()
    assert sl.label(sl.read_graph(market, first_id=1), vertices, labels).labels.tolist() == list("aabb")
    assert sl.label(graph, vertices - 1, labels).labels.tolist() == list("aabb")
    assert sl.label(graph, *sl.read_labels(write("0,\n1,a\n2,b\n"))).labels.tolist() == list("aabb")


@pytest.mark.parametrize("n", [3, 4, 70])
@pytest.mark.parametrize("names", ["text", "numbers", "known"])
@pytest.mark.parametrize("how", ["csv", "corner", "no index", "R", "shuffled", "blank", "parquet"])
def test_adjacency_tables(tmp_path, n, names, how):
    ids = {"text": [f"g{i}x" for i in range(n)], "numbers": list(range(n)), "known": [f"node{i}" for i in range(n)]}
    ids = ids[names]
    upper = np.diag(np.arange(2, n + 1), 1)
    frame = pd.DataFrame(upper + upper.T, ids, ids)
    path = tmp_path / ("matrix.parquet" if how == "parquet" else "matrix.csv")
    {
        "csv": lambda: frame.to_csv(path),
        "corner": lambda: frame.to_csv(path, index_label="name"),
        "no index": lambda: frame.to_csv(path, index=False),
        "R": lambda: frame.rename(index=str, columns=str).to_csv(path, sep=" ", index_label=False, quoting=2),
        "shuffled": lambda: frame[::-1].to_csv(path),
        "blank": lambda: frame.where(upper.T > 0).to_csv(path),
        "parquet": lambda: frame.rename(columns=str).to_parquet(path, index=True),
    }[how]()
    assert edges(sl.read_graph(path)) == {tuple(sorted(ids[i : i + 2])): i + 2 for i in range(n - 1)}


def test_bare_matrices(write, tmp_path):
    ring = np.roll(np.eye(4), 1, axis=1) / 2
    np.savetxt(tmp_path / "ring.txt", ring)
    np.save(tmp_path / "ring.npy", ring)
    for name in "ring.txt", "ring.npy":
        assert edges(sl.read_graph(tmp_path / name)) == dict.fromkeys([(0, 1), (1, 2), (2, 3), (0, 3)], 0.5)
    path = write("0,1,0\n1,0,1\n0,1,0\n")
    with pytest.raises(ValueError, match="adjacency matrix or a list of three edges"):
        sl.read_graph(path)
    assert edges(sl.read_graph(path, format="adjacency")) == {(0, 1): 1, (1, 2): 1}
    assert edges(sl.read_graph(path, format="edges")) == {(0, 1): 1}
    assert edges(sl.read_graph(write("0 1 1\n1 2 1\n2 0 1\n"))) == {(0, 1): 1, (1, 2): 1, (0, 2): 1}


@pytest.mark.parametrize("header", ['"","V1","V2","V3"', '"","X7","X8","X9"'])
def test_column_names_that_r_made_up(write, header):
    graph = sl.read_graph(write(header + '\n"7",0,1,0\n"8",1,0,2\n"9",0,2,0\n'))
    assert edges(graph) == {(7, 8): 1, (8, 9): 2}


def test_a_square_edge_list_is_no_matrix(write):
    assert edges(sl.read_graph(write("source,target,weight,year,id\n" + "1,2,3,4,5\n" * 5))) == {(1, 2): 15}


def test_a_matrix_with_names_for_its_rows_alone(write):
    graph = sl.read_graph(write("a,0,1,0,0\nb,1,0,0,0\nc,0,0,0,2\nd,0,0,2,0\n"))
    assert edges(graph) == {("a", "b"): 1, ("c", "d"): 2}


def test_a_cross_table(write):
    with pytest.raises(ValueError, match="may be an adjacency table"):
        sl.read_graph(write("who,Child1,Child2,Count,d,e,f,g,h\nann,0,0,1,0,0,0,0,1\n"))
    path = write(",b,c,d\na,1,0,0\nb,0,2,3\n")
    with pytest.raises(ValueError, match="format='adjacency'"):
        sl.read_graph(path)
    assert edges(sl.read_graph(path, format="adjacency")) == {("a", "b"): 1, ("b", "c"): 2, ("b", "d"): 3}
    assert sl.read_graph(path, format="adjacency", bipartite=True).n_vertices == 5
