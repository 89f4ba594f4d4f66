"""`spinelearn stream`: lines that add edges."""

import json
import shutil

import numpy as np
import pytest

import spinelearn as sl
from spinelearn.cli import stream as command
from spinelearn.storage import container, state_file

STATE = ("--state", "s.spl")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann,bo\nbo,cy\n")
    (tmp_path / "path.txt").write_text("1 2\n2 3\n")


@pytest.fixture
def killed(stream, monkeypatch):
    """Like `stream`, but leaves the state as a kill at the end of the input would."""
    serve = command._serve

    def serve_and_copy(*arguments):
        try:
            serve(*arguments)
        finally:
            shutil.copy("s.spl", "killed.spl")

    def run(*arguments, **options):
        result = stream(*arguments, **options)
        shutil.copy("killed.spl", "s.spl")
        return result

    monkeypatch.setattr(command, "_serve", serve_and_copy)
    return run


def saved_edges():
    graph = sl.load("s.spl").graph
    ids = graph.vertices.tolist()
    return {(ids[a], ids[b]): w for (a, b), w in graph.adjacency.todok().items() if a < b}


@pytest.mark.parametrize(
    ("line", "edges"),
    [
        ("+ a b", {("a", "b"): 1}),
        ("+ a b\r\n+ b a\r\n", {("a", "b"): 1}),
        ("  +  a\tb  2\n+|b|a|.5", {("a", "b"): 2.5}),
        ("+,a x,b,", {("a x", "b"): 1}),
        ("+, a, b, 1e-3", {("a", "b"): 0.001}),
        ("+\ta,x\tb", {("a,x", "b"): 1}),
        ("+;a;b;0,5", {("a", "b"): 0.5}),
        ('"+","a ""x""","b,y",3', {('a "x"', "b,y"): 3}),
        ('+ "a, x" Nan', {("a, x", "Nan"): 1}),
        ("+ e\u0301 b\n+ é c", {("é", "b"): 1, ("é", "c"): 1}),
        ('{"source": "a", "target": "NULL", "weight": null}', {("a", "NULL"): 1}),
        ('{"source": 1, "target": "2", "weight": 3}', {(1, 2): 3}),
        ('{"vertex": "a", "edges": ["b", 7]}', {("a", "b"): 1, ("a", "7"): 1}),
        ('{"vertex": 1, "edges": {"2": 0.5, "3": 2}, "label": "x"}', {(1, 2): 0.5, (1, 3): 2}),
        ("+ 7 -1\n+ 7.0 8.0", {(7, -1): 1, (7, 8): 1}),
        (f"+ 7 {2**70}", {(7, 2**70): 1}),
        ("+ 7 8\n+ 007 7\n+ 8 9", {("7", "8"): 1, ("7", "007"): 1, ("8", "9"): 1}),
    ],
)
def test_the_forms_of_an_edge(killed, line, edges):
    assert killed(line, *STATE, graph=None)[0] == 0
    assert saved_edges() == edges


def test_it_starts_with_no_graph_and_answers_a_vertex_that_brings_its_edges(stream):
    lines = ["a", "+ a b", "b", "a red", "b", '{"vertex": "c", "edges": ["b"]}', '{"vertex": "d", "edges": []}']
    lines += ['{"vertex": "e", "edges": ["d"], "label": "blue"}', "d"]
    answers = ["a,", "b,", "b,red", '{"vertex": "c", "label": "red"}', '{"vertex": "d", "label": null}', "d,blue"]
    code, out, _ = stream("\n".join(lines), graph=None)
    assert (code, out.splitlines()) == (0, answers)


def test_a_line_that_names_a_vertex_is_no_edge(stream, tmp_path):
    (tmp_path / "e.csv").write_text("source,target\n+,+ a b\n+ a,+\n")
    assert stream("+ red\n+ a b\n+ a,blue\n+ a\n+ c +\nc\n", *STATE, graph="e.csv")[:2] == (
        0,
        "'+ a b,red\n'+ a,blue\nc,red\n",
    )
    assert sl.load("s.spl").graph.n_vertices == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("+ 9", "two vertices"),
        ("+ 9,8", "one separator"),
        ("+ 9, 8", "one separator"),
        ("+ 9 8 1 1", "two vertices"),
        ("+,,9", "id is missing"),
        ("+ x NULL", "id is missing"),
        ("+ 9 nan", "id is missing"),
        ("+ 9 8 heavy", "must be a number"),
        ("+ 9 8 nan", "must be a number"),
        ("+ 9 8 1.2.3", "must be a number"),
        ("+;9;8;1,250", "could group digits"),
        ("+ 9 x -1", "not negative"),
        ("+ 9 8 1e999", "finite"),
        ('{"source": 9}', "expected the keys"),
        ('{"source": 9, "target": " "}', "id is missing"),
        ('{"source": 9, "target": 8, "weight": true}', "must be a number"),
        ('{"source": 9, "target": 8, "weight": 1' + "0" * 400 + "}", "finite"),
        ('{"vertex": 9, "edges": 8}', "must list vertices"),
        ('{"vertex": 9, "edges": [8, null]}', "an integer or text"),
        ('{"vertex": 9, "edges": {"8": 1, "7": -1}}', "not negative"),
        ('{"vertex": 9, "edges": [8], "label": "red"}', "sortable"),
    ],
    ids=lambda value: value[:45],
)
def test_a_refused_edge_changes_nothing(stream, line, cause):
    code, out, err = stream('{"vertex": 1, "label": 5}\n' + line + "\n3\n9\n", *STATE, graph="path.txt")
    assert (code, out) == (1, "3,5\n9,\n") and "line 2: " in err and cause in err
    assert saved_edges() == {(1, 2): 1, (2, 3): 1} and sl.load("s.spl").graph.n_vertices == 3


