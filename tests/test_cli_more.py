"""`stream`, `evaluate`, feature tables and the progress bar."""

import csv
import io
import os
import signal
import subprocess
import sys
import time

import networkx as nx
import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn.cli import main, progress
from spinelearn.study import evaluate, plots


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann lee,bo\nbo,cy\ncy,di\nx,y\n")
    graph, labels = generators.block_model([30, 30], 0.3, 0.02)
    np.savetxt("blocks.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt("truth.txt", np.column_stack([np.arange(60), labels]), fmt="%d")


@pytest.fixture
def stream(monkeypatch, capsys):
    def run(text, *options, graph="edges.csv"):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return main(["stream", graph, *options]), *capsys.readouterr()

    return run


def test_stream_answers_and_learns(stream):
    text = "vertex,label\nbo\nann lee,red\r\n\n# remark\nbo\ndi blue\ncy\t=1\ncy\nann lee\nx,\n"
    assert stream(text) == (0, "bo,\nbo,red\ncy,'=1\nann lee,red\nx,\n", "")


def test_stream_saves_on_a_bad_line_and_resumes(stream):
    code, _, err = stream("bo red\nnobody blue\ncy blue\n", "--state", "s.spl", "-m", "spine")
    assert code == 1 and "line 2: vertex 'nobody' is not in the graph" in err
    assert stream("di\n", "--state", "s.spl") == (0, "di,red\n", "")
    assert "saved with method=spine" in stream("", "--state", "s.spl", "-m", "harmonic")[2]
    assert "another graph" in stream("", "--state", "s.spl", graph="blocks.txt")[2]
    assert "not a file that" in stream("", "--state", "truth.txt")[2]
    assert sl.load("s.spl").predict_one("di") == "red"


def test_stream_resumes_a_learner_saved_from_python(stream):
    learner = sl.Spine(sl.read_graph("blocks.txt"))
    learner.learn_one(0, 4)
    sl.save("s.spl", learner)
    assert stream("1 4\n2 5\n2\n", "--state", "s.spl", graph="blocks.txt")[:2] == (0, "2,5\n")
    assert sl.load("s.spl").classes.tolist() == [4, 5]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_stream_saves_on_a_signal(ending):
    command = [sys.executable, "-m", "spinelearn", "stream", "edges.csv", "--state", "s.spl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.write(b"bo red\ncy\n")
        child.stdin.flush()
        assert child.stdout.readline() == b"cy,red\n"
        child.send_signal(ending)
        assert child.wait(60) == 130
    assert sl.load("s.spl").predict_one("di") == "red"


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


def test_evaluation_never_tests_a_label_that_it_showed():
    graph, labels = generators.barbell(6)
    outcome = evaluate(graph, [*range(12)] * 2, [*labels] * 2, ["spine"], budgets=[2], repeats=1)[0]
    assert len(outcome.wrong) == 8


def test_a_graph_is_drawn_beside_its_spine():
    graph, labels = generators.octopus(4)
    figure = plots.graph_and_spine(graph, np.where(labels > 0, "$\\bad{$", "_rest"))
    figure.savefig(io.BytesIO(), format="png")
    assert [axes.get_title() for axes in figure.axes] == ["graph: 1 of 17 edges cut", "spine: 1 of 17 edges cut"]


@pytest.mark.parametrize("terminal", [False, True])
def test_the_progress_bar_needs_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "DELAY", 0)
    with progress.progress(2) as begin:
        begin("reading")
        for _ in range(1000 if terminal else 5):
            time.sleep(0.01 * ("reading" not in screen.getvalue()))
    assert ("reading" in screen.getvalue()) == terminal


@pytest.mark.parametrize("command", ["label", "stream", "evaluate"])
def test_help_lists_the_methods_and_bad_usage_takes_one_line(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "alpha=0.02" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main([command])
    assert capsys.readouterr().err.count("\n") == 1
