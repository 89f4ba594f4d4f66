"""`spinelearn rank`."""

import csv
from pathlib import Path

import pandas as pd
import pytest

import spinelearn as sl


def ranked(printed):
    return [row["vertex"] for row in csv.DictReader(printed.out.splitlines())]


@pytest.mark.parametrize(
    "members",
    ["0\n25\n50\n", "\ufeffconfirmed cases\r\n0\r\n25\r\n\r\n50", "id,label\n0,x\n25,x\n50,x\n", "0 1\n25 1\n50 1\n"],
)
def test_members_as_a_list_or_as_labels(run, members):
    Path("members.csv").write_text(members, encoding="utf-8")
    expected = sl.rank(sl.read_graph("edges.txt"), [0, 25, 50]).top()
    assert ranked(run("rank edges.txt members.csv")) == list(map(str, expected))


def test_one_class_of_several(run, refusal, truth):
    assert "(--class); the classes are 'ant', 'bee', 'cat'" in refusal("rank edges.txt known.csv")
    assert "--class is 'dog'" in refusal("rank edges.txt known.csv --class dog")
    assert "--count is 289, but only 288" in refusal("rank edges.txt known.csv --class bee -n 289")
    printed = run("rank edges.txt known.csv --class bee -n 50 --carry texts.csv")
    assert printed.out.startswith("vertex,score,text\n") and [truth[v] for v in ranked(printed)] == ["bee"] * 50


def test_names_with_blanks_and_names_that_the_graph_lacks(run, refusal):
    Path("e.csv").write_text("source,target\nann lee,bo ek\nbo ek,cy\ncy,di\n")
    pd.DataFrame({"name": ["ann lee", "bo ek"]}).to_excel("m.xlsx", index=False)
    Path("m.txt").write_text("ann lee\nbo ek\n")
    assert ranked(run("rank e.csv m.txt")) == ranked(run("rank e.csv m.xlsx")) == ["cy", "di"]
    Path("m.txt").write_text("ann lea\nbo ek\n")
    assert "no vertex 'ann lea': if that is a header" in refusal("rank e.csv m.txt")
    Path("m.txt").write_text("cy\nbo ek\neve\n")
    assert "m.txt: the graph has no vertex 'eve'" in refusal("rank e.csv m.txt")


def test_a_list_settles_how_matrix_market_counts(run):
    Path("g.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n")
    for member, expected in ("0", ["1", "2"]), ("3", ["2", "1"]):
        Path("m.txt").write_text(member)
        assert ranked(run("rank g.mtx m.txt")) == expected
