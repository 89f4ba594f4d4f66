"""`spinelearn stream`: its lines and its answers."""

import json
import subprocess
import sys

import numpy as np
import pytest
from games import random_graph, random_stream

import spinelearn as sl
from spinelearn.cli import stream as command
from spinelearn.cli._scanner import Scanner
from spinelearn.cli.lines import LineParser, is_bare_label


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann lee,bo\nbo,cy\ncy,di\nx,y\n")
    (tmp_path / "ring.txt").write_text("".join(f"{v} {(v + 1) % 60}\n" for v in range(60)))


def test_it_answers_and_learns(stream):
    text = "vertex,label\nbo\nann lee,red\r\n\n# remark\nbo\ndi blue\ncy\t=1\ncy\nann lee\nx,"
    assert stream(text)[:2] == (0, "bo,\nbo,red\ncy,'=1\nann lee,red\nx,\n")


@pytest.mark.parametrize("block", [1, 7, 2**18])
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_encodings_and_line_endings_wherever_blocks_are_cut(stream, monkeypatch, tmp_path, block, encoding, ending):
    monkeypatch.setattr(command, "BLOCK_BYTES", block)
    (tmp_path / "e.csv").write_bytes("source,target\né,ü\n".encode(encoding))
    text = ending.join(['"é";"a, ""b"""', "ü", "oops 1", ""]).encode(encoding)
    code, out, err = stream(text, "--encoding", encoding.removesuffix("-sig"), graph="e.csv")
    assert (code, out) == (1, 'ü,"a, ""b"""\n') and "line 3:" in err


def test_a_name_may_be_spelt_with_combining_accents(stream, tmp_path):
    (tmp_path / "e.csv").write_text("source,target\né,z\n", encoding="utf-8")
    assert stream("e\u0301,cafe\u0301\nz\n", graph="e.csv")[:2] == (0, "z,café\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"nobody blue", "vertex 'nobody' is not in the graph"),
        (b"cy,blue,7", "expected a vertex, or a vertex and its label"),
        (b"cy,bl\xe9", "not utf-8 text"),
        (b"cy,NA", "could be a class or a missing label"),
        (b'"cy","' + b"x" * 200_000, "cannot be split"),
        (b'{"vertex": "cy"', "not valid JSON"),
        (b'{"a":' + b"[" * 100_000, "not valid JSON"),
        (b'{"vertex": "cy", "lable": "blue"}', "lable"),
        (b'{"vertex": null}', "an integer or text"),
        (b'{"vertex": "cy", "label": [1]}', "a label must be"),
        (b'{"vertex": "cy", "label": "\\ud800"}', "half a character"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_line_is_reported_and_ends_nothing(stream, line, cause):
    code, out, err = stream(b"bo red\nbo\nbo red\n" + line + b"\ncy\n")
    assert (code, out) == (1, "bo,red\ncy,red\n")
    assert "standard input, line 4: " in err and cause in err and len(err) < 1000


def test_an_unknown_vertex_gets_an_empty_answer(stream):
    code, out, err = stream('bo red\nnobody\n=cmd\nno body,\n{"vertex": 5}\ncy\n')
    assert (code, out) == (0, 'nobody,\n\'=cmd,\nno body,\n{"vertex": 5, "label": null}\ncy,red\n')
    assert "not in the graph: 4" in err


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        *[(f"bo,red\ncy,{mark}", "cy,red") for mark in ("", "NULL", "NaN", "N/A", "#N/A", "\\N")],
        ('"bo","red"\n"cy",NA', "cy,red"),
        ('bo,"red"\ncy,NA', "cy,red"),
        ("bo,1\ncy,NA", "cy,1"),
        ('bo,"NA"\ndi,EU\ndi,NA\ndi', "di,NA"),
    ],
)
def test_a_mark_of_a_missing_label_is_no_class(stream, text, answer):
    assert stream(text)[:2] == (0, answer + "\n")


def test_json_lines_keep_their_types_and_mix_with_text(stream):
    lines = ['{"vertex": 0, "label": 4}', "30 5", '{"vertex": "1", "label": null}', '{"vertex": 29}', "31", "2 red"]
    code, out, err = stream("\n".join(lines), "-m", "harmonic", graph="ring.txt")
    *answers, last = out.splitlines()
    assert list(map(json.loads, answers)) == [{"vertex": "1", "label": 4}, {"vertex": 29, "label": 5}]
    assert (code, last) == (1, "31,5") and "line 6: labels must be sortable" in err


