"""`spinelearn suspects`."""

from pathlib import Path

from spreadsheets import read, save


def test_wrong_labels_come_first_and_the_sheet_corrects_them(run, refusal, truth):
    given = {vertex: truth[vertex] for vertex in list(truth)[::5]} | {"10": "bee", "205": "ant"}
    Path("known.csv").write_text("id,label\n" + "".join(f"{vertex},{label}\n" for vertex, label in given.items()))
    run("suspects edges.txt known.csv -n 5 --carry texts.csv -o doubt.csv")
    rows = read("doubt.csv")
    assert list(rows[0]) == ["vertex", "label", "doubt", "predicted", "text"] and len(rows) == 5
    assert {(row["vertex"], row["label"]) for row in rows[:2]} == {("10", "bee"), ("205", "ant")}
    assert [row["predicted"] for row in rows] == [truth[row["vertex"]] for row in rows[:2]] + [""] * 3
    rows[0]["label"] = truth[rows[0]["vertex"]]
    rows[1]["label"] = ""
    save("doubt.csv", rows)
    run("suspects edges.txt doubt.csv known.csv -o again.csv")
    assert [row["label"] == truth[row["vertex"]] for row in read("again.csv")] == [True] * 59
    assert "--count is 61, but only 60" in refusal("suspects edges.txt known.csv -n 61")
