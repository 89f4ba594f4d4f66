"""Figures."""

import io

import numpy as np
import pytest

from spinelearn import generators
from spinelearn.study import plots


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann lee,bo\nbo,cy\ncy,di\nx,y\n")
    graph, labels = generators.block_model([30, 30], 0.3, 0.02)
    np.savetxt("blocks.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt("truth.txt", np.column_stack([np.arange(60), labels]), fmt="%d")


def test_a_graph_is_drawn_beside_its_spine():
    graph, labels = generators.octopus(4)
    figure = plots.graph_and_spine(graph, np.where(labels > 0, "$\\bad{$", "_rest"))
    figure.savefig(io.BytesIO(), format="png")
    assert [axes.get_title() for axes in figure.axes] == ["graph: 1 of 17 edges cut", "spine: 1 of 17 edges cut"]
