"""MinCut and Shazoo."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph, random_stream, weighted_path
from shared_data import oracle

import spinelearn as sl
from spinelearn import generators, reference
from spinelearn.solvers.mincut import Cutter


@pytest.mark.parametrize("name", ["two_clusters", "grid_nonunique"])
def test_the_oracle(name):
    case = oracle(f"mincut_{name}")
    labels = sl.label(case["graph"], case["vertices"], case["values"], "mincut").labels
    assert labels.tolist() == case["expected"]["minimisers"][0]
    assert sl.interpolate(case["graph"], case["vertices"], case["values"], p=1).energy == 2 * case["expected"]["cut"]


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


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(8))
def test_mincut_against_enumeration(classes, seed):
    graph, given = random_graph(seed, 10, 12, weighted=seed % 2), [0, 1, classes - 1]
    a, b, weight = graph.edges()
    every = np.array([[*given, *rest] for rest in product(range(classes), repeat=7)])
    least = ((every[:, a] != every[:, b]) @ (np.ones(len(a)) if weight is None else weight)).min()
    found = sl.cut(graph, sl.label(graph, range(3), given, "mincut").labels)
    assert least - 1e-9 <= found <= (2 - 2 / classes) * least + 1e-9


@pytest.mark.parametrize("kind", ["MinCut", "Shazoo"])
@pytest.mark.parametrize("seed", range(12))
def test_learners_match_their_references(kind, seed):
    graph = random_graph(seed, 40 if kind == "MinCut" else 150, 40, weighted=seed % 2, components=1 + seed % 3)
    options = {"tree": ["dfs", "strong", "random"][seed // 4]} if kind == "Shazoo" else {}
    ours, theirs = getattr(sl, kind)(graph, **options), getattr(reference, kind)(graph, **options)
    vertices, labels = random_stream(graph, seed, classes=2 + seed % 4 // 2 * 2)
    for part in np.array_split(np.arange(len(labels)), 4):
        stream = vertices[part], labels[part]
        assert ours.run(*stream).predictions.tolist() == theirs.run(*stream).predictions.tolist()
        assert ours.predict_many().labels.tolist() == theirs.predict_many().labels.tolist()


def test_on_a_path_shazoo_is_the_nearest_neighbour_in_resistance():
    rng = np.random.default_rng(0)
    graph, stream = weighted_path(10 ** rng.uniform(-9, 9, 2999)), (rng.permutation(3000), rng.integers(3, size=3000))
    expected = sl.Spine(graph, distance="resistance").run(*stream).predictions.tolist()
    assert sl.Shazoo(graph).run(*stream).predictions.tolist() == expected


@pytest.mark.parametrize("seed", range(20))
def test_on_a_unit_tree_shazoo_never_contradicts_a_strict_minimum_cut(seed):
    graph, rng = random_graph(seed, 60, 0), np.random.default_rng(seed)
    known, labels = rng.permutation(60)[:20], np.arange(20) % 2
    cut, found = Cutter(graph).separate(known[1::2], known[::2]), sl.label(graph, known, labels, "shazoo").labels
    assert found[cut.side(1)].all() and not found[cut.side(-1)].any()


def test_shazoo_copes_with_sweeps_over_long_chains_and_hubs():
    order = np.r_[299_999, 1:299_999, 0]
    for graph in generators.path(300_000)[0], generators.star(300_000)[0]:
        assert sl.Shazoo(graph).run(order, order == 299_999).mistakes <= 4
