"""Figures."""

import io

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn.study import Outcome, plots


def test_a_graph_is_drawn_beside_its_spine():
    graph, labels = generators.octopus(4)
    figure = plots.graph_and_spine(graph, np.where(labels > 0, "$\\bad{$", "_rest"), tree="dfs")
    figure.savefig(io.BytesIO(), format="png")
    assert [axes.get_title() for axes in figure.axes] == ["graph: 1 of 17 edges cut", "spine: 1 of 17 edges cut"]


def test_a_reliability_diagram_pools_the_draws():
    sure = Outcome("auto", 1, np.array([False, True]), 0.5, 0, confidence=np.array([0.95, 0.95]))
    unsure = Outcome("auto", 1, np.array([False, False]), 1, 0, confidence=np.array([0.95, 0.65]))
    figure = plots.reliability([sure, unsure, Outcome("poisson", 1, sure.wrong, 0.5, 0)])
    _, curve = figure.axes[0].lines
    assert curve.get_xydata() == pytest.approx(np.array([[0.65, 1], [0.95, 2 / 3]]))
    assert figure.axes[1].lines[0].get_ydata().tolist() == [25, 75]


def test_a_reliability_diagram_needs_probabilities_and_the_truth():
    with pytest.raises(ValueError, match="probabilities"):
        plots.reliability([Outcome("poisson", 1, np.array([True]), 0, 0)])
    with pytest.raises(ValueError, match="4 vertices, but there are 2 true labels"):
        plots.reliability(sl.label(generators.path(4)[0], [0, 3], ["a", "b"]), ["a", "b"])
