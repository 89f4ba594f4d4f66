"""Labelling a table of features, or a graph by its own attribute."""

import csv

import networkx as nx
import numpy as np
import pandas as pd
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


def predicted(capsys, *words):
    assert main(["label", *words]) == 0
    return {row[0]: row[1] for row in csv.reader(capsys.readouterr().out.splitlines()[1:])}


def test_a_table_of_prose_is_labelled_by_its_words_and_one_of_names_is_refused(capsys):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{w}" for w in rng.integers(30, size=8) + 30 * (i % 2)) for i in range(100)]
    table = pd.DataFrame({"message": texts, "year": 2020, "label": [*"ab", *[None] * 98]})
    table.to_csv("table.csv", index=False)
    assert "".join(predicted(capsys, "table.csv", "--features").values()) == "ab" * 50
    table.assign(message=[f"number {i}" for i in range(100)]).to_csv("table.csv", index=False)
    assert main(["label", "table.csv", "--features"]) == 1
    assert "no column shows which rows are alike" in capsys.readouterr().err


def test_long_names_of_places_are_no_coordinates(capsys):
    places = [f"The house at number {i}" for i in range(40)]
    latitudes = np.arange(40) % 2 + np.arange(40) / 1000
    table = pd.DataFrame({"place": places, "latitude": latitudes, "longitude": 0.1, "label": [*"ab", *[None] * 38]})
    table.to_csv("table.csv", index=False)
    assert predicted(capsys, "table.csv", "--features", "--metric", "haversine") == dict(zip(places, "ab" * 20))


def test_units_ids_and_gaps_do_not_matter_and_the_order_stays(capsys):
    rng = np.random.default_rng(0)
    truth = np.arange(120) % 2
    table = pd.DataFrame(
        {
            "metres": truth + rng.normal(0, 0.1, 120),
            "grams": rng.normal(0, 1e4, 120),
            "year": rng.integers(2007, 2010, 120),
            "site": rng.choice(["north", "south", None], 120),
            "item_id": rng.permutation(10**6)[:120],
            "kind": [*"abab", *[None] * 116],
        }
    )
    table.loc[50, "grams"] = np.nan
    table.to_csv("table.csv")
    found = predicted(capsys, "table.csv", "--features")
    assert list(found) == list(map(str, table.item_id)) and "".join(found.values()) == "ab" * 60


def test_vectors_and_metrics(tmp_path, capsys):
    np.save("x.npy", [[1, 0], [100, 1], [0, 1], [1, 100], [90, 100], [0.8, 1.0]])
    (tmp_path / "y.csv").write_text("id,label\n0,east\n2,north\n4,between\n")
    found = predicted(capsys, "x.npy", "y.csv", "--features", "--metric", "cosine", "-k", "1")
    assert list(found.values()) == ["east", "east", "north", "north", "between", "between"]
    (tmp_path / "y.csv").write_text("id,label\n1,east\n3,north\n6,between\n")
    assert main(["label", "x.npy", "y.csv", "--features"]) == 1 and "--first-id 1" in capsys.readouterr().err
    found = predicted(capsys, "x.npy", "y.csv", "--features", "--metric", "cosine", "-k", "1", "--first-id", "1")
    assert found["2"] == "east" and found["5"] == "between"


def test_a_column_can_be_left_out(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("x,noise,label\n0,0,a\n0.1,bad,\n9,9,b\n9.1,0,\n")
    assert "".join(predicted(capsys, "t.csv", "--features", "--ignore", "noise", "-k", "1").values()) == "aabb"
