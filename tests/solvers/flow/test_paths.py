"""Shortest and edge-disjoint paths."""

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph
from scipy.sparse.csgraph import dijkstra

import spinelearn as sl
from spinelearn import generators, reference
from spinelearn.solvers.flow import paths

pytestmark = pytest.mark.usefixtures("either_engine")


def test_wide_distance():
    cylinder = generators.cylinder(3, 5)[0]
    assert [sl.wide_distance(cylinder, 0, 12, k) for k in (1, 3, 4)] == [4, 6, np.inf]
    trap = sl.Graph.from_edges(
        [0, 1, 2, 0, 4, 5, 1, 6, 7], [1, 2, 3, 4, 5, 2, 6, 7, 3]
    )  # the shortest path blocks both
    assert sl.wide_distance(trap, 0, 3, 2) == 4


@pytest.mark.parametrize("seed", range(5))
def test_shortest_paths_match_scipy_also_as_sources_are_added(seed):
    graph = random_graph(seed, 80, 60, weighted=True, components=2)
    steps, distance, owner = paths.lengths(graph, 1.5), np.full(80, np.inf), np.full(80, -1, np.int32)
    expected = dijkstra(sp.csr_array((steps, graph.indices.copy(), graph.indptr.copy())))
    sources = np.random.default_rng(seed).permutation(80).astype(np.int32)
    for stop in 2, 4, 6:
        paths.shorten(graph.indptr, graph.indices, steps, sources[stop - 2 : stop], distance, owner)
        assert np.allclose(distance, expected[sources[:stop]].min(axis=0))
        assert np.allclose(distance, reference.distances(graph, sources[:stop].tolist(), 1.5))
        reached = np.flatnonzero(distance < np.inf)
        assert np.allclose(distance[reached], expected[owner[reached], reached])
