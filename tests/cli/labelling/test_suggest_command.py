"""`spinelearn suggest`, and the way of its sheets through a spreadsheet and back."""

import csv
import json
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spreadsheets import as_opened, fill, read, save, through_libreoffice

from spinelearn.cli import outputs

IDS = [
    "007",
    "7",
    "'007",
    "1e5",
    "1-2",
    "MARCH1",
    "true",
    "=A1",
    "-x",
    "#tag",
    "123456789012345678",
    "Zoë",
    "1.50",
    "a;b",
]
CLASSES = ["-ve", "=x", "01", "'90s", "+"]


def labels_in(printed):
    return {row["vertex"]: row["label"] for row in map(json.loads, printed.out.splitlines())}


def test_rounds_from_no_labels(run, truth):
    run("suggest edges.txt -n 3 --carry texts.csv -o 1.csv")
    first = fill("1.csv", truth)
    assert list(first[0]) == ["vertex", "label", "suggestion", "text"]
    assert all(row["text"] == f"On {row['vertex']}, briefly" for row in first)
    assert {row["label"] for row in first} == {"ant", "bee", "cat"}
    run("suggest edges.txt 1.csv -n 6 -o 2.xlsx")
    second = fill("2.xlsx", truth, 4)
    assert len({row["vertex"] for row in first + second}) == 9
    printed = run("label edges.txt --format jsonl 1.csv 2.xlsx 1.csv")
    assert "7 labels in 3 classes" in printed.err and "2 left blank" in printed.err
    assert np.mean([truth[str(vertex)] == label for vertex, label in labels_in(printed).items()]) > 0.9
    assert "4 labels" in run("label edges.txt 2.xlsx").err
    assert "293 to label" in run("suggest edges.txt 1.csv 2.xlsx -n 293").err


def test_a_blank_sheet_gives_no_labels(run, refusal):
    run("suggest edges.txt -n 30 --carry texts.csv -o 1.csv")
    assert "1.csv: there are no labels" in refusal("label edges.txt 1.csv")
    assert "only 270 vertices are left" in refusal("suggest edges.txt 1.csv --skip-blank -n 271")
    Path("2.csv").write_text("vertex,label,suggestion\n")
    assert "12 labels" in run("label edges.txt 2.csv 1.csv known.csv").err


@pytest.mark.parametrize(
    ("written", "saved", "options"),
    [
        ("s.csv", "back.csv", {}),
        ("s.csv", "back.csv", {"separator": ";", "encoding": "utf-8-sig"}),
        ("s.csv", "back.txt", {"separator": "\t"}),
        ("s.csv", "back.xlsx", {}),
        ("s.xlsx", "back.xlsx", {}),
    ],
)
def test_ids_labels_and_text_come_back_unchanged(run, written, saved, options):
    texts = ["=1+1", "- a list", 'two\n#lines, "quoted"; more', "0049"] * 4
    pd.DataFrame({"source": ["hub"] * len(IDS), "target": IDS}).to_csv("star.csv", index=False)
    pd.DataFrame({"id": IDS, "text": texts[: len(IDS)]}).to_csv("texts.csv", index=False)
    Path("hub.csv").write_text("id,label\nhub,-ve\n")
    run(f"suggest star.csv hub.csv -n {len(IDS)} --carry texts.csv -o {written}")
    rows = sorted(read(written), key=lambda row: row["vertex"])
    expected = {"hub": "-ve"}
    for row, label in zip(rows, CLASSES * 3):
        vertex = row["vertex"].removeprefix("'") if written == "s.csv" or "''" in row["vertex"] else row["vertex"]
        assert row["text"].removeprefix("'") == texts[IDS.index(vertex)]
        row["label"] = expected[vertex] = label
    save(saved, rows, **options)
    assert labels_in(run(f"label star.csv hub.csv {saved} --format jsonl")) == expected


