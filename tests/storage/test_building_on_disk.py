"""A graph that is built from chunks has the very bytes of one that is built in memory and saved."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import spinelearn as sl
from spinelearn.cli import main
from spinelearn.graph import building
from spinelearn.io import chunks
from spinelearn.storage import assembly


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(assembly, "batch_size", lambda m: 100 + m // 30)
    monkeypatch.setattr(building, "BLOCK_ENTRIES", 50)
    monkeypatch.setattr(chunks, "CHUNK_CHARACTERS", 3000)
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 300)


@pytest.fixture
def builds(tmp_path):
    def check(graph, edges, **options):
        sl.save(tmp_path / "whole.spl", graph)
        sl.build_graph_file(tmp_path / "built.spl", edges, **options)
        assert (tmp_path / "built.spl").read_bytes() == (tmp_path / "whole.spl").read_bytes()

    return check


def random_edges(m=1500, n=400):
    rng = np.random.default_rng(0)
    source = (n * rng.random(m) ** 3).astype(int)
    return pd.DataFrame({"source": source, "target": rng.integers(0, n, m), "weight": rng.integers(0, 9, m) / 10})


IDS = {
    "rows": lambda ends: ends % 128,
    "gaps": lambda ends: ends * 10**12 - 10**13,
    "text": lambda ends: "v" + ends.astype(str),
    "unsigned": lambda ends: ends.astype(np.uint64) * 2**55,
}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("wide", [False, True])
def test_chunks(ids, weighted, wide, builds, int64_offsets):
    if wide:
        int64_offsets()
    edges = random_edges().iloc[:, : 2 + weighted].sort_values("target")
    edges[["source", "target"]] = IDS[ids](edges[["source", "target"]])
    graph = sl.Graph(edges)
    tables = [edges[:0], edges[:1], *(edges[start : start + 37] for start in range(1, len(edges), 37))]
    builds(graph, iter(tables))
    builds(graph, (tuple(table[name] for name in table) for table in tables[::-1]))


@pytest.mark.parametrize(
    "edges", [[], [([], [])], [([1], [1])], [([1], [2], [0.0])], [([0, 1], [1, 2], [3, 3])], [([0, 7], [7, 0])] * 2]
)
def test_graphs_with_next_to_nothing(edges, builds):
    builds(sl.Graph.from_edges(*(np.concatenate(column) for column in zip(*edges or [([], [])]))), edges)


def test_a_generator_may_reuse_its_arrays(builds):
    edges = random_edges()
    buffers = np.empty(10, int), np.empty(10, int), np.empty(10)

    def refilled():
        for start in range(0, len(edges), 10):
            for buffer, name in zip(buffers, edges):
                buffer[:] = edges[name][start : start + 10]
            yield buffers

    builds(sl.Graph(edges), refilled())


def snap(edges):
    return "# A graph\n# FromNodeId\tToNodeId\n" + edges.iloc[:, :2].to_csv(sep="\t", header=False, index=False)


TEXTS = {
    "csv": lambda edges: edges.to_csv(index=False),
    "saved index": lambda edges: edges.to_csv(lineterminator="\r\n"),
    "snap": snap,
    "blanks": lambda edges: edges.to_csv(sep=" ", header=False, index=False),
    "decimal comma": lambda edges: edges.to_csv(sep=";", decimal=",", index=False),
    "joined files": lambda edges: edges.to_csv(index=False) * 2,
    "text at the end": lambda edges: edges.to_csv(index=False) + "007,7,1\n",
    "text at the start": lambda edges: "x 7 1\n" + edges.to_csv(sep=" ", header=False, index=False),
    "lines in cells": lambda edges: edges.assign(note="a\nb\nc").to_csv(index=False),
    "empty column": lambda edges: edges.to_csv(header=False, index=False).replace("\n", ",\n"),
    "many comments": lambda edges: snap(edges) + "# remark\n" * 2000 + "1\t2\n",
    "konect": lambda edges: "% bip unweighted\n" + edges.to_csv(sep=" ", header=False, index=False),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_files(kind, builds, tmp_path):
    path = tmp_path / "edges.txt.gz"
    path.write_bytes(gzip.compress(TEXTS[kind](random_edges()).encode()))
    builds(sl.read_graph(path), path)


def test_options(builds, tmp_path):
    path = tmp_path / "edges.csv"
    random_edges().set_axis(["é", "b", "c"], axis=1).to_csv(path, index=False, encoding="utf-16")
    options = {"source": "b", "target": "é", "weight": False, "encoding": "utf-16"}
    builds(sl.read_graph(path, **options), path, **options)


def test_parquet(builds, tmp_path):
    edges = random_edges()
    edges.to_parquet(tmp_path / "edges.parquet")
    edges.drop(columns="source").rename_axis("source").to_parquet(tmp_path / "indexed.parquet")
    edges.assign(year=edges.source % 3).to_parquet(tmp_path / "folder", partition_cols=["year"], index=False)
    for name in "edges.parquet", "indexed.parquet", "folder":
        builds(sl.read_graph(tmp_path / name), tmp_path / name)


@pytest.mark.parametrize("last", ["1,2,-3", "1,,3", "1,2,3,4"])
def test_a_late_fault_has_its_line_and_spares_the_old_file(last, tmp_path):
    (tmp_path / "edges.csv").write_text(random_edges().to_csv(index=False) + last)
    (tmp_path / "graph.spl").write_text("old")
    with pytest.raises(ValueError, match=r"edges\.csv, line 1502: "):
        sl.build_graph_file(tmp_path / "graph.spl", tmp_path / "edges.csv")
    assert (tmp_path / "graph.spl").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"400\t1500\n" + snap(random_edges()).partition("Id\n")[2].encode(), "counts vertices and edges"),
        (b"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "only an edge list"),
        (b"0 1 0 0\n1 0 1 0\n0 1 0 1\n0 0 1 0\n", "only an edge list"),
        (b"1,2,\n" * 2000 + b"2,3,4\n", "empty at first"),
        (b"1 2\n" * 5000 + b"\xe9 3\n", "not utf-8"),
        (b"", "no edges"),
    ],
    ids=range(6),
)
def test_files_that_are_refused(text, cause, tmp_path):
    (tmp_path / "edges.txt").write_bytes(text)
    with pytest.raises(ValueError, match=cause):
        sl.build_graph_file(tmp_path / "graph.spl", tmp_path / "edges.txt")
    with pytest.raises(ValueError, match="edge list itself"):
        sl.build_graph_file(tmp_path / "edges.txt", tmp_path / "edges.txt")


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        ([([1], [2]), (["a"], ["b"])], "all integers or all strings"),
        ([([1], [2]), ([2], [3], [1.0])], "some chunks have weights"),
        ([([1], [2], [1.0]), ([2], [3])], "some chunks have weights"),
        ([([1], [2], [-1.0])], r"edge \(1, 2\) has weight"),
        ([([1], [2], [1e308])] * 2, "infinite"),
        ([([1], [2, 3])], "target has 2"),
        ([(1, 2)], "each chunk must be"),
        ([np.ones((2, 2), int)], "each chunk must be"),
    ],
)
def test_chunks_that_are_refused(edges, cause, tmp_path):
    with pytest.raises((ValueError, TypeError), match=cause):
        sl.build_graph_file(tmp_path / "graph.spl", edges)
    assert not list(tmp_path.iterdir())


def test_the_edges_are_never_held(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "BLOCK_ENTRIES", 2**13)
    monkeypatch.setattr(assembly.snapshot.container, "ITEMS_AT_ONCE", 2**15)
    rng = np.random.default_rng(0)
    tracemalloc.start()
    try:
        sl.build_graph_file(tmp_path / "graph.spl", (tuple(rng.integers(0, 9000, (2, 10**4))) for _ in range(100)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "graph.spl").stat().st_size / 2


def test_commands_take_the_built_file_as_their_graph(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random_edges().to_csv("edges.csv", index=False)
    (tmp_path / "labels.csv").write_text("id,label\n0,a\n1,b\n")
    assert main(["build", "edges.csv", "graph.spl"]) == 0
    assert "1,500 rows; ends: 'source', 'target'; weight: 'weight'" in capsys.readouterr().err
    outputs = []
    for graph in "edges.csv", "graph.spl":
        assert main(["label", graph, "labels.csv", "-m", "spine"]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
    assert main(["build", "edges.csv", "edges.csv"]) == 1
    with pytest.raises(ValueError, match=r"spinelearn\.load"):
        sl.read_graph("graph.spl")
