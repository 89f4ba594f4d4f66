"""Labelling a table of features, or a graph by its own attribute."""

import csv

import networkx as nx
import numpy as np
import pytest

from spinelearn import generators
from spinelearn.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann lee,bo\nbo,cy\ncy,di\nx,y\n")
    graph, labels = generators.block_model([30, 30], 0.3, 0.02)
    np.savetxt("blocks.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt("truth.txt", np.column_stack([np.arange(60), labels]), fmt="%d")


def test_label_from_features_and_from_an_attribute(tmp_path, capsys):
    (tmp_path / "points.csv").write_text("name;x;y;species\np;0;0,1;a\nq;0;1;\nr;9;9;\ns;9;8;b\n")
    assert main(["label", "points.csv", "--features", "-c", "species", "-k", "1"]) == 0
    assert [row[:2] for row in csv.reader(capsys.readouterr().out.split()[1:])] == [
        list(x) for x in ("pa", "qa", "rb", "sb")
    ]
    (tmp_path / "points.csv").write_text("0,0\n0,1\n9,9\n9,eight\n")
    assert main(["label", "points.csv", "truth.txt", "--features"]) == 1
    assert "line 4: the column 1 value 'eight' is not a number" in capsys.readouterr().err
    graph = nx.path_graph("abcd")
    nx.set_node_attributes(graph, {"a": "L", "d": "R"}, "side")
    nx.write_graphml(graph, "g.graphml")
    assert main(["label", "g.graphml"]) == 0
    assert [row[1] for row in csv.reader(capsys.readouterr().out.split()[1:])] == list("LLRR")