@pytest.mark.parametrize(("written", "saved"), [("csv", "xlsx"), ("xlsx", "csv")])
def test_sheets_come_back_unchanged_from_libreoffice(run, written, saved):
    ids = [*IDS, "12:30", "5%", "$5", "(3)", "1,000", "2020-01-02", "Jan 5", "3 1/2", "日本"]
    pd.DataFrame({"source": "hub", "target": ids}).to_csv("star.csv", index=False)
    pd.DataFrame({"id": ids, "text": '=1+1\n"quoted"; more'}).to_csv("texts.csv", index=False)
    Path("hub.csv").write_text("id,label\nhub,cat\n")
    sheets = [f"suggest.{written}", f"audit.{written}"]
    for path in sheets:
        run(f"{Path(path).stem} star.csv hub.csv -n {len(ids)} --carry texts.csv -o {path}")
        save(path, [row | {"label": "cat" if number % 2 else "Zoë"} for number, row in enumerate(read(path))])

    def results(suggested, audited):
        labelled = run(f"label star.csv hub.csv {suggested}")
        return labelled.out, run(f"audit star.csv hub.csv --answers {audited}").out

    assert results(*through_libreoffice(sheets, saved)) == results(*sheets)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text("'=-+@#01e.:/ a", max_size=6) | st.integers(-(10**13), 10**13))
def test_a_guard_protects_any_cell_and_can_be_undone(cell):
    written = str(outputs.guarded(cell))
    assert outputs.unguarded(as_opened(written)) == outputs.unguarded(str(outputs.inert(written))) == str(cell)


def test_a_workbook_keeps_what_is_typed_and_offers_the_classes(run):
    run("suggest edges.txt known.csv -o s.xlsx")
    book = openpyxl.load_workbook("s.xlsx")
    assert {cell.number_format for cell in book.active["B"][1:]} == {"@"}
    (menu,) = book.active.data_validations.dataValidation
    assert (menu.formula1, str(menu.sqref), menu.showErrorMessage) == ("Choices!$A$1:$A$3", "B2:B11", False)
    assert list(book["Choices"].values) == [("ant",), ("bee",), ("cat",)]


def test_excel_is_told_of_utf8(run):
    Path("e.csv").write_text("source,target\nZoë,José\n", encoding="utf-8")
    run("suggest e.csv -o s.csv")
    assert Path("s.csv").read_bytes().startswith(b"\xef\xbb\xbfvertex")
    Path("e.csv").write_text("source,target\nZoë,José\n", encoding="cp1252")
    run("suggest e.csv -o t.csv --encoding cp1252")
    assert "Zoë".encode("cp1252") in Path("t.csv").read_bytes()


def test_answers_are_never_overwritten(run, refusal, truth):
    run("suggest edges.txt -o 1.csv")
    run("suggest edges.txt -o 1.csv")
    rows = fill("1.csv", truth, 1)
    for command in "suggest", "audit", "suspects":
        assert "may hold answers" in refusal(f"{command} edges.txt known.csv -o 1.csv")
    assert read("1.csv") == rows


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,bee", "vertex 0 has two labels: 'ant' in known.csv, 'bee' in s.csv"),
        ("1,Ant", "s.csv: the label 'Ant' differs only in case or spelling from 'ant' in known.csv"),
        ("1,#NAME?", "s.csv, line 2: the spreadsheet took this label for a formula"),
        ("zed,ant", "s.csv: no vertex id in common"),
    ],
)
def test_sheets_that_do_not_fit(refusal, row, message):
    Path("s.csv").write_text(f"vertex,label,suggestion\n{row},1\n")
    assert message in refusal("label edges.txt known.csv s.csv")


def test_a_sheet_of_numbers_beside_one_with_words(run):
    Path("1.csv").write_text("vertex,label,suggestion\n0,1,1\n100,2,2\n")
    Path("2.csv").write_text("vertex,label,suggestion\n1,1,1\n200,other,2\n")
    assert "4 labels in 3 classes" in run("label edges.txt 1.csv 2.csv").err