@pytest.mark.parametrize("method", sl.METHODS)
def test_blocks_and_resumed_runs_answer_as_one_loop_does(stream, method):
    np.savetxt("g.txt", np.column_stack(random_graph(1, 20, 20).edges()[:2]), fmt="%d")
    learner = sl.make_learner(sl.read_graph("g.txt"), method)
    lines = []
    expected = ""
    for vertex, label in zip(*random_stream(learner.graph, 3, length=24)):
        lines += [f"{vertex}\n", f"{vertex} c{label}\n"]
        expected += f"{vertex},{learner.predict_one(vertex) or ''}\n"
        learner.learn_one(vertex, f"c{label}")
    runs = [stream("".join(part), "-m", method, "--state", "s.spl", graph="g.txt") for part in (lines[:21], lines[21:])]
    assert "".join(out for _, out, _ in runs) == expected


def test_a_state_for_something_else_is_refused_and_left_alone(stream, tmp_path):
    stream("bo red\n", "--state", "s.spl", "-m", "spine")
    sl.save("graph.spl", sl.read_graph("edges.csv"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "saved with method=spine" in stream("cy blue", "--state", "s.spl", "-m", "harmonic")[2]
    assert "another graph" in stream("1 blue", "--state", "s.spl", graph="ring.txt")[2]
    assert "not a file that" in stream("", "--state", "ring.txt")[2]
    assert "holds a graph" in stream("", "--state", "graph.spl")[2]
    assert "ordinary file" in stream("", "--state", ".")[2]
    assert "absent.csv" in stream("", "--state", "new.spl", graph="absent.csv")[2]
    assert stream("di\n", "--state", "s.spl")[:2] == (0, "di,red\n")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_it_resumes_a_learner_saved_from_python(stream):
    learner = sl.Spine(sl.read_graph("ring.txt"))
    learner.learn_one(0, np.int64(4))
    sl.save("s.spl", learner)
    assert stream("1 4\n2 5\n2\n", "--state", "s.spl", graph="ring.txt")[:2] == (0, "2,5\n")
    assert sl.load("s.spl").classes.tolist() == [4, 5]


@pytest.mark.parametrize(
    "ids",
    [
        [0, 1, 2],
        [1, 2, 3],
        [-1, 1, 10, 10**18],
        [1, 2**70],
        ["1", "a", "é"],
        ["1", "a", "a 1", "a,b", " a", "1 ", "é", "=a", "#", "a;"],
    ],
)
def test_the_scanner_agrees_with_the_parser(ids):
    classes = ["a", "1", "a b", "a,b", "NULL", "NA", " a", "é", "e\u0301", "", "b;"]
    parser = LineParser(sl.Graph.from_edges(ids[:-1], ids[1:]), classes)
    bare = {text: code for code, text in enumerate(classes) if is_bare_label(text)}
    scanner = Scanner(parser.first, parser.count, parser.numbered, parser.row_of, bare)
    starts = [*map(str, ids), "0", "01", "4", "9" * 19, "１", "", "\ufeff1"]
    glue = ["", " ", ",", "\t", ";", "|", '"', "\u00a0"]
    rng = np.random.default_rng(0)
    for _ in range(6000):
        choices = [starts, glue, glue[: rng.choice([1, 8])], classes[: rng.choice([2, 11])], glue[: rng.choice([1, 8])]]
        line = "".join(options[rng.integers(len(options))] for options in choices[: rng.integers(1, 6)])
        if scanner.scan(line + "\n", 0):
            (row,), (code,), names = scanner.take()
            parsed = parser.parse(line)
            assert (parsed.row, parsed.label) == (row, None if code < 0 else classes[code]), line
            assert names == ([parsed.vertex] if code < 0 else []) and "," not in "".join(names)
    assert scanner.n_scanned > 200


def test_a_stream_on_matrix_market_must_say_how_it_counts(tmp_path):
    (tmp_path / "g.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n4 3\n")
    call = [sys.executable, "-m", "spinelearn", "stream", str(tmp_path / "g.mtx")]
    feed = {"input": "2 a\n3 b\n1\n4\n", "capture_output": True, "text": True}
    assert "from 0 or from 1" in subprocess.run(call, **feed).stderr
    assert subprocess.run([*call, "--first-id", "1"], **feed).stdout.split() == ["1,a", "4,b"]
