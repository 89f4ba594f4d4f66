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


def flow_between(graph, sources, sinks):
    return Cutter(graph).separate(np.array(sources), np.array(sinks))._flow


def test_cuts_that_differ_only_by_rounding_tie():
    graph = sl.Graph.from_edges([0, 1, 2], [2, 2, 3], [0.1, 0.2, 0.3])  # 0.1 + 0.2 > 0.3 in float64
    cut = Cutter(graph).separate(np.array([0, 1]), np.array([3]))
    assert cut.side(1).tolist() == [True, True, False, False] and cut.side(-1).tolist() == [False] * 3 + [True]


def test_a_small_cut_is_found_from_its_near_side():
    graph = generators.power_law(5000)[0]
    assert flow_between(graph, [0], [4999]).visits == flow_between(graph, [4999], [0]).visits < 300


def test_the_region_that_has_lost_fewer_vertices_grows():
    a, b, _ = generators.grid(60, 60)[0].edges()
    graph = sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-1, 0, len(a)))
    known = np.random.default_rng(0).permutation(3600)
    assert flow_between(graph, known[:30], known[30:60]).visits < 160_000


def test_a_hub_reads_its_arcs_once_for_all_the_paths_through_it():
    """500 sources feed a hub, and a second hub feeds 500 sinks. Then the hubs are joined directly, or by a path."""
    leaves = np.arange(500)
    for hubs in [1000, 1001], [1000, 1002, 1003, 1001]:
        a = np.r_[leaves, 500 + leaves, hubs[:-1]]
        b = np.r_[[1000] * 500, [1001] * 500, hubs[1:]]
        graph = sl.Graph.from_edges(a, b, np.r_[np.ones(1000), [1000] * (len(hubs) - 1)], vertices=range(1004))
        assert flow_between(graph, leaves, 500 + leaves).arcs_read < 6000


def test_an_orphan_on_the_frontier_reads_no_arcs():
    assert flow_between(generators.cliques(1, 100)[0], [0], [1]).arcs_read < 500