@pytest.mark.parametrize("own", [None, "label", "kind"])
def test_a_feature_table_carries_its_columns_and_keeps_its_labels(run, own):
    truth = {f"p{i}": "ab"[i % 2] for i in range(40)}
    table = pd.DataFrame({"id": list(truth), "x": np.arange(40) % 2 + np.arange(40) / 1000})
    if own:
        table[own] = ["a", "b", *[None] * 38]
    table.to_csv("points.csv", index=False)
    run("suggest points.csv --features -n 4 -o 1.csv")
    rows = fill("1.csv", truth)
    assert list(rows[0]) == ["vertex", "label", "suggestion", "x"]
    printed = run("label points.csv --features 1.csv --format jsonl" + " -c kind" * (own == "kind"))
    assert labels_in(printed) == truth and f"{6 if own else 4} labels" in printed.err


def test_vectors_carry_texts_row_for_row(run, refusal):
    np.save("x.npy", np.random.default_rng(0).normal(size=(30, 40)))
    texts = [f"text {i} says this, and that" for i in range(30)]
    for more in {}, {"id": range(1, 31)}, {"id": range(500, 530)}:
        pd.DataFrame({**more, "the text": texts}).to_csv("texts.csv", index=False)
        assert "carried row for row" in run("suggest x.npy --features --carry texts.csv -o 1.csv").err
        assert [row["the text"] for row in read("1.csv")] == [texts[int(row["vertex"])] for row in read("1.csv")]
    pd.DataFrame({"text": texts[1:]}).to_csv("texts.csv", index=False)
    assert "it has 29 rows and no column of ids" in refusal("suggest x.npy --features --carry texts.csv")


def test_the_label_file_carries_its_columns(run, refusal):
    nodes = pd.DataFrame({"id": range(300), "label": None, "text": [f"text {i}" for i in range(300)], "year": 2020})
    nodes.assign(**{f"e{i}": 0.5 + i for i in range(30)}).to_csv("nodes.csv", index=False)
    assert run("suggest edges.txt nodes.csv -c label").out.startswith("vertex,label,suggestion,text\n")
    assert run("suggest edges.txt nodes.csv -c label --show Year").out.startswith("vertex,label,suggestion,year\n")
    assert "no column 'body' to show" in refusal("suggest edges.txt nodes.csv -c label --show body")


def test_a_graph_file_keeps_its_labels_beside_a_sheet(run):
    graph = nx.path_graph("abcdef")
    nx.write_graphml(graph, "bare.graphml")
    assert "0 labels" in run("suggest bare.graphml").err
    named = nx.path_graph(30)
    nx.set_node_attributes(named, {vertex: f"person {vertex}" for vertex in range(29)}, "label")
    nx.write_graphml(named, "named.graphml")
    assert "0 labels" in run("suggest named.graphml").err
    nx.set_node_attributes(graph, {"a": "L", "f": "R"}, "side")
    nx.write_graphml(graph, "g.graphml")
    run("suggest g.graphml -n 1 -o 1.csv")
    fill("1.csv", dict.fromkeys("bcde", "M"))
    assert "3 labels in 3 classes" in run("label g.graphml 1.csv").err


def test_among_and_too_many(run, refusal):
    for text in "0\n5\n105\n", "id\n0\n5\n105\n", "note,node\nx,0\ny,5\nz,105\n":
        Path("some.csv").write_text(text)
        out = run("suggest edges.txt known.csv --among some.csv").out
        assert {row["vertex"] for row in csv.DictReader(out.splitlines())} == {"5", "105"}
    assert "--count is 289, but only 288" in refusal("suggest edges.txt known.csv -n 289")
    Path("some.csv").write_text("0\n")
    assert "no vertex is left to ask about, with 12 labels" in refusal("suggest edges.txt known.csv --among some.csv")
    Path("g.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n4 3\n")
    assert "--first-id" in refusal("suggest g.mtx")
