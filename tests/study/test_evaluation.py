"""Evaluation on held-out labels."""

import numpy as np
import pytest

from spinelearn import generators
from spinelearn.study import evaluate


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann lee,bo\nbo,cy\ncy,di\nx,y\n")
    graph, labels = generators.block_model([30, 30], 0.3, 0.02)
    np.savetxt("blocks.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt("truth.txt", np.column_stack([np.arange(60), labels]), fmt="%d")


def test_evaluation_never_tests_a_label_that_it_showed():
    graph, labels = generators.barbell(6)
    outcome = evaluate(graph, [*range(12)] * 2, [*labels] * 2, ["spine"], budgets=[2], repeats=1)[0]
    assert len(outcome.wrong) == 8
