"""`spinelearn evaluate`."""

import csv

import numpy as np
import pytest

from spinelearn import generators
from spinelearn.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann lee,bo\nbo,cy\ncy,di\nx,y\n")
    graph, labels = generators.block_model([30, 30], 0.3, 0.02)
    np.savetxt("blocks.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt("truth.txt", np.column_stack([np.arange(60), labels]), fmt="%d")


@pytest.mark.parametrize("protocol", [["--online"], ["--budgets", "2,50%"]])
def test_evaluate_prints_a_table_and_draws(tmp_path, capsys, protocol):
    command = ["evaluate", "blocks.txt", "truth.txt", "-m", "committee,consistency", "-P", "alpha=0.5", *protocol]
    assert main([*command, "--plot", "figure.png"]) == 0
    assert capsys.readouterr().out.split()[:3] == ["method", "revealed", "tested"]
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, "-o", "table.csv"]) == 0
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert {int(row["tested"]) for row in rows} == ({60} if len(protocol) == 1 else {56, 30})
    assert all(float(row["accuracy"]) > 0.8 for row in rows)
