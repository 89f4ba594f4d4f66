"""Normalised cuts."""

import pytest

import spinelearn as sl
from spinelearn import generators


def test_normalised_cuts():
    graph, labels = generators.lollipop(3, 1)
    assert (sl.sparsity(graph, labels), sl.ratio_cut(graph, labels), sl.conductance(graph, labels)) == (4, 4 / 3, 4 / 7)
    with pytest.raises(ValueError, match="two classes"):
        sl.sparsity(graph, [0, 1, 2, 2])
