import csv
import gzip
import json
import subprocess
import sys

import openpyxl
import pytest
from shared_data import shared

import spinelearn as sl
from spinelearn.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.txt").write_text("a b 2\nb c 1\nc d 2\nx y 1\n")
    (tmp_path / "known.csv").write_text("node,label\na,red\nd,blue\nb,\n")


def rows(text):
    return list(csv.reader(text.splitlines()))


def test_demo_runs_as_a_program():
    result = subprocess.run([sys.executable, "-m", "spinelearn", "demo"], capture_output=True, text=True, check=True)
    assert float(result.stdout.split("accuracy ")[1].split("%")[0]) > 90 and " ms" in result.stdout


@pytest.mark.parametrize("method", sl.METHODS)
def test_every_method_labels_a_file(method, capsys):
    assert main(["label", "edges.txt", "known.csv", "--method", method]) == 0
    out, err = capsys.readouterr()
    assert [row[:2] for row in rows(out)[:5]] == [
        ["vertex", "label"],
        *[[v, y] for v, y in zip("abcd", ["red", "red", "blue", "blue"])],
    ]
    assert rows(out)[0] == ["vertex", "label", "score"]
    assert rows(out)[5:] == [["x", "", ""], ["y", "", ""]] and "2 undetermined" in err


def test_every_score_and_the_runners_up(tmp_path, capsys):
    assert main(["label", "edges.txt", "known.csv", "-m", "harmonic", "--scores", "--top", "5"]) == 0
    table = rows(capsys.readouterr().out)
    assert table[0] == ["vertex", "label", "score", "top2_label", "top2_score", "score_blue", "score_red"]
    assert table[2] == ["b", "red", "0.75", "blue", "0.25", "0.25", "0.75"]
    assert table[5] == ["x"] + [""] * 6


def test_one_class_gets_one_line_that_points_to_rank(tmp_path, capsys):
    (tmp_path / "known.csv").write_text("node,label\na,fraud\n")
    assert main(["label", "edges.txt", "known.csv"]) == 0
    *rest, warning = capsys.readouterr().err.splitlines()
    assert warning.startswith("spinelearn: warning: all labels are 'fraud'") and "'spinelearn rank'" in warning
    assert len(rest) == 3


def test_brazil_airports_from_a_fifth_of_their_labels(tmp_path):
    header, *lines = shared("data/files/labels-brazil-airports.txt").read_text().splitlines()
    (tmp_path / "fifth.txt").write_text("\n".join([header, *lines[::5]]))
    assert main(["label", str(shared("data/files/brazil-airports.edgelist")), "fifth.txt", "-o", "out.csv"]) == 0
    found = {vertex: label for vertex, label, _ in rows((tmp_path / "out.csv").read_text())[1:]}
    assert len(found) == 131 and set(found.values()) <= set("0123")
    assert all(found[vertex] == label for vertex, label in map(str.split, lines[::5]))


def test_a_vertex_that_only_the_label_file_names_is_isolated(tmp_path, capsys):
    (tmp_path / "edges.txt").write_text("7 8\n")
    (tmp_path / "known.csv").write_text("id,label\n7,p\n007,q\n9,\n")
    assert main(["label", "edges.txt", "known.csv"]) == 0
    out, err = capsys.readouterr()
    assert [row[:2] for row in rows(out)[1:]] == [["7", "p"], ["8", "p"], ["007", "q"], ["9", ""]]
    assert "2 only in the label file" in err


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (
            "node,label\nq,red\n",
            [],
            "known.csv: no vertex id in common with edges.txt: it has 'q', and the graph has 'a'",
        ),
        ("node,label\na,\n", [], "known.csv: there are no labels"),
        ("node,label\na,red\na,blue\n", [], "vertex 'a' has two labels"),
        ("node,label\na,red\n,blue\n", [], "known.csv, line 3: a vertex id is missing"),
        ("node,label\na,red\n", ["-m", "noisy-spine", "-P", "alpha=2"], "alpha must lie in"),
        ("node,label\na,red\n", ["-o", "known.csv"], "also an input"),
        ("node,label\na,red\n", ["-o", "no/such.csv"], "no/such.csv: No such file"),
        ("node,label\na,red\n", ["-o", "out.xls"], "out.xls cannot be written"),
        ("node,label\na,red\n", ["--encoding", "klingon"], "klingon"),
    ],
)
def test_errors_take_one_line_and_leave_the_output_alone(tmp_path, capsys, labels, options, message):
    (tmp_path / "known.csv").write_text(labels)
    (tmp_path / "out.csv").write_text("precious")
    assert main(["label", "edges.txt", "known.csv", "-o", "out.csv", *options]) == 1
    err = capsys.readouterr().err
    assert message in err and err.count("\n") == 1
    assert (tmp_path / "out.csv").read_text() == "precious" and len(list(tmp_path.iterdir())) == 3


def test_formulas_are_inert_in_csv_and_verbatim_elsewhere(tmp_path):
    import pyarrow.parquet

    (tmp_path / "edges.txt").write_text("source,target\n=1+1,@x\n-5,-x\n")
    (tmp_path / "known.csv").write_text("node,label\n@x,+SUM(A1)\n-5,-1\n")
    for name in "out.csv", "out.jsonl.gz", "out.parquet":
        assert main(["label", "edges.txt", "known.csv", "-o", name]) == 0
    inert = [["-5", "-1"], ["'-x", "-1"], ["'=1+1", "'+SUM(A1)"], ["'@x", "'+SUM(A1)"]]
    assert [row[:2] for row in rows((tmp_path / "out.csv").read_text())[1:]] == inert
    lines = [json.loads(line) for line in gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()]
    assert lines[2] == {"vertex": "=1+1", "label": "+SUM(A1)", "score": 1.0}
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist() == lines
    assert main(["label", "edges.txt", "known.csv", "-o", "out.xlsx"]) == 0
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[4][:2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("+SUM(A1)", "s")]


def test_standard_error_says_how_each_file_was_read(capsys):
    assert main(["label", "edges.txt", "known.csv"]) == 0
    assert capsys.readouterr().err.splitlines()[:2] == [
        "edges.txt: an edge list, text split at blanks, no header, 4 rows; ends: 0, 1; weight: 2",
        "known.csv: text split at commas, a header, 3 rows; ids: 'node'; labels: 'label'",
    ]


@pytest.mark.parametrize(
    ("ids", "options", "expected"),
    [((0, 2), [], "0123"), ((2, 4), [], "1234"), ((2, 3), ["--first-id", "1"], "1234"), ((2, 3), [], None)],
)
def test_matrix_market_ids_follow_the_label_file(tmp_path, capsys, ids, options, expected):
    (tmp_path / "g.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n4 3\n")
    (tmp_path / "known.csv").write_text("{},a\n{},b\n".format(*ids))
    code = main(["label", "g.mtx", "known.csv", *options])
    out, err = capsys.readouterr()
    if expected is None:
        assert code == 1 and "--first-id" in err
    else:
        assert [tuple(row[:2]) for row in rows(out)[1:]] == list(zip(expected, "aabb"))
        assert f"from {expected[0]}" in err


def test_a_mark_for_unlabelled_rows(tmp_path, capsys):
    (tmp_path / "known.csv").write_text("a,0\nb,-1\nc,-1\nd,1\nx,-1\n")
    assert main(["label", "edges.txt", "known.csv"]) == 1 and "--missing=-1" in capsys.readouterr().err
    assert main(["label", "edges.txt", "known.csv", "--missing=-1"]) == 0
    assert [row[1] for row in rows(capsys.readouterr().out)[1:]] == ["0", "0", "1", "1", "", ""]
