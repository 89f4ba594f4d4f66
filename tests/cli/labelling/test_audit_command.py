"""`spinelearn audit`."""

from collections import Counter
from pathlib import Path

import pytest
from spreadsheets import fill, read, save

import spinelearn as sl

COMMAND = "audit edges.txt known.csv"


@pytest.fixture
def rows(run, truth):
    run(f"{COMMAND} -n 100 --seed 3 --carry texts.csv -o check.csv")
    return fill("check.csv", truth)


def test_the_certificate_is_that_of_the_library(run, rows):
    assert list(rows[0]) == ["vertex", "label", "audit", "text"]
    rows[0]["label"] = "unsure"
    save("back.xlsx", sorted(rows[:60], key=lambda row: row["text"]))
    save("back.csv", rows[60:], ";")
    out, err = run(f"{COMMAND} --answers back.xlsx --answers back.csv --precision 80% --delta 0.1 -o all.csv")
    vertices, labels = sl.read_labels("known.csv")
    audit = sl.Audit(sl.label(sl.read_graph("edges.txt"), vertices, labels, seed=3), 100, vertices, seed=3)
    certificate = audit.certify({int(row["vertex"]): row["label"] for row in rows}, 0.1)
    assert f"{100 - certificate.mistakes} of 100" in out and "count as mistakes: 'unsure'" in err
    assert certificate.accuracy - 0.001 < float(out.split("at least ")[1].split("%")[0]) / 100 <= certificate.accuracy
    written = {int(row["vertex"]): row for row in read("all.csv")}
    accepted = {vertex for vertex, row in written.items() if row["status"] == "accepted"}
    assert accepted == set(certificate.accepted(0.8).tolist()) != set()
    assert list(written[0]) == ["vertex", "label", "confidence", "status"]
    counts = Counter(row["status"] for row in written.values())
    assert (counts["given"], counts["checked"]) == (12, 100)
    assert list(written[int(rows[0]["vertex"])].values())[1:] == ["unsure", "", "checked"]


def test_the_same_command_draws_the_same_sample(run, rows):
    run(f"{COMMAND} -n 100 --seed 3 --predicted -o again.csv")
    again = read("again.csv")
    assert [(row["vertex"], row["audit"]) for row in again] == [(row["vertex"], row["audit"]) for row in rows]
    assert sum(row["predicted"] == answered["label"] for row, answered in zip(again, rows)) > 90


def test_a_second_audit_takes_another_seed(run, rows):
    run(f"{COMMAND} check.csv -n 50 --seed 3 -o second.csv")
    Path("plain.csv").write_text("id,label\n" + "".join(f"{row['vertex']},{row['label']}\n" for row in rows))
    run(f"{COMMAND} plain.csv -n 50 --seed 103 -o same.csv")
    assert [row["vertex"] for row in read("second.csv")] == [row["vertex"] for row in read("same.csv")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-m harmonic", "drawn with --method auto, not harmonic"),
        ("-n 50", "drawn with --size 100, not 50"),
        ("--seed 0", "drawn with --seed 3, not 0"),
        ("-P priors=labels", "drawn for other predictions"),
        ("more.csv", "drawn for other labels"),
        ("check.csv", "may not be among LABELS"),
        ("-o check.csv", "also an input"),
    ],
)
def test_a_sheet_certifies_only_what_it_was_drawn_for(refusal, rows, options, message):
    Path("more.csv").write_text("id,label\n1,ant\n")
    assert message in refusal(f"{COMMAND} {options} --answers check.csv")


def test_another_graph_is_refused(refusal, rows):
    Path("edges.txt").write_text(Path("edges.txt").read_text() + "1 299\n")
    assert "drawn for other predictions" in refusal(f"{COMMAND} --answers check.csv")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[1:], "was deleted"),
        (lambda rows: [rows[0] | {"label": ""}, rows[1] | {"label": "?"}, *rows[2:]], "2 of 100 answers are missing"),
        (lambda rows: [rows[0] | {"vertex": "0"}, *rows[1:]], "vertex 0 is not in the sample"),
        (lambda rows: [*rows, rows[0] | {"label": "dog"}], "has two answers"),
        (lambda rows: [row | {"label": row["label"].title()} for row in rows], "differs only in case"),
        (
            lambda rows: [row | {"audit": row["audit"].replace(":100:", ":99:")} for row in rows[1:]],
            "other predictions",
        ),
        (lambda rows: [rows[0] | {"audit": "auto:9:0:a:b"}, *rows[1:]], "more than one audit"),
        (lambda rows: [row | {"audit": ""} for row in rows], "the column audit was changed"),
        (lambda rows: [{"vertex": row["vertex"], "label": row["label"]} for row in rows], "no sheet of an audit"),
    ],
)
def test_every_answer_is_needed_and_no_other(refusal, rows, spoil, message):
    save("check.csv", spoil(rows))
    assert message in refusal(f"{COMMAND} --answers check.csv -o all.csv")
    assert not Path("all.csv").exists()


def test_classes_that_are_numbers_and_a_sample_of_everything(run, refusal):
    Path("edges.txt").write_text("0 1\n1 2\n2 3\n")
    Path("known.csv").write_text("0,1\n3,2\n")
    assert "--size is 3, but only 2" in refusal(f"{COMMAND} -n 3")
    run(f"{COMMAND} -o check.xlsx")
    fill("check.xlsx", {"1": 1, "2": "other"})
    assert "at least 50.0% of all 2" in run(f"{COMMAND} --answers check.xlsx").out
