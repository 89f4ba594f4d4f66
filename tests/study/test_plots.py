"""Figures."""

import io

import numpy as np

from spinelearn import generators
from spinelearn.study import plots


def test_a_graph_is_drawn_beside_its_spine():
    graph, labels = generators.octopus(4)
    figure = plots.graph_and_spine(graph, np.where(labels > 0, "$\\bad{$", "_rest"), tree="dfs")
    figure.savefig(io.BytesIO(), format="png")
    assert [axes.get_title() for axes in figure.axes] == ["graph: 1 of 17 edges cut", "spine: 1 of 17 edges cut"]
