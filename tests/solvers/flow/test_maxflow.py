"""Maximum flows against the reference and SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph

import spinelearn as sl
from spinelearn import generators, reference
from spinelearn.solvers.flow.mincut import Cutter


@pytest.mark.parametrize("seed", range(60))
def test_flows_match_the_reference(seed):
    graph = random_graph(seed, 80, 4 * seed, weighted=seed % 2, components=1 + seed % 3 // 2)
    if seed % 4 == 3:
        a, b, _ = generators.grid(8, 10)[0].edges()
        graph = sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(seed).uniform(-seed / 8, 0, len(a)))
    sources, sinks = np.split(np.random.default_rng(seed).permutation(80)[: 2 + seed // 3], [1 + seed // 7])
    cut = Cutter(graph).separate(sources, sinks)
    for sign, ends in (1, (sources, sinks)), (-1, (sinks, sources)):
        weight, side = reference.minimum_cut(graph, ends[0].tolist(), ends[1].tolist())
        assert set(np.flatnonzero(cut.side(sign))) == side and cut.outflows().sum() == pytest.approx(weight)


@pytest.mark.parametrize("seed", range(40))
def test_flows_that_travel_ever_further_match_scipy(seed):
    rng = np.random.default_rng(seed)
    points = rng.random((1500, 1 + seed % 3))
    a, b, _ = sl.knn_graph(points, 3 + seed % 5).edges()
    graph = sl.Graph.from_edges(a, b, rng.integers(1, 2 + seed % 2 * 50, len(a)))
    known = rng.permutation(1500)[: 10 + 3 * seed]
    sources, sinks = known[points[known, 0] < 0.5], known[points[known, 0] >= 0.5]
    network = sp.lil_array(sp.block_diag([graph.adjacency, np.zeros((2, 2))], dtype=np.int32))
    network[1500, sources], network[sinks, 1501] = 10**6, 10**6
    expected = sp.csgraph.maximum_flow(sp.csr_matrix(network), 1500, 1501).flow_value
    cut = Cutter(graph).separate(sources, sinks)
    assert cut.outflows().sum() == sl.cut(graph, cut.side(1)) == sl.cut(graph, cut.side(-1)) == expected


@pytest.mark.parametrize("graph", [generators.grid(120, 120)[0], generators.power_law(10_000)[0]])
def test_a_large_flow_proves_its_cut(graph):
    a, b, _ = graph.edges()
    graph = sl.Graph.from_edges(a, b, np.random.default_rng(0).random(len(a)))
    known = np.random.default_rng(0).permutation(graph.n_vertices)[:600]
    cut = Cutter(graph).separate(known[:300], known[300:])
    net = sp.csr_array((cut.flows, graph.indices, graph.indptr)).sum(axis=1)
    assert (np.abs(cut.flows) <= graph.weights).all() and np.allclose(np.delete(net, known), 0)
    assert net[known[:300]].sum() == pytest.approx(sl.cut(graph, cut.side()), rel=1e-10)
