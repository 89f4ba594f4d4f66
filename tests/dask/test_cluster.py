"""Labelling on two worker processes, from Python and from the command line."""

import os
import signal

import dask.dataframe as dd
import pandas as pd
import pytest
from clusters import agreement, local_client, scattered, squares

import spinelearn as sl
from spinelearn.cli import main
from spinelearn.dask import label, solver

TABLE, VERTICES, LABELS = scattered(4000, 40)


@pytest.fixture(scope="module")
def client():
    with local_client() as client:
        yield client


@pytest.fixture
def command(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"a": ["1", "2", "3", "x"], "b": ["2", "3", "4", "y"], "w": [1, 1, 0.1, 1]})
    dd.from_pandas(table, 2).to_parquet("edges")
    (tmp_path / "known.csv").write_text("vertex,label\n1,red\n4,blue\n7,blue\n")
    start = ["label", "edges", "--dask", client.scheduler.address, "--source", "a", "--target", "1", "-m", "harmonic"]
    return lambda *words: main([*start, *words])


@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_workers_agree_with_one_process(client, method):
    predicted = label(dd.from_pandas(TABLE, 3, sort=False), VERTICES, LABELS, method)
    assert predicted.npartitions == 2
    assert agreement(predicted.compute(), sl.label(TABLE, VERTICES, LABELS, method)) >= 0.999


def test_workers_share_columns_as_one_process_does(client):
    table, *known = squares(72, 18, 900)
    predicted = label(dd.from_pandas(table, 3, sort=False), *known, "poisson")
    assert agreement(predicted.compute(), sl.label(table, *known, "poisson")) >= 0.999


def test_the_command_writes_a_parquet_folder_and_replaces_its_own(command, capsys):
    for options, third in ([], "red"), (["--no-weight", "--scores"], "blue"):
        assert command("known.csv", "-o", "out", *options) == 0
        written = pd.read_parquet("out").sort_values("vertex")
        assert written["vertex"].tolist() == list("12347xy")
        assert written["label"].fillna("").tolist() == ["red", "red", third, "blue", "blue", "", ""]
    assert list(written.columns) == ["vertex", "label", "score", "score_blue", "score_red"]
    assert "7 vertices, 4 edges in 2 parts, 3 labels in 2 classes; 2 undetermined" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["edges", "known.csv", "out"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("known.csv", "name it with -o"),
        ("known.csv -o edges", "choose another folder"),
        ("known.csv -o .", "choose another folder"),
        ("known.csv -o known.csv", "choose another folder"),
        ("known.csv -o out --top 2", "--top is not available"),
        ("known.csv -o out --weight z", "--weight is 'z'"),
        ("known.csv -o out -m spine", "method must be one of"),
        ("known.csv -o out --labels-id label --column vertex", "no vertex id in common"),
    ],
)
def test_the_command_refuses_and_loses_nothing(command, capsys, words, message):
    assert command(*words.split()) == 1
    assert message in capsys.readouterr().err
    assert sorted(os.listdir()) == ["edges", "known.csv"] and len(os.listdir("edges")) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_worker_that_is_killed_in_mid_solve_changes_no_bit(client, monkeypatch):
    edges = dd.from_pandas(TABLE, 3, sort=False)
    undisturbed = label(edges, VERTICES, LABELS, "harmonic", scores=True).compute()
    assert agreement(undisturbed, sl.label(TABLE, VERTICES, LABELS, "harmonic")) >= 0.999
    victim = min(client.run(os.getpid).values())
    turn = solver.Solver._turn

    def turn_and_kill(self, *arguments):
        if self.steps == 10:
            os.kill(victim, signal.SIGKILL)
        return turn(self, *arguments)

    monkeypatch.setattr(solver.Solver, "_turn", turn_and_kill)
    assert label(edges, VERTICES, LABELS, "harmonic", scores=True).compute().equals(undisturbed)
    assert victim not in client.run(os.getpid).values()
