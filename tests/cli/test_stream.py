"""`spinelearn stream`."""

import io
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn.cli import main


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
