"""The families of test graphs."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators


@pytest.mark.parametrize(
    ("family", "arguments", "n", "edges", "cut"),
    [
        ("octopus", (5,), 27, 26, 1),
        ("barbell", (5, 2), 10, 22, 2),
        ("cylinder", (3, 4), 12, 21, 3),
        ("lollipop", (3, 1), 4, 4, 1),
        ("cliques", (3, 4), 12, 20, 2),
        ("tree", (20, 3), 20, 19, 1),
        ("grid", (4, 3, 2), 24, 46, 6),
        ("path", (5,), 5, 4, 1),
        ("star", (5,), 5, 4, 2),
        ("block_model", ([3, 4], 1, 0), 7, 9, 0),
        ("block_model", ([3, 4], 0, 1), 7, 12, 12),
    ],
)
def test_generators(family, arguments, n, edges, cut):
    graph, labels = getattr(generators, family)(*arguments)
    assert (graph.n_vertices, graph.n_edges, sl.cut(graph, labels)) == (n, edges, cut)


def test_power_law_is_connected_heavy_tailed_and_seeded():
    graph, labels = generators.power_law(5000, degree=10, seed=3)
    assert graph.n_components == 1
    assert 9 < graph.degrees.mean() <= 10 and graph.degrees.max() > 300
    assert sl.cut(graph, labels) < 0.1 * graph.n_edges
    assert np.array_equal(graph.indices, generators.power_law(5000, degree=10, seed=3)[0].indices)
