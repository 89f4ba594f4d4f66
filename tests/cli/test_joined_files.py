"""--vertex-features and --base-scores."""

import csv

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import spinelearn as sl
from spinelearn.cli import main

N = 90
TRUTH = np.array(["cat", "ant", "bee"])[np.arange(N) % 3]
SCORES = 0.1 + 0.7 * (TRUTH[:, None] == ["ant", "bee", "cat"])
EDGES = np.vstack([np.random.default_rng(i).permutation(N) for i in range(4)]).reshape(2, -1)  # they tell nothing


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("edges.txt", EDGES.T, fmt="%d")
    pd.DataFrame({"id": range(24), "label": TRUTH[:24]}).to_csv("known.csv", index=False)


def shuffled(columns, values=SCORES):
    return pd.DataFrame(values, columns=columns).rename_axis("id").sample(frac=1, random_state=0)


def predicted(capsys, *words):
    assert main(["label", "edges.txt", "known.csv", *words]) == 0
    return list(csv.DictReader(capsys.readouterr().out.splitlines()))


@pytest.mark.parametrize("name", ["x.csv", "x.parquet", "x.npy", "x.npz"])
def test_features_are_joined_by_id(capsys, name):
    shuffled(list("xyz")).to_csv("x.csv")
    shuffled(list("xyz")).to_parquet("x.parquet")
    np.save("x.npy", SCORES)
    sp.save_npz("x.npz", sp.coo_array(SCORES))
    assert [row["label"] for row in predicted(capsys, "--vertex-features", name)] == TRUTH.tolist()


@pytest.mark.parametrize("prefix", ["", "p_", "score_", None])
def test_base_scores_are_joined_by_id_and_by_class(capsys, prefix):
    np.save("p.npy", SCORES)
    shuffled([f"{prefix}{name}" for name in ("ant", "bee", "cat")]).iloc[:, ::-1].to_csv("p.csv", sep=";", decimal=",")
    rows = predicted(capsys, "--base-scores", "p.npy" if prefix is None else "p.csv")
    expected = sl.label(sl.Graph.from_edges(*EDGES), range(24), TRUTH[:24], base_scores=SCORES)
    assert [row["label"] for row in rows] == TRUTH.tolist()
    assert [float(row["score"]) for row in rows] == pytest.approx(expected.confidence, abs=1e-6)


def test_classes_that_are_numbers_and_scores_that_label_wrote(capsys):
    pd.DataFrame({"id": range(24), "label": np.array([10, 2, 7])[np.arange(24) % 3]}).to_csv("known.csv", index=False)
    shuffled([2, 7, 10]).to_csv("p.csv")
    assert main(["label", "edges.txt", "known.csv", "--base-scores", "p.csv", "--scores", "-o", "again.csv"]) == 0
    again = pd.read_csv("again.csv")
    assert again.label.tolist() == [10, 2, 7] * 30
    np.save("again.npy", again[["score_2", "score_7", "score_10"]])
    assert predicted(capsys, "--base-scores", "again.csv") == predicted(capsys, "--base-scores", "again.npy")


def test_a_column_of_labels_is_no_feature(capsys):
    nodes = pd.DataFrame({"id": range(N), "noise": np.random.default_rng(0).random(N), "animal": TRUTH})
    nodes.to_csv("nodes.csv", index=False)
    command = ["evaluate", "edges.txt", "nodes.csv", "-c", "animal", "--vertex-features", "nodes.csv", "-m", "auto"]
    assert main([*command, "--budgets", "50%", "--repeats", "1", "--format", "csv"]) == 0
    out, err = capsys.readouterr()
    assert float(next(csv.DictReader(out.splitlines()))["accuracy"]) < 0.6 and "'animal' holds the labels" in err