@pytest.mark.parametrize("saved_by_python", [False, True])
def test_a_grown_state_takes_its_first_graph_or_none(stream, killed, saved_by_python):
    if saved_by_python:
        sl.save("s.spl", sl.Spine(sl.read_graph("path.txt")))
    killed("1 red\n" + "".join(f"+ {v} {v + 1}\n" for v in range(3, 30)), *STATE, graph="path.txt")
    code, out, err = stream("30\n30\n+ 30 x\noops 1\nx\n", *STATE, graph="path.txt")
    assert (code, out) == (1, "30,red\n30,red\nx,red\n") and "line 4: " in err
    assert stream("x\n2\n", *STATE, graph=None)[:2] == stream("x\n2\n", *STATE, graph="path.txt")[:2]
    assert "another graph" in stream("x\n", *STATE, graph="edges.csv")[2]


@pytest.mark.parametrize("other", ["1 2\n2 4\n", "1 2\n1 3\n", "1 2 2\n2 3 2\n", "1 2 0.5\n2 3 1\n", "1 2\n2 x\n"])
def test_any_difference_makes_another_graph(stream, tmp_path, other):
    (tmp_path / "other.txt").write_text(other)
    stream("+ 3 4\n", *STATE, graph="path.txt")
    assert "another graph" in stream("", *STATE, graph="other.txt")[2]


def test_ids_that_no_line_can_name_are_refused(stream):
    sl.save("s.spl", sl.Spine(sl.generators.path(2)[0].with_ids([(0, 0), (0, 1)])))
    assert "all integers or all text" in stream("", *STATE, graph=None)[2]


def growing_game(learner, n):
    """Lines on a graph that grows from nothing, and the answers of `learner`, which is called once for each."""
    rng = np.random.default_rng(1)
    lines = []
    answers = ""
    for vertex in range(n):
        weights = {str(other): float(rng.integers(1, 4)) for other in rng.integers(vertex + 1, size=2)}
        lines.append(json.dumps({"vertex": vertex, "edges": weights}))
        learner.add_edges(vertex, list(map(int, weights)), list(weights.values()))
        answers += json.dumps({"vertex": vertex, "label": learner.predict_one(vertex)}) + "\n"
        for kind, one, other in rng.integers([3, vertex + 1, vertex + 1], size=(4, 3)).tolist():
            if kind == 0:
                lines.append(f"+ {one} {other}")
                learner.add_edges(one, other)
            elif kind == 1:
                lines.append(f"{one} c{other % 3}")
                learner.learn_one(one, f"c{other % 3}")
            else:
                lines.append(f"{one}")
                answers += f"{one},{learner.predict_one(one) or ''}\n"
    return [line + "\n" for line in lines], answers


@pytest.mark.parametrize("method", sl.METHODS)
def test_blocks_and_kills_change_no_answer(killed, monkeypatch, method):
    learner = sl.make_learner(sl.Graph.from_edges([], []), method)
    lines, expected = growing_game(learner, 100 if learner._lets_edges_wait else 12)
    answers = ""
    for part, block in zip(np.array_split(lines, 4), [2**18, 50, 2**18, 7]):
        monkeypatch.setattr(command, "BLOCK_BYTES", block)
        code, out, err = killed("".join(part), "-m", method, *STATE, graph=None)
        assert code == 0, err
        answers += out
    assert answers == expected


@pytest.mark.parametrize("method", ["committee", "noisy-spine", "perceptron"])
def test_the_state_stays_small_under_endless_weight_and_relabelling(killed, monkeypatch, tmp_path, method):
    monkeypatch.setattr(state_file, "JOURNAL_BYTES", 0)
    monkeypatch.setattr(command, "BLOCK_BYTES", 500)
    n = 100 if method == "perceptron" else 2000
    sizes = []
    for _ in range(3):
        killed("+ ann bo 1\n+ cy di 2\nann red\nann blue\ndi red\n" * n, "-m", method, *STATE)
        size = (tmp_path / "s.spl").stat().st_size
        sizes.append(size - len(container.read("s.spl", False).journal))
        assert size <= 2 * sizes[-1]
    assert max(sizes) <= sizes[0] + 128
    assert saved_edges() == {("ann", "bo"): 1 + 3 * n, ("bo", "cy"): 1, ("cy", "di"): 6 * n}
