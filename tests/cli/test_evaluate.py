"""`spinelearn evaluate`."""

import csv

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


@pytest.mark.parametrize("protocol", [["--online"], ["--budgets", "2,50%"]])
def test_evaluate_prints_a_table_and_draws(tmp_path, capsys, protocol):
    command = ["evaluate", "blocks.txt", "truth.txt", "-m", "committee,consistency", "-P", "alpha=0.5", *protocol]
    assert main([*command, "--plot", "figure.png"]) == 0
    assert capsys.readouterr().out.split()[:3] == ["method", "revealed", "tested"]
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, "-o", "table.csv"]) == 0
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert {int(row["tested"]) for row in rows} == ({60} if len(protocol) == 1 else {56, 30})
    assert all(float(row["accuracy"]) > 0.8 for row in rows)


def report(capsys, *words):
    assert main(["evaluate", "blocks.txt", "truth.txt", "--format", "csv", *words]) == 0
    return list(csv.DictReader(capsys.readouterr().out.splitlines()))


def test_the_measures_and_the_reliability_diagram(tmp_path, capsys):
    auto, poisson = report(capsys, "-m", "auto,poisson", "--budgets", "3", "--positive", "1", "--reliability", "r.svg")
    assert all(float(row[name]) > 0.9 for row in (auto, poisson) for name in ("f1", "roc_auc", "avg_precision"))
    assert 0.5 < float(auto["confidence"]) <= 1 and 0 <= float(auto["ece"]) < 0.5
    assert poisson["confidence"] == poisson["ece"] == ""
    assert "auto, 3 a class" in (tmp_path / "r.svg").read_text()


def test_chosen_labels_beside_random_ones(tmp_path, capsys):
    rows = report(capsys, "--chosen", "--repeats", "1", "--budgets", "1,2", "--plot", "c.svg")
    expected = [("random", "58"), ("chosen", "58"), ("random", "56"), ("chosen", "56")]
    assert [(row["labels"], row["tested"]) for row in rows] == expected
    assert "auto, chosen labels" in (tmp_path / "c.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--chosen", "--online"], "--chosen needs budgets"),
        (["--chosen", "--bounds"], "random sample"),
        (["-m", "poisson", "--reliability", "r.png"], "probabilities"),
        (["--positive", "7"], "the classes are 0, 1"),
        (["--plot", "r.png", "--reliability", "r.png"], "a file of their own"),
    ],
)
def test_options_that_cannot_go_together(capsys, options, message):
    assert main(["evaluate", "blocks.txt", "truth.txt", *options]) == 1
    assert message in capsys.readouterr().err