def test_evaluate_and_suggest_use_the_files(capsys):
    shuffled(["ant", "bee", "cat"]).to_csv("p.csv")
    for option in "--vertex-features", "--base-scores":
        command = ["edges.txt", "known.csv", option, "p.csv"]
        assert main(["evaluate", *command, "-m", "auto,harmonic", "--budgets", "5", "--format", "csv"]) == 0
        auto, harmonic = csv.DictReader(capsys.readouterr().out.splitlines())
        assert float(auto["accuracy"]) > 0.9 > float(harmonic["accuracy"])
        for labels in "", "0,cat\n1,ant\n":  # before every class has a label
            with open("first.csv", "w") as file:
                file.write("id,label\n" + labels)
            assert main(["suggest", "edges.txt", "first.csv", option, "p.csv"]) == 0
            assert len(capsys.readouterr().out.splitlines()) == 11


def test_vertices_without_edges_are_added_on_request(capsys):
    shuffled(list("xyz"), np.vstack([SCORES, SCORES[:2]])).to_csv("x.csv")
    assert main(["label", "edges.txt", "known.csv", "--vertex-features", "x.csv"]) == 1
    assert "--add-isolated" in capsys.readouterr().err
    rows = predicted(capsys, "--vertex-features", "x.csv", "--add-isolated")
    assert {row["vertex"]: row["label"] for row in rows[N:]} == {"90": "cat", "91": "ant"}


@pytest.mark.parametrize(
    ("option", "spoil", "message"),
    [
        ("--vertex-features", lambda t: t.rename(index={5: 500}), "the graph has no vertex 500"),
        ("--vertex-features", lambda t: t.drop([5, 6]), "no row for vertex 5, nor for 1 more"),
        ("--vertex-features", lambda t: t.rename(index={5: 6}), "the id 6 is used twice"),
        ("--vertex-features", lambda t: t.replace(SCORES.max(), np.inf), "is infinite"),
        ("--vertex-features", lambda t: t.to_numpy()[1:], "it has 89 rows and no column of ids"),
        ("--vertex-features", lambda t: np.where(np.arange(N)[:, None] == 4, np.inf, t), "vertex 4 has an infinite"),
        ("--base-scores", lambda t: t.rename(index={5: 500}), "the graph has no vertex 500"),
        ("--base-scores", lambda t: t.drop(5), "no row for vertex 5"),
        ("--base-scores", lambda t: t.rename(index={5: 6}), "vertex 6 has more than one row"),
        ("--base-scores", lambda t: t.assign(bee=np.inf), "the score of 'bee' at vertex 0 is infinite"),
        ("--base-scores", lambda t: t.assign(bee=-2.5), "is -2.5: base scores are probabilities"),
        ("--base-scores", lambda t: t.assign(bee=np.nan), "line 2: the score of 'bee' is missing"),
        ("--base-scores", lambda t: t.rename(columns={"bee": "wasp"}), "no column for the class 'bee'"),
        ("--base-scores", lambda t: t.assign(dog=0.1), "'dog' is for a class that no label has"),
        ("--base-scores", lambda t: t.to_numpy()[:, 1:], "2 columns, but the labels have 3 classes"),
    ],
)
def test_a_file_that_does_not_fit_is_named_with_the_cause(capsys, option, spoil, message):
    table = spoil(shuffled(["ant", "bee", "cat"]))
    name = "bad.npy" if isinstance(table, np.ndarray) else "bad.csv"
    np.save(name, table) if isinstance(table, np.ndarray) else table.to_csv(name)
    assert main(["label", "edges.txt", "known.csv", option, name]) == 1
    err = capsys.readouterr().err
    assert err.startswith(f"spinelearn: error: {name}") and message in err and err.count("\n") == 1


def test_a_method_that_would_ignore_the_file_is_refused(capsys):
    assert main(["label", "edges.txt", "known.csv", "-m", "poisson", "--base-scores", "p.csv"]) == 1
    assert "--base-scores needs the method auto" in capsys.readouterr().err
