"""Effective resistance and p-resistance, and the laws of p-resistive networks."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph, weighted_path
from shared_data import oracle

import spinelearn as sl
from spinelearn import generators
from spinelearn.solvers.resistance.p_resistance import between_rows

pytestmark = pytest.mark.usefixtures("either_engine")

POWERS = [1.1, 1.5, 2, 3]


@pytest.mark.parametrize("seed", range(4))
def test_p_2_matches_the_pseudoinverse(seed):
    graph = random_graph(seed, 50, 30 * seed, weighted=seed % 2, components=1 + seed // 2)
    inverse = np.linalg.pinv(sp.csgraph.laplacian(graph.adjacency).toarray())
    expected = np.add.outer(inverse.diagonal(), inverse.diagonal()) - 2 * inverse
    expected[graph.components.of[:, None] != graph.components.of] = np.inf
    a, b = np.random.default_rng(seed).integers(50, size=(2, 15))
    assert np.allclose(sl.resistance(graph), expected)
    assert np.allclose(sl.resistance(graph, a, b), expected[a, b])
    assert np.allclose(sl.resistance(graph, a[:, None], b), expected[np.ix_(a, b)])
    assert sl.resistance(graph, int(a[0]), b[0]) == pytest.approx(expected[a[0], b[0]])


def test_weights_1e15_apart_on_cycles():
    graph = sl.Graph.from_edges([0, 1, 2, 2, 3, 4, 5], [1, 2, 0, 3, 4, 5, 3], [1, 1, 1, 1e-15, 1, 1, 1])
    matrix = sl.resistance(graph)
    assert [matrix[0, 1], matrix[4, 5], matrix[0, 5]] == pytest.approx([2 / 3, 2 / 3, 1e15], rel=1e-9)


def test_vertices_may_be_tuples_or_text():
    assert sl.resistance(nx.grid_2d_graph(2, 2), (0, 0), [(0, 1), (1, 1)]) == pytest.approx([0.75, 1])
    assert sl.resistance(sl.Graph.from_edges(["ab"], ["cd"], [4]), "ab", "cd") == 0.25


def test_a_sketch_keeps_its_stated_error():
    graph = generators.power_law(1500)[0]
    a, b, _ = graph.edges()
    ratios = sl.resistance(graph, a, b, error=0.4) / sl.resistance(graph, a, b)
    assert 0.05 < np.abs(ratios - 1).max() <= 0.4


@pytest.mark.parametrize("name", ["lollipop_3_1", "weighted6", "series_parallel"])
def test_the_oracle(name):
    case = oracle(f"p_resistance_{name}")
    graph, (a, b), expected = case["graph"], zip(*case["parameters"]["pairs"]), case["expected"]
    for p, exact, upper in zip(case["parameters"]["p"], expected["r_p"], expected["claim_5_4_5_upper"]):
        assert sl.resistance(graph, list(a), list(b), p) == pytest.approx(exact, rel=1e-8)
        assert sl.resistance_bound(graph, list(a), list(b), p) == pytest.approx(upper, rel=1e-8)
    assert sl.resistance(graph, list(a), list(b), 1) == pytest.approx(expected["limit_p_to_1"])


@pytest.mark.parametrize("p", POWERS)
def test_series_and_parallel(p):
    w = np.random.default_rng(0).uniform(0.5, 2, 5)

    def series(weights):
        return np.sum(weights ** (-1 / (p - 1))) ** (p - 1)

    assert sl.resistance(weighted_path(w), 0, 5, p) == pytest.approx(series(w))
    ring = sl.Graph.from_edges(range(5), [1, 2, 3, 4, 0], w)
    assert 1 / sl.resistance(ring, 0, 2, p) == pytest.approx(1 / series(w[:2]) + 1 / series(w[2:]))


@pytest.mark.parametrize("p", [1, 1.001, *POWERS])
def test_the_closed_form_on_trees_equals_the_definition(p):
    graph = random_graph(0, 200, 0, weighted=True)
    for a, b in np.random.default_rng(0).permutation(200)[:10].reshape(5, 2):
        energy = sl.interpolate(graph, [a, b], [1, 0], p, tol=1e-9 if p > 1.01 else 1e-7).energy
        assert sl.resistance(graph, a, b, p) * energy == pytest.approx(1)


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("seed", range(3))
def test_kirchhoff_ohm_joule_and_thomson(p, seed):
    graph = random_graph(seed, 15, 25, weighted=True)
    fit, weights = sl.interpolate(graph, [0, 1], [1, 0], p, tol=1e-12), graph.adjacency.toarray()
    currents, drops = fit.currents.toarray(), fit.values[:, None] - fit.values
    assert np.allclose(currents, -currents.T) and np.allclose(currents.sum(axis=1)[2:], 0, atol=1e-12)
    edge = weights > 0
    assert np.allclose(
        drops[edge],
        np.sign(currents[edge]) * np.abs(currents / np.where(edge, weights, 1))[edge] ** (1 / (p - 1)),
        atol=1e-3,
    )

    def power(flow):
        return np.sum(np.abs(flow[edge]) ** (p / (p - 1)) * weights[edge] ** (-1 / (p - 1))) / 2

    assert power(currents) == pytest.approx(fit.energy) == pytest.approx(currents[0].sum())
    cycle, detour = nx.find_cycle(nx.Graph(weights)), np.zeros((15, 15))
    detour[tuple(zip(*cycle))] = 0.05
    assert min(power(currents + sign * (detour - detour.T)) for sign in (1, -1)) >= power(currents) * (1 - 1e-10)


@pytest.mark.parametrize("p", POWERS)
def test_thevenin(p):
    unit, outside = random_graph(0, 8, 12, weighted=True), random_graph(1, 8, 12, weighted=True)
    whole = np.zeros((14, 14))
    whole[:8, :8] = outside.adjacency.toarray()
    boxed = whole[:8, :8].copy()
    whole[6:, 6:] += unit.adjacency.toarray()
    boxed[[6, 7], [7, 6]] += 1 / sl.resistance(unit, 0, 1, p)
    assert sl.resistance(whole, 0, 3, p) == pytest.approx(sl.resistance(boxed, 0, 3, p))


@pytest.mark.parametrize("seed", range(4))
def test_rayleigh_monotonicity_in_p_and_the_upper_bound(seed):
    graph = random_graph(seed, 12, 15, weighted=True)
    stronger = graph.adjacency + 0.3 * random_graph(seed + 9, 12, 0).adjacency
    values = np.array([sl.resistance(graph, 0, [3, 7], p) for p in [1, 1.02, *POWERS, 8]])
    assert (np.diff(values, axis=0) >= -1e-8).all()
    for p, value in zip(POWERS, values[2:]):
        assert (sl.resistance(stronger, 0, [3, 7], p) <= value + 1e-8).all()
        assert (value <= sl.resistance_bound(graph, 0, [3, 7], p) + 1e-8).all()


@pytest.mark.parametrize("p", [1, 1.5, 2, 3])
@pytest.mark.parametrize("extra", [0, 8])
def test_the_diameter(p, extra):
    graph = random_graph(1, 9, extra, weighted=True)
    largest = sl.resistance(graph, p=p).max()
    assert sl.resistance_diameter(graph, p) == pytest.approx(largest)
    assert sl.resistance_diameter(graph, p, exact=False) >= largest * (1 - 1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 0.5}, "not convex"),
        ({"a": 0}, "both"),
        ({"a": [0, 1], "b": [0, 1, 2]}, "shapes"),
        ({}, "limited to 5,000"),
    ],
)
def test_bad_questions_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sl.resistance(generators.path(6000)[0], **options)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_any_number_of_threads_share_the_cuts_of_many_pairs(threads):
    graph = generators.grid(12, 12)[0]
    a = np.arange(40, dtype=np.int32)
    b = 143 - a
    assert np.array_equal(between_rows(graph, a, b, 1, threads), 1 / np.minimum(graph.degrees[a], graph.degrees[b]))
